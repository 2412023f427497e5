"""A bad file is refused by name, and no failed save harms the file before it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import type2
from learners import Experience, Policy
from learners.storage.tables import packed
from tests.fuzz.targets import signed
from tests.support.saved import VERSION_1

FILES = sorted(VERSION_1.glob("*.json"))
POLICY, EXPERIENCE = VERSION_1 / "jumps.policy.json", VERSION_1 / "simulator.experience.json"
each_file = pytest.mark.parametrize("original", FILES, ids=lambda path: path.name)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def loader(original):
    return (Policy if "policy" in original.name else Experience).load


def changed(original, **content):
    document = json.loads(original.read_text())
    document["content"] |= content
    return signed(document)


def with_targets(**members):
    targets = packed(np.array([[0]])) | members
    return changed(POLICY, letters=[0], targets=targets, states=[[0, [0]]], choices=[[0]])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "is empty"),
        (POLICY.read_text()[:5], "cut short"),
        (POLICY.read_text()[:-9], "cut short"),
        ("\x80\x04pickle", "not a type2 policy file"),
        ('{"weights": []}', "not a type2 policy file"),
        ("[" * 100_000, "not a type2 policy file"),
        ("9" * 100_000, "not a type2 policy file"),
        (EXPERIENCE.read_text(), "Use learners.Experience.load"),
        (POLICY.read_text().replace('"version":1', '"version":9'), "version 9, which is newer"),
        (POLICY.read_text().replace("bold", "cold"), "checksum"),
        (changed(POLICY, usual=["decimal", "1e999999999"]), "not a value"),
        (changed(POLICY, usual=["int", "9" * 100_001]), "not a value"),
        (changed(POLICY, usual=["array", "int8", [10**15]]), "not a value"),
        (changed(POLICY, usual=json.loads('["tuple",' * 200 + "0" + "]" * 200)), "not a value"),
        (changed(POLICY, letters=[0], targets=[[0]], states=[[0, [0]]], choices=[[-1]]), "cycle"),
        (changed(POLICY, letters=[0], targets=[[0]], states=[[0, [0]]], choices=[[1]]), "range"),
        (with_targets(rows=2), "does not unpack to 2 rows"),
        (with_targets(rows=10**12), "more than max_bytes allows"),
        (with_targets(width=3), "not packed"),
        (with_targets(zlib="AAAA"), "cannot be unpacked"),
        (with_targets(zlib="\u00e9"), "cannot be unpacked"),
        (with_targets(**packed(np.array([[1]]))), "range"),
        (with_targets(**packed(np.array([[0], [0]]))), "1 rows, for 2 memories"),
    ],
    ids=range(23),
)
def test_a_bad_file_is_refused_by_name(path, text, named):
    path.write_text(text, "utf-8")
    with pytest.raises(type2.InvalidInput, match=named) as caught:
        Policy.load(path)
    assert str(path) in str(caught.value)


def test_the_size_limit_names_its_option():
    size = EXPERIENCE.stat().st_size
    with pytest.raises(type2.InvalidInput, match="raise max_bytes"):
        Experience.load(EXPERIENCE, max_bytes=size - 1)
    for limit in size, 10**30:
        assert Experience.load(EXPERIENCE, max_bytes=limit).samples == 2000


@each_file
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editor_may_save_it_again(path, original, encoding):
    text = json.dumps(json.loads(original.read_text()), indent=2, sort_keys=True)
    text = text.replace("\\u2028", "\u2028").replace("\\u00e9", "é")
    path.write_text(text, encoding, newline="\r\n")
    loader(original)(path).save(path)
    assert path.read_text() == original.read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="It uses signals and locks of Unix.")
def test_a_killed_save_leaves_the_file_whole_and_at_most_one_draft(path):
    Policy.load(POLICY).save(path)
    program = """if True:
        import os, sys, learners
        os.fsync = lambda _: (print(flush=True), input())
        learners.Experience.load(sys.argv[1]).save(sys.argv[2])
    """
    for _ in range(2):
        command, pipe = [sys.executable, "-c", program, EXPERIENCE, path], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=VERSION_1.parents[2]) as writer:
            assert writer.stdout.readline()
            assert len(list(path.parent.iterdir())) == 2
            Policy.load(path).save(path)  # This spares the draft of a living writer.
            writer.kill()
        assert path.read_text() == POLICY.read_text()
        assert len(list(path.parent.iterdir())) == 2
    Policy.load(path).save(path)
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_loses_nothing(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_text("before")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(type2.InvalidInput, match="No space left"):
        Policy.load(POLICY).save(path)
    assert [p.read_text() for p in path.parent.iterdir()] == ["before"]


def test_a_link_and_a_mode_are_kept(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    Policy.load(POLICY).save(link)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (POLICY.read_text(), 0o600)


def test_a_bad_path_is_named(path):
    for bad in path / "missing", path.parent, None, "a\0b":
        with pytest.raises(type2.InvalidInput, match="Cannot write"):
            Policy.load(POLICY).save(bad)
        with pytest.raises(type2.InvalidInput, match="Cannot read"):
            Policy.load(bad)
