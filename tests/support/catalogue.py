"""Random instances of each objective, each with a direct evaluation of its definition on lassos."""

import functools
import itertools
from fractions import Fraction

import objectives
import type2
from tests.support import logic

HALF, GAMMA, LENGTH = Fraction(1, 2), Fraction(3, 5), 45  # GAMMA**LENGTH is about 1e-10.


def discount(rng, operator):
    if operator in "FGUR" or (operator == "X" and rng.random() < 0.5):
        return rng.choice([HALF, GAMMA])
    return None


def window(rng, operator):
    first = rng.randint(0, 2)
    return (first, first + (operator != "X") * rng.randint(0, 3)) if operator in "XFGUR" else None


def discounted_ltl(rng):
    operators = ["!", "X", "F", "G", "U", "R", "&", "|", "->", "<->", "xor"]
    formula = "F", GAMMA, logic.random_formula(rng, rng.randint(1, 5), operators, "ab", discount)
    formula = rng.choice([formula, ("G", *formula[1:]), ("U", HALF, formula[2], "b")])
    return objectives.discounted_ltl(logic.text(formula)), functools.partial(logic.value, formula)


def gltl(rng):
    operators = ["!", "F", "G", "U", "&", "|", "->"]
    formula = logic.random_formula(rng, rng.randint(2, 6), operators, "ab", discount)
    f = objectives.gltl(logic.text(formula))
    return f, lambda lasso: logic.geometric_value(formula, logic.unrolled(lasso, 30))


def bounded_ltl(rng):
    operators = ["!", "X", "F", "G", "U", "R", "&", "|", "xor"]
    formula = logic.random_formula(rng, rng.randint(3, 8), operators, "ab", window)
    return objectives.bounded_ltl(logic.text(formula)), functools.partial(logic.value, formula)


def ltl(rng):
    while True:
        formula = logic.random_formula(rng, rng.randint(4, 9), names="ab")
        try:
            if type2.modulus(f := objectives.ltl(logic.text(formula)), 0.5):
                return f, functools.partial(logic.value, formula)
        except type2.NotContinuous as error:
            for k in 0, 1, 5:
                streams = error.families(k)
                assert streams[0][:k] == streams[1][:k]
                lassos = map(type2.streams.lasso_parts, streams)
                assert {logic.value(formula, lasso) for lasso in lassos} == {0, 1}


def finite_formula(rng):
    operators = [*(operator for operator in logic.LTL if operator != "X"), "X[!]", "WX"]
    return logic.random_formula(rng, rng.randint(2, 6), operators, "ab")


def ltlf(rng):
    formula, horizon = finite_formula(rng), rng.randint(0, 5)
    f = objectives.ltlf(logic.text(formula), horizon=horizon)
    return f, lambda lasso: logic.holds_finitely(formula, logic.unrolled(lasso, horizon))


def restraining_bolts(rng):
    bolts, gamma = {finite_formula(rng): rng.randint(-2, 2) for _ in range(2)}, Fraction(1, 8)
    f = objectives.restraining_bolts({logic.text(x): r for x, r in bolts.items()}, gamma=gamma)
    return f, lambda lasso: sum(
        gamma**k * reward * logic.holds_finitely(formula, logic.unrolled(lasso, k + 1))
        for formula, reward in bolts.items()
        for k in range(8)
    )


