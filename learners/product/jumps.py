"""Jumps in the product: the memory moves, and the environment does not."""

import numba

from learners.product.tables import Floats, Rules

_ROUNDING = 2.0**-48


@numba.njit(cache=True, inline="always")
def after_jump(rules: Rules, values: Floats, jump: int, state: int, sign: float) -> float:
    """``reward + discount * value``, rounded up if ``sign`` is 1 and down if it is -1."""
    ahead = rules.jump_discount[jump] * values[rules.jump_target[jump], state]
    return rules.jump_reward[jump] + ahead + sign * _ROUNDING * rules.magnitude
