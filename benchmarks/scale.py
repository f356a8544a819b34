"""CPU time and peak memory of the CLI and the Python API, on short and long inputs.

Usage: python benchmarks/scale.py [MAX_MINUTES]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from recordings import load_real_recordings, repeat_frames

from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.recordings.bags.writer import create_bag

RECOGNIZER_SCRIPT = """
import sys, cv2, gesture_ros
from pathlib import Path
from gesture_ros.settings.parameters import load_settings
from gesture_ros.recordings.bags.camera import open_bag
cv2.setNumThreads(1)
recognizer = gesture_ros.Recognizer(max_hands=int(sys.argv[2]))
for frame in open_bag(Path(sys.argv[1]), load_settings()).read_messages():
    recognizer.feed(frame.stamp / 1e9, **{frame.stream: frame.decode()})
"""
# A child process inherits its parent's ru_maxrss, so a small intermediate process starts it.
MEASUREMENT_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_utime + usage.ru_stime:7.1f} s {usage.ru_maxrss / 1024:5.0f} MB")
"""


def measure_python(title, *arguments):
    print(f"{title:40}", end="", flush=True)
    command = [sys.executable, *map(os.fspath, arguments)]
    subprocess.run([sys.executable, "-c", MEASUREMENT_SCRIPT, *command], check=True)


def measure_cli(title, *arguments):
    measure_python(title, "-m", "gesture_ros", *arguments)


def main(max_minutes):
    frames, _ = next(load_real_recordings((320, 240)))
    measure_cli("describe", "describe")
    with tempfile.TemporaryDirectory() as directory:
        for minutes in (max_minutes / 10, max_minutes):
            bag_path = Path(directory) / f"bag_{round(minutes * 60)}"
            with create_bag(bag_path, compress=True) as bag:
                for frame in repeat_frames(frames, minutes * 60):
                    bag.write_input(frame)
            bag_path.with_suffix(".csv").write_text("start,end,label\n")
            measure_cli(f"doctor, {minutes:g} min", "doctor", bag_path)
            for max_hands in ("1", "2", "4"):
                title = f"{minutes:g} min, {max_hands} hands"
                for command in ("recognize", "evaluate"):
                    measure_cli(
                        f"{command}, {title}", command, bag_path, "--set", f"max_hands={max_hands}"
                    )
                measure_python(f"Recognizer, {title}", "-c", RECOGNIZER_SCRIPT, bag_path, max_hands)
    paths = sorted(resolve_data_path("nvgesture_landmarks").glob("front/lm_train/*.csv"))
    for file_count in (20, 200):
        measure_cli(f"recognize, {file_count} landmark files", "recognize", *paths[:file_count])


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 15)
