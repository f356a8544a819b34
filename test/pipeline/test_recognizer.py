import gc
import shutil
import subprocess
import sys
import weakref

import numpy as np
import pytest

from gesture_ros import GestureError, Recognizer
from gesture_ros.synthesis.demo import START_STAMP, make_scripted_motion
from support import (
    PERFORMED_LABELS,
    filter_stream,
    make_playback,
    render_gesture_sequence,
    write_bag,
)


def feed_frames(recognizer, frames):
    return [
        event
        for frame in frames
        for event in recognizer.feed(
            (frame.stamp - START_STAMP + 1e9) / 1e9,
            camera=frame.camera,
            **{frame.stream: frame.decode()},
        )
    ]


@pytest.mark.slow
def test_the_python_interface_agrees_with_offline_recognition():
    events = feed_frames(Recognizer(), render_gesture_sequence())
    expected = make_playback(render_gesture_sequence()).collect_events()
    assert [event.label for event in events] == PERFORMED_LABELS
    np.testing.assert_allclose(
        [event.time - 1 for event in events], [event.time for event in expected], atol=0.07
    )
    assert (events[1].hand, events[1].modalities) == ("right", ("depth", "normals", "skeleton"))
    for event, span in zip(events, make_scripted_motion(PERFORMED_LABELS).spans, strict=True):
        # The start of a pose includes raising the hand.
        assert span.start - 1.1 < event.start - 1 < span.start + 0.2


def test_finish_releases_the_networks_without_garbage_collection(monkeypatch):
    import onnxruntime

    sessions = weakref.WeakSet()

    class TrackedSession(onnxruntime.InferenceSession):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            sessions.add(self)

    monkeypatch.setattr(onnxruntime, "InferenceSession", TrackedSession)
    gc.disable()
    try:
        recognizer = Recognizer()
        recognizer.feed(1, color=np.full((120, 160, 3), 128, np.uint8))
        assert sessions
        recognizer.finish()
        assert not sessions
    finally:
        gc.enable()


@pytest.mark.slow
def test_finish_emits_a_pending_gesture_and_resets_the_state():
    recognizer = Recognizer()
    frames = filter_stream("depth")
    event_time = make_playback(frames).collect_events()[0].time
    truncated_frames = frames[: round(30 * event_time) - 3]
    for _ in range(2):
        assert feed_frames(recognizer, truncated_frames) == []
        assert [event.label for event in recognizer.finish()] == PERFORMED_LABELS[:1]


@pytest.mark.parametrize(
    "images",
    [{"depth": np.zeros((9, 9, 3), "u2")}, {"color": np.zeros((9, 9, 3))}, {"color": "frame.png"}],
)
def test_an_invalid_array_is_rejected(images):
    with pytest.raises(GestureError, match=next(iter(images))):
        Recognizer().feed(0, **images)


@pytest.mark.slow
def test_recognition_opens_no_network_socket_and_needs_neither_torch_nor_ros(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace, to see the native libraries' sockets too")
    program = (
        "import sys; from gesture_ros.cli.main import main; main(sys.argv[1:]);"
        "assert not {'torch', 'rclpy'} & sys.modules.keys()"
    )
    strace_command = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=network",
        "-o",
        tmp_path / "calls",
    ]
    command = [
        *strace_command,
        sys.executable,
        "-c",
        program,
        "recognize",
        write_bag(tmp_path / "bag"),
    ]
    assert (
        "swipe_left" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    assert "AF_INET" not in (tmp_path / "calls").read_text()
