"""The measurements in docs/hands.md.

Usage: python benchmarks/hands.py poses|geometry|motion|stop [MODEL]
"""

import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product

import cv2
import numpy as np

from gesture_ros.classification.preprocessing import preprocess_skeleton
from gesture_ros.classification.stream_classifier import StreamClassifier, load_model
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import X, Z, compute_palm_centre
from gesture_ros.core.messages import Gesture, Hands
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.hand_poses import CAMERA as HAND_POSES_CAMERA
from gesture_ros.datasets.hand_poses import LABEL_BY_HAGRID_NAME, iter_static_poses
from gesture_ros.datasets.landmark_archives import list_webcam_people_clips
from gesture_ros.packs.labels import POSES
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.landmark_files import make_skeleton_messages
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import join_with_lowered_hand, make_dial_motion
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import DEFAULT_HAND_POSITION, FPS, Motion, animate_poses
from gesture_ros.synthesis.robot_camera import EgoMotion, render_person_recording
from gesture_ros.synthesis.scripts import FIST_POSE, ONE_FINGER_POSE, OPEN_POSE
from gesture_ros.tracking.hand_geometry import compute_pointing_direction

CAMERA = Intrinsics.from_field_of_view(640, 480, 70)
COLOR_AND_DEPTH, COLOR, DEPTH = ("color", "depth"), ("color",), ("depth",)
PACK = Pack.open(sys.argv[2] if sys.argv[2:] else "incar")


def run_pipeline(frames, streams, message_type, **settings):
    """Return each output of `message_type` with its frame index."""
    recording = Recording(streams, lambda: (frame for frame in frames if frame.stream in streams))
    settings = load_settings({"modalities": "skeleton", "max_range": 3.0} | settings)
    playback = Playback(recording, settings, PACK, hands=True)
    return [
        (round((output.stamp - playback.first_stamp) * FPS / NANOSECONDS_PER_SECOND), output)
        for output in playback.iterate_outputs()
        if isinstance(output, message_type) and output.stamp <= playback.last_stamp
    ]


def decode_frames(recording, noise=0.0):
    """Render the frames once. `noise` is the colour noise's standard deviation in grey levels."""
    rng, frames = np.random.default_rng(0), []
    for frame in recording.read_messages():
        image = frame.decode()
        if noise and frame.stream == "color":
            pixel_noise = noise * rng.standard_normal((*image.shape[:2], 1), np.float32)
            image = (image + pixel_noise).clip(0, 255).astype(np.uint8)
        frames.append(replace(frame, decode=partial(np.asarray, image)))
    return frames


def measure_poses():
    model = load_model(PACK, "skeleton")
    # Poses come from single frames, so the temporal model is skipped.
    model.classify_window = lambda features, track, state=None: np.zeros(model.class_count)

    def classify_majority_pose(landmarks, camera):
        classifier, predicted = StreamClassifier(model, PACK, "skeleton"), Counter()
        for skeleton in make_skeleton_messages(enumerate(landmarks), camera):
            scores = classifier.classify_observations(
                [preprocess_skeleton(skeleton)], skeleton.stamp
            )
            predicted[scores.pose] += int(skeleton.landmarks is not None)
        return predicted.most_common(1)[0][0]

    clip_results = [
        classify_majority_pose(clip.load_hands()[0][:: max(round(clip.fps / 15), 1)], clip.camera)
        == clip.label
        for clip in list_webcam_people_clips(resolve_data_path("webcam_people"))
        if clip.split == "validation" and clip.label in set(POSES) - {NONE_LABEL}
    ]
    print(f"webcam_people validation: {sum(clip_results)} of {len(clip_results)} clips")
    stills = [
        (
            LABEL_BY_HAGRID_NAME.get(name, NONE_LABEL),
            classify_majority_pose(landmarks[None], HAND_POSES_CAMERA),
        )
        for name, split, landmarks in iter_static_poses(resolve_data_path("hand_poses.npz"))
        if split == "validation"
    ]
    for title, is_in_vocabulary in (("known poses", True), ("other poses, as none", False)):
        is_correct = [
            expected == predicted
            for expected, predicted in stills
            if (expected != NONE_LABEL) == is_in_vocabulary
        ]
        print(f"hand_poses validation, {title}: {sum(is_correct)} of {len(is_correct)}")


