import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from learners.compiling import compiler

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=5000
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

compiler.is_silent = True  # Which test compiles first is chance.

ROOT = Path(__file__).parent.parent


@pytest.fixture
def corpus():
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("needs other tools' files in ../shared/corpus, which are not distributed")
    return folder


@pytest.fixture
def spot():
    if not shutil.which("autfilt"):
        pytest.skip("needs Spot's programs, which conda-forge has: see docs/architecture.md")


@pytest.fixture
def fixtures():
    return ROOT / "tests" / "fixtures"
