"""Grid worlds as Gymnasium environments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from learners.environments.index import Transition, freeze
from learners.environments.maps import Cell, Legend, parse_map
from type2 import InvalidInput
from type2.errors import brief
from type2.rationals import named
from type2.text import read_text

_READS = ("entering", "leaving")
_MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))

# The office of Toro Icarte et al.: a to d are corners, e mail, f coffee, g the office, n plants.
_OFFICE = """
+---+---+---+---+
|...|...|...|...|
|.b. .n. .n. .c.|
|...|f..|...|...|
+- -+- -+- -+- -+
|...|...|...|...|
|.n.|.g.|.e.|.n.|
|...|...|...|...|
+- -+---+---+- -+
|...|...|..f|...|
|.aA .n. .n. .d.|
|...|...|...|...|
+---+---+---+---+
"""
_FIRE_AND_GOAL = """
....
Affg
"""
# The two studies of Bozkurt et al.
_SAFE_ABSORBING = """
A.c.
..ab
X.c.
b.a.
.c.c
"""
_TRAPS = (1, 3), (3, 0), (3, 2)
_NURSERY = """
..bd
....
....
a...
.A..
"""


class GridWorld(gymnasium.Env[Any, Any]):
    """A walk on a text map. The actions are 0 up, 1 right, 2 down and 3 left.

    A move goes sideways with probability ``slip``, half to each side, and a blocked move stays put.
    The observation is an index into ``cells``, and an objective reads ``label``. Episodes never end
    and pay nothing, except on a map of FrozenLake's S, F, H and G: there a ``hole`` or the ``goal``
    ends the episode, and the goal pays 1.

    Args:
        drawing: The map, as text or as a list of rows: ``X`` is a wall, ``A`` the start, ``.``
            floor, and a small letter floor with that name.
        slip: The chance of moving sideways.
        legend: Longer names for characters, as in ``{"f": "fire"}``.
        traps: The (row, column) cells that cannot be left.
        reads: Whose names a step has: those of the cell that it is "entering" or "leaving".

    Raises:
        InvalidInput: The map is malformed or ambiguous, or an option is out of range.

    Example:
        >>> from learners import GridWorld
        >>> GridWorld("A.f\\n.Xg", legend={"f": "fire", "g": "goal"}).cells
        ((0, 0), (0, 1), (0, 2), (1, 0), (1, 2))
    """

    def __init__(
        self,
        drawing: str | Sequence[str],
        *,
        slip: Any = 0,
        legend: Legend | None = None,
        traps: Iterable[Cell] = (),
        reads: str = "entering",
    ) -> None:
        if reads not in _READS:
            raise InvalidInput(f"reads is {brief(reads)}. Use one of {list(_READS)}.")
        settings = {"drawing": drawing, "legend": legend}
        self.spec = EnvSpec("GridWorld", entry_point=f"{__name__}:GridWorld", kwargs=settings)
        self.slip = slip
        if isinstance(drawing, list | tuple) and all(isinstance(row, str) for row in drawing):
            drawing = settings["drawing"] = "\n".join(drawing)
        if not isinstance(drawing, str):
            raise InvalidInput(
                f"{brief(drawing)} is not a map's text. Give its rows; to read a file, "
                "use GridWorld.from_file."
            )
        if drawing.lower().endswith(".txt") and "\n" not in drawing:
            raise InvalidInput(f"{brief(drawing)} looks like a path. Use GridWorld.from_file.")
        if not isinstance(traps, Iterable):
            raise InvalidInput(f"traps is {brief(traps)}. Give a list of (row, column) cells.")
        self.map = parse_map(drawing, legend or {})
        self.cells = tuple(self.map.names)
        self._traps = freeze(list(traps))
        self._reads_leaving = reads == "leaving"
        for trap in self._traps:
            if trap not in self.cells:
                raise InvalidInput(
                    f"The trap {brief(trap)} is no cell. Give (row, column), from 0."
                )
        number = {cell: index for index, cell in enumerate(self.cells)}
        self._moves = [[number[self._moved(c, move)] for move in _MOVES] for c in self.cells]
        self._endings = {number[cell]: paid for cell, paid in self.map.endings.items()}
        self._start = self._state = number[self.map.start]
        self.observation_space = gymnasium.spaces.Discrete(len(self.cells))
        self.action_space = gymnasium.spaces.Discrete(len(_MOVES))
        if self._traps or self._reads_leaving:
            settings |= {"traps": self._traps, "reads": reads}

    @property
    def slip(self) -> Any:
        """The chance of moving sideways. Setting it changes the steps and the table alike."""
        return self._slip

    @slip.setter
    def slip(self, slip: Any) -> None:
        exact = named("slip", slip)
        if not 0 <= exact <= 1:
            raise InvalidInput(f"slip is {slip}. Give a probability in [0, 1].")
        self._slip = exact
        self._slip_float = float(exact)
        if self.spec is not None:  # Experience knows the world by it.
            self.spec.kwargs["slip"] = slip

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, slip: Any = 0, legend: Legend | None = None
    ) -> GridWorld:
        """The world of a map file, such as a craft map.

        Args:
            path: The file.
            slip: The chance of moving sideways.
            legend: Longer names for characters, as in ``{"f": "fire"}``.

        Returns:
            The world.

        Raises:
            InvalidInput: The file cannot be read, or the map is malformed or ambiguous.

        Example:
            >>> import pathlib, tempfile
            >>> from learners import GridWorld
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = pathlib.Path(folder, "lake.txt")
            ...     _ = path.write_text("SFF\\nFHG")
            ...     len(GridWorld.from_file(path, slip="2/3").cells)
            6
        """
        drawing = read_text(path)
        parse_map(drawing, legend or {}, name=str(path))  # So that a complaint names the file.
        return cls(drawing, slip=slip, legend=legend)

    @classmethod
    def office(cls, *, slip: Any = 0) -> GridWorld:
        """The office world of Toro Icarte et al.

        Args:
            slip: The chance of moving sideways.

        Returns:
            The world.

        Raises:
            InvalidInput: ``slip`` is no probability.

        Example:
            >>> from learners import GridWorld
            >>> len(GridWorld.office().cells)
            108
        """
        return cls(_OFFICE, slip=slip)

    @classmethod
    def fire_and_goal(cls, *, slip: Any = 0) -> GridWorld:
        """Figure 1 of the paper: two cells of ``fire`` lie between the start and the ``goal``.

        Args:
            slip: The chance of moving sideways.

        Returns:
            The world.

        Raises:
            InvalidInput: ``slip`` is no probability.

        Example:
            >>> from learners import GridWorld
            >>> len(GridWorld.fire_and_goal().cells)
            8
        """
        return cls(_FIRE_AND_GOAL, slip=slip, legend={"f": "fire", "g": "goal"})

    @classmethod
    def safe_absorbing(cls, *, slip: Any = "0.2") -> GridWorld:
        """The grid of Bozkurt et al. for ``(FG a | FG b) & G !c``.

        Args:
            slip: The chance of moving sideways.

        Returns:
            The world.

        Raises:
            InvalidInput: ``slip`` is no probability.

        Example:
            >>> from learners import GridWorld
            >>> len(GridWorld.safe_absorbing().cells)
            19
        """
        return cls(_SAFE_ABSORBING, slip=slip, traps=_TRAPS, reads="leaving")

    @classmethod
    def nursery(cls, *, slip: Any = "0.2") -> GridWorld:
        """The nursery of Bozkurt et al.: an adult a, a baby b, a charger c and danger d.

        Args:
            slip: The chance of moving sideways.

        Returns:
            The world.

        Raises:
            InvalidInput: ``slip`` is no probability.

        Example:
            >>> from learners import GridWorld
            >>> len(GridWorld.nursery().cells)
            20
        """
        return cls(_NURSERY, slip=slip, legend={"A": "c"}, reads="leaving")

    def label(self, step: Transition) -> frozenset[str]:
        """The names on the cell that a step enters, or leaves.

        Args:
            step: A step between two observations of this world.

        Returns:
            The names, as a letter for an objective.

        Raises:
            InvalidInput: The step is not one of this world.

        Example:
            >>> from learners import GridWorld, Transition
            >>> GridWorld("Ag").label(Transition(0, 1, 0.0, 1, False, {}))
            frozenset({'g'})
        """
        try:
            cell = self.cells[step.state if self._reads_leaving else step.next_state]
        except (AttributeError, IndexError, TypeError):
            raise InvalidInput(
                f"{brief(step)} is no step in this grid. Give a learners.Transition between the "
                "numbers of its cells; after state=, give a label of your own."
            ) from None
        return self.map.names[cell]

    def structure(self, state: int, action: int) -> tuple[str, list[tuple[int, float, bool]]]:
        """What a move can lead to, for ``Simulator(grid, grid.label, structure=grid.structure)``.

        It does not tell the slip, but only that all moves share it.

        Args:
            state: An observation of this world.
            action: 0 up, 1 right, 2 down or 3 left.

        Returns:
            The kind ``"move"``, and the (next state, reward, terminated) of going straight on, to
            the right and to the left.

        Raises:
            InvalidInput: The state or the action is not one of this world.

        Example:
            >>> from learners import GridWorld
            >>> GridWorld("A.g", slip=0.2).structure(0, 1)
            ('move', [(1, 0.0, False), (0, 0.0, False), (0, 0.0, False)])
        """
        if state not in range(len(self.cells)) or action not in range(len(_MOVES)):
            raise InvalidInput(
                f"Action {brief(action)} in state {brief(state)} is no move in this grid. Give the "
                "number of a cell and of an action; after state=, give a structure of your own."
            )
        targets = [self._moves[state][(action + turn) % len(_MOVES)] for turn in (0, 1, -1)]
        paid = {} if state in self._endings else self._endings
        return "move", [(to, paid.get(to, 0.0), to in self._endings) for to in targets]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Go back to the start.

        Args:
            seed: Seeds the slips.
            options: Unused, and there for Gymnasium.

        Returns:
            The observation, and an empty ``info``.

        Example:
            >>> from learners import GridWorld
            >>> GridWorld(".Ag").reset(seed=0)
            (1, {})
        """
        super().reset(seed=seed)
        self._state = self._start
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Try to move by one cell.

        Args:
            action: 0 up, 1 right, 2 down or 3 left.

        Returns:
            The observation, the reward, ``terminated``, ``truncated`` and an empty ``info``.

        Raises:
            InvalidInput: There is no such action.

        Example:
            >>> from learners import GridWorld
            >>> GridWorld("A.g").step(1)
            (1, 0.0, False, False, {})
        """
        if action not in range(len(_MOVES)):
            raise InvalidInput(f"{brief(action)} is no action. Use 0 up, 1 right, 2 down, 3 left.")
        if self._slip_float and (chance := self.np_random.random()) < self._slip_float:
            action += 1 if chance < self._slip_float / 2 else -1
        state = self._state
        self._state = following = self._moves[state][action % len(_MOVES)]
        if following in self._endings:
            reward = 0.0 if state == following else self._endings[following]
            return following, reward, True, False, {}
        return following, 0.0, False, False, {}

    @property
    def P(self) -> dict[int, dict[int, list[tuple[Any, int, float, bool]]]]:
        """The exact model, laid out as in Gymnasium's toy-text environments."""
        endings = self._endings
        straight, sideways = (
            [(p, to, endings.get(to, 0.0), to in endings) for to in range(len(self.cells))]
            for p in (1 - self.slip, self.slip / 2)
        )
        turns = []
        if self.slip < 1:
            turns.append((0, straight))
        if self.slip > 0:
            turns += [(1, sideways), (-1, sideways)]
        table = {
            state: {
                action: [rows[moves[(action + turn) % 4]] for turn, rows in turns]
                for action in range(len(_MOVES))
            }
            for state, moves in enumerate(self._moves)
        }
        for state in endings:
            table[state] = {action: [(1, state, 0.0, True)] for action in range(len(_MOVES))}
        return table

    @property
    def initial_state_distrib(self) -> list[int]:
        """The chance of starting in each cell, as in Gymnasium's toy-text environments."""
        return [int(state == self._start) for state in range(len(self.cells))]

    def _moved(self, cell: Cell, move: Cell) -> Cell:
        target = cell[0] + move[0], cell[1] + move[1]
        fences = self.map.fences
        blocked = target not in self.map.names or (fences and frozenset([cell, target]) in fences)
        return cell if blocked or cell in self._traps or cell in self.map.endings else target
