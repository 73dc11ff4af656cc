"""The time that requests are paced by."""

import time


class Clock:
    """Tells the store's time, so that all workers agree."""

    def __init__(self, store_time: float) -> None:
        self._offset = store_time - time.time()

    def now(self) -> float:
        return time.time() + self._offset
