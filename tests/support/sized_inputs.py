"""An input of any size for each limit, for its test and its benchmark."""

import hashlib
import math
from pathlib import Path

import learners
import objectives
import type2
from tests.fuzz.targets import signed
from tests.support.envs import Scripted

HOA = "HOA: v1 Start: 0 "


def _saved(folder, text):
    (path := Path(folder, "input")).write_text(text)
    return path


def _filled(head, line, tail, size):
    """A file of just ``size`` bytes."""
    count = (size - len(head) - len(tail)) // len(line(0))
    return (head + "".join(map(line, range(count))) + tail).ljust(size)


# Each function makes the input, and returns the work that is measured.
def machine_bytes(size, folder):
    def line(k):
        return f"({k:6},{k + 1:6},'a&!b',ConstantRewardFunction(1))\n"

    path = _saved(folder, _filled("0\n", line, "", size))
    return lambda: objectives.load_reward_machine(path, gamma=0.9)


def hoa_bytes(size, folder):
    def line(k):
        return f"State: {k:6}\n[0&!1] {k + 1:6} {{0}}\n[!0|1] {k:6}\n"

    head = HOA + 'AP: 2 "a" "b" Acceptance: 1 Inf(0) --BODY--\n'
    path = _saved(folder, _filled(head, line, "--END--", size))
    return lambda: objectives.load_hoa(path)


def formula_characters(size, folder):
    text = _filled("", lambda k: f"(a{k % 7} U b{k % 3}) | ", "c", size)
    return lambda: objectives.ldba(text)


def nesting(size, folder):
    return lambda: objectives.ldba("X " * size + "a").to_hoa()


def propositions(size, folder):
    return lambda: objectives.ldba(f"G({' | '.join(f'a{k}' for k in range(size))})").to_hoa()


def hoa_states(size, folder):
    text = f"States: {size} Acceptance: 1 Inf(0) --BODY-- State: 0 [t] 0 {{0}} --END--"
    path = _saved(folder, HOA + text)
    return lambda: objectives.hahn(objectives.load_hoa(path), gamma=0.9).automaton(0.01)


def rabin_pairs(size, folder):
    pairs = " | ".join(f"Fin({2 * k}) & Inf({2 * k + 1})" for k in range(size))
    edges = " ".join(f"[t] 0 {{{2 * k + 1}}}" for k in range(size))
    path = _saved(folder, f"{HOA}Acceptance: {2 * size} {pairs} --BODY-- State: 0 {edges} --END--")
    return lambda: objectives.hahn(objectives.load_hoa(path), gamma=0.9).automaton(0.01)


def letters(size, folder):
    def paid(state, letter):
        return letter, 0.9, state

    return lambda: type2.recurrence(alphabet=range(size), start=0)(paid).automaton(0.01)


def _drawing(cells):
    width = next(w for w in range(math.isqrt(cells), 0, -1) if cells % w == 0)
    marks = "A" + "." * (cells - 2) + "g"
    return "\n".join(marks[at : at + width] for at in range(0, cells, width))


def map_cells(size, folder):
    path = _saved(folder, _drawing(size))
    return lambda: learners.GridWorld.from_file(path, slip=0.1)


def product_states(size, folder):
    """A counter, on a ring of 5,000 states, or of 50 for a small size."""
    states = 5000 if size > 10**6 else 50
    ring = {s: {"on": [(0.5, (s + 1) % states), (0.5, s)]} for s in range(states)}
    mdp = learners.MDP(ring, start=0, label=lambda t: t.next_state % 2)
    f = objectives.finite_horizon_reward(horizon=-(-size // states) - 1)
    learners.plan(objectives.finite_horizon_reward(horizon=1), mdp, epsilon=1)
    return lambda: learners.plan(f, mdp, epsilon=0.01)


def listed_outcomes(size, folder):
    """A ring, on which a step goes on by 1 to 10 states."""
    states = size // 10

    def structure(state, action):
        return "on", [((state + k) % states, 0, False) for k in range(1, 11)]

    ring = Scripted(lambda env, _: ((env.state + 1) % states, 0, False), states=states, actions=1)
    env = learners.Simulator(ring, lambda t: t.next_state % 2, structure=structure)
    f = objectives.discounted_reward(gamma=0.5)
    return lambda: learners.learn(f, env, epsilon=0.01, max_samples=1)


def max_size(size, folder):
    """An edge counts as 4, and each step has two."""
    f = objectives.finite_horizon_reward(horizon=size // 8)
    return lambda: f.automaton(0.01)


def max_precision(size, folder):
    """The inverse of a difference that only so many bits tell from 0."""
    return lambda: (
        1 / (type2.sqrt(type2.Real(2) + type2.Q(1, 2 ** (size // 2))) - type2.sqrt(2))
    ).approx(0)


def precision(size, folder):
    return lambda: type2.exp(type2.pi).approx(size)


def epsilon(size, folder):
    f = objectives.listing_1(objectives.fire_and_goal(gamma=0.5))
    return lambda: type2.modulus(f, f"1e-{size}")


def max_bytes(size, folder):
    """A policy for 1,000 states, with as many memories as fit."""
    memories = (size - 20_000) // 2011
    content = {"memory": "automaton", "letters": [0], "usual": 0, "exceptions": []}
    content["states"] = [[state, [0, 1]] for state in range(1000)]
    content |= {"targets": [[0]] * memories, "choices": [[0, 1] * 500] * memories}
    document = {"format": "type2", "kind": "policy", "version": 1, "content": content}
    path = _saved(folder, signed(document).replace(" ", "").ljust(size))
    return lambda: learners.Policy.load(path)


def experience_bytes(size, folder):
    """Eight outcomes for each state. It is written as text, so that this takes little memory."""
    count = size // 200
    states = ",".join(f"[{s},[0,1]]" for s in range(count))
    outcomes = ",".join(f"[{1 + k // 4},{k % count},0,100]" for k in range(8 * count))
    content = (
        f'{{"environment":0,"outcomes":[[0,0,null,5],{outcomes}],"progress":null,"runs":1,'
        f'"states":[{states}],"trials":0}}'
    )
    digest = hashlib.sha256(content.encode()).hexdigest()
    head = f'"format":"type2","kind":"experience","version":1,"sha256":"{digest}"'
    path = _saved(folder, f'{{{head},"content":{content}}}'.ljust(size))
    return lambda: learners.Experience.load(path)


def max_states(size, folder):
    text = f"mdp module m x : [1..{size}]; [] x<{size} -> 0.5:(x'=x+1) + 0.5:true; endmodule"
    path = _saved(folder, text)
    return lambda: learners.MDP.from_prism(path)