def measure_geometry(scene_count=24, seed=1):
    rng, errors = np.random.default_rng(seed), {}
    for scene in range(scene_count):
        pointing = ONE_FINGER_POSE.replace(pitch=rng.uniform(20, 75), roll=rng.uniform(-70, 70))
        pose = (pointing, pointing, OPEN_POSE, FIST_POSE)[scene % 4].rotate(
            yaw=rng.uniform(-30, 30)
        )
        distance, hand_scale = rng.uniform(0.45, 1.2), rng.uniform(0.88, 1.12)
        hand = animate_poses(pose.translate(y=0.15), [(0.5, pose), (0.6, pose)]).recenter()
        joints = (hand.joints - DEFAULT_HAND_POSITION) * hand_scale + (
            *rng.uniform(-0.15, 0.15, 2) * distance,
            0,
        )
        frames = decode_frames(
            render_person_recording(
                Motion.from_joints(joints + DEFAULT_HAND_POSITION),
                distance,
                EgoMotion.STILL,
                CAMERA,
                scene,
            )
        )
        expected = joints[-1] + (0, 0, distance)
        for streams in (COLOR_AND_DEPTH, DEPTH, COLOR):
            samples = errors.setdefault(streams, {"position": [], "relative": [], "angle": []})
            for reported in run_pipeline(frames, streams, Hands)[-1][1].hands[:1]:
                error = np.linalg.norm(reported.position - compute_palm_centre(expected))
                samples["position"].append(100 * error)
                samples["relative"].append(
                    100 * error / np.linalg.norm(compute_palm_centre(expected))
                )
                if reported.pointing and scene % 4 < 2:
                    cosine = reported.pointing.direction @ compute_pointing_direction(expected)
                    samples["angle"].append(np.degrees(np.arccos(min(cosine, 1))))
    for streams, samples in errors.items():
        print(
            f"{' and '.join(streams)}: {len(samples['position'])} of {scene_count} hands, ", end=""
        )
        print(f"{len(samples['angle'])} of {scene_count // 2} rays; median and 90th percentile:")
        for name, unit in (
            ("position", "cm"),
            ("relative", "% of the distance"),
            ("angle", "degrees"),
        ):
            print(f"  {np.percentile(samples[name] or [np.nan], [50, 90]).round(1)} {unit}")


def measure_motion():
    dial_motion = join_with_lowered_hand(
        [make_dial_motion((0.3, 0), (3, 3), (1, 0), (3, -3), (0.5, 0))], rest_seconds=0.2
    )
    frames = decode_frames(
        render_person_recording(dial_motion, 0.55, EgoMotion.STILL, CAMERA), noise=3
    )
    for streams in (COLOR_AND_DEPTH, COLOR):
        turns = [
            hand.dial / (2 * np.pi)
            for _, output in run_pipeline(frames, streams, Hands)
            for hand in output.hands
        ]
        final_turns = next(turn for turn in reversed(turns) if turn)
        print(f"{' and '.join(streams)}: 3 turns read {max(turns):.2f}, reversed {final_turns:.2f}")
    shifted_pose = OPEN_POSE.translate(x=0.2)
    keyframes = [(0.4, OPEN_POSE), (3.6, OPEN_POSE), (1, shifted_pose), (0.3, shifted_pose)]
    hand = animate_poses(OPEN_POSE.translate(y=0.2), keyframes).recenter()
    expected = compute_palm_centre(hand.joints) - DEFAULT_HAND_POSITION + (0, 0, 0.6)
    frames = decode_frames(render_person_recording(hand, 0.6, EgoMotion.STILL, CAMERA), noise=3)
    for streams in (COLOR_AND_DEPTH, COLOR):
        hands_by_frame = {
            frame_index: output.hands[0]
            for frame_index, output in run_pipeline(frames, streams, Hands)
            if output.hands
        }
        stationary_joints = np.array(
            [hand.joints for frame_index, hand in hands_by_frame.items() if 45 < frame_index < 120]
        )
        jitter = 1000 * np.sqrt(stationary_joints.var(axis=0).sum(axis=-1).mean())
        # Compare the times at which the reported and the true position cross the path's midpoint.
        frame_indices = [frame_index for frame_index in hands_by_frame if frame_index > 118]
        positions = np.array([hands_by_frame[index].position for index in frame_indices])
        x_values = positions[:, X] / positions[:, Z]
        reported_crossing = np.interp((x_values[0] + x_values[-1]) / 2, x_values, frame_indices)
        expected_crossing = np.interp(
            expected[[118, -1], X].mean(), expected[120:150, X], np.arange(120, 150)
        )
        lag = 1000 * (reported_crossing - expected_crossing) / FPS
        print(f"{' and '.join(streams)}: jitter {jitter:.1f} mm rms, lag {lag:.0f} ms at 0.3 m/s")


def measure_stop_latency():
    """The palm pose is complete at 1.4 s, while the camera is moving."""
    hand = animate_poses(
        FIST_POSE.translate(y=0.15),
        [(0.5, FIST_POSE), (0.75, FIST_POSE), (0.15, OPEN_POSE), (1, OPEN_POSE)],
    )
    palm_frame_index = len(hand.joints) - len(make_static_motion(OPEN_POSE, 1).joints)
    for distance, ego_motion in product((0.7, 1.5), EgoMotion):
        frames = decode_frames(
            render_person_recording(hand.recenter(), distance, ego_motion, CAMERA)
        )
        delays = []
        for streams in (COLOR_AND_DEPTH, COLOR, DEPTH):
            events = run_pipeline(frames, streams, Gesture, stop_gesture="palm", modalities="")
            stops = [
                f"{(frame_index - palm_frame_index) / FPS:.2f} s"
                for frame_index, event in events
                if event.label == "palm"
            ]
            delays.append(f"{'+'.join(streams)} {', '.join(stops) or 'none'}")
        print(f"{distance} m, {ego_motion.value}: {'; '.join(delays)}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    benchmarks = {
        "poses": measure_poses,
        "geometry": measure_geometry,
        "motion": measure_motion,
        "stop": measure_stop_latency,
    }
    benchmarks[sys.argv[1]]()
