"""Frame decimation, stream synchronisation and latency monitoring, based on header stamps."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND

# How long a stream's last item substitutes for missing ones.
HOLD_SECONDS = 0.2
# Assigns a stamp on a tick boundary to the later tick, regardless of rounding errors.
_ROUNDING_NANOSECONDS = NANOSECONDS_PER_SECOND // 1000
_TIME_JUMP_SECONDS = 1.0
_MAX_LAG_SECONDS = 0.4
_QUEUE_SIZE = 64


def stamp_to_tick(stamp: int, rate: int) -> int:
    return (stamp + _ROUNDING_NANOSECONDS) * rate // NANOSECONDS_PER_SECOND


class FrameDecimator:
    """Accepts the first frame of each tick."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._last_tick: int | None = None
        self._outlier_tick: int | None = None
        self.has_time_jump = False
        self.elapsed_ticks = 1

    def accept_frame(self, stamp: int) -> bool:
        """Return whether to process the frame.

        After True, `has_time_jump` indicates a clock discontinuity, and `elapsed_ticks` is the
        number of ticks since the previous accepted frame (1 after a discontinuity).
        """
        tick = stamp_to_tick(stamp, self._rate)
        elapsed_ticks = 1 if self._last_tick is None else tick - self._last_tick
        self.has_time_jump = abs(elapsed_ticks) > _TIME_JUMP_SECONDS * self._rate
        outlier_tick, self._outlier_tick = self._outlier_tick, None
        if self.has_time_jump:
            # A single outlier is a late frame. A second one, in order, confirms a clock change.
            if outlier_tick is None or tick < outlier_tick:
                self._outlier_tick = tick
                return False
            elapsed_ticks = 1
        elif elapsed_ticks < 1:
            return False
        self._last_tick, self.elapsed_ticks = tick, elapsed_ticks
        return True


class Stamped(Protocol):
    @property
    def stamp(self) -> int: ...


StampedT = TypeVar("StampedT", bound=Stamped)


@dataclass(frozen=True)
class _QueueEntry(Generic[StampedT]):
    tick: int
    arrival_time: float
    item: StampedT


@dataclass
class _StreamQueue(Generic[StampedT]):
    decimator: FrameDecimator
    pending: deque[_QueueEntry[StampedT]] = field(default_factory=lambda: deque(maxlen=_QUEUE_SIZE))
    newest_tick: int | None = None
    held_entry: _QueueEntry[StampedT] | None = None


class TickSynchronizer(Generic[StampedT]):
    """Groups the items of several streams by tick, omitting a stream that stops or lags.

    A tick waits at most `deadline` seconds for a missing stream.
    """

    def __init__(self, rate: int, deadline: float) -> None:
        self._rate = rate
        self._deadline = deadline
        self._queues: dict[str, _StreamQueue[StampedT]] = {}
        self._last_emitted_tick: int | None = None
        self._last_emit_time = 0.0
        self.lagging_streams: set[str] = set()

    def add_item(self, name: str, item: StampedT, now: float) -> None:
        """Queue `item` for the stream `name`. `now` is its arrival time in seconds."""
        if name not in self._queues:
            self._queues[name] = _StreamQueue(FrameDecimator(self._rate))
        queue = self._queues[name]
        if not queue.decimator.accept_frame(item.stamp):
            return
        entry = _QueueEntry(tick=stamp_to_tick(item.stamp, self._rate), arrival_time=now, item=item)
        is_late = self._last_emitted_tick is not None and entry.tick <= self._last_emitted_tick
        has_leading_stream_stopped = now - self._last_emit_time > _MAX_LAG_SECONDS
        if is_late and (queue.decimator.has_time_jump or has_leading_stream_stopped):
            self._reset_queues()
            is_late = False
        queue.newest_tick = entry.tick
        if is_late:
            queue.held_entry = entry
        else:
            queue.pending.append(entry)

    def pop_ready_ticks(self, now: float) -> list[tuple[int, dict[str, StampedT]]]:
        """Return the ticks that are complete or past the deadline, with their items by stream."""
        groups = []
        while heads := [queue.pending[0] for queue in self._queues.values() if queue.pending]:
            tick, arrival_time = min((entry.tick, entry.arrival_time) for entry in heads)
            if now - arrival_time < self._deadline and self._is_item_expected(tick):
                break
            items = self._pop_items(tick)
            self._last_emitted_tick, self._last_emit_time = tick, now
            self.lagging_streams = self._queues.keys() - items.keys()
            groups.append((tick, items))
        return groups

    def _pop_items(self, tick: int) -> dict[str, StampedT]:
        """Return each stream's item for `tick`, or its previous one if within `HOLD_SECONDS`."""
        items = {}
        for name, queue in self._queues.items():
            if queue.pending and queue.pending[0].tick == tick:
                queue.held_entry = queue.pending.popleft()
            if queue.held_entry and 0 <= tick - queue.held_entry.tick <= HOLD_SECONDS * self._rate:
                items[name] = queue.held_entry.item
        return items

    def _is_item_expected(self, tick: int) -> bool:
        """Return whether a stream is behind `tick` by no more than `_MAX_LAG_SECONDS`."""
        max_lag_ticks = _MAX_LAG_SECONDS * self._rate
        return any(
            queue.newest_tick is not None and 0 < tick - queue.newest_tick <= max_lag_ticks
            for queue in self._queues.values()
        )

    def _reset_queues(self) -> None:
        self._last_emitted_tick = None
        for queue in self._queues.values():
            queue.pending.clear()
            queue.newest_tick = queue.held_entry = None


