import subprocess
import sys
import zipfile
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.camera import Zone
from gesture_ros.core.landmarks import (
    XY,
    Z,
    compute_palm_centre,
    compute_palm_length,
    landmarks_to_rays,
)
from gesture_ros.core.observations import DetectionState, HandSkeleton, Side
from gesture_ros.errors import GestureError
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA, make_scripted_motion
from gesture_ros.tracking.hand_locator import HandLocator
from gesture_ros.tracking.hand_model import DETECTOR_FILENAME, LANDMARKER_FILENAME, load_task
from gesture_ros.tracking.landmark_detector import LandmarkDetector
from gesture_ros.tracking.search_regions import make_full_frame_region
from support import PERFORMED_LABELS, edit_stream, filter_stream, make_playback

MOTION = make_scripted_motion(PERFORMED_LABELS)
POSE_INDEX = int(30 * MOTION.spans[1].end) // 2 * 2


def locate_hands(frames, zone):
    locator = HandLocator(zone, 15)
    return [locator.locate_hands(decode_frame(frame, load_settings()))[0] for frame in frames[::2]]


def test_crop_contains_the_hand_and_excludes_the_background():
    crops = locate_hands(filter_stream("depth"), Zone(far=2))
    patch = crops[POSE_INDEX // 2].patch
    assert crops[0].visibility == DetectionState.NO_HAND
    assert np.linalg.norm(patch.centre - compute_palm_centre(MOTION.joints[POSE_INDEX])) < 0.04
    assert 0.1 < (patch.image > 0).mean() < 0.4
    assert patch.image.max() < 0.7
    assert len({crop.track_id for crop in crops}) == 1


@pytest.mark.parametrize("zone", [Zone(far=0.25), Zone(near=0.9), Zone(right=0.15)])
def test_hand_outside_the_zone_is_not_located(zone):
    assert {crop.visibility for crop in locate_hands(filter_stream("depth"), zone)} == {
        DetectionState.NO_HAND
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "edit_color"), [("color", np.asarray), ("depth", np.zeros_like)]
)
def test_skeleton_uses_the_available_source_and_matches_the_joints(source, edit_color):
    outputs = make_playback(edit_stream("color", edit_color)).iterate_outputs()
    skeletons = (output for output in outputs if isinstance(output, HandSkeleton))
    skeleton = next(islice(skeletons, POSE_INDEX // 2, None))
    joints = MOTION.joints[POSE_INDEX]
    rays = landmarks_to_rays(skeleton.landmarks, skeleton.camera)
    assert (skeleton.source, skeleton.side) == (source, Side.RIGHT)
    assert np.abs(rays[:, XY] - joints[:, XY] / joints[:, Z, None]).mean() * CAMERA.fx < 6


@pytest.mark.slow
def test_landmarks_match_the_mediapipe_graph():
    mediapipe = pytest.importorskip("mediapipe", reason="mediapipe is the reference implementation")
    from mediapipe.tasks.python import BaseOptions, vision

    frame = decode_frame(filter_stream("color")[POSE_INDEX], load_settings())
    options = vision.HandLandmarkerOptions(BaseOptions(model_asset_buffer=load_task()))
    with vision.HandLandmarker.create_from_options(options) as landmarker:
        reference = landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, frame.image))
    actual = LandmarkDetector(0.5).detect_hand(make_full_frame_region(frame, Zone()))
    assert actual.side.name == reference.handedness[0][0].category_name.upper()
    expected = np.array([(point.x, point.y, point.z) for point in reference.hand_landmarks[0]])
    assert np.abs(actual.landmarks - expected).mean() < 0.04 * compute_palm_length(expected)


def test_displaced_hand_is_found_at_the_predicted_position_unless_excluded():
    frame = decode_frame(filter_stream("color")[POSE_INDEX], load_settings())
    detector = LandmarkDetector(0.5)
    original = detector.detect_hand(make_full_frame_region(frame, Zone()))
    region = make_full_frame_region(
        replace(frame, image=np.roll(frame.image, CAMERA.width // 3, axis=1)), Zone()
    )
    displacement = np.array([CAMERA.width // 3 / CAMERA.fx, 0, 0]) * original.joints[:, Z, None]
    assert detector.regress_landmarks(region, original.joints, []) is None
    detection = detector.regress_landmarks(region, original.joints + displacement, [])
    assert np.abs(detection.landmarks - original.landmarks - (1 / 3, 0, 0)).mean() < 0.01
    assert detector.regress_landmarks(region, original.joints + displacement, [detection]) is None
    assert detector.detect_hand(region, [detection]) is None


@pytest.mark.slow
def test_mediapipe_is_not_imported():
    code = (
        "import sys, numpy, gesture_ros;"
        "gesture_ros.Recognizer().feed(0.0, color=numpy.full((48, 64, 3), 99, 'u1'));"
        "print('ai_edge_litert' in sys.modules, 'mediapipe' in sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert (result.stdout, result.stderr) == ("True False\n", "")


@pytest.mark.parametrize("member_names", [None, (), (DETECTOR_FILENAME, LANDMARKER_FILENAME)])
def test_invalid_hand_model_is_rejected(tmp_path, member_names):
    (path := tmp_path / "hand.task").write_text("text")
    if member_names is not None:
        with zipfile.ZipFile(path, "w") as archive:
            for name in member_names:
                archive.writestr(name, "text")
    with pytest.raises(GestureError, match=r"hand_model is not a valid hand_landmarker\.task"):
        LandmarkDetector(0.5, str(path))
