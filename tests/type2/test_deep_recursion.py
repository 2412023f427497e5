import functools
import gc
import itertools
import math
import os
import sys
import threading
import time

import pytest

import type2
from type2 import Q, Stream

ONES = Stream.lasso([], [1])
PASSWORD = (1, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1, 1)
binary = type2.program(alphabet=[0, 1])


def horizon(n):
    return math.ceil((n + 8) / -math.log2(0.99))


def value(w, h):
    return 0 if h == 0 else w[0] + 0.99 * value(w[1:], h - 1)


def through_sum(w, h):
    return 0 if h == 0 else w[0] + sum(0.99 * through_sum(w[1:], k) for k in [h - 1])


def through_a_cache(w, h):
    rest = functools.cache(lambda k: 0 if k == h else w[k] + 0.99 * rest(k + 1))
    return rest(0)


@pytest.mark.parametrize("recursion", [value, through_sum, through_a_cache])
@pytest.mark.parametrize("w", [ONES, (1 for _ in itertools.count())], ids=["lasso", "generator"])
def test_a_recursive_sum_at_a_high_discount_has_its_value(recursion, w):
    limit = sys.getrecursionlimit()
    f = binary(lambda w, n: recursion(w, horizon(n)))
    try:
        assert abs(f.approx(w, 20) - 100) <= Q(1, 2**20)
    except type2.ProgramError:  # From 3.12 on, Python limits recursion through C by itself.
        assert sys.version_info >= (3, 12)
        assert recursion is not value
    assert sys.getrecursionlimit() == limit


def test_a_recursive_sum_at_a_high_discount_folds():
    automaton = binary(lambda w, n: value(w, horizon(n))).automaton(0.01)
    assert abs(automaton.value([], [1]) - 100) <= automaton.error <= Q(0.01)
    assert abs(automaton.value([0], [1, 0]) - Q(0.99) / (1 - Q(0.99) ** 2)) <= automaton.error


def endless(w, h):
    return endless(w, h) + 1


def endless_through_sorting(w, h):
    return sorted([1, 2], key=lambda _: endless_through_sorting(w, h))


def endless_through_repr(w, h):
    class Again:
        def __repr__(self):
            return f"{[Again()]}"

    return repr(Again())


@pytest.mark.parametrize("recursion", [endless, endless_through_sorting, endless_through_repr])
def test_an_endless_recursion_is_explained_and_does_not_end_the_process(recursion):
    with pytest.raises(type2.ProgramError, match=r"nest deeper.*loop"):
        binary(recursion).approx(ONES, 1)


def idle(k):
    return 0 if k == 0 else idle(k - 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "overflow",
    [
        lambda w: idle(30_000),
        lambda w: endless(w, 0),
    ],
    ids=["without the stream", "endless"],
)
def test_an_overflow_on_one_stream_is_never_consistent(overflow):
    def rarely(w, n):
        return overflow(w) if all(w[k] == PASSWORD[k] for k in range(16)) else 0

    f = binary(rarely)
    with pytest.raises(type2.ProgramError, match="RecursionError"):
        f.approx(Stream.lasso(PASSWORD, [1]), 0)
    report = type2.check(f, precision=0, timeout=120)
    assert report.verdict == "refuted", report


@pytest.fixture
def no_garbage():
    """A timeout that landed in the finaliser of an earlier test's object would be reported."""
    gc.collect()


@pytest.mark.usefixtures("no_garbage")
def test_the_timeout_stops_a_deep_run():
    def spin(h):
        while h == 0:
            pass
        return spin(h - 1)

    threads = threading.active_count()
    with pytest.raises(type2.BudgetExceeded, match="timeout"):
        binary(lambda w, n: spin(5000)).approx(ONES, 1, timeout=0.2)
    for thread in threading.enumerate()[threads:]:
        thread.join(5)
    assert threading.active_count() == threads


@pytest.mark.usefixtures("no_garbage")
@pytest.mark.parametrize("depth", [0, 5000])
def test_a_timeout_lets_the_clean_up_finish(depth):
    reading, writing = os.pipe()  # Not a list, whose change would make the program impure.

    def spin(h):
        if h > 0:
            return spin(h - 1)
        try:
            while True:
                pass
        finally:
            for _ in range(3):
                time.sleep(0.01)
            os.write(writing, b"cleaned")

    with pytest.raises(type2.BudgetExceeded, match="timeout"):
        binary(lambda w, n: spin(depth)).approx(ONES, 1, timeout=0.5)
    os.close(writing)
    with os.fdopen(reading, "rb") as written:
        assert written.read() == b"cleaned"
