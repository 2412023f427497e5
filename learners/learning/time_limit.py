"""Noticing that an environment's time limit keeps the bounds from closing."""

MESSAGE = (
    "The environment's time limit keeps the bounds from closing: episodes are truncated while much "
    "is still unknown, and that says nothing of what would follow. Raise or remove the limit, as "
    "in gymnasium.make(id, max_episode_steps=-1), or use a larger epsilon."
)
_CUTS_PER_PAIR = 30


class TimeLimitWatch:
    """Compares the gap each time the steps have tripled. A wrong verdict costs only tightness."""

    def __init__(self) -> None:
        self._steps, self._gap = 0, float("inf")
        self._episodes = self._cuts = 0

    def add(self, episodes: int, cuts: int) -> None:
        self._episodes += episodes
        self._cuts += cuts

    def is_to_blame(self, steps: int, gap: float, pairs_tried: int) -> bool:
        if steps < 3 * self._steps:
            return False
        blamed = (
            gap > 0.9 * self._gap  # Sampling alone would have cut it by over 40%.
            and self._cuts > _CUTS_PER_PAIR * max(pairs_tried, 10)
            and self._cuts > self._episodes / 8
        )
        self._steps, self._gap = steps, gap
        self._episodes = self._cuts = 0
        return blamed
