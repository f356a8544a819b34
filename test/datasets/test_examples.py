import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.core.messages import Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.datasets.clips import Clip
from gesture_ros.datasets.examples import Example, ExampleCache
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.cached_scores import replay_example
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import START_STAMP
from support import REPOSITORY_ROOT, filter_stream, render_gesture_sequence


def make_recording(frames):
    return Recording(tuple({frame.stream for frame in frames}), lambda: frames)


def prepare_example(name, frames):
    clip = Clip(
        name=name, subject="", split=None, load=lambda: (make_recording(frames), []), version=""
    )
    example_cache = ExampleCache({"depth": Preprocessing()}, 15, load_settings())
    example_cache.prepare(clip)
    return Example.open(example_cache.get_path(clip, "depth"))


@pytest.mark.parametrize("gap", [(0, 1.5), (2.5, 4)], ids=["late start", "long gap"])
def test_ticks_stay_aligned_after_a_gap(gap):
    gap_start, gap_end = (START_STAMP + seconds * NANOSECONDS_PER_SECOND for seconds in gap)
    frames = [
        frame
        for frame in render_gesture_sequence()
        if frame.stream == "color" or not gap_start <= frame.stamp < gap_end
    ]
    expected = prepare_example("complete", render_gesture_sequence())
    actual = prepare_example(str(gap), frames)
    assert len(actual.frame_indices) == len(expected.frame_indices)
    assert (expected.frame_indices[75:] >= 0).sum() > 15
    np.testing.assert_allclose(actual.track[75:], expected.track[75:], atol=0.05)


def test_large_timestamp_jump_is_rejected():
    frames = filter_stream("depth")[:8]
    frames[4:] = [
        replace(frame, stamp=frame.stamp + 10**9 * NANOSECONDS_PER_SECOND) for frame in frames[4:]
    ]
    with pytest.raises(GestureError, match="jump by more than 3600 s"):
        prepare_example("jump", frames)


def test_cached_scores_match_live_scores():
    frames, pack = filter_stream("depth")[:100] + filter_stream("depth")[112:], Pack.open("incar")
    outputs = Playback(
        make_recording(frames), load_settings({"modalities": "depth"}), pack
    ).iterate_outputs()
    live = [
        output for output in outputs if isinstance(output, Scores) and output.modality == "depth"
    ]
    cached = list(
        replay_example(prepare_example("cut", frames), load_model(pack, "depth"), pack, "depth")
    )
    live = [scores for scores in live if scores.stamp <= frames[-1].stamp]
    assert max(scores.probabilities[0] for scores in live) > 0.5
    for scores in live:
        cached_scores = cached[round((scores.stamp - START_STAMP) * 15 / NANOSECONDS_PER_SECOND)]
        assert cached_scores.window_state == scores.window_state
        np.testing.assert_allclose(cached_scores.probabilities, scores.probabilities, atol=0.02)


def test_source_change_invalidates_the_cache(tmp_path):
    ignore_patterns = shutil.ignore_patterns("pretrained", "__pycache__")
    package_copy = shutil.copytree(
        REPOSITORY_ROOT / "gesture_ros", tmp_path / "gesture_ros", ignore=ignore_patterns
    )
    program = (
        "from gesture_ros.datasets.examples import *;"
        "from gesture_ros.settings.parameters import *;"
        "print(ExampleCache({'depth': Preprocessing()}, 15, load_settings())"
        ".get_path(Clip('a', '', None, None, ''), 'depth'))"
    )
    command = [sys.executable, "-c", program]
    original_path = subprocess.check_output(command, cwd=tmp_path)
    with (package_copy / "tracking/hand_locator.py").open("a") as source:
        source.write("CROP_METRES = 0.3\n")
    assert subprocess.check_output(command, cwd=tmp_path) != original_path
