"""Rate-limits palm detection on the full frame."""

from gesture_ros.core.camera import Zone
from gesture_ros.core.observations import Frame
from gesture_ros.tracking.change_detector import ChangeDetector

# After this many failed searches, a search runs at most once per `_BACKOFF_TICKS`.
_MAX_FAILED_SEARCHES = 6
_BACKOFF_TICKS = 3


class FullFrameScheduler:
    """Motion search misses a hand that never moves, so the full frame is searched as well."""

    def __init__(self, zone: Zone) -> None:
        self.unchanged_ticks = 0
        self._change_detector = ChangeDetector(zone)
        self._is_search_requested = False
        self._has_pending_change = False
        self._failed_search_count = 0
        self._ticks_since_search = 0

    def reset_reference_frame(self) -> None:
        self._change_detector.reset()

    def request_search(self) -> None:
        """Make the next call of `should_search` return True even though a hand is detected."""
        self._is_search_requested = True

    def should_search(self, thumbnail: Frame, *, has_hand: bool, has_patches: bool) -> bool:
        """Advance by one tick. The backoff always applies if the locator has depth patches."""
        is_requested, self._is_search_requested = self._is_search_requested, False
        self._ticks_since_search += 1
        if has_hand:
            self._change_detector.reset()
            self._failed_search_count = self.unchanged_ticks = 0
            return is_requested
        if self._change_detector.should_run_inference(patch=None, frame=thumbnail, has_hand=False):
            self._has_pending_change = True
        if not self._has_pending_change:
            self.unchanged_ticks += 1
            self._failed_search_count = max(self._failed_search_count - 1, 0)
            return False
        self.unchanged_ticks = 0
        has_backoff = has_patches or self._failed_search_count >= _MAX_FAILED_SEARCHES
        if has_backoff and self._ticks_since_search < _BACKOFF_TICKS:
            return False
        self._failed_search_count = min(self._failed_search_count + 1, _MAX_FAILED_SEARCHES)
        self._has_pending_change = False
        self._ticks_since_search = 0
        return True
