"""``make bench``, or ``make bench ONLY=learning``: print the tables of docs/benchmarks.md."""

import importlib
import sys

LEARNING = [
    "learning",
    "devices",
    "scale",
    "knowledge",
    "structure",
    "uniform",
    "real_rewards",
    "logs",
    "probability",
    "speed",
    "workers",
    "horizons",
    "peers",
]
BENCHMARKS = [*LEARNING, "planning", "folding", "reals", "operations", "logic", "mungojerrie"]
BENCHMARKS += ["wrong_folds", "on_demand", "prism", "constraints", "risk", "limits", "timeouts"]
BENCHMARKS += ["first_run"]

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        importlib.import_module(f"tests.benchmarks.{name}").main()
