"""Which of the wrapper's actions are open: the environment's own, with each choice of jumps."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from type2 import InvalidInput
from type2.errors import brief

MASK = "action_mask"


def joint_mask(inner: Space[Any], own: Any, choices: int, open_choices: int) -> Any:
    """In the form that the ``sample`` of ``with_jumps(inner, choices)`` takes, or None.

    ``own`` is the environment's mask, or None if all its actions are open.
    """
    jumps = (np.arange(choices) < open_choices).astype(np.int8)
    if isinstance(inner, spaces.Discrete):
        return np.outer(jumps, _flags(own, int(inner.n))).ravel()
    if isinstance(inner, spaces.MultiDiscrete):
        sizes = inner.nvec.ravel()
        parts = np.split(_flags(own, int(sizes.sum())), sizes.cumsum()[:-1])
        return (*parts, jumps) if choices > 1 else tuple(parts)
    if choices == 1:
        return own
    is_flat = isinstance(inner, spaces.Box) and np.issubdtype(inner.dtype, np.floating)
    return None if is_flat else (own, jumps)


def flattened(mask: Any) -> NDArray[Any]:
    """A MultiDiscrete's mask is a tuple, nested as its sizes are."""
    if isinstance(mask, tuple | list) and mask and not np.isscalar(mask[0]):
        return np.concatenate(list(map(flattened, mask)))
    return np.ravel(mask)


def masks_its_actions(observations: Space[Any], actions: Space[Any]) -> bool:
    """Whether the mask is a part of the observation, as RLlib wants."""
    if not (isinstance(observations, spaces.Dict) and isinstance(actions, spaces.Discrete)):
        return False
    return MASK in observations.spaces and observations[MASK].shape == (actions.n,)


def with_wider_mask(observations: Any, choices: int) -> spaces.Dict:
    own = observations[MASK]
    size = own.shape[0] * choices
    is_binary = isinstance(own, spaces.MultiBinary)
    wider = spaces.MultiBinary(size) if is_binary else spaces.Box(0, 1, (size,), own.dtype)
    return spaces.Dict(list({**observations.spaces, MASK: wider}.items()))


def _flags(own: Any, size: int) -> NDArray[np.int8]:
    if own is None:
        return np.ones(size, np.int8)
    flags = flattened(own)
    if len(flags) != size:
        raise InvalidInput(
            f"The environment's action mask {brief(own)} has {len(flags):,} entries, for {size:,} "
            "actions. Give it one for each."
        )
    return (flags != 0).astype(np.int8)