def random_task(rng, size):
    if size <= 1:
        predicate = rng.choice(["a", "b", "!a"])
        return ("achieve", predicate), f"achieve {predicate}"
    kind, (first, first_text) = rng.choice(["ensuring", ";", ";", "or"]), random_task(rng, size - 1)
    if kind == "ensuring":
        return (kind, first, "!b"), f"({first_text}) ensuring !b"
    second, second_text = random_task(rng, size // 2)
    pair = [(first, first_text), (second, second_text)][:: rng.choice([1, -1])]
    return (kind, pair[0][0], pair[1][0]), f"({pair[0][1]}) {kind} ({pair[1][1]})"


def spectrl(rng):
    (task, text), horizon = random_task(rng, rng.randint(1, 3)), rng.randint(1, 6)

    def direct(lasso):
        run = [
            {"a": "a" in x, "b": "b" in x, "!a": "a" not in x, "!b": "b" not in x}
            for x in logic.unrolled(lasso, horizon)
        ]
        return logic.robustness(task, run, 0)

    return objectives.spectrl(text, horizon=horizon), direct


def robust_spectrl(rng):
    (task, text), horizon = random_task(rng, rng.randint(1, 3)), rng.randint(1, 6)
    letters = list(type2.subsets("a", "b"))
    a, b = (dict(zip(letters, rng.sample([-2, -1, 1, 2], 4), strict=True)) for _ in range(2))

    def direct(lasso):
        run = [
            {"a": a[x], "b": b[x], "!a": -a[x], "!b": -b[x]} for x in logic.unrolled(lasso, horizon)
        ]
        return logic.robustness(task, run, -2)

    predicates = {"a": a.get, "b": b.get}
    return objectives.spectrl(
        text, horizon=horizon, predicates=predicates, alphabet=letters
    ), direct


def random_automaton(rng, folder, acceptance, *, deterministic=False):
    """Three states with random edges and marks, as a file and as the oracle takes it."""
    guards = {"0&1": {"a", "b"}, "0&!1": {"a"}, "!0&1": {"b"}, "!0&!1": set()}
    jumps = [] if deterministic else rng.sample([(0, 1), (0, 2), (1, 2)], rng.randint(1, 2))
    edges, lines = [], []
    for state in range(3):
        lines += [f"State: {state}", *(f"[2] {t}" for s, t in jumps if s == state)]
        for guard, letter in guards.items():
            for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 1 if deterministic else 2])):
                target = rng.randrange(3) if deterministic else rng.randint(state, 2)
                marks = frozenset(k for k in range(int(acceptance[0])) if rng.random() < 0.5)
                edges.append((state, letter.__eq__, target, marks))
                lines.append(f"[{guard}] {target} {{{' '.join(map(str, marks))}}}")
    header = f'HOA: v1 Start: 0 AP: 3 "a" "b" "epsilon" Acceptance: {acceptance} --BODY--'
    (folder / "random.hoa").write_text("\n".join([header, *lines, "--END--"]))
    return objectives.load_hoa(folder / "random.hoa"), edges, jumps


def best_run(edges, jumps, score, memory=None):
    return lambda lasso: logic.best_run(
        edges, jumps, logic.unrolled(lasso, LENGTH), score, memory, GAMMA
    )


def bozkurt(rng, folder, make=objectives.bozkurt):
    automaton, edges, jumps = random_automaton(rng, folder, "1 Inf(0)")
    direct = best_run(
        edges, jumps, lambda _, marks: (HALF, HALF, None) if marks else (0, GAMMA, None)
    )
    return make(automaton, gamma_accept=HALF, gamma=GAMMA), direct


def hahn(rng, folder):
    automaton, edges, jumps = random_automaton(rng, folder, "1 Inf(0)")
    zeta = Fraction(3, 4)

    def score(_, marks):
        return (1 - zeta, zeta * GAMMA, None) if marks else (0, GAMMA, None)

    return objectives.hahn(automaton, zeta=zeta, gamma=GAMMA), best_run(edges, jumps, score)


def hasanbeig(rng, folder):
    automaton, edges, jumps = random_automaton(rng, folder, "2 Inf(0) & Inf(1)")

    def score(frontier, marks):
        hit = [k for k in frontier if k in marks]
        left = [k for k in frontier if k not in hit] or [k for k in (0, 1) if k not in hit]
        return Fraction(bool(hit), 2), GAMMA, tuple(left or (0, 1))

    f = objectives.hasanbeig(automaton, gamma=GAMMA, reward=HALF)
    return f, best_run(edges, jumps, score, (0, 1))


def sadigh(rng, folder):
    rabin = "4 Fin(0) & Inf(1) | Fin(2) & Inf(3)"
    (automaton, edges, _), pair = (
        random_automaton(rng, folder, rabin, deterministic=True),
        rng.randrange(2),
    )

    def direct(lasso):
        state, total = 0, 0
        for k, letter in enumerate(logic.unrolled(lasso, LENGTH)):
            taken = [edge[2:] for edge in edges if edge[0] == state and edge[1](letter)]
            state, marks = taken[0] if taken else (None, {2 * pair})
            total += GAMMA**k * (-HALF if 2 * pair in marks else 2 * pair + 1 in marks)
        return total

    return objectives.sadigh(automaton, gamma=GAMMA, pair=pair, bad=-HALF), direct


