"""``plot_policy``."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from gmpy2 import RoundDown, mpq

from learners.environments.maps import Cell
from learners.pictures.boards import Board, board_of
from learners.results.certificate import confidence_text
from learners.results.policy import MixturePolicy, Policy
from learners.results.result import Result
from learners.results.values import PolicyValues
from type2 import InvalidInput
from type2.errors import brief
from type2.pictures.canvas import GREY, INK, LITERAL, ORANGE, axes, caption, one_line, require_axes
from type2.rationals import decimal_text, to_float

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_NUMBERED = 16  # Cells on a side, beyond which numbers are too small to read.
_FINAL = "#d9d9d9"
_WALL = "#555555"
_ARROWS: dict[str, Any] = {"width": 0.05, "headwidth": 4, "headlength": 3.5, "headaxislength": 3.2}
_ARROWS |= {"angles": "xy", "scale_units": "xy", "units": "xy", "pivot": "middle"}


def plot_policy(
    result: Result | Policy, env: Any, *, memory: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw a policy's action in each cell of a grid.

    For a Result, each cell also has a lower bound on what the policy has still to earn from there,
    and cells that cannot be reached with this memory, or were not, stay blank. If it minimises,
    the bound is an upper one.

    Args:
        result: From ``plan`` or ``learn``, or just a policy.
        env: The GridWorld, FrozenLake or CliffWalking environment, or a Simulator of it.
        memory: The policy's memory; by default the initial one. For a Result with an automaton on
            demand, each cell by default has the memory with which the policy first gets there.
        ax: The Matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Raises:
        InvalidInput: The environment is no such grid, or the policy is for another.

    Example:
        >>> import learners, objectives
        >>> grid = learners.GridWorld("A.g")
        >>> mdp = learners.MDP.from_gymnasium(grid, grid.label)
        >>> result = learners.plan(objectives.discounted_ltl("F g", gamma=0.9), mdp, epsilon=0.01)
        >>> learners.plot_policy(result, grid).get_title()
        'Policy at memory 0'
    """
    policy = result.policy if isinstance(result, Result) else result
    if isinstance(result, Result) and result.feasible is False:
        raise InvalidInput("No policy meets the constraints, so there is none to draw.")
    if not isinstance(policy, Policy):
        raise InvalidInput(f"{brief(result)} is no Result or Policy. Give it first, then the grid.")
    if isinstance(result, MixturePolicy) and memory is None:
        raise InvalidInput(
            "The policy draws one of several for each episode. Give its Result, to see the "
            "likeliest; or one of the pairs (probability, policy) in policy.mixture."
        )
    require_axes(ax)
    board = board_of(env)
    arrivals = result.arrivals if isinstance(result, Result) and memory is None else None
    if memory is None:
        memory = policy.initial_memory
    memories = arrivals() if arrivals else dict.fromkeys(range(len(board.cells)), memory)
    if strangers := [state for state in memories if state not in range(len(board.cells))]:
        raise _another_grid(f"knows the state {brief(strangers[0])}")
    moves = {
        cell: _move(board, policy.action(memories[state], state))
        for state, cell in enumerate(board.cells)
        if cell not in board.final and state in memories
    }
    values: dict[Cell, mpq] = {}
    meaning = ""
    sign = -1 if isinstance(result, Result) and result.minimizes else 1  # Values are those of -f.
    if isinstance(result, Result) and result.values is not None and not arrivals:
        values = _by_cell(result.values, board, int(memory))
        moves = {cell: move for cell, move in moves.items() if cell in values}
        meaning = f"{'lower' if sign > 0 else 'upper'} bound on the value to come"
        if result.delta:
            meaning += f",\n{confidence_text(result)}"

    rows, columns = (1 + max(axis) for axis in zip(*board.cells, strict=True))
    side = min(max(0.55, 3.6 / max(rows, columns)), 9 / max(rows, columns))  # Inches.
    ax = axes(ax, (max(4.5, side * columns + 1.6), max(3.2, side * rows + 1)))
    _draw_board(ax, board, rows, columns)
    dark = _draw_values(ax, {cell: sign * x for cell, x in values.items()}, rows, columns, meaning)
    largest = max(map(abs, values.values()), default=0)
    numbered = values if max(rows, columns) <= _LONGEST_NUMBERED else {}
    numbers = {cell: sign * _rounded_down(value, largest) for cell, value in numbered.items()}
    _draw_cells(ax, board, moves, numbers, dark)
    key = "Framed: the start."
    if len(moves) + len(board.final) < len(board.cells):
        key += " Blank: not reached." if arrivals else " Blank: not reached with this memory."
    when = "on first reaching each cell" if arrivals else f"at memory {one_line(str(memory))}"
    if arrivals and isinstance(policy, MixturePolicy):
        when += f",\nin {float(max(policy.table.weights)):.1%} of the episodes"
    caption(ax, f"Policy {when}", key)
    ax.xaxis.label.set(fontsize="small", color=GREY)
    return ax


