"""The CLI commands that read live camera topics."""

import subprocess

import pytest

from support import render_empty_scene, render_swipe


@pytest.mark.slow
def test_doctor_and_record_read_live_topics(start_graph, tmp_path):
    graph = start_graph("nodes:=fusion")
    graph.open_camera(subscriber_count=0)
    topics = [f"{stream}_topic:={graph.namespace}/{stream}/image" for stream in ("color", "depth")]
    doctor = subprocess.Popen(
        ["gesture-ros", "doctor", "--seconds", "4"], stdout=subprocess.PIPE, text=True
    )
    recorder = subprocess.Popen(
        [
            "gesture-ros",
            "record",
            tmp_path / "recording",
            *topics,
            "--idle",
            "2",
            "--countdown",
            "1",
        ]
    )
    graph.play_until(lambda: None not in (doctor.poll(), recorder.poll()), render_swipe())
    report = doctor.communicate(timeout=5)[0]
    assert "reliable" in report
    assert "A hand is seen" in report
    assert report.split()[-2:] == topics
    assert recorder.wait(5) == 0
    assert (tmp_path / "recording.csv").read_text().split()[-1].endswith("none")


@pytest.mark.slow
def test_doctor_waits_for_a_camera_that_is_discovered_late(start_graph):
    graph = start_graph("nodes:=fusion")
    doctor = subprocess.Popen(
        ["gesture-ros", "doctor", "--seconds", "1"],
        stdout=subprocess.PIPE,
        text=True,
    )
    graph.executor_loop.wait_until(4)
    graph.open_camera(["depth"], subscriber_count=0)
    graph.play_until(lambda: doctor.poll() is not None, render_empty_scene()[:30])
    assert f"depth_topic:={graph.namespace}/depth/image" in doctor.communicate(timeout=5)[0].split()
