"""The translation beside Rabinizer's and Owl's automata, and planning at discounts near 1."""

import statistics

import learners
import objectives
from tests.benchmarks.measure import heading, row, timed
from tests.conftest import ROOT
from tests.objectives.test_ldba import SOURCES, corpus_formulas

CORPUS = ROOT.parent / "shared/corpus"


def main():
    if not CORPUS.is_dir():
        return print("The logic benchmark needs other tools' files in ../shared/corpus.")
    formulas = corpus_formulas(CORPUS)
    sources = SOURCES | {"nursery.ldba-eps": formulas[17]}
    files = {f"generated-rabinizer4/{name}": formula for name, formula in sources.items()}
    files["mungojerrie/chocolates-owl-mj"] = " | ".join(f"FG p{k}" for k in range(5))
    objectives.ldba("FG a")  # Imports SciPy and builds the parser.
    heading("formula", "states", "Rabinizer or Owl", "ms")
    ratios = []
    for name, formula in files.items():
        ours, seconds = timed(lambda: objectives.ldba(formula, generalised="ldgba" in name))  # noqa: B023
        theirs = objectives.load_hoa(CORPUS / f"{name}.hoa")
        ratios.append(len(ours) / len(theirs))
        shown = "the nursery" if "nursery" in name else "`" + formula.replace("|", "\\|") + "`"
        row(shown, len(ours), len(theirs), f"{1000 * seconds:.0f}")
    print(f"\nGeometric mean of the ratio: {statistics.geometric_mean(ratios):.2f}")
    automata, seconds = timed(lambda: list(map(objectives.ldba, formulas)))
    print(f"{len(formulas)} formulas: {seconds:.2f} s, at most {max(map(len, automata))} states")

    heading("grid", "gamma", "gamma_accept", "lower", "seconds")
    safe = SOURCES["safe_absorbing.ldba-eps"]
    for grid, formula, gamma, accept in [
        ("safe_absorbing", safe, 0.9, 0.5),
        ("safe_absorbing", safe, 0.99, 0.9),
        ("safe_absorbing", safe, 0.99999, 0.99),
        ("nursery", formulas[17], 0.99999, 0.99),
    ]:
        world = getattr(learners.GridWorld, grid)()
        f = objectives.bozkurt(formula, gamma=gamma, gamma_accept=accept, jumps="online")
        mdp = learners.MDP.from_gymnasium(world, world.label)
        learners.plan(f, mdp, epsilon=1e-8)  # Loads the kernels.
        result, seconds = timed(lambda: learners.plan(f, mdp, epsilon=1e-8))  # noqa: B023
        assert result.within_epsilon
        row(grid, gamma, accept, f"{float(result.lower):.8f}", f"{seconds:.2f}")
