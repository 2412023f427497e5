"""Problems built against one bound each. Their letters are 0 and 1, and the goal pays 1."""

from fractions import Fraction

from tests.support.oracles import Problem, discounted

WON, LOST = ("won", 1, True), ("lost", 0, True)


def reach(gamma):
    return {(0, 0): (Fraction(0), gamma, 0), (0, 1): (Fraction(1), Fraction(0), 0)}


def rare_jackpot(chance):
    """Steps look deterministic and worthless, until the jackpot is seen."""
    table = {0: {"play": [(chance, *WON), (1 - chance, *LOST)]}}
    return Problem(table, {0: Fraction(1)}, reach(Fraction(1, 2)))


def rare_ruin(chance):
    return rare_jackpot(1 - chance)


def leaky_chain(length, chance):
    """Each link hides a little value, and only their sum is large."""
    table = {
        k: {"on": [(chance, *WON), (1 - chance, *(LOST if k == length - 1 else (k + 1, 0, False)))]}
        for k in range(length)
    }
    return Problem(table, {0: Fraction(1)}, reach(Fraction(99, 100)))


def noisy_chain(length):
    """Each link pays by a coin, so errors add up along it."""
    half = Fraction(1, 2)
    table = {k: {"on": [(half, k + 1, x, k == length - 1) for x in (0, 1)]} for k in range(length)}
    return Problem(table, {0: Fraction(1)}, discounted(Fraction(19, 20)))


def near_ties(actions):
    """The action that looks best has most likely been lucky."""
    chances = [Fraction(1, 2) - Fraction(k, 50 * actions) for k in range(actions)]
    table = {0: {k: [(p, *WON), (1 - p, *LOST)] for k, p in enumerate(chances)}}
    return Problem(table, {0: Fraction(1)}, reach(Fraction(1, 2)))


def one_of_many_coins(states):
    """One coin decides, so the whole pool may fall on it. The others only share the stakes."""
    table = {"hall": {k: [(1, k, 0, False)] for k in range(states)}}
    for k in range(states):
        chance = Fraction(1, 20 if k else 2)
        table[k] = {"toss": [(chance, *WON), (1 - chance, *LOST)]}
    return Problem(table, {"hall": Fraction(1)}, reach(Fraction(9, 10)))


def uncertain_start(chance):
    table = {0: {"go": [(1, *WON)]}, 1: {"go": [(1, *LOST)]}}
    return Problem(table, {0: chance, 1: 1 - chance}, reach(Fraction(1, 2)))
