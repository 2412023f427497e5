"""Logs drawn from the tables of ``oracles.Problem``, by poor and by changing policies."""

import random
from itertools import accumulate

import learners

COLUMNS = "episode", "state", "action", "reward", "next_state", "terminated"


def reward(step):
    return step.reward


def uniform(rng):
    return lambda state, actions, last: rng.choice(actions)


def stubborn(rng):
    """It always takes the last action."""
    return lambda state, actions, last: actions[-1]


def lopsided(rng):
    return lambda state, actions, last: rng.choice(actions) if rng.random() < 0.05 else actions[0]


def drifting(rng):
    """Now and then it picks another habit."""
    habit = {}

    def act(state, actions, last):
        if rng.random() < 0.01:
            habit.clear()
        return habit.setdefault(state, rng.choice(actions))

    return act


def superstitious(rng):
    """It keeps an action only while that pays, so its counts depend on the outcomes."""
    habit = {}

    def act(state, actions, last):
        if last is not None and not last[2]:
            habit.pop(last[0], None)
        return habit.setdefault(state, rng.choice(actions))

    return act


BEHAVIOURS = uniform, stubborn, lopsided, drifting, superstitious


def episodes_of(problem, steps, seed, behaviour=uniform, longest=12):
    """So many steps in all. Episodes are cut off at random lengths."""
    rng = random.Random(f"log {seed}")
    act = behaviour(rng)
    actions = {state: list(rows) for state, rows in problem.table.items()}
    weights = {
        (state, action): list(accumulate(float(row[0]) for row in rows))
        for state, offered in problem.table.items()
        for action, rows in offered.items()
    }
    starts, chances = list(problem.starts), list(map(float, problem.starts.values()))
    last = None
    while steps:
        state, episode = rng.choices(starts, chances)[0], []
        for _ in range(min(steps, rng.randint(1, longest))):
            action = act(state, actions[state], last)
            rows = problem.table[state][action]
            _, following, letter, ends = rng.choices(rows, cum_weights=weights[state, action])[0]
            episode.append(last := (state, action, letter, following, ends))
            state = following
            if ends:
                break
        steps -= len(episode)
        yield episode


def log_of(problem, steps, seed, behaviour=uniform, **options):
    rows = [row for offered in problem.table.values() for rows in offered.values() for row in rows]
    states = len({row[1] for row in rows} | set(problem.table))
    options = {"states": states, "actions": problem.table} | options
    return learners.Log(episodes_of(problem, steps, seed, behaviour), reward, **options)


def rows_of(episodes):
    return ([number, *step] for number, episode in enumerate(episodes) for step in episode)