def _move(board: Board, action: Any) -> Cell:
    if action not in range(len(board.moves)):
        raise _another_grid(f"takes the action {brief(action)}")
    return board.moves[int(action)]


def _by_cell(values: PolicyValues, board: Board, memory: int) -> dict[Cell, mpq]:
    found = {}
    for number, state in enumerate(values.states.states):
        if state not in range(len(board.cells)):
            raise _another_grid(f"knows the state {brief(state)}")
        cell = board.cells[int(state)]  # type: ignore[call-overload]
        if (number in values.states.tails) != (cell in board.final):
            raise _another_grid(f"differs on whether the episode ends in state {brief(state)}")
        is_known = number < values.lower.shape[1] and values.reached[memory, number]
        if is_known and cell not in board.final:
            bound = values.scale * (mpq(values.lower[memory, number]) - values.error)
            found[cell] = (values.offset + bound) * (1 if values.scale > 0 else -1)
    return found


def _another_grid(evidence: str) -> InvalidInput:
    return InvalidInput(
        f"The policy is not for this grid: it {evidence}. Give the grid that it was made for."
    )


def _draw_board(ax: Axes, board: Board, rows: int, columns: int) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Rectangle

    ground = np.full((rows, columns, 3), to_rgb(_WALL))
    for cell in board.cells:
        ground[cell] = to_rgb(_FINAL if cell in board.final else "white")
    ax.imshow(ground, interpolation="nearest", origin="upper", aspect="equal")
    lines = {"color": "#bbbbbb", "linewidth": min(0.6, 10 / max(rows, columns)), "zorder": 2}
    ax.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, **lines)  # type: ignore[arg-type]
    ax.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, **lines)  # type: ignore[arg-type]
    fences = []
    for one, other in map(np.array, map(sorted, board.fences)):
        middle = (one + other)[::-1] / 2
        half = (other - one) / 2
        fences.append([middle - half, middle + half])
    ax.add_collection(LineCollection(fences, colors=INK, linewidths=2.5, zorder=3))
    for y, x in board.start:
        ax.add_patch(
            Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, fill=False, ec=ORANGE, lw=2, zorder=4)
        )
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), xticks=[], yticks=[])


def _draw_values(
    ax: Axes, values: dict[Cell, mpq], rows: int, columns: int, meaning: str
) -> set[Cell]:
    """Gives the cells that came out too dark for black ink."""
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    if not values:
        return set()
    table = np.full((rows, columns), np.nan)
    for cell, value in values.items():
        table[cell] = to_float(value, RoundDown)
    blues = ListedColormap(colormaps["Blues"](np.linspace(0.12, 0.95, 64)))  # White is for blanks.
    image = ax.imshow(table, cmap=blues, interpolation="nearest", origin="upper", aspect="equal")
    height = max(1, 0.5 * columns / rows)  # A flat grid still needs room for the bar's label.
    width = 0.04 * max(1, rows / columns)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, (1 - height) / 2, width, height)))
    bar.set_label(meaning, fontsize="small", **LITERAL)
    shades = np.asarray(image.norm(table))
    return {cell for cell in values if shades[cell] > 0.55}


def _draw_cells(
    ax: Axes, board: Board, moves: dict[Cell, Cell], values: dict[Cell, mpq], dark: set[Cell]
) -> None:
    from type2.pictures.lettering import extent, write

    def ink(cell: Cell) -> str:
        return "white" if cell in dark else INK

    def put(cell: Cell, below: float, text: str, height: float, **style: Any) -> None:
        fitting = min(height, 0.88 * 10 / max(1, extent(text, 10)[0]))
        write(ax, cell[1], cell[0] + below, text, fitting, color=ink(cell), zorder=5, **style)

    if moves:
        y, x = np.array(list(moves)).T
        down, right = np.array(list(moves.values())).T
        length = 0.36 if values or board.names.keys() & moves.keys() else 0.6
        colours = list(map(ink, moves))
        ax.quiver(x, y, right, down, color=colours, scale=1 / length, zorder=5, **_ARROWS)
    for cell, name in board.names.items():
        is_alone = cell not in moves
        put(cell, 0 if is_alone else -0.32, one_line(name, 12), 0.26, fontstyle="italic")
    for cell, value in values.items():
        put(cell, 0.33, decimal_text(value), 0.23)


def _rounded_down(value: mpq, largest: mpq | int) -> mpq:
    """To the place of the third digit of ``largest``, so that it is still a lower bound."""
    unit = mpq(10) ** (math.floor(math.log10(float(largest) or 1)) - 2)
    return value // unit * unit
