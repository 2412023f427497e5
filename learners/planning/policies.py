"""Policy iteration, for discounts so near 1 that sweeps crawl.

It only proposes bounds. They are taken if one backup, rounded outward, confirms them everywhere.
"""

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

from learners.planning.sweeps import expectation
from learners.product.jumps import after_jump
from learners.product.tables import Floats, Graph, Ints, Rules
from type2.budget import Budget

_BONUSES = 2.0 ** np.array([-45, -40, -35])  # For each step, in units of the magnitude.
_MOST_ROUNDS = 500
_MOST_OPERATIONS = 2e10  # Of a factorisation, at worst.


class PolicyIteration:
    """Over the reached states of the product at which something is still to be decided."""

    def __init__(self, graph: Graph, rules: Rules, reached: NDArray[np.bool_]) -> None:
        self._graph, self._rules = graph, rules
        is_open = reached & (np.diff(graph.first_pair) > 0) & (rules.low < rules.high)[:, None]
        self._nodes = np.argwhere(is_open)
        self._numbers = np.full(reached.shape, -1)
        self._numbers[is_open] = np.arange(len(self._nodes))

    def tighten(self, lower: Floats, upper: Floats, choice: Ints, budget: Budget) -> None:
        """With a bonus on each step, the optimum is above its own backup; with a fine, below."""
        graph, rules, nodes = self._graph, self._rules, self._nodes
        policy = choice.copy()
        for bonus in _BONUSES * rules.magnitude if len(nodes) else ():
            above = upper.copy()
            for _ in range(_MOST_ROUNDS):
                self._evaluate(policy, bonus, above)
                if budget.seconds_left <= 0:
                    return
                if not _improve(graph, rules, nodes, above, policy, bonus / 2):
                    break
            below = lower.copy()
            self._evaluate(policy, -bonus, below)
            if confirmed(graph, rules, nodes, below, above, policy):
                # Each entry keeps the choice that supports it, so the table stays below its backup.
                np.copyto(choice, policy, where=below > lower)
                np.maximum(lower, below, out=lower)
                np.minimum(upper, above, out=upper)
                return

    def _evaluate(self, policy: Ints, bonus: float, values: Floats) -> None:
        """Solves for the values at the nodes, given those elsewhere."""
        size, where = len(self._nodes), tuple(self._nodes.T)
        paid, rows, columns, weights = _equations(
            self._graph, self._rules, self._nodes, self._numbers, policy, values
        )
        matrix = sparse.eye_array(size) - sparse.csc_array((weights, (rows, columns)), (size, size))
        if is_narrow(matrix):
            factors = linalg.splu(matrix.tocsc())
            values[where] = solution = factors.solve(paid + bonus)
            values[where] += factors.solve(paid + bonus - matrix @ solution)
        else:  # A graph that fills in mixes fast, and that suits a Krylov method.
            values[where], _ = linalg.gmres(
                matrix,
                paid + bonus,
                values[where],
                rtol=0,
                atol=abs(bonus) * size**0.5 / 32,
                restart=40,
                maxiter=10,
            )


def is_narrow(matrix: sparse.sparray) -> bool:
    pattern = (abs(matrix) + abs(matrix.T)).tocsr()
    rank = np.argsort(csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[pattern.indices], pattern.indptr[:-1])
    return bool(np.square(widths, dtype=float).sum() <= _MOST_OPERATIONS)


@numba.njit(cache=True)
def _equations(
    graph: Graph, rules: Rules, nodes: Ints, numbers: Ints, policy: Ints, values: Floats
) -> tuple[Floats, Ints, Ints, Floats]:
    """``value[row] = paid[row] + sum(weight * value[column])`` under the policy."""
    paid, rows, columns, weights = np.zeros(len(nodes)), [0], [0], [0.0]

    def add(row: int, p: float, reward: float, discount: float, memory: int, state: int) -> None:
        paid[row] += p * reward
        if numbers[memory, state] < 0:
            paid[row] += p * discount * values[memory, state]
        else:
            rows.append(row)
            columns.append(numbers[memory, state])
            weights.append(p * discount)

    for row, (memory, state) in enumerate(nodes):
        if policy[memory, state] < 0:
            j = ~policy[memory, state]
            add(row, 1.0, rules.jump_reward[j], rules.jump_discount[j], rules.jump_target[j], state)
            continue
        pair = graph.first_pair[state] + policy[memory, state]
        for cell in range(graph.first_cell[pair], graph.first_cell[pair + 1]):
            edge = memory, graph.letter[cell]
            reward, discount, target = rules.reward[edge], rules.discount[edge], rules.target[edge]
            add(row, graph.probability[cell], reward, discount, target, graph.next_state[cell])
    return paid, np.array(rows), np.array(columns), np.array(weights)


@numba.njit(cache=True)
def _option(
    graph: Graph, rules: Rules, lower: Floats, upper: Floats, memory: int, state: int, option: int
) -> tuple[float, float]:
    """The backups of an action or a jump, rounded outward."""
    if option >= 0:
        pair = graph.first_pair[state] + option
        low = expectation(graph, rules, lower, memory, pair, -1.0)
        return low, expectation(graph, rules, upper, memory, pair, 1.0)
    return after_jump(rules, lower, ~option, state, -1.0), after_jump(
        rules, upper, ~option, state, 1.0
    )


@numba.njit(cache=True)
def _options(graph: Graph, rules: Rules, memory: int, state: int) -> list[int]:
    actions = list(range(graph.first_pair[state + 1] - graph.first_pair[state]))
    return actions + list(range(-rules.first_jump[memory + 1], -rules.first_jump[memory]))


@numba.njit(cache=True)
def _improve(
    graph: Graph, rules: Rules, nodes: Ints, values: Floats, policy: Ints, margin: float
) -> bool:
    """Switches to each option that is better by ``margin``, and says whether there was one."""
    changed = False
    for memory, state in nodes:
        best = (
            _option(graph, rules, values, values, memory, state, policy[memory, state])[1] + margin
        )
        for option in _options(graph, rules, memory, state):
            value = _option(graph, rules, values, values, memory, state, option)[1]
            if value > best:
                best, policy[memory, state], changed = value, option, True
    return changed


@numba.njit(cache=True)
def confirmed(
    graph: Graph, rules: Rules, nodes: Ints, lower: Floats, upper: Floats, policy: Ints
) -> bool:
    """Whether ``lower <= its backup under policy`` and ``every backup of upper <= upper``."""
    for memory, state in nodes:
        if not max(abs(lower[memory, state]), abs(upper[memory, state])) <= 1.5 * rules.magnitude:
            return False  # The allowance for rounding would not hold.
        for option in _options(graph, rules, memory, state):
            low, high = _option(graph, rules, lower, upper, memory, state, option)
            if not high <= upper[memory, state]:
                return False
            if option == policy[memory, state] and not lower[memory, state] <= low:
                return False
    return True
