"""Environments, planning, certified learning and policies."""

from learners.environments.chart import Transition
from learners.environments.check import check_env
from learners.environments.grid import GridWorld
from learners.environments.mdp import MDP
from learners.environments.simulator import Simulator
from learners.evaluation.evaluate import evaluate
from learners.evaluation.evaluation import Evaluation
from learners.evaluation.satisfaction import satisfaction
from learners.learning.learn import learn
from learners.pictures.bounds import plot_bounds
from learners.pictures.policy import plot_policy
from learners.planning.plan import plan
from learners.results.experience import Experience
from learners.results.policy import Policy
from learners.results.result import Result
from learners.wrapping.wrapper import ObjectiveWrapper

__all__ = [
    "MDP",
    "Evaluation",
    "Experience",
    "GridWorld",
    "ObjectiveWrapper",
    "Policy",
    "Result",
    "Simulator",
    "Transition",
    "check_env",
    "evaluate",
    "learn",
    "plan",
    "plot_bounds",
    "plot_policy",
    "satisfaction",
]
