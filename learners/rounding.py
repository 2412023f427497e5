"""Every allowance for floating-point rounding. "Rounding" in docs/guarantee.md derives them.

M is the magnitude of the objective, k a number of outcomes, and T a number of draws.
"""

TERM_ROUNDING = 2.0**-48  # Times M, for a Bellman term; times (k + 8) M, for Lemma 6.
EXPECTATION_ROUNDING = 2.0**-51  # Times (k + 8) M.
MAJORANT_ROUNDING = 2.0**-49  # Times the size of the terms, for each operation of Lemma 15.
RADIUS_ROUNDING = 2.0**-20  # For a radius of that lemma, which is at most 1.
TINY = 1e-300  # For its underflows.
RETURN_ROUNDING = 2.0**-50  # Times (T + 2)**2 M.
LAYER_ROUNDING = 2.0**-46  # Times (k + 8) M for each step, where k groups of Lemma 21 merge.
KL_ROUNDING = 2.0**-40  # Times (k + 8) and the size of the terms, for Lemmas 1 and 2.
SCALAR_ROUNDING = 2.0**-30  # For a threshold, a log(1 / delta), or the width of Lemma 9.
BET_ROUNDING = 2.0**-28  # Times the stake, for a term of Lemma 8.
