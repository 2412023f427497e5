import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def timed(work, clock=time.perf_counter):
    began = clock()
    return work(), clock() - began


def peak_megabytes():
    """Unlike ru_maxrss, this is not inherited from the parent process."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _with_peak(function, arguments):
    return function(*arguments), peak_megabytes()


def in_new_process(function, *arguments):
    """The function's answer, and the peak memory of a fresh process that ran it, in MB (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
