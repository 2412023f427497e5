"""Dataclasses, enums and named tuples in files."""

import dataclasses
import enum
import hashlib
import json
import pickle

import pytest

import learners
import type2
from learners import Experience, Policy
from tests.support.saved import HEIGHT, REWARD, VERSION_1, House, Move, Place, Push, Room, Spot

POLICY = VERSION_1.with_name("version4") / "classes.policy.json"
EXPERIENCE = VERSION_1.with_name("version3") / "classes.experience.json"
CLASSES = Room, Push, Spot


class Keys(enum.Flag):
    RED = 1
    BLUE = 2


class Heading(tuple, enum.Enum):
    NORTH = (0, 1)


@dataclasses.dataclass(frozen=True, slots=True)
class Bag:
    inner: object
    items: list = dataclasses.field(hash=False)
    cache: object = dataclasses.field(default=len, compare=False)


@dataclasses.dataclass
class Unhashable:
    force: float


VALUES = [Room.HALL, Room.ATTIC, Keys(0), Keys.RED | Keys.BLUE, Heading.NORTH, Move.GO]
VALUES += [Spot(Room.HALL), Bag(Place(1, Spot(Room.ATTIC)), [1], 7), Place(Push.WAIT, 0)]
VALUES += [frozenset([Room.HALL, Spot(Room.HALL, True)])]


def planned(state, action="go"):
    table = {state: {"idle": [(1, state, 0)], action: [(1, state, 1)]}}
    mdp = learners.MDP(table, start={state: 1}, label=lambda t: t.reward)
    return learners.plan(REWARD, mdp, epsilon=0.1).policy


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_loaded_policy_knows_the_real_object(value, tmp_path):
    planned(value, value).save(path := tmp_path / "file")
    first = path.read_text()
    loaded = pickle.loads(pickle.dumps(Policy.load(path)))
    action = loaded.action(0, value)
    assert (action, value, hash(action)) == (value, action, hash(value))
    assert [other for other in VALUES if other == action] == [value]
    loaded.save(path)
    assert path.read_text() == first
    real = Policy.load(path, classes=[*CLASSES, Keys, Heading, Move, Bag, Place]).action(0, value)
    assert (type(real), real) == (type(value), value)
    assert isinstance(value, frozenset) or repr(real) == repr(value)


def test_a_stand_in_has_fields_and_says_how_to_get_methods(tmp_path):
    planned(0, Bag(Spot(Room.HALL), [])).save(tmp_path / "file")
    spot = Policy.load(tmp_path / "file").action(0, 0).inner
    assert (spot.room.name, spot.room.value, spot.tired) == ("HALL", 1, False)
    assert spot != Spot(Room.HALL, True)
    assert spot != (Room.HALL, False)
    with pytest.raises(AttributeError, match=r"classes=\[Spot\]"):
        _ = spot.is_high


def test_an_action_need_not_be_hashable(tmp_path):
    env = House()
    env.actions = lambda state: [Unhashable(0.5)]
    learners.learn(HEIGHT, env, epsilon=0.1, max_samples=3).policy.save(tmp_path / "file")
    assert Policy.load(tmp_path / "file").action(0, Spot(Room.HALL)) == Unhashable(0.5)


def test_what_would_not_be_found_again_is_refused(tmp_path):
    by_identity = dataclasses.make_dataclass("Thing", ["x"], eq=False)
    own_hash = dataclasses.make_dataclass("Thing", ["x"], namespace={"__hash__": lambda _: 1})
    for state in by_identity(1), own_hash(1):
        with pytest.raises(type2.InvalidInput, match="by its fields alone"):
            planned(state).save(tmp_path / "file")


@pytest.mark.parametrize("classes", [(), CLASSES])
def test_the_released_files_act_and_go_on(classes, tmp_path):
    policy = Policy.load(POLICY, classes=classes)
    value = learners.evaluate(policy, HEIGHT, House(), epsilon=0.2, seed=0)
    assert 0.8 <= value.lower <= 1 <= value.upper
    experience = Experience.load(EXPERIENCE, classes=classes)
    for thing, path in (policy, POLICY), (experience, EXPERIENCE):
        thing.save(tmp_path / "file")
        assert (tmp_path / "file").read_text() == path.read_text()
    assert learners.plan(HEIGHT, experience.to_mdp(), epsilon=0.01).upper == pytest.approx(1, 0.01)
    later = learners.learn(HEIGHT, House(), epsilon=0.05, seed=0, experience=experience)
    assert later.lower <= 1 <= later.upper
    assert later.policy.action(0, Spot(Room.HALL)) is Push.CLIMB
    assert len(later.experience.record.index.states) == 4


