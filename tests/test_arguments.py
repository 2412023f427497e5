"""Each argument of each public call, replaced by a wrong one: a result or a type2.Error."""

import contextlib
import functools
import inspect
from pathlib import Path

import gymnasium
import matplotlib.pyplot as plt
import pytest

import learners
import objectives
import type2
from tests.fuzz.harness import LONGEST_MESSAGE, no_hang
from tests.test_public_names import python_names

WRONG = [
    *(None, True, -1, 0, 2.5, float("nan"), float("inf"), 1j, "", "text", b"bytes"),
    *([], [None], [[1, 2]], (1, 2), {}, {"a": None}, {1}, object(), int),
    *(lambda: None, lambda *_: None, Path("absent")),
]
FIXTURES = Path(__file__).parent / "fixtures"
PRISM = "mdp module m x : [0..1]; [] true -> (x'=1); endmodule"


def paid(state, letter):
    return letter, 0.5, state


def reward(step):
    return step.reward


def refused(method):
    """For one that takes no argument as right."""

    @functools.wraps(method)
    def call(*arguments, **options):
        with pytest.raises(type2.InvalidInput):
            method(*arguments, **options)

    return call


def calls():
    """By public name: the function, and arguments that are right."""
    f, w, x = objectives.reach(gamma=0.5), type2.Stream.lasso([], [1]), type2.Real(2)
    automaton, omega, halving = f.automaton(0.1), objectives.ldba("GF g"), lambda k: 0.5**k
    world, table = learners.GridWorld("A.g"), {0: {"go": [(1, 0, 1, False)]}}
    mdp, gym = learners.MDP(table, start=0, label=reward), gymnasium.make("FrozenLake-v1")
    grid = learners.MDP.from_gymnasium(world, world.label)
    result = learners.learn(f, mdp, epsilon=0.5, seed=0)
    on_grid = learners.plan(objectives.bounded_ltl("X g"), grid, epsilon=0.5)
    policy, simulator = result.policy, learners.Simulator(gym, reward)
    wrapper = learners.ObjectiveWrapper(gym, f, reward, epsilon=0.1)
    wrapper.reset(seed=0)
    edges, machine = [(0, 1, "a", 1)], objectives.fire_and_goal(gamma=0.5)
    policy.save("policy.json")
    result.experience.save("experience.json")
    Path("a.hoa").write_text(omega.to_hoa())
    Path("a.props").write_text("const a; Pmax=? [ F x=a ]")
    Path("a.prism").write_text(PRISM)
    Path("log.csv").write_text(
        "episode,state,action,reward,next_state,terminated\n0,0,0,1,1,true\n"
    )
    episodes = [[(0, 0, 1, 1, True)]]
    log = learners.Log(episodes, reward)
    gamma, both = {"gamma": 0.5}, {"gamma": 0.5, "gamma_accept": 0.5}
    epsilon, start = {"epsilon": 0.5}, {"start": 0, "gamma": 0.5}

    def in_a_run(name, *arguments):
        class Calling(learners.Method):
            def learn(self, run):
                run.reset()
                getattr(run, name)(*arguments)
                return policy

        return str(learners.learn(f, mdp, epsilon=0.5, method=Calling()))

    def program(function=lambda w, n: w[0], alphabet=(0, 1)):
        return type2.program(alphabet=alphabet)(function)

    def recurrence(step=paid, alphabet=(0, 1), start=0, bound=None):
        return type2.recurrence(alphabet=alphabet, start=start, bound=bound)(step)

    def subsets(name="a"):
        return type2.subsets(name, "b")

    return {
        **{f"type2.{g}": (getattr(type2, g), [2], {}) for g in ("Q", "Real", "atan", "cos")},
        **{f"type2.{g}": (getattr(type2, g), [2], {}) for g in ("exp", "log", "sin", "sqrt")},
        **{f"type2.{g}": (getattr(type2, g), [f], {}) for g in ("check", "infimum", "supremum")},
        **{f"type2.{g}": (getattr(type2, g), [f, f], {}) for g in ("maximum", "minimum")},
        "type2.Automaton.bounds": (automaton.bounds, [], {}),
        "type2.Automaton.from_rows": (type2.Automaton.from_rows, [[0], [[(1, 0.5, 0)]]], {}),
        "type2.Automaton.repeating": (automaton.repeating, [1], {}),
        "type2.Automaton.step": (automaton.step, [0, 1], {}),
        "type2.Automaton.value": (automaton.value, [[0], [1]], {}),
        "type2.Budget": (type2.Budget, [], {}),
        "type2.Criterion.on": (objectives.probability("F g").on, [set], {}),
        "type2.Machine.approx": (f.approx, [w, 2], {}),
        "type2.Machine.automaton": (f.automaton, [0.5], {}),
        "type2.Machine.map": (f.map, [abs], {"lipschitz": 1}),
        "type2.Machine.on": (f.on, [int], {"alphabet": "01"}),
        "type2.Real.approx": (x.approx, [2], {}),
        "type2.Real.compare": (x.compare, [1], {"tolerance": 0.1}),
        "type2.Real.digits": (x.digits, [2], {}),
        "type2.Real.from_cauchy": (type2.Real.from_cauchy, [halving], {}),
        "type2.Real.limit": (type2.Real.limit, [halving], {"rate": lambda n: n}),
        "type2.Real.series": (type2.Real.series, [halving], {"rate": lambda n: n + 1}),
        "type2.Stream": (type2.Stream, [w], {}),
        "type2.Stream.lasso": (type2.Stream.lasso, [[0], [1]], {}),
        "type2.Stream.tabulate": (type2.Stream.tabulate, [halving], {}),
        "type2.distance": (type2.distance, [f, f], {}),
        "type2.expectation": (type2.expectation, [f, {0: 0.5, 1: 0.5}], {}),
        "type2.modulus": (type2.modulus, [f, 0.5], {}),
        "type2.plot_automaton": (type2.plot_automaton, [automaton], {}),
        "type2.plot_modulus": (type2.plot_modulus, [f], epsilon),
        "type2.program": (program, [], {}),
        "type2.recurrence": (recurrence, [], {}),
        "type2.subsets": (subsets, [], {}),
        **{
            f"objectives.{name}": (getattr(objectives, name), arguments, options)
            for name, arguments, options in [
                ("RewardMachine", [edges], start),
                ("always", [], {}),
                ("appendix_e", [], {}),
                ("average_reward", [], {}),
                ("cvar", [objectives.probability("F g")], {"level": 0.5}),
                ("minimize", [objectives.steps("g")], {}),
                ("probability", ["F g"], {}),
                ("steps", ["g"], {}),
                ("total_reward", [], {}),
                ("bounded_ltl", ["X a"], {}),
                ("bozkurt", [omega], both),
                ("discounted_ltl", ["F a"], gamma),
                ("discounted_reward", [], gamma),
                ("eventually", [], {}),
                ("finite_horizon_reward", [], {"horizon": 2}),
                ("fire_and_goal", [], gamma),
                ("general_discounting", [halving], {"tail": lambda k: 2 * 0.5**k}),
                ("gltl", ["F a"], {"mu": 0.5}),
                ("hahn", [omega], gamma),
                ("hasanbeig", [omega], gamma),
                ("infinitely_often", [], {}),
                ("ldba", ["F a"], {}),
                ("limit_average_reward", [], {}),
                ("listing_1", [machine], {}),
                ("listing_2", [omega], both),
                ("load_hoa", ["a.hoa"], {}),
                ("load_properties", ["a.props"], {}),
                ("load_reward_machine", [FIXTURES / "coffee.txt"], gamma),
                ("ltl", ["X a"], {}),
                ("ltlf", ["F a"], {"horizon": 2}),
                ("maximum_reward", [], gamma),
                ("prism_property", ["const a; Pmax=? [ F x=a ]"], {}),
                ("reach", [], gamma),
                ("restraining_bolts", [{"F a": 1}], gamma),
                ("sadigh", [omega], gamma),
                ("spectrl", ["achieve a"], {"horizon": 2}),
                ("standard_reward_machine", [[(0, 1, "a", abs)]], start | {"details": [0]}),
                ("stochastic_reward_machine", [[(0, 1, "a", {1: 1})]], start),
            ]
        },
        "objectives.OmegaAutomaton.accepts": (omega.accepts, [[], [{"g"}]], {}),
        "objectives.OmegaAutomaton.to_hoa": (omega.to_hoa, [], {}),
        "objectives.RewardMachine.transition": (machine.transition, [0, {"goal"}], {}),
        "learners.Experience.load": (learners.Experience.load, ["experience.json"], {}),
        "learners.Experience.save": (result.experience.save, ["saved.json"], {}),
        "learners.Experience.to_mdp": (result.experience.to_mdp, [], {}),
        "learners.PolicyRows.to_csv": (result.rows().to_csv, ["rows.csv"], {}),
        "learners.Result.rows": (result.rows, [], {}),
        "learners.GridWorld": (learners.GridWorld, ["A.g"], {}),
        "learners.GridWorld.fire_and_goal": (learners.GridWorld.fire_and_goal, [], {}),
        "learners.GridWorld.from_file": (learners.GridWorld.from_file, [FIXTURES / "yard.txt"], {}),
        "learners.GridWorld.label": (world.label, [learners.Transition(0, 1, 0, 1, False, {})], {}),
        "learners.GridWorld.nursery": (learners.GridWorld.nursery, [], {}),
        "learners.GridWorld.office": (learners.GridWorld.office, [], {}),
        "learners.GridWorld.safe_absorbing": (learners.GridWorld.safe_absorbing, [], {}),
        "learners.GridWorld.step": (world.step, [0], {}),
        "learners.MDP": (learners.MDP, [table], {"start": 0, "label": reward}),
        "learners.MDP.actions": (mdp.actions, [0], {}),
        "learners.MDP.from_gymnasium": (learners.MDP.from_gymnasium, [gym, reward], {}),
        "learners.MDP.from_prism": (learners.MDP.from_prism, ["a.prism"], {"label": reward}),
        "learners.MDP.reset": (mdp.reset, [], {"seed": 0}),
        "learners.MDP.step": (lambda action: (mdp.reset(), mdp.step(action)), ["go"], {}),
        "learners.ObjectiveWrapper": (learners.ObjectiveWrapper, [gym, f, reward], epsilon),
        "learners.ObjectiveWrapper.policy": (wrapper.policy, [lambda x: 0], {}),
        "learners.Policy.action": (policy.action, [0, 0], {}),
        "learners.Policy.from_function": (learners.Policy.from_function, [lambda x: 0], {}),
        "learners.Policy.load": (learners.Policy.load, ["policy.json"], {}),
        "learners.Policy.next_memory": (policy.next_memory, [0, 0, 1], {}),
        "learners.Policy.save": (policy.save, ["saved.json"], {}),
        "learners.Run.actions": (lambda state: in_a_run("actions", state), [0], {}),
        "learners.Run.report": (lambda lower, upper: in_a_run("report", lower, upper), [0, 1], {}),
        "learners.Run.step": (lambda action: in_a_run("step", action), ["go"], {}),
        "learners.Run.stop": (lambda reason: in_a_run("stop", reason), ["Enough."], {}),
        "learners.GridWorld.structure": (world.structure, [0, 1], {}),
        "learners.Log": (learners.Log, [episodes, reward], {}),
        "learners.Log.from_csv": (learners.Log.from_csv, ["log.csv", reward], {}),
        "learners.Log.actions": (log.actions, [0], {}),
        "learners.Log.state": (log.state, [0, {}], {}),
        "learners.Log.reset": (refused(log.reset), [], {}),
        "learners.Log.step": (refused(log.step), [0], {}),
        "learners.Simulator": (learners.Simulator, [gym, reward], {}),
        "learners.check_env": (learners.check_env, [simulator], {"steps": 20}),
        "learners.evaluate": (learners.evaluate, [policy, f, mdp], epsilon),
        "learners.learn": (learners.learn, [f, mdp], epsilon | {"seed": 0}),
        "learners.sample_bound": (learners.sample_bound, [f, mdp], epsilon),
        "learners.pareto": (learners.pareto, [f, -f, mdp], epsilon),
        "learners.plot_pareto": (
            learners.plot_pareto,
            [learners.pareto(f, -f, mdp, **epsilon)],
            {},
        ),
        "learners.plan": (learners.plan, [f, mdp], epsilon),
        "learners.plot_bounds": (learners.plot_bounds, [result], {}),
        "learners.plot_policy": (learners.plot_policy, [on_grid, world], {}),
        "learners.satisfaction": (learners.satisfaction, [on_grid.policy, omega, grid], epsilon),
    }


