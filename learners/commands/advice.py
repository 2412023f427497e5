"""What ``learn`` advises, reworded for the command line."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from learners.commands.folder import EXPERIENCE
from learners.learning.interruptions import IN_THE_ERROR
from type2 import Error

_OPTIONS = (
    "epsilon|delta|seed|method|timeout|deterministic|max_samples|max_size|max_outcomes|"
    "max_starts|min_probability|label_by_state"
)
# A call or a path is left whole, since the name in it is another function's or the user's.
_MENTION = re.compile(rf"""\w\([^()]*\)|(?<![\w.'"/-])({_OPTIONS})(?:=(True\b|"\w+"|\d|)|\b)""")
_CALLS = {
    r"learners\.plan\(f, mdp, epsilon=[\d.]+\)": "type2 plan",
    r'objectives\.bozkurt\(.*?, gamma_accept=(\S+), gamma=(\S+), jumps="(\w+)"\)': (
        r"--as bozkurt --gamma-accept \1 --gamma \2 --jumps \3"
    ),
}
_KEPT = re.compile(rf"is in {re.escape(IN_THE_ERROR)}( and in .*{re.escape(EXPERIENCE)})?")


def with_resume_flag(text: str, out: Path | None) -> str:
    go_on = f"--resume {out}" if out else "--resume, after a run with --out"
    return text.replace("experience=result.experience", go_on)


def in_flags(message: str) -> str:
    for call, flags in _CALLS.items():
        message = re.sub(call, flags, message)
    return _MENTION.sub(_flag, message)


def _flag(mention: re.Match[str]) -> str:
    name, value = mention.groups()
    if name is None or (value is None and "_" not in name):  # A call, or a word of the sentence.
        return mention[0]
    flag = "--" + name.replace("_", "-")
    return flag if value in (None, "", "True") else flag + " " + value.strip('"')


@contextmanager
def explained_in_flags(out: Path | None, *, is_checkpointed: bool) -> Iterator[None]:
    """An error or a signal says what became of the steps. ``out`` gets them under any method."""
    try:
        yield
    except (Error, KeyboardInterrupt, SystemExit) as error:
        is_saved = out is not None and not is_checkpointed and _save(error, out)

        def whereabouts(kept: re.Match[str]) -> str:
            if is_saved or kept[1]:
                return f"is saved for --resume {out}"
            return "was not saved" if out else "would have been saved with --out"

        if isinstance(error, Error):
            error.args = (_KEPT.sub(whereabouts, in_flags(str(error))),)
        else:
            for note in getattr(error, "__notes__", ()):
                print("The run was stopped.", _KEPT.sub(whereabouts, note), file=sys.stderr)
        raise


def _save(error: Any, out: Path) -> bool:
    experience = getattr(error, "experience", None)
    if experience and experience.samples and not getattr(error, "discredits_steps", False):
        with suppress(Error):
            experience.save(out / EXPERIENCE)
            return True
    return False
