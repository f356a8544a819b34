"""The live graph with a 30 Hz camera: lost ticks, latency, CPU, memory and start-up time."""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from recordings import load_real_recordings, repeat_frames

from gesture_ros.bringup.plan import get_player_topic
from gesture_ros.bringup.sources import describe_launch
from gesture_ros.bringup.supervisor import Supervisor, make_loopback_environment
from gesture_ros.core.messages import FUSED_MODALITY, STATUS_TOPIC, get_scores_topic
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.core.ticks import stamp_to_tick
from gesture_ros.nodes.executor_loop import open_ros_session
from gesture_ros.nodes.listener import subscribe_to_topic
from gesture_ros.nodes.player import PlayerNode

WARM_UP_SECONDS = 3
TICK_RATE = 15
MODALITY_COUNT = 3
USAGE_SAMPLE_COUNT = 10
STREAMS = ("color", "depth")
# utime and stime in /proc/PID/stat.
CPU_TIME_FIELDS = slice(13, 15)


def read_resource_usage(processes):
    """Return the total CPU seconds of `processes`, and their proportional set size in MB."""
    clock_ticks = kilobytes = 0
    for process in processes:
        directory = Path(f"/proc/{process.pid}")
        clock_ticks += sum(map(int, (directory / "stat").read_text().split()[CPU_TIME_FIELDS]))
        kilobytes += int((directory / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return clock_ticks / os.sysconf("SC_CLK_TCK"), kilobytes / 1024


def parse_size(text):
    return tuple(map(int, text.split("x")))


def print_report(startup_seconds, sent_ticks, latency_by_tick, usage_samples):
    latencies = [latency_by_tick[tick] for tick in sent_ticks if tick in latency_by_tick]
    lost_count = len(sent_ticks) - len(latencies)
    median, percentile_95 = np.percentile(latencies, [50, 95])
    times, cpu_seconds, megabytes = np.array(usage_samples).T
    cores = (cpu_seconds[-1] - cpu_seconds[0]) / (times[-1] - times[0])
    print(f"load average {os.getloadavg()[0]:.1f}")
    print(f"start-up {startup_seconds:.1f} s; {lost_count} of {len(sent_ticks)} ticks lost")
    print(f"latency: median {median:.0f} ms, 95th percentile {percentile_95:.0f} ms")
    print(f"{cores:.2f} cores; MB:", *megabytes.round().astype(int))


def main(arguments):
    os.environ.update(make_loopback_environment())
    frames, _ = next(load_real_recordings(arguments.size, depth_size=arguments.depth_size))
    topics = {f"{stream}_topic": get_player_topic(stream) for stream in STREAMS}
    launch = describe_launch({**topics, "composed": str(not arguments.separate)})
    sent_ticks, latency_by_tick, statuses, usage_samples = set(), {}, [], []
    startup_seconds = None

    def record_latency(scores):
        milliseconds = (time.time_ns() - scores.stamp) / 1e6
        latency_by_tick[stamp_to_tick(scores.stamp, TICK_RATE)] = milliseconds

    with open_ros_session() as executor_loop:
        player, start_time = PlayerNode(STREAMS, executor_loop), time.monotonic()
        subscribe_to_topic(executor_loop, "/", record_latency, get_scores_topic(FUSED_MODALITY))
        subscribe_to_topic(executor_loop, "/", statuses.append, STATUS_TOPIC)
        with Supervisor(launch, "error") as supervisor:
            stamp_offset = time.time_ns() - NANOSECONDS_PER_SECOND
            for frame in repeat_frames(frames, arguments.seconds + 10):
                stamp = stamp_offset + frame.stamp
                executor_loop.wait_until((stamp - time.time_ns()) / NANOSECONDS_PER_SECOND)
                player.play_messages([replace(frame, stamp=stamp)], is_paced=False)
                del statuses[:-1]
                if startup_seconds is None:
                    if statuses and len(statuses[-1].branches) == MODALITY_COUNT:
                        startup_seconds = time.monotonic() - start_time
                    continue
                elapsed = time.monotonic() - start_time - startup_seconds - WARM_UP_SECONDS
                if elapsed > 0:
                    sent_ticks.add(stamp_to_tick(stamp, TICK_RATE))
                if elapsed > len(usage_samples) * arguments.seconds / USAGE_SAMPLE_COUNT:
                    usage = read_resource_usage(supervisor.children)
                    usage_samples.append((time.monotonic(), *usage))
            executor_loop.wait_until(0.5)
    print_report(startup_seconds, sent_ticks, latency_by_tick, usage_samples)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=parse_size, default="1280x720", help="colour resolution")
    parser.add_argument("--depth-size", type=parse_size, default="848x480", help="depth resolution")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--separate", action="store_true", help="one process per node")
    main(parser.parse_args())
