from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.core.ticks import FrameDecimator, LatencyMonitor, TickSynchronizer, stamp_to_tick


def make_item(tick):
    return SimpleNamespace(stamp=tick * NANOSECONDS_PER_SECOND // 15)


@given(
    st.integers(0, 2**60),
    st.lists(st.integers(1, NANOSECONDS_PER_SECOND // 2), min_size=1, max_size=60),
)
def test_decimator_accepts_the_first_frame_of_each_tick(start, steps):
    stamps, decimator = (start + np.cumsum(steps, dtype=object)).tolist(), FrameDecimator(15)
    first_stamps = {stamp_to_tick(stamp, 15): stamp for stamp in reversed(stamps)}
    assert [stamp for stamp in stamps if decimator.accept_frame(stamp)] == sorted(
        first_stamps.values()
    )


@given(st.lists(st.sampled_from("ab"), max_size=80))
def test_ticks_are_emitted_once_and_in_order_for_any_interleaving(stream_names):
    synchronizer, sent_counts, groups = TickSynchronizer(15, 0.3), {"a": 0, "b": 0}, []
    for index, name in enumerate(stream_names):
        synchronizer.add_item(name, make_item(sent_counts[name]), index / 1000)
        sent_counts[name] += 1
        groups += synchronizer.pop_ready_ticks(index / 1000)
    groups += synchronizer.pop_ready_ticks(10)
    assert [tick for tick, _ in groups] == list(range(max(sent_counts.values())))
    assert all(
        0 <= tick - stamp_to_tick(item.stamp, 15) <= 3
        for tick, group in groups
        for item in group.values()
    )


def test_tick_waits_for_an_active_stream_until_the_deadline():
    synchronizer = TickSynchronizer(15, 0.3)
    for name, tick in (("a", 0), ("b", 0), ("a", 1)):
        synchronizer.add_item(name, make_item(tick), 0)
    assert [tick for tick, _ in synchronizer.pop_ready_ticks(0.2)] == [0]
    assert [tick for tick, _ in synchronizer.pop_ready_ticks(0.31)] == [1]


def check_arrivals(arrivals):
    monitor = LatencyMonitor()
    return [
        monitor.is_on_time((7200 * 30 + frame_index) * NANOSECONDS_PER_SECOND // 30, now)
        for frame_index, now in enumerate(arrivals)
    ]


@given(st.floats(1.5, 20))
def test_backlog_after_a_stall_is_late(stall_seconds):
    capture_times = np.arange(900) / 30
    # The backlog drains at ten times the frame rate.
    arrivals = np.where(
        capture_times < 1,
        capture_times,
        np.maximum(capture_times, 1 + stall_seconds + (capture_times - 1) / 10),
    )
    is_on_time = np.array(check_arrivals(arrivals))
    assert not is_on_time[arrivals - capture_times > 0.7].any()
    assert is_on_time[arrivals == capture_times].all()


def test_messages_are_on_time_again_after_a_pause():
    assert all(
        check_arrivals(
            [frame_index / 30 + (3 if frame_index > 30 else 0) for frame_index in range(200)]
        )[100:]
    )


@given(st.floats(0.6, 12), st.floats(0, 2))
def test_every_loop_of_a_bag_is_on_time(duration, gap):
    monitor, frame_count = LatencyMonitor(), round(duration * 30)
    assert all(
        monitor.is_on_time(
            (9000 + frame_index) * NANOSECONDS_PER_SECOND // 30,
            loop_index * (frame_count / 30 + gap) + frame_index / 30,
        )
        for loop_index in range(3)
        for frame_index in range(frame_count)
    )


def test_backlog_remains_late_across_a_bag_restart():
    monitor = LatencyMonitor()
    assert all(
        monitor.is_on_time(frame_index * NANOSECONDS_PER_SECOND // 30, frame_index / 30)
        for frame_index in range(85)
    )
    backlog = [*range(85, 90), *range(5)]
    assert not any(
        monitor.is_on_time(frame_index * NANOSECONDS_PER_SECOND // 30, 6.0)
        for frame_index in backlog
    )


@given(st.integers(0, 4), st.integers(0, 8), st.integers(0, 8), st.integers(0, 15))
def test_streams_remain_synchronised_when_a_bag_loops(
    delay, color_drop_count, depth_drop_count, gap
):
    """Each stream has its own latency, and drops the first ticks of each repeated loop."""
    arrivals = sorted(
        ((loop_index * (45 + gap) + tick + latency) / 15, name, tick)
        for name, latency, drop_count in (
            ("color", 0, color_drop_count),
            ("depth", delay + 0.5, depth_drop_count),
        )
        for loop_index in range(3)
        for tick in range(drop_count if loop_index else 0, 45)
    )
    synchronizer, complete_ticks = TickSynchronizer(15, 0.4), []
    for now, name, tick in arrivals:
        synchronizer.add_item(name, make_item(tick), now)
        complete_ticks += [
            tick
            for tick, group in synchronizer.pop_ready_ticks(now)
            if [stamp_to_tick(item.stamp, 15) for item in group.values()] == [tick, tick]
        ]
    assert [tick for tick in complete_ticks if 20 <= tick < 38] == [*range(20, 38)] * 3
