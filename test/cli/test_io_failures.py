"""Full disks, killed processes, closed pipes, and crashes."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from rosbags.rosbag2 import Reader

from gesture_ros.recordings.annotations import Span, read_annotations, write_annotations
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.synthesis.demo import make_scripted_motion
from support import PERFORMED_LABELS, write_bag, write_landmarks

RECORD_OPTIONS = [
    "--gestures",
    ",".join(PERFORMED_LABELS),
    "--repeats",
    "1",
    "--countdown",
    "0.3",
    "--seconds",
    "3.6",
]


@pytest.fixture
def landmark_path(tmp_path):
    motion = make_scripted_motion(PERFORMED_LABELS[:1])
    write_annotations(tmp_path / "hand.labels.csv", motion.spans)
    return write_landmarks(tmp_path / "hand.csv", motion)


@pytest.fixture
def run_on_small_disk(tmp_path, make_unshare_command):
    """Run gesture-ros on a tmpfs of `size` bytes, and copy its files to `remaining`."""
    script = (
        'mount -t tmpfs -o size="$0" none disk && cd disk && '
        '{ [ "$0" != 4096 ] || echo >.filler; gesture-ros "$@"; status=$?; }; '
        "rm -f .filler; cp -r . ../remaining; exit $status"
    )

    def run_command(size, *arguments):
        (tmp_path / "disk").mkdir()
        command = [
            *make_unshare_command("--mount"),
            "sh",
            "-c",
            script,
            str(size),
            *map(str, arguments),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return result.returncode, result.stderr

    return run_command


def assert_first_example_is_intact(bag):
    spans = read_annotations(bag.with_suffix(".csv"))
    assert spans[0].label == PERFORMED_LABELS[0]
    with Reader(bag) as reader:
        assert sum(1 for _ in reader.messages()) == reader.message_count
        assert reader.duration / 1e9 >= spans[-1].end - 0.1
    assert Bag(bag).warnings == []


@pytest.mark.slow
def test_record_keeps_completed_examples_when_the_disk_fills(
    run_installed_cli, run_on_small_disk, tmp_path
):
    source, complete_bag = f"bag:={write_bag(tmp_path / 'camera')}", tmp_path / "a#1?" / "recording"
    assert run_installed_cli("record", complete_bag, source, *RECORD_OPTIONS)[0] == 0
    split_sizes = [file.stat().st_size for file in sorted(complete_bag.glob("*.db3"))]
    # Humble has no MCAP unless it is installed.
    assert "storage_identifier: sqlite3" in (complete_bag / "metadata.yaml").read_text()
    assert (
        json.loads(run_installed_cli("evaluate", complete_bag, "--json")[1])["overall"]["gestures"]
        == 2
    )

    status, errors = run_on_small_disk(
        split_sizes[0] + split_sizes[1] // 2, "record", "recording", source, *RECORD_OPTIONS
    )
    assert status == 2
    assert errors.splitlines()[-1] == "gesture-ros: cannot write recording: No space left on device"
    assert_first_example_is_intact(tmp_path / "remaining/recording")
    assert sorted(path.name for path in (tmp_path / "remaining").iterdir()) == [
        "recording",
        "recording.csv",
    ]


@pytest.mark.slow
def test_record_keeps_completed_examples_after_sigkill(tmp_path):
    command = ["gesture-ros", "record", tmp_path / "recording", "camera:=demo", *RECORD_OPTIONS]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        next(line for line in recorder.stderr if "Next: two_fingers" in line)
        recorder.kill()
    assert_first_example_is_intact(tmp_path / "recording")


@pytest.mark.parametrize(
    ("size", "command"),
    [
        (16384, ["recognize", "--overlay", "out.mp4"]),
        (4096, ["evaluate", "--html", "out.html"]),
    ],
)
@pytest.mark.slow
def test_a_full_disk_prints_one_line_and_leaves_no_partial_file(
    run_on_small_disk, landmark_path, tmp_path, size, command
):
    status, errors = run_on_small_disk(size, *command, landmark_path)
    assert (status, errors) == (
        2,
        f"gesture-ros: cannot write {command[-1]}: No space left on device\n",
    )
    assert list((tmp_path / "remaining").iterdir()) == []


def test_output_to_a_full_disk_is_one_line(run_installed_cli):
    with Path("/dev/full").open("w") as full_device:
        status, _, errors = run_installed_cli("describe", stdout=full_device)
    assert (status, errors) == (
        2,
        "gesture-ros: cannot write the output: No space left on device\n",
    )


@pytest.mark.slow
def test_a_closed_stdout_changes_neither_files_nor_exit_status(
    run_installed_cli, landmark_path, tmp_path
):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    html_path, annotation_path = tmp_path / "r.html", tmp_path / "hand.labels.csv"
    assert run_installed_cli(
        "evaluate", landmark_path, "--html", html_path, stdout=write_descriptor
    )[::2] == (0, "")
    assert "<table" in html_path.read_text()
    annotation_path.unlink()
    assert run_installed_cli("recognize", landmark_path, "--draft", stdout=write_descriptor)[
        ::2
    ] == (0, "")
    assert len(read_annotations(annotation_path)) == 1
    annotation_path.unlink()
    write_annotations(annotation_path, [Span(0, 1, "ok")])
    assert (
        run_installed_cli("evaluate", landmark_path, "--min-f1", "0.9", stdout=write_descriptor)[0]
        == 1
    )
    os.close(write_descriptor)


def test_a_crash_has_its_own_exit_status(run_installed_cli, tmp_path):
    (tmp_path / "cv2.py").write_text("raise RuntimeError('a broken install')")
    path = f"{tmp_path}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
    status, _, errors = run_installed_cli("describe", env=os.environ | {"PYTHONPATH": path})
    assert (status, errors.splitlines()[-1]) == (70, "RuntimeError: a broken install")
