"""A program written against a release keeps working, so its names and signatures only grow.

After adding one, run ``python -m tests.test_public_names > tests/public_names.txt``.
"""

import inspect
from pathlib import Path

import typer

import learners
import objectives
import type2
from type2.cli import application

PACKAGES = type2, objectives, learners
# These have plain names only because other modules use them. The manual does not mention them.
ENVIRONMENT = {
    "as_black_box",
    "assumptions",
    "index",
    "known_model",
    "listed_states",
    "logged",
    "observes_state",
    "outcomes",
    "pair_taken",
    "step_letters",
    "underlying",
    "countable",
    "letter",
    "notes",
    "objective_hint",
    "tail",
    "with_propositions",
    "distinct_letters",
    "letter_precedes_step",
    "step_rewards",
    "constant",
    "letter_column",
    "rounded_to",
}
OMEGA = {
    "alphabet",
    "after_jumps",
    "choosing",
    "edges",
    "formula",
    "guards",
    "jumps",
    "links",
    "objective_hint",
    "pairs",
    "reading",
    "spelt",
}
MACHINE = {"depends_on", "doubt", "checked_automaton", "computability_proof", "has_online_jumps"}
MACHINE |= {"approx_on_tape", "reader_at", "depth_at", "assumptions_at", "challenge_assumptions"}
MACHINE |= {"on_demand", "runs_on_demand", "prefers_whole", "can_be_coarser", "value_range"}
MACHINE |= {"remake", "restricted_to", "automaton_of_range", "is_linear"}
BUDGET = {"describe", "advise", "suggest_epsilon", "charge", "is_overspent", "rewind", "bits"}
BUDGET |= {"share", "allow", "for_seconds", "overtime", "is_overdue", "less"}
BUDGET |= {"max_depth", "max_width", "seconds_left", "require_time", "exceeded", "enforce"}
ENVIRONMENT.add("has_fixed_actions")
INTERNAL = {"MDP": ENVIRONMENT, "Simulator": ENVIRONMENT, "OmegaAutomaton": OMEGA}
INTERNAL |= {"Machine": MACHINE, "RewardMachine": MACHINE, "Budget": BUDGET}
INTERNAL |= {"Environment": ENVIRONMENT, "Experience": {"record"}, "Result": {"values"}}
INTERNAL["Log"] = ENVIRONMENT
INTERNAL["Result"] |= {"arrivals", "transitions"}
INTERNAL |= {
    "Method": {"approximate", "holds_for_every_objective", "is_proved", "supports"},
    "Run": {"finish"},
}
INTERNAL["Method"].add("runs_on_demand")
INTERNAL["AssumptionViolated"] = {"discredits_steps"}
INTERNAL |= {"Real": {"depends_on"}, "ProgramError": {"shows_impurity"}}
INTERNAL["BudgetExceeded"] = {"is_timeout"}
CRITERION = {
    "stated_letters",
    "alphabet_for",
    "objective_hint",
    "propositions",
    "translated",
    "translation",
}
INTERNAL |= {"Criterion": CRITERION, "Evaluation": {"minimizes"}}
INTERNAL["Result"].add("start_bounds")
INTERNAL["Evaluation"].add("start_bounds")
ONLY_RETURNED = {
    "Criterion",
    "Evaluation",
    "Experience",
    "OmegaAutomaton",
    "ParetoFront",
    "PolicyRows",
    "Result",
    "Run",
    "Verdict",
}


def signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Exceptions have none.
        return ""
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def members(cls):
    """Those that this project defines, and not Gymnasium or Python."""
    ours = [base for base in cls.__mro__ if base.__module__.split(".")[0] in map(name_of, PACKAGES)]
    names = {
        name for base in ours for name in [*vars(base), *vars(base).get("__annotations__", ())]
    }
    return sorted(
        name for name in names if name[0] != "_" and name not in INTERNAL.get(cls.__name__, ())
    )


def name_of(package):
    return package.__name__


def python_names():
    for package in PACKAGES:
        for name in sorted(package.__all__):
            thing, path = getattr(package, name), f"{package.__name__}.{name}"
            yield path + (signature(thing) if callable(thing) and name not in ONLY_RETURNED else "")
            cls = type(thing) if thing is type2.limits else thing
            for member in members(cls) if inspect.isclass(cls) else []:
                value = getattr(cls, member, None)
                is_method = callable(value) and inspect.isroutine(value)
                yield f"{path}.{member}{signature(value) if is_method else ''}"


def flags():
    group = typer.main.get_command(application())
    for name, command in [("", group), *sorted(group.commands.items())]:
        for parameter in command.params:
            yield " ".join(filter(None, ["type2", name, *parameter.opts]))


def surface():
    return [*python_names(), *flags()]


def test_the_public_names_and_signatures_are_those_listed():
    assert surface() == Path(__file__).with_name("public_names.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*surface(), sep="\n")
