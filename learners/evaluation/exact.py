"""A policy's value in an MDP, from the part of chain x automaton that can be reached."""

from collections.abc import Iterable
from functools import cache
from itertools import islice

from gmpy2 import mpq

from learners.environments.letters import require_letters, unseen_names
from learners.environments.mdp import MDP, require_one_start
from learners.evaluation.chain import MarkovChain
from learners.planning.equations import AffineTerm, enclose
from learners.planning.on_demand import ON_DEMAND, narrowed, reason_for
from learners.planning.undiscounted.criteria import solve
from learners.product.tails import Tails
from learners.results.policy import Policy
from learners.results.result import Evaluation
from learners.results.starts import overall
from type2 import Automaton
from type2.automata.edges import Edge
from type2.budget import Budget
from type2.criteria import Criterion, Probability
from type2.graphs import Numbering
from type2.rationals import ONE, ZERO
from type2.unfolding.layers import OnDemand

_MOST_CHAIN_NODES = 50_000  # Each is paired with every node of an automaton on demand.
BEST_JUMPS = "The objective's jumps are the best that can be chosen from the past alone."


def exact_value(
    policy: Policy, automaton: Automaton, mdp: MDP, epsilon: mpq, budget: Budget
) -> Evaluation:
    require_letters(dict.fromkeys(mdp.step_letters), mdp.layout, automaton.alphabet)
    chain = MarkovChain(policy, mdp, budget)
    starts = (
        [[(ONE, node)] for _, node in chain.starts] if mdp.has_several_starts else [chain.starts]
    )
    product = _ChainProduct(chain, automaton, starts, budget)
    options = budget.enforce(product.equations)
    budget.enforce(chain.require_deterministic)

    low, high = automaton.bounds()
    found, reason = enclose(options, (low - product.slack, high), epsilon / 4, budget, len(starts))
    bounds = [
        (max(lower, low) - automaton.error, min(upper + product.slack, high) + automaton.error)
        for lower, upper in found
    ]
    lower, upper, by_start = overall(mdp, bounds) if mdp.has_several_starts else (*bounds[0], None)
    jumps = [BEST_JUMPS] if automaton.has_jumps else []
    unseen = unseen_names(automaton.alphabet, mdp.distinct_letters)
    return Evaluation(
        lower=lower,
        upper=upper,
        epsilon=epsilon,
        method="linear equations",
        reason=reason,
        assumptions=(*chain.assumptions, *jumps, *automaton.assumptions),
        notes=(*mdp.notes, *unseen, *chain.notes, *product.tails.notes),
        by_start=by_start,
    )


def value_on_demand(
    policy: Policy, objective: OnDemand, mdp: MDP, epsilon: mpq, budget: Budget
) -> Evaluation:
    """Planning in the policy's chain, which has one action."""
    require_one_start(mdp, "an objective whose automaton is built on demand")
    require_letters(dict.fromkeys(mdp.step_letters), mdp.layout, objective.alphabet)
    chain = MarkovChain(policy, mdp, budget)
    most_nodes = max(_MOST_CHAIN_NODES, 4 * mdp.state_count)
    model = chain.as_model(objective.alphabet, budget, most_nodes)
    _, history = narrowed(objective, model.transitions, epsilon, budget)
    return Evaluation(
        lower=history[-1].lower,
        upper=history[-1].upper,
        epsilon=epsilon,
        method=ON_DEMAND,
        reason=reason_for(history[-1], epsilon, objective),
        assumptions=(*chain.assumptions, *objective.assumptions),
        notes=(*mdp.notes, *unseen_names(objective.alphabet, mdp.distinct_letters), *chain.notes),
    )


def criterion_value(
    policy: Policy, f: Criterion, mdp: MDP, epsilon: mpq, budget: Budget, *, minimizes: bool
) -> Evaluation:
    """Likewise. The only choices left are the jumps of a formula's automaton."""
    letters = mdp.distinct_letters
    chain = MarkovChain(policy, mdp, budget)
    model = chain.as_model(f.alphabet_for(letters), budget)
    is_probability = isinstance(f, Probability)
    solved = solve(f, model, epsilon, budget.share(1), minimizes=minimizes and not is_probability)
    lower, upper, by_start = overall(mdp, solved.bounds)
    unseen = unseen_names(model.alphabet, letters) if f.propositions else ()
    return Evaluation(
        lower=lower,
        upper=upper,
        epsilon=epsilon,
        method=solved.method,
        reason=solved.reason,
        assumptions=chain.assumptions,
        notes=(*mdp.notes, *unseen, *chain.notes, *solved.notes),
        by_start=by_start,
    )


class _ChainProduct:
    """The first unknowns are the ``starts``. Each other is a node with an automaton's state."""

    def __init__(
        self,
        chain: MarkovChain,
        automaton: Automaton,
        starts: list[list[tuple[mpq, int]]],
        budget: Budget,
    ) -> None:
        self._starts = starts
        self._chain = chain
        self._automaton = automaton
        self._budget = budget
        self._unknowns = Numbering((-1, k) for k in range(len(starts)))
        self.tails = Tails(automaton)
        self.slack = ZERO  # Tails count at their lower ends, which are at most this far off.

    def equations(self) -> list[list[AffineTerm]]:
        chain = self._chain
        automaton = self._automaton
        edge = cache(automaton.step)
        entering = Edge(ZERO, ONE, automaton.start)
        options = [[self._term((p, entering, node) for p, node in own)] for own in self._starts]
        for node, q in islice(self._unknowns, len(options), None):
            reading = [(p, edge(q, letter), to) for p, letter, to, _ in chain.steps(node)]
            jumping = ([(ONE, jump, node)] for jump in automaton.jumps[q])
            options.append([self._term(moves) for moves in (reading, *jumping)])
        return options

    def _term(self, moves: Iterable[tuple[mpq, Edge, int]]) -> AffineTerm:
        index = self._chain.index
        constant = ZERO
        weights: dict[int, mpq] = {}
        for p, (reward, discount, q), node in moves:
            self._budget.spend()
            constant += p * reward
            if not discount:
                continue
            low, high = self._automaton.bounds(q)
            if (state := self._chain.state(node)) in index.tails:
                low, high = self.tails.enter(index.states[state], index.tails[state], q)
                self.slack = max(self.slack, high - low)
            elif low < high:
                unknown = self._unknowns((node, q))
                weights[unknown] = weights.get(unknown, ZERO) + p * discount
                continue
            constant += p * discount * low
        return AffineTerm(constant, weights)
