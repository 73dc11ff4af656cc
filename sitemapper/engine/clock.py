"""The time that requests are paced by."""

import time


class Clock:
    """Tells the store's time, so that all workers agree."""

    def __init__(self, store_time: float) -> None:
        self._offset = store_time - time.time()
        self._set_back = 0.0
        self._last = store_time

    def date(self) -> float:
        """Returns the time to store and to show."""
        return time.time() + self._offset

    def now(self) -> float:
        """Returns the time to wait by, which goes on evenly if the machine's clock is set back."""
        now = self.date() + self._set_back
        if now < self._last:
            self._set_back += self._last - now
            now = self._last
        self._last = now
        return now
