"""The matcher on synthetic tracks, with prototypes embedded by the bundled motion encoder."""

from dataclasses import replace

import numpy as np
import pytest

from gesture_ros.classification.preprocessing import Observation, preprocess_skeleton
from gesture_ros.classification.prototype_matcher import PrototypeMatcher, merge_match_scores
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import joints_to_landmarks
from gesture_ros.core.observations import DetectionState, HandSkeleton
from gesture_ros.packs.motion import MotionEncoder, build_motion_rows, get_encoder_paths
from gesture_ros.packs.pack import Pack
from gesture_ros.packs.prototypes import Prototypes

CAMERA = Intrinsics.from_field_of_view(640, 480, 70)
LABELS = (NONE_LABEL, "enrolled")
ENROLLED_CLASS = 1
# The thresholds are far from the similarities that the tests produce, for any usable encoder.
SIMILARITY_THRESHOLD = 0.9
NO_HAND = Observation(DetectionState.NO_HAND)


def make_observation(x=0.0, *, is_fist=False):
    """Return an upright hand that is 0.5 m from the camera and `x` metres from its axis."""
    if is_fist:
        finger = [(-0.085, 0), (-0.11, -0.025), (-0.085, -0.04), (-0.065, -0.025)]
        thumb = [(0.025, -0.02, 0), (0.04, -0.045, -0.02), (0.03, -0.065, -0.04), (0, -0.07, -0.05)]
    else:
        finger = [(-0.085, 0), (-0.125, 0), (-0.15, 0), (-0.17, 0)]
        thumb = [(0.025, -0.02, 0), (0.05, -0.04, 0), (0.07, -0.06, 0), (0.085, -0.08, 0)]
    fingers = [(finger_x, y, z) for finger_x in (0.03, 0.01, -0.01, -0.03) for y, z in finger]
    joints = np.array([(0, 0, 0), *thumb, *fingers]) + np.array([x, 0.08, 0.5])
    landmarks = joints_to_landmarks(joints, CAMERA)
    return preprocess_skeleton(HandSkeleton(0, DetectionState.HAND, landmarks, CAMERA))


def make_stroke(start_x=-0.15, end_x=0.15, tick_count=13):
    return [make_observation(x) for x in np.linspace(start_x, end_x, tick_count)]


@pytest.fixture(scope="module")
def pack():
    return Pack.open("incar")


@pytest.fixture(scope="module")
def make_matcher(pack):
    encoder_path, _ = get_encoder_paths(pack.directory)
    encoder = MotionEncoder(encoder_path)
    manifest = pack.manifest.model_copy(update={"labels": LABELS})

    def build_matcher(example, *, seconds=0.9, is_figure=False, is_opposite=False):
        rows = np.array([build_motion_rows(item.frame, item.track_row) for item in example])
        embedding = encoder.embed_motion(rows)
        prototypes = Prototypes(
            # Scaled so that the example's similarity to its prototype is 1.
            vectors=embedding[None] / (embedding @ embedding),
            thresholds=np.array([SIMILARITY_THRESHOLD]),
            classes=np.array([ENROLLED_CLASS]),
            seconds=np.array([seconds]),
            is_figure=np.array([is_figure]),
            is_opposite=np.array([is_opposite]),
        )
        return PrototypeMatcher(encoder, prototypes, manifest)

    return build_matcher


def compute_scores(matcher, observations):
    return np.array([matcher.score_observation(item)[ENROLLED_CLASS] for item in observations])


def count_pulses(scores):
    return np.count_nonzero(np.diff((scores > 0).astype(int), prepend=0) == 1)


@pytest.mark.parametrize("is_hand_lost", [True, False])
def test_stroke_gives_one_pulse_that_passes_the_threshold_and_debounce(
    make_matcher, pack, is_hand_lost
):
    stroke, manifest = make_stroke(), pack.manifest
    ending = [NO_HAND if is_hand_lost else stroke[-1]] * 30
    scores = compute_scores(make_matcher(stroke), stroke + ending)
    assert count_pulses(scores) == 1
    assert not scores[: len(stroke)].any()
    assert scores.max() > max([manifest.default_threshold, *manifest.thresholds.values()])
    assert np.count_nonzero(scores) > manifest.timing.debounce * manifest.rate


def test_onset_is_the_start_of_the_stroke_and_is_reported_only_during_the_pulse(make_matcher):
    stroke = make_stroke()
    matcher, onset_ticks = make_matcher(stroke), set()
    for tick, observation in enumerate([NO_HAND] * 5 + stroke + [NO_HAND] * 20):
        is_active = matcher.score_observation(observation).any()
        onset_age = matcher.get_ticks_since_onset()
        assert (onset_age is not None) == is_active
        if is_active:
            onset_ticks.add(tick - onset_age)
    assert onset_ticks == {5}


def test_each_repetition_of_a_stroke_gives_a_pulse(make_matcher):
    stroke = make_stroke()
    assert count_pulses(compute_scores(make_matcher(stroke), (stroke + [NO_HAND] * 50) * 3)) == 3


@pytest.mark.parametrize(
    "observations",
    [make_stroke(start_x=0.15, end_x=-0.15), [make_observation()] * 20, make_stroke(tick_count=3)],
    ids=["reversed", "stationary", "too_few_detections"],
)
def test_other_motion_does_not_match_a_stroke(make_matcher, observations):
    assert not compute_scores(make_matcher(make_stroke()), observations + [NO_HAND] * 20).any()


@pytest.mark.parametrize(
    "options", [{"is_opposite": True}, {"is_figure": True}, {"seconds": 3.0}], ids=str
)
def test_ineligible_prototype_is_not_emitted_for_an_identical_stroke(make_matcher, options):
    stroke = make_stroke()
    assert not compute_scores(make_matcher(stroke, **options), stroke + [NO_HAND] * 20).any()


def test_restart_discards_the_pending_match(make_matcher):
    stroke = make_stroke()
    observations = [*stroke, replace(NO_HAND, is_restart=True), *[NO_HAND] * 20]
    assert not compute_scores(make_matcher(stroke), observations).any()


def test_pose_scores_only_while_it_is_held(make_matcher):
    fist = [make_observation(is_fist=True)] * 20
    matcher = make_matcher(fist, seconds=0)
    assert not compute_scores(matcher, [make_observation()] * 20 + [NO_HAND] * 20).any()
    scores = compute_scores(matcher, fist)
    assert not scores[:4].any()
    assert scores[10:] == pytest.approx(1, abs=1e-3)
    assert not compute_scores(matcher, [NO_HAND] * 5).any()


@pytest.mark.parametrize(
    ("match_score", "expected"), [(0.5, [0.1, 0.3, 0.1, 0.5]), (0.8, [0, 0.15, 0.05, 0.8])]
)
def test_merge_takes_probability_from_none_before_other_labels(match_score, expected):
    probabilities = np.array([0.6, 0.3, 0.1, 0], np.float32)
    merged = merge_match_scores(probabilities, np.array([0, 0, 0, match_score]), none_index=0)
    assert merged.dtype == np.float32
    assert merged == pytest.approx(expected, abs=1e-6)
