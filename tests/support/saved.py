"""What the files in tests/fixtures/version* were made from. They are never made again."""

import dataclasses
import enum
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import gymnasium
import numpy as np
from gmpy2 import mpq, mpz

import learners
import objectives
from tests.support import oracles

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"
VERSION_2 = VERSION_1.with_name("version2")
STATED = {"max_outcomes": 2, "min_probability": "1/4", "label_by_state": True, "set_state": True}
STATED |= {"max_starts": 1}
Place = namedtuple("Place", "index side")


class Move(enum.IntEnum):
    STAY = 7
    GO = 8


class Colour(enum.StrEnum):
    RED = "red"


# No two are equal, so they can be the states of one MDP.
PLAIN = [
    *(None, True, -3, 2**53, -(10**50), 0.1, -0.0, float("-inf"), 2 + 1j, "", "é\u2028\ud800\n"),
    *(b"\0\xff", (), ("int", "5"), ((1, "a"), frozenset({"x", "y", (2,)})), Fraction(1, 3)),
    *(mpq(2, 7), mpz(12), Decimal("2.50"), np.float32(0.3), np.float64(0.7), np.str_("s")),
]
STATES = [*PLAIN, Place(4, "left"), Move.STAY, Colour.RED]
ACTIONS = [np.int8(-5), np.uint64(2**64 - 1), np.True_, np.complex64(1j), np.bytes_(b"b")]
ARRAYS = [np.array([[0.5, -0.0]], np.float16), np.array(3), np.zeros((0, 2), bool)]
CONTAINERS = [[1, [2]], {"push": np.array([1, 2], np.uint8)}, {4}]


def ring():
    """The paying action differs from one state to the next."""
    table = {}
    for k, state in enumerate(STATES):
        rows = [(Fraction(1, 2), STATES[(k + 1) % len(STATES)], 1, False)]
        rows.append((Fraction(1, 2), STATES[(k + 2) % len(STATES)], 0, False))
        table[state] = {"rest": [(1, state, 0, False)], ACTIONS[k % len(ACTIONS)]: rows}
    return oracles.Problem(table, {None: Fraction(1)}, oracles.discounted(Fraction(1, 2)))


def fork():
    """``F G a`` is won only by a jump in the right state."""
    table = {
        "start": {"safe": [(1, "flicker")], "bold": [(0.5, "home"), (0.5, "start")]},
        "flicker": {"wait": [(0.5, "flicker"), (0.5, "dark")]},
        "dark": {"wait": [(1, "flicker")]},
        "home": {"leave": [(1, "dark")], "stay": [(1, "home")]},
        "island": {"swim": [(1, "start")]},
    }
    names = {"home": {"a", "unmentioned"}, "flicker": {"a"}}
    mdp = learners.MDP(table, start="start", label=lambda t: names.get(t.next_state, set()))
    return objectives.bozkurt("F G a", gamma=0.99, gamma_accept=0.9, jumps="online"), mdp


# Their reprs differ from one process to the next.
TAGS = "p", frozenset("abcdef"), object(), lambda: 0


class Corridor(gymnasium.Env):
    """Its actions must be members of Move, and part of its info cannot be stored."""

    action_space = gymnasium.spaces.Discrete(2, start=7)
    observation_space = gymnasium.spaces.Discrete(3)

    def __init__(self, slip=0.25, tags=TAGS):
        self.slip, self.tags = slip, tags

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at += action.name == "GO" and self.np_random.random() >= self.slip
        info = {"paid": np.int64(self.at == 2), "lost": range(self.at), "others": ARRAYS}
        return self.at, float(self.at == 2), self.at == 2, False, info


def corridor(label=lambda t: t.info["paid"], slip=0.25, **options):
    options = {"actions": list(Move), "after_end": 0} | options
    return learners.Simulator(Corridor(slip), label, **options)


class Room(enum.Enum):
    HALL = 1
    ATTIC = object()


class Push(enum.Enum):
    WAIT = (0, 0)
    CLIMB = (0, 1)


@dataclasses.dataclass(frozen=True)
class Spot:
    room: Room
    tired: bool = False

    @property
    def is_high(self):
        return self.room is Room.ATTIC


class House(learners.Environment):
    """It misjudges any stand-in, or fails on it."""

    state_count = 4

    def __init__(self):
        super().__init__(lambda step: step.next_state.room if step.state.is_high else Room.HALL)

    def actions(self, state):
        return [Push.WAIT] if state.room is Room.ATTIC else list(Push)

    def reset(self, *, seed=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.at = Spot(Room.HALL)
        return self.at, {}

    def step(self, action):
        room = Room.ATTIC if action is Push.CLIMB else self.at.room
        self.at = dataclasses.replace(self.at, room=room, tired=bool(self.random.random() < 0.5))
        return self.at, 0, False, False, {}


HEIGHT = objectives.discounted_reward(gamma=0.5).on({Room.HALL: 0, Room.ATTIC: 1}, alphabet=Room)
REWARD = objectives.discounted_reward(rewards=[0, 1], gamma=0.5)
