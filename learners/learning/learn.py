"""``learn``: a policy and its certificate, from samples."""

from contextlib import suppress
from typing import Any

from gmpy2 import mpq

from learners.environments.environment import Environment, require_environment
from learners.environments.mdp import MDP
from learners.environments.recorder import SetState
from learners.learning.knowledge import Knowledge
from learners.learning.run import Run
from learners.learning.sampling import Sampler
from learners.product.notes import TAIL_ASSUMPTION, surprises
from learners.product.tables import Product, automaton_for
from learners.results.experience import Experience, require_experience_of
from learners.results.result import Result
from type2 import Automaton, BudgetExceeded, InvalidInput, Machine
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.errors import brief
from type2.machines.machine import require_machine
from type2.rationals import decimal_text, named, natural, positive

_METHODS = ("certified", "orlc")
_FINEST = 1e-9  # Of the objective's magnitude: rounding alone would keep the bounds this far apart.


def learn(
    f: Machine,
    env: Environment,
    *,
    epsilon: Any,
    delta: Any = 0.05,
    seed: int | None = None,
    max_samples: int | None = None,
    experience: Experience | None = None,
    method: str = "certified",
    timeout: Any = None,
    max_size: int = MAX_SIZE,
    progress: bool | None = None,
    deterministic: bool = False,
    max_outcomes: int | None = None,
    min_probability: Any = None,
    label_by_state: bool = False,
    set_state: SetState | bool | None = None,
) -> Result:
    """Take steps in ``env`` until the bounds are within ``epsilon``, or a budget runs out.

    With probability ``1 - delta``, however the run ends,
    ``result.lower <= value of result.policy <= optimum <= result.upper``.
    """
    f, env = require_machine(f), require_environment(env)
    if method not in _METHODS:
        raise InvalidInput(f"There is no method {brief(method)}. Use one of {list(_METHODS)}.")
    if not 0 < named("delta", delta) < 1:
        raise InvalidInput(f"delta is {delta}. Give a chance of failure in (0, 1), such as 0.05.")
    if method == "orlc" and f._is_online:
        raise InvalidInput(
            'ORLC learns functions of the stream. Use jumps="hindsight", or the default method.'
        )
    if experience is not None:
        if method == "orlc":
            raise InvalidInput(
                "ORLC counts by history, so it cannot use experience=. Leave it out."
            )
        require_experience_of(env, experience)
    _require_setter(set_state, env)
    known = Knowledge.stated(
        deterministic, max_outcomes, min_probability, label_by_state, bool(set_state)
    )
    if method == "orlc" and known.assumptions:
        raise InvalidInput(
            "ORLC cannot use deterministic=, max_outcomes=, min_probability=, label_by_state= or "
            "set_state=. Leave them out, or use the default method."
        )
    limit = None if max_samples is None else natural("max_samples", max_samples)
    run = Run(positive("epsilon", epsilon), named("delta", delta), limit, Budget(timeout))
    sampler = Sampler(
        env,
        f.alphabet,
        None if seed is None else natural("seed", seed),
        experience,
        set_state or None,
    )
    analysis = TIMEOUT if timeout is None else timeout

    with run.displayed(progress):
        # Imported here, since they load Numba.
        from learners.learning.certified import CertifiedLearner
        from learners.learning.orlc import Orlc
        from learners.product.reachable import reachable

        automaton = _automaton(f, run.epsilon, analysis, max_size, refine=method != "orlc")
        product = Product(automaton, sampler.chart)
        if limit is None and timeout is None and run.epsilon < _FINEST * product.rules.magnitude:
            raise InvalidInput(
                f"epsilon = {decimal_text(run.epsilon)} is too small to reach by sampling values "
                f"as large as {product.rules.magnitude:.3g}. Raise it, or give max_samples."
            )
        if method == "orlc":
            reference = Orlc(f, sampler, run, Budget(analysis, max_size))
            (policy, reason), premises = reference.learn(), reference.assumptions
        else:
            learner = CertifiedLearner(product, sampler, known, run)
            (policy, reason), premises = learner.learn(), automaton.assumptions
        graph, _, _ = sampler.empirical(product)
        notes = surprises(product, graph, reachable(graph, product.rules))

    return Result(
        policy=policy,
        history=tuple(run.history),
        epsilon=run.epsilon,
        delta=run.delta,
        method=method,
        reason=reason,
        assumptions=(*_assumptions(env, experience), *known.assumptions, *premises),
        notes=notes,
        experience=sampler.experience(),
    )


def _require_setter(set_state: Any, env: Environment) -> None:
    if set_state is None or set_state is False:
        return
    if isinstance(env, MDP) and set_state is not True:
        raise InvalidInput(f"set_state is {brief(set_state)}. For an MDP, give True.")
    if not isinstance(env, MDP) and not callable(set_state):
        raise InvalidInput(
            f"set_state is {brief(set_state)}. For a Simulator, give a function such as "
            'lambda env, state: setattr(env.unwrapped, "s", state).'
        )


def _automaton(f: Machine, epsilon: mpq, timeout: Any, max_size: int, *, refine: bool) -> Automaton:
    """The error is lost on both sides, and steps cost more than states, so less is better."""
    automaton = automaton_for(f, epsilon, 16 if refine else 3, timeout=timeout, max_size=max_size)
    if refine and automaton.error:
        allowance = min(max_size, 5000 + 64 * len(automaton) * len(f.alphabet))
        with suppress(BudgetExceeded):
            finer = f.automaton(epsilon / 128, timeout=timeout, max_size=allowance)
            return finer if len(finer) <= 2 * len(automaton) else automaton
    return automaton


def _assumptions(env: Environment, experience: Experience | None) -> list[str]:
    assumptions = [
        f"There are at most {env.state_count:,} states, each with finitely many actions.",
        "(next state, letter) is drawn afresh from a distribution that depends only on "
        "(state, action), and each reset draws the start afresh from one distribution.",
        "`terminated` depends only on the next state.",
        TAIL_ASSUMPTION,
    ]
    if experience is not None:
        assumptions.append(
            "The experience is from this environment and label, and the objective, epsilon, "
            "delta and stated knowledge were not tailored to its counts."
        )
    return assumptions
