"""``python -m tests.fuzz SECONDS [TARGET ...]``: fuzz each target for so long, on new cases."""

import argparse
import faulthandler
import random
import resource
import shutil
import tempfile
import time
import traceback
from pathlib import Path

from tests.fuzz.harness import HANG_SECONDS, Hang, accepts
from tests.fuzz.targets import TARGETS

MEMORY = 2 * 2**30  # Past it, a case is a fault, and the machine is spared.


def fuzz(name, seconds, first):
    """The number of faults. The input of the first of each kind is kept."""
    folder, end = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-")), time.monotonic() + seconds
    case, results, faults, kinds = first, 0, 0, set()
    while case == first or time.monotonic() < end:
        faulthandler.dump_traceback_later(30 * HANG_SECONDS, exit=True)  # For compiled code.
        try:
            results += accepts(TARGETS[name], case, folder / "input")
        except (Exception, Hang) as error:
            faults, place = faults + 1, traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), place.filename, place.lineno)) not in kinds:
                kinds.add(kind)
                kept = shutil.copy(folder / "input", folder / str(case))
                print(f"{name} --first {case}, input in {kept}\n{traceback.format_exc(-6)}")
        case += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{name}: {case - first:,} cases, {results:,} results, {faults:,} faults", flush=True)
    if not faults:
        shutil.rmtree(folder)
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--first", type=int, default=random.randrange(10**9), help="a case")
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"no target {', '.join(unknown)}: choose from {', '.join(TARGETS)}")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    faults = [fuzz(name, given.seconds, given.first) for name in given.targets or TARGETS]
    raise SystemExit(any(faults))