def test_set_state_gets_only_real_states():
    options = {"epsilon": 0.1, "set_state": lambda env, state: setattr(env, "at", state)}
    with pytest.raises(type2.InvalidInput, match="classes="):
        learners.learn(HEIGHT, House(), experience=Experience.load(EXPERIENCE), **options)
    experience = Experience.load(EXPERIENCE, classes=CLASSES)
    assert learners.learn(HEIGHT, House(), experience=experience, **options).within_epsilon


def test_other_actions_are_noticed_once_a_real_state_is_met():
    env = House()
    env.actions = lambda state: list(Push)[::-1]
    with pytest.raises(type2.AssumptionViolated, match="other actions"):
        learners.learn(HEIGHT, env, epsilon=0.001, experience=Experience.load(EXPERIENCE))


@pytest.mark.parametrize(
    ("kind", "named"),
    [
        (dataclasses.make_dataclass("Spot", ["room", "asleep"], frozen=True), "other fields"),
        (enum.Enum("Room", ["HALL"]), "no such member"),
        (Room.HALL, "the classes themselves"),
        ("Spot", "the classes themselves"),
    ],
)
def test_a_class_that_does_not_fit_is_refused(kind, named):
    with pytest.raises(type2.InvalidInput, match=named):
        Policy.load(POLICY, classes=[kind])


@pytest.mark.parametrize(
    "value",
    [
        {"class": 1, "member": "A"},
        {"class": "A", "member": None},
        {"class": "A", "member": "B", "more": 1},
        {"class": "A", "fields": [["x"]]},
        {"class": "A", "fields": [["x", 1, "odd"]]},
        {"class": "A", "fields": ["xy"]},
        {"class": "A", "fields": [["x", ["list"]]]},
        {},
    ],
)
def test_a_malformed_state_is_refused(value, tmp_path):
    document = json.loads(POLICY.read_text())
    document["content"]["states"][0][0] = value
    text = json.dumps(document["content"], sort_keys=True, separators=(",", ":"))
    document["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    (tmp_path / "file").write_text(json.dumps(document))
    with pytest.raises(type2.InvalidInput, match="not a valid policy file"):
        Policy.load(tmp_path / "file")


def test_only_the_new_forms_need_the_new_version(tmp_path):
    for state, version in ('{"class":', 1), (Place(Move.GO, 0), 1), (Room.HALL, 4):
        planned(state).save(tmp_path / "file")
        assert json.loads((tmp_path / "file").read_text())["version"] == version


class StatedHouse(House):
    def structure(self, state, action):
        room = Room.ATTIC if action is Push.CLIMB else state.room
        spots = [dataclasses.replace(state, room=room, tired=tired) for tired in (False, True)]
        return "tiring", [(spot, 0, False) for spot in spots]


def test_a_structure_gets_real_states_after_a_checkpoint(tmp_path):
    options = {"epsilon": 0.1, "seed": 0, "checkpoint": tmp_path / "run.json"}
    first = learners.learn(HEIGHT, StatedHouse(), max_samples=5, **options)
    later = learners.learn(HEIGHT, StatedHouse(), **options)
    assert later.within_epsilon
    assert later.lower <= 1 <= later.upper
    assert later.policy.action(0, Spot(Room.HALL)) is Push.CLIMB
    assert later.experience.samples == first.samples + later.samples


def test_a_start_whose_classes_no_reset_shows_is_refused_under_a_structure():
    env = House()
    env.structure = StatedHouse().structure
    env.reset = lambda seed=None: (Spot(None), {})
    with pytest.raises(type2.InvalidInput, match=r"structure= needs.*classes="):
        learners.learn(HEIGHT, env, epsilon=0.1, experience=Experience.load(EXPERIENCE))


def test_a_saved_log_is_not_taken_for_another_labels(tmp_path):
    env = House()
    env.label = lambda step: Room.ATTIC if step.action is Push.CLIMB else Room.HALL
    episode = [(Spot(Room.HALL), Push.CLIMB, 0, Spot(Room.ATTIC), False)]
    env.actions = lambda state: list(Push)
    learners.Log([episode], env.label).experience.save(tmp_path / "log")
    loaded = Experience.load(tmp_path / "log")
    result = learners.learn(HEIGHT, env, epsilon=0.1, experience=loaded, max_samples=10, seed=0)
    assert result.experience.samples == 11


def test_an_enum_stands_for_its_members_as_actions():
    world = learners.GridWorld("A.g")
    assert learners.Simulator(world, world.label, actions=Push).actions(0) == tuple(Push)
    log = learners.Log([[(0, Push.WAIT, 0, 0, False)]], lambda step: 0, actions=Push)
    assert log.actions(0) == tuple(Push)
