"""Each limit at a usual size, ten times that, at the limit and just past it (Linux).

Every case has a process of its own, with 2 GB of data and 30 s of processor time.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile

import type2
from tests.benchmarks.measure import heading, peak_megabytes, row
from tests.support import sized_inputs as inputs

MEMORY, SECONDS = 2 * 2**30, 30

# What is measured, a usual size, the limit, and a size past it.
CASES = {
    inputs.machine_bytes: ("`file_bytes`: load a reward machine", 10_000, 2**22, 2**22 + 1),
    inputs.hoa_bytes: ("`file_bytes`: load HOA", 10_000, 2**22, 2**22 + 1),
    inputs.formula_characters: ("`formula_characters`: translate", 100, 100_000, 100_001),
    inputs.nesting: ("`nesting`: translate", 5, 100, 101),
    inputs.propositions: ("`propositions`: translate", 5, 200, 201),
    inputs.hoa_states: ("`hoa_states`: load, and build an objective", 100, 10**6, 10**6 + 1),
    inputs.rabin_pairs: ("`rabin_pairs`: load, and build an objective", 4, 256, 257),
    inputs.letters: ("`letters`: build an automaton", 100, 2**16, 2**16 + 1),
    inputs.map_cells: ("`map_cells`: load", 1600, 250_000, 250_500),
    inputs.product_states: ("`product_states`: plan", 10_000, 20_000_000, 20_005_000),
    inputs.listed_outcomes: ("`listed_outcomes`: learn", 10_000, 3_000_000, 3_000_010),
    inputs.max_size: ("`max_size`: build an automaton", 10_000, 1_990_000, 2_010_000),
    inputs.max_precision: ("`max_precision`: divide by nearly 0", 1000, 1_040_000, 1_060_000),
    inputs.precision: ("n: `exp(pi).approx(n)`", 1000, 2**22, 2**22 + 1),
    inputs.epsilon: ("k: the modulus at epsilon 1e-k", 3, 1000, 100_000),
    inputs.max_bytes: ("`max_bytes`: load a policy", 100_000, 2**27, 2**27 + 1),
    inputs.experience_bytes: ("`max_bytes`: load experience", 100_000, 2**27, 2**27 + 1),
    inputs.max_states: ("`max_states`: load PRISM", 1000, 5_000_000, 5_000_001),
}


def _processor_time():
    return sum(os.times()[:4])  # With children, since Storm runs in one.


def _measure(name, size):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    with tempfile.TemporaryDirectory() as folder:
        work, outcome = getattr(inputs, name)(size, folder), ""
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