def two_states(rewards):
    """It pays ``rewards[state]`` on a, and changes state on b. It falls off on both."""
    edges = [(s, s, "a & !b", rewards[s]) for s in (0, 1)] + [
        (s, 1 - s, "b & !a", 0) for s in (0, 1)
    ]
    return [*edges, (0, 0, "!a & !b", 0), (1, 1, "!a & !b", 0)]


def two_state_value(lasso, pay):
    word = list(itertools.takewhile(lambda x: len(x) < 2, logic.unrolled(lasso, LENGTH)))
    states = [sum("b" in x for x in word[:k]) % 2 for k in range(len(word))]
    return sum(GAMMA**k * pay(states[k], x) for k, x in enumerate(word) if "a" in x)


def stochastic_reward_machine(rng):
    high, p = rng.randint(1, 4), Fraction(rng.randint(1, 3), 4)
    edges = two_states([{high: p, -1: 1 - p}, HALF])
    f = objectives.stochastic_reward_machine(edges, start=0, gamma=GAMMA)
    return f, lambda lasso: two_state_value(lasso, lambda s, _: [high * p + p - 1, HALF][s])


def standard_reward_machine(rng):
    bonus = rng.randint(-2, 2)
    edges = two_states([lambda detail: bonus * detail, lambda detail: 1 - detail])
    f = objectives.standard_reward_machine(edges, start=0, gamma=GAMMA, details=[0, 1])
    return (
        f.on(lambda x: ([*x, "other"], int("c" in x)), alphabet=type2.subsets("a", "b", "c")),
        lambda lasso: sum(
            GAMMA**k * [bonus * ("c" in x), "c" not in x][sum("b" in y for y in word[:k]) % 2]
            for word in [logic.unrolled(lasso, LENGTH)]
            for k, x in enumerate(word)
            if "a" in x and not any(y >= {"a", "b"} for y in word[: k + 1])
        ),
    )


def as_reward(letter):
    return ("a" in letter) * 2 - ("b" in letter)


def over_rewards(f):
    return f.on(as_reward, alphabet=type2.subsets("a", "b"))


def general_discounting(rng):
    f = objectives.general_discounting(
        lambda k: (k + 1) * HALF ** (k + 2),
        tail=lambda k: (k + 2) * HALF ** (k + 1),
        rewards=[-1, 1, 2],
    )
    return over_rewards(f), lambda lasso: sum(
        (k + 1) * HALF ** (k + 2) * as_reward(x)
        for k, x in enumerate(logic.unrolled(lasso, LENGTH))
    )


def maximum_reward(rng):
    gamma, horizon = rng.choice([(GAMMA, None), (GAMMA, 3), (1, 4), (0, None), (0, 1), (GAMMA, 1)])
    f = objectives.maximum_reward(rewards=[-1, 1, 2], gamma=gamma, horizon=horizon)
    return over_rewards(f), lambda lasso: max(
        gamma**k * as_reward(x) for k, x in enumerate(logic.unrolled(lasso, horizon or LENGTH))
    )


FROM_FILES = [bozkurt, hahn, hasanbeig, sadigh]
CATALOGUE = [
    *FROM_FILES,
    *(discounted_ltl, gltl, bounded_ltl, ltl, ltlf, restraining_bolts, spectrl, robust_spectrl),
    *(stochastic_reward_machine, standard_reward_machine, general_discounting, maximum_reward),
]


def drawn(entry, rng, folder):
    return entry(rng, folder) if entry in FROM_FILES else entry(rng)


def short_episodes(rng):
    """Three steps, each with two random actions. Then one of two letters repeats."""
    letters = list(type2.subsets("a", "b"))
    table = {
        (k, side): {
            action: [
                (p, (k + 1, following), rng.choice(letters), k == 2)
                for chance in [Fraction(rng.randint(1, 3), 4)]
                for following, p in enumerate([chance, 1 - chance])
            ]
            for action in "xy"
        }
        for k in range(3)
        for side in range(2)
    }
    tails = rng.sample(letters, 2)
    return table, lambda t: t.reward if t.action else tails[t.state[1]], tails
