"""Each limit at a usual size, ten times that, at the limit and just past it (Linux).

Every case has a process of its own, with 2 GB of data and 30 s of processor time.
"""

import hashlib
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import learners
import objectives
import type2
from tests.benchmarks.measure import heading, peak_megabytes, row
from tests.fuzz.targets import signed

MEMORY, SECONDS = 2 * 2**30, 30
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


# What is measured, a usual size, the limit, and a size past it.
CASES = {
    machine_bytes: ("`file_bytes`: load a reward machine", 10_000, 2**22, 2**22 + 1),
    hoa_bytes: ("`file_bytes`: load HOA", 10_000, 2**22, 2**22 + 1),
    formula_characters: ("`formula_characters`: translate", 100, 100_000, 100_001),
    nesting: ("`nesting`: translate", 5, 100, 101),
    propositions: ("`propositions`: translate", 5, 200, 201),
    hoa_states: ("`hoa_states`: load, and build an objective", 100, 10**6, 10**6 + 1),
    rabin_pairs: ("`rabin_pairs`: load, and build an objective", 4, 256, 257),
    letters: ("`letters`: build an automaton", 100, 2**16, 2**16 + 1),
    map_cells: ("`map_cells`: load", 1600, 250_000, 250_500),
    product_states: ("`product_states`: plan", 10_000, 20_000_000, 20_005_000),
    max_size: ("`max_size`: build an automaton", 10_000, 1_990_000, 2_010_000),
    max_precision: ("`max_precision`: divide by nearly 0", 1000, 1_040_000, 1_060_000),
    precision: ("n: `exp(pi).approx(n)`", 1000, 2**22, 2**22 + 1),
    epsilon: ("k: the modulus at epsilon 1e-k", 3, 1000, 100_000),
    max_bytes: ("`max_bytes`: load a policy", 100_000, 2**27, 2**27 + 1),
    experience_bytes: ("`max_bytes`: load experience", 100_000, 2**27, 2**27 + 1),
    max_states: ("`max_states`: load PRISM", 1000, 200_000, 200_001),
}


def _processor_time():
    return sum(os.times()[:4])  # With children, since Storm runs in one.


def _measure(name, size):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    with tempfile.TemporaryDirectory() as folder:
        work, outcome = globals()[name](size, folder), ""
        began = _processor_time()
        resource.setrlimit(resource.RLIMIT_CPU, (int(began) + SECONDS,) * 2)
        try:
            work()
        except type2.Error as error:
            outcome = "refused, "
            print(error, file=sys.stderr)
        print(json.dumps([outcome, _processor_time() - began, peak_megabytes()]))


def _cell(case, size):
    command = [sys.executable, "-m", __spec__.name, case.__name__, str(size)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        return f"{size:,}: FAILED with code {done.returncode}"
    outcome, seconds, megabytes = json.loads(done.stdout)
    return f"{size:,}: {outcome}{seconds:.2f} s, {megabytes:,.0f} MB"


def main(names=()):
    heading("limit and work", "usual", "ten times", "at the limit", "past it")
    for case, (title, usual, limit, past) in CASES.items():
        if not names or case.__name__ in names:
            row(title, *(_cell(case, size) for size in (usual, 10 * usual, limit, past)))


if __name__ == "__main__":
    if sys.argv[-1].isdigit():
        _measure(sys.argv[1], int(sys.argv[2]))
    else:
        main(sys.argv[1:])
