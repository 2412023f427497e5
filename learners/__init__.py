"""Environments, planning, certified learning and policies."""

from learners.environments.check import check_env
from learners.environments.environment import Environment
from learners.environments.grid import GridWorld
from learners.environments.index import Transition
from learners.environments.mdp import MDP
from learners.environments.simulator import Simulator
from learners.evaluation.evaluate import evaluate
from learners.evaluation.satisfaction import satisfaction
from learners.learning.learn import learn
from learners.learning.method import Method, Run
from learners.learning.sample_bound import sample_bound
from learners.logs.log import Log
from learners.pictures.bounds import plot_bounds
from learners.pictures.front import plot_pareto
from learners.pictures.policy import plot_policy
from learners.planning.pareto import pareto
from learners.planning.plan import plan
from learners.results.experience import Experience
from learners.results.front import ParetoFront
from learners.results.policy import Policy
from learners.results.result import Evaluation, Result
from learners.results.rows import PolicyRows
from learners.wrapping.wrapper import ObjectiveWrapper

__all__ = [
    "MDP",
    "Environment",
    "Evaluation",
    "Experience",
    "GridWorld",
    "Log",
    "Method",
    "ObjectiveWrapper",
    "ParetoFront",
    "Policy",
    "PolicyRows",
    "Result",
    "Run",
    "Simulator",
    "Transition",
    "check_env",
    "evaluate",
    "learn",
    "pareto",
    "plan",
    "plot_bounds",
    "plot_pareto",
    "plot_policy",
    "sample_bound",
    "satisfaction",
]
