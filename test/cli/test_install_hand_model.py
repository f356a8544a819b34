"""pip reads a local directory instead of an index, so these tests use no network."""

import io
import os
import zipfile

import pytest

from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.camera import Zone
from gesture_ros.errors import GestureError
from gesture_ros.settings.parameters import load_settings
from gesture_ros.tracking import hand_model
from gesture_ros.tracking.landmark_detector import LandmarkDetector
from gesture_ros.tracking.search_regions import make_full_frame_region
from support import filter_stream

WHEEL_NAME = "mediapipe-0.10.21-cp312-cp312-manylinux_2_28_x86_64.whl"
NETWORK_PATHS = {
    "hand_detector.tflite": "palm_detection/palm_detection_full.tflite",
    "hand_landmarks_detector.tflite": "hand_landmark/hand_landmark_full.tflite",
}
METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n",
    "WHEEL": "Wheel-Version: 1.0\n",
}


def write_wheel(directory, edit=bytes):
    task = zipfile.ZipFile(io.BytesIO(hand_model.load_task()))
    with zipfile.ZipFile(directory / WHEEL_NAME, "w") as wheel:
        for name, path in NETWORK_PATHS.items():
            wheel.writestr(f"mediapipe/modules/{path}", edit(task.read(name)))
        for name, text in METADATA.items():
            wheel.writestr(f"mediapipe-0.10.21.dist-info/{name}", text)
    return directory / WHEEL_NAME


@pytest.fixture
def environment(tmp_path):
    """Return environment variables under which MediaPipe is an empty package."""
    (tmp_path / "site/mediapipe").mkdir(parents=True)
    (tmp_path / "site/mediapipe/__init__.py").touch()
    return {name: value for name, value in os.environ.items() if not name.startswith("PIP_")} | {
        "PYTHONPATH": f"{tmp_path / 'site'}:{os.environ.get('PYTHONPATH', '')}",
        "XDG_DATA_HOME": str(tmp_path / "data"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path),
    }


@pytest.mark.slow
def test_the_model_is_downloaded_once_and_detects_a_hand(
    run_installed_cli, environment, tmp_path, monkeypatch
):
    wheel = write_wheel(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", environment["XDG_DATA_HOME"])
    monkeypatch.setattr(hand_model, "read_bundled_task", lambda: None)
    with pytest.raises(
        GestureError, match=r"hand model is not installed.*gesture-ros install-hand-model"
    ):
        LandmarkDetector(0.5)
    installed_path = tmp_path / "data/gesture_ros/hand_landmarker.task"
    assert run_installed_cli("install-hand-model", env=environment) == (
        0,
        f"Wrote {installed_path}\n",
        "",
    )
    wheel.unlink()
    assert "already installed" in run_installed_cli("install-hand-model", env=environment)[1]
    detector, frames = LandmarkDetector(0.5), filter_stream("color")[::10]
    regions = (
        make_full_frame_region(decode_frame(frame, load_settings()), Zone()) for frame in frames
    )
    assert any(map(detector.detect_hand, regions))
    installed_path.write_bytes(installed_path.read_bytes()[:-1000])
    with pytest.raises(GestureError, match=r"not a complete.*gesture-ros install-hand-model"):
        LandmarkDetector(0.5)


def test_another_machines_task_file_needs_no_pip(run_installed_cli, environment, tmp_path):
    (tmp_path / "copy.task").write_bytes(hand_model.load_task())
    assert run_installed_cli("install-hand-model", tmp_path / "copy.task", env=environment)[0] == 0
    installed_path = tmp_path / "data/gesture_ros/hand_landmarker.task"
    assert installed_path.read_bytes() == hand_model.load_task()


@pytest.mark.parametrize(
    ("make_arguments", "expected_message"),
    [
        (lambda directory: [], "pip cannot fetch mediapipe 0.10.21"),
        (lambda directory: [directory / "absent.whl"], "No such file"),
        (lambda directory: [__file__], "is not a complete wheel"),
        (lambda directory: [write_wheel(directory, lambda data: data[:-1] + b"?")], "checksum"),
    ],
    ids=["offline", "absent", "no archive", "altered"],
)
@pytest.mark.slow
def test_a_failure_prints_one_line_and_writes_no_file(
    run_installed_cli, environment, tmp_path, make_arguments, expected_message
):
    status, _, errors = run_installed_cli(
        "install-hand-model", *make_arguments(tmp_path), env=environment
    )
    assert (status, len(errors.splitlines())) == (2, 1)
    assert expected_message in errors
    assert not (tmp_path / "data").exists()
