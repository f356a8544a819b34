"""ONNX Runtime reports to Microsoft by default, but only some seconds after it starts."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from platformdirs import user_data_path

from gesture_ros.synthesis.demo import make_scripted_motion
from support import PERFORMED_LABELS, write_landmarks

MONITORING_SECONDS = 20
# Each loads ONNX Runtime, and then prints.
PROGRAMS = {
    "command": ["gesture-ros", "recognize", "hand.csv"],
    "library": [sys.executable, "-c", "import gesture_ros; print(gesture_ros.Recognizer().labels)"],
    "quantisation": [sys.executable, "-c", "import gesture_ros.models.quantization as q; print(q)"],
}


def create_full_pipe():
    """Return a full pipe, which blocks the process that writes to it until it is read."""
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    with suppress(BlockingIOError):
        while True:
            os.write(write_descriptor, b" " * 4096)
    os.set_blocking(write_descriptor, True)
    return read_descriptor, write_descriptor


def test_opening_a_model_disables_telemetry_without_the_package_initializer():
    program = """
import os, sys
from gesture_ros.packs.pack import Pack, get_graph_paths
from gesture_ros.packs.sessions import open_session

class ImportRecorder:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            # Exit before the import, so that a failing test sends nothing.
            os._exit(0)

del os.environ["ORT_DISABLE_TELEMETRY"]
sys.meta_path.insert(0, ImportRecorder())
open_session(get_graph_paths(Pack.open("incar").directory, "skeleton")[0], "cpu")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


@pytest.mark.slow
def test_no_program_opens_a_connection_or_stores_a_device_id(tmp_path, make_unshare_command):
    pytest.importorskip("onnx", reason="quantisation needs the training packages")
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    write_landmarks(tmp_path / "hand.csv", make_scripted_motion(PERFORMED_LABELS[:1]))
    removed_variables = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI", "GITHUB_ACTIONS")
    environment = {
        name: value for name, value in os.environ.items() if name not in removed_variables
    }
    # The hand model stays where it is installed, though HOME changes.
    environment["XDG_DATA_HOME"] = str(user_data_path())
    processes = {}
    for name, program in PROGRAMS.items():
        (home := tmp_path / name).mkdir()
        strace_command = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-e",
            "trace=%network",
            "-o",
            f"{name}.trace",
        ]
        read_descriptor, write_descriptor = create_full_pipe()
        processes[name] = (
            read_descriptor,
            subprocess.Popen(
                [*make_unshare_command("--net"), *strace_command, *program],
                cwd=tmp_path,
                stdout=write_descriptor,
                env=environment | {"HOME": str(home), "PYTHONUNBUFFERED": "1"},
            ),
        )
        os.close(write_descriptor)
    time.sleep(MONITORING_SECONDS)
    leaks = {}
    for name, (read_descriptor, process) in processes.items():
        with os.fdopen(read_descriptor) as output:
            assert output.read().strip(), name
        assert process.wait() == 0, name
        calls = (tmp_path / f"{name}.trace").read_text().splitlines()
        leaks[name] = [call for call in calls if "sin_addr" in call or "sin6_addr" in call][:1]
        leaks[name] += list((tmp_path / name).rglob("Microsoft"))
    assert leaks == {name: [] for name in PROGRAMS}
