"""What a result should say besides its bounds."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from learners.environments.chart import RESET
from learners.environments.letters import unseen_names
from learners.product.tables import Graph, Product
from type2 import Automaton
from type2.errors import brief
from type2.streams import spell_letter

TAIL_ASSUMPTION = "After `terminated`, the path repeats one letter for ever, in its last state."


def surprises(
    product: Product,
    graph: Graph,
    reached: NDArray[np.bool_],
    produced: Iterable[Hashable] | None = None,
) -> tuple[str, ...]:
    """``produced`` is what the label gave, if the chart's outcomes do not show it."""
    alphabet, chart = product.automaton.alphabet, product.chart
    if produced is None:
        produced = [outcome.letter for outcome in chart.outcomes if outcome.pair != RESET]
    visits = np.bincount(graph.next_state, minlength=len(chart.states))
    tails = {state: letter for state, letter in chart.tails.items() if visits[state]}
    notes = unseen_names(alphabet, [*produced, *tails.values()])
    barren: dict[Hashable, set[int]] = {}
    for state, letter in tails.items():
        memories = np.flatnonzero(reached[:, state]).tolist()
        if tail_pays(product.automaton, letter, memories, barren.setdefault(letter, set())):
            notes.append(
                f"The tail earns something: after the episode ends in state "
                f"{brief(chart.states[state])}, the letter {spell_letter(letter)} repeats for "
                "ever, and the bounds count it. If that is not meant, name another with after_end=."
            )
            break
    return tuple(notes)


def tail_pays(automaton: Automaton, letter: Hashable, memories: list[int], seen: set[int]) -> bool:
    """Whether repeating ``letter`` meets a reward, other than the estimate that a cut pays.

    It skips the memories in ``seen``, which are known to meet none, and adds those it visits.
    """
    memories = [memory for memory in memories if memory not in seen]
    seen.update(memories)
    for memory in memories:  # The list grows as memories are reached.
        reward, discount, target = automaton.step(memory, letter)
        if reward and not (automaton.error and len(set(automaton.bounds(memory))) == 1):
            return True
        if discount and target not in seen:
            seen.add(target)
            memories.append(target)
    return False


def futility(product: Product, upper: float) -> tuple[str, ...]:
    low, high = product.rules.low[0], product.rules.high[0]
    if upper - low >= 1e-12 * (high - low):
        return ()
    return (
        "No policy does better than the worst stream. If that is a surprise, check the label; and "
        "in a reward machine, the first guard that holds is taken, and none holding ends the task.",
    )
