"""Draws the README's picture: python docs/examples/lake.py docs/pictures/lake.png"""

import sys

import gymnasium
from matplotlib.figure import Figure

import learners
import objectives

lake = gymnasium.make("FrozenLake-v1", map_name="8x8")
mdp = learners.MDP.from_gymnasium(lake, lambda step: step.reward)
f = objectives.reach(gamma=0.99)

learned = learners.learn(f, mdp, epsilon=0.05, seed=0)  # It sees samples, never probabilities.
planned = learners.plan(f, mdp, epsilon=1e-6)
print(learned, planned, sep="\n")

figure = Figure(figsize=(10.5, 4.4), layout="constrained")
left, right = figure.subplots(1, 2)
learners.plot_bounds(learned, ax=left)
left.set_title(f"learn: {left.get_title()}", fontsize="medium")
learners.plot_policy(planned, lake, ax=right).set_title("plan: the policy", fontsize="medium")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "lake.png", dpi=90)
