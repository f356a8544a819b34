"""CPU time of `recognize` on raw bags, relative to `Recognizer` on the decoded frames.

Usage: python benchmarks/bags.py [RECORDING_STEP]
"""

import io
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from recordings import load_real_recordings

from gesture_ros import Recognizer
from gesture_ros.cli.main import main as run_cli
from gesture_ros.recordings.bags.writer import create_bag


def recognize_bag(bag_path):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        assert run_cli(["recognize", str(bag_path)]) == 0


def recognize_frames(frames):
    recognizer = Recognizer()
    for frame in frames:
        recognizer.feed(frame.stamp / 1e9, camera=frame.camera, **{frame.stream: frame.decode()})
    recognizer.finish()


def measure_cpu_seconds(function, argument):
    start_time = time.process_time()
    function(argument)
    return time.process_time() - start_time


def main(recording_step=6):
    cpu_seconds = Counter()
    for frames, _ in load_real_recordings(step=recording_step):
        with tempfile.TemporaryDirectory() as directory:
            for storage in ("MCAP", "SQLite"):
                bag_path = Path(directory) / storage
                with create_bag(bag_path, sqlite=storage == "SQLite") as bag:
                    for frame in frames:
                        bag.write_input(frame)
                if not cpu_seconds:
                    # A warm-up run excludes import time from the measurement.
                    recognize_bag(bag_path)
                cpu_seconds[storage] += measure_cpu_seconds(recognize_bag, bag_path)
        cpu_seconds["Recognizer"] += measure_cpu_seconds(recognize_frames, frames)
    for name, seconds in cpu_seconds.items():
        print(f"{name:10} {seconds:5.1f} s  ratio {seconds / cpu_seconds['Recognizer']:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