class LatencyMonitor:
    """Detects delayed messages without requiring synchronised clocks.

    A message's offset is its arrival time minus its stamp. `delay` is the excess of the last
    offset over a baseline, which tracks the minimum offset.
    """

    MAX_DELAY_SECONDS = 0.5
    # A delay that does not decrease for this long becomes the new baseline.
    _REBASELINE_SECONDS = 2.0
    # A delay over _CLOCK_JUMP_SECONDS has a shorter timeout.
    _CLOCK_JUMP_SECONDS, _CLOCK_JUMP_REBASELINE_SECONDS = 5.0, 0.3
    # The baseline may rise at this rate, since clocks drift and a simulation may run slowly.
    _MAX_DRIFT_RATE = 0.05
    _MAX_DRIFT_INTERVAL_SECONDS = 0.2

    def __init__(self) -> None:
        self._baseline_offset = float("inf")
        self._last_arrival_time = 0.0
        self._last_stamp = 0
        self._delay_start_time: float | None = None
        self._delay_start_offset = 0.0
        self.delay = 0.0

    def is_on_time(self, stamp: int, now: float) -> bool:
        """Record a message's arrival, and return whether its delay is under the maximum."""
        offset = now - stamp / NANOSECONDS_PER_SECOND
        self._update_baseline(stamp, now, offset)
        self.delay = offset - self._baseline_offset
        if self.delay < self.MAX_DELAY_SECONDS:
            self._delay_start_time = None
            return True
        # The delay of a backlog decreases as it drains. After a pause or a clock jump, it does not.
        is_draining = offset < self._delay_start_offset - self.MAX_DELAY_SECONDS
        if self._delay_start_time is None or is_draining:
            self._delay_start_time, self._delay_start_offset = now, offset
        if self.delay > self._CLOCK_JUMP_SECONDS:
            timeout = self._CLOCK_JUMP_REBASELINE_SECONDS
        else:
            timeout = self._REBASELINE_SECONDS
        if now - self._delay_start_time > timeout:
            self._baseline_offset, self._delay_start_time = offset, None
        return False

    def _update_baseline(self, stamp: int, now: float, offset: float) -> None:
        rewind_seconds = (self._last_stamp - stamp) / NANOSECONDS_PER_SECOND
        # A delay cannot decrease the stamps, so this is a clock reset, as when a bag loops.
        if rewind_seconds > HOLD_SECONDS:
            if self.delay >= self.MAX_DELAY_SECONDS:
                self._baseline_offset += rewind_seconds
            else:
                self._baseline_offset = offset
        interval = min(now - self._last_arrival_time, self._MAX_DRIFT_INTERVAL_SECONDS)
        self._baseline_offset = min(offset, self._baseline_offset + self._MAX_DRIFT_RATE * interval)
        self._last_stamp, self._last_arrival_time = stamp, now
