"""What ``learn`` makes large for a given criterion, or why it cannot."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from gmpy2 import mpq

from learners.environments.environment import Environment
from learners.learning.knowledge import Knowledge
from learners.learning.method import Method
from learners.product.approximation import BuchiObjective
from learners.product.models import for_letters_of
from learners.results.answers import plain_objective
from type2 import BudgetExceeded, Criterion, Error, InvalidInput, Machine, NotContinuous
from type2.alphabets import Alphabet
from type2.budget import Budget
from type2.constraints import Constraint
from type2.criteria import (
    AverageReward,
    CVaR,
    Probability,
    TotalReward,
    require_objective,
    with_sense,
)
from type2.errors import excerpt
from type2.name_sets import LIST_THE_LETTERS, has_many_letters
from type2.rationals import ONE, ZERO

Options = ParamSpec("Options")
Answer = TypeVar("Answer")

_WITH_A_MODEL = "With a model, learners.plan(f, mdp, epsilon=0.01) takes it as it is."
_LONGEST_QUOTED = 200
_NO_CONSTRAINTS = (
    "learn takes no constraints: no number of samples can tell whether a policy on the edge of one "
    "is feasible. Learn a weighted sum, as in learners.learn(f + 10 * g, env, epsilon=0.1), and "
    "bound each part with learners.evaluate(result.policy, g, env, epsilon=0.01). For a "
    "probability, let g be objectives.discounted_ltl(formula, gamma=0.99). With a model, use "
    "learners.plan(f, mdp, epsilon=0.01, subject_to=[g >= 0.9])."
)


def refusing_constraints(learn: Callable[Options, Answer]) -> Callable[Options, Answer]:
    """``subject_to=`` is an option of ``plan`` alone, and deserves more than a TypeError."""

    @wraps(learn)
    def checked(*arguments: Options.args, **options: Options.kwargs) -> Answer:
        constraints = options.pop("subject_to", None)
        if constraints is not None and not (type(constraints) in (list, tuple) and not constraints):
            raise InvalidInput(_NO_CONSTRAINTS)
        return learn(*arguments, **options)

    return checked


def require_learnable(candidate: Any, env: Environment) -> tuple[Machine | Probability, bool]:
    """The objective whose value is meant, and whether that is to be made small."""
    if isinstance(candidate, Constraint):
        raise InvalidInput(_NO_CONSTRAINTS)
    f, minimizes = with_sense(require_objective(plain_objective(candidate, env, "learn")))
    if isinstance(f, Machine | Probability):
        return f, minimizes
    nearest = _nearest(f, minimizes)
    raise InvalidInput(f"learn cannot certify {excerpt(f.name)}. {nearest} {_WITH_A_MODEL}")


def offset_of(f: Machine | Probability) -> mpq:
    """To make ``f`` small, ``offset - f`` is made large."""
    return ONE if isinstance(f, Probability) else ZERO


def maximand(
    f: Machine | Probability,
    minimizes: bool,
    env: Environment,
    method: Method,
    known: Knowledge,
    budget: Budget,
) -> Machine | BuchiObjective:
    if isinstance(f, Machine):
        f = for_letters_of(env, f)
        return -f if minimizes else f
    meant = f.complement() if minimizes else f
    alphabet = _alphabet(f, env)
    is_stated = known.min_probability is not None or known.most_outcomes == 1
    is_stated |= env.logged is not None  # Bounds from a log hold, whether or not they can close.
    machine = discontinuity = None
    try:
        machine = meant.indicator(budget.share(0.5 if is_stated else 1))
    except NotContinuous as error:
        discontinuity = error
    except BudgetExceeded:
        if not is_stated:
            raise
    if machine is not None:
        if f.translation is None:
            return for_letters_of(env, machine)
        assert alphabet is not None
        return machine.on(f.translated, alphabet=alphabet)
    if "probability" not in method.supports:
        raise InvalidInput(
            f"{type(method).__name__} cannot learn {excerpt(f.name)}, since no automaton with "
            "rewards comes close to it. Use the default method with min_probability=, or give this "
            f"one {_surrogate(meant)}."
        )
    if not is_stated:
        raise _no_learner(meant, discontinuity)
    if alphabet is None:
        alphabet = meant.own_alphabet(budget)
    if has_many_letters(alphabet):
        budget.advise(LIST_THE_LETTERS)
    return BuchiObjective(meant.table(alphabet, budget), alphabet)


def _alphabet(f: Probability, env: Environment) -> Alphabet | None:
    """None where any set of its names may come."""
    if env.known_model is not None:
        return f.alphabet_for(env.known_model.distinct_letters)
    if f.propositions is None and f.stated_letters is None:
        raise InvalidInput(
            f"The letters of a black box are not known in advance, so {f.name} cannot translate "
            "them. List them with .on(..., alphabet=[...]); or leave .on out, and give the "
            "environment a label that returns the names."
        )
    return f.stated_letters


def _no_learner(f: Probability, discontinuity: NotContinuous | None) -> Error:
    remedy = (
        "Either state min_probability=, the least chance of any outcome of a step (or "
        f"deterministic=True); or learn {_surrogate(f)}. {_WITH_A_MODEL}"
    )
    if discontinuity is None:
        return InvalidInput(
            f"No PAC learner can exist for {excerpt(f.name)} unless some horizon decides it, and "
            f"that is not checked for a nondeterministic automaton. {remedy}"
        )
    circling, leaving = discontinuity.streams
    return NotContinuous(
        f"No PAC learner can exist for {excerpt(f.name)}, since it is not continuous: just one of "
        f"{circling} and {leaving} satisfies it, however often the first one's cycle is repeated "
        f"before they part. So an outcome that is too rare to be seen can decide it. {remedy}",
        discontinuity.families,
        discontinuity.nearest,
    )


def _surrogate(f: Probability) -> str:
    text = f.written
    formula = repr(text) if text and len(text) <= _LONGEST_QUOTED else "specification"
    return (
        f"a discounted surrogate, such as objectives.bozkurt({formula}, gamma_accept=0.9, "
        'gamma=0.99, jumps="online")'
    )


def _nearest(f: Criterion, minimizes: bool) -> str:
    """Why not, and what can be had."""

    def call(objective: str) -> str:
        return f"objectives.minimize({objective})" if minimizes else objective

    discounted = call("objectives.discounted_reward(rewards=[0, 1], gamma=0.99)")
    letters = "with the rewards that can occur, and a label that gives each step's"
    if isinstance(f, AverageReward):
        return (
            "No prefix of a stream says anything of its average, so no PAC learner can exist. "
            f"Learn {discounted}, {letters}; times 1 - gamma, it tends to the average."
        )
    if isinstance(f, TotalReward) and f.horizon is not None:
        finite = call(f"objectives.finite_horizon_reward(rewards=[0, 1], horizon={f.horizon})")
        return f"It does not say how large a reward may be. Learn {finite}, {letters}."
    if isinstance(f, TotalReward):
        cause = "A very rare outcome can change a total by any amount, so no PAC learner can exist."
        goal = f.until and f.until.written
        if f.reward == 1 and minimizes and goal and len(goal) <= _LONGEST_QUOTED:
            soon = f"objectives.discounted_ltl({goal!r}, gamma=0.99)"
            return f"{cause} Learn {soon}, which is greater the sooner that holds."
        return f"{cause} Learn {discounted}, {letters}."
    if isinstance(f, CVaR) and isinstance(f.objective, Probability):
        return (
            "It is no expectation, but it grows with the probability. So learn "
            f"{call('objectives.probability(formula)')} itself, with min_probability=."
        )
    if isinstance(f, CVaR) and isinstance(f.objective, Criterion):
        return _nearest(f.objective, minimizes)
    if isinstance(f, CVaR):
        capped = call("type2.maximum(g, t)" if minimizes else "type2.minimum(g, t)")
        return (
            "It is the best of many expectations, one for each threshold t, and learn certifies "
            f"one. For the objective g inside it, learn {capped}: that counts only the outcomes "
            "that are worse than t, and at the best t its policy is the best for the CVaR too."
        )
    return "It is not the expectation of a continuous function of the stream."