def use(made):
    """Much is lazy, so a wrong argument may show only now."""
    match made:
        case type2.Machine():
            made.automaton(0.5, max_size=5000)
        case type2.Criterion() if not hasattr(made, "query"):  # A property needs its own model.
            world = learners.GridWorld("A.g")
            learners.plan(made, learners.MDP.from_gymnasium(world, world.label), epsilon=0.5)
        case type2.Real():
            made.approx(2)
        case type2.Stream():
            made[3]
        case learners.Simulator() | learners.MDP():
            learners.learn(objectives.reach(gamma=0.5), made, epsilon=0.5, max_samples=20)
        case learners.ObjectiveWrapper() | learners.GridWorld():
            made.reset(seed=0)
            made.step(0)
        case learners.Policy():
            made.action(made.initial_memory, 0)
    plt.close("all")


def fault(function, arguments):
    try:
        with no_hang(20):
            use(function(**arguments))
    except type2.Error as error:
        return len(str(error)) > LONGEST_MESSAGE and "a long message"
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


NOT_SWEPT = {
    # Classes that users get, and do not make.
    *(f"type2.{name}" for name in ("Automaton", "Machine", "NotContinuous", "Report", "Witness")),
    *("learners.Environment", "learners.Method", "learners.Policy", "learners.Transition"),
    # For a subclass to define.
    *(f"learners.Environment.{name}" for name in ("actions", "reset", "state", "step")),
    "learners.Method.learn",
    # A subclass defines the first, and calls the second for each piece of work, unchecked.
    *("type2.Machine.build_automaton", "type2.Budget.spend"),
    # Inherited from Machine.
    "objectives.RewardMachine.build_automaton",
    *(f"objectives.RewardMachine.{name}" for name in ("approx", "automaton", "map", "on")),
    # Their arguments go straight to Gymnasium or to the user's own functions.
    *("learners.GridWorld.reset", "learners.ObjectiveWrapper.reset"),
    *("learners.ObjectiveWrapper.step", "learners.Simulator.actions", "learners.Simulator.state"),
    *("learners.Simulator.reset", "learners.Simulator.step", "learners.MDP.state"),
}
CALLS = sorted(
    {line.partition("(")[0] for line in python_names() if "(" in line and "(self)" not in line}
    - NOT_SWEPT
)


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("arguments")):
        made = calls()
        folder = Path.cwd()
    return folder, made


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_argument_gives_a_result_or_a_clear_error(name, right, monkeypatch):
    monkeypatch.chdir(right[0])
    function, positional, named = right[1][name]
    signature = inspect.signature(function)
    given = signature.bind(*positional, **named).arguments
    with contextlib.suppress(type2.NotContinuous):  # Which is all that the non-examples give.
        use(function(*positional, **named))
    faults = [
        f"{parameter.name}={wrong!r}: {found}"
        for parameter in signature.parameters.values()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        for wrong in WRONG
        if (found := fault(function, given | {parameter.name: wrong}))
        and "<lambda>() takes" not in found  # Python's own message on the user's function is clear.
    ]
    assert not faults
