"""Enrolls gestures from five examples each, and scores the events on other recordings.

Tune with `--split validation`, and report with `--split test`.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.datasets import hand_poses, nvgesture_streams, shrec17, webcam_streams
from gesture_ros.datasets.clips import Clip, Dataset, resolve_data_path
from gesture_ros.datasets.examples import Example, ExampleCache
from gesture_ros.datasets.landmark_archives import list_signing_clips
from gesture_ros.datasets.motion_samples import HELD_OUT_POSES, get_held_out_signs
from gesture_ros.enrollment.class_planning import LabelOverrides
from gesture_ros.enrollment.enroll import enroll_gestures
from gesture_ros.enrollment.validation import detect_events, get_replay_ticks
from gesture_ros.evaluation.cached_scores import replay_example
from gesture_ros.evaluation.matching import match_events
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.motion import MotionEncoder
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.annotations import IGNORE_LABEL
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings

SHOT_COUNT = 5
SIGNS_PER_EPISODE = 5
NEGATIVE_SIGN_COUNT = 80
VALIDATION_IMAGES_PER_POSE = 50
NEGATIVE_IMAGES_PER_POSE = 10
ROTATION_LABELS = {"hand links drehen": "turn_left", "hand rechts drehen": "turn_right"}
SETTINGS = load_settings({"modalities": "skeleton"})


def memoize_method(cls, method_name):
    """Cache results across instances, which is valid since all packs share the base's networks."""
    method, results = getattr(cls, method_name), {}

    def call_cached(self, *arrays):
        key = hash(tuple(array.tobytes() for array in arrays))
        if key not in results:
            results[key] = method(self, *arrays)
        return results[key]

    setattr(cls, method_name, call_cached)


class PackEvaluator:
    def __init__(self, pack, enrolled_labels=()):
        self.enrolled_labels = set(enrolled_labels)
        self._pack = pack
        self._model = load_model(pack, "skeleton")
        inputs = {"skeleton": pack.manifest.modalities["skeleton"].input}
        self._cache = ExampleCache(inputs, pack.manifest.rate, SETTINGS)

    def replay_clip(self, clip):
        """Return the spans of `clip`, and the events of the live classifier and fusion stages."""
        if not self._cache.is_cached(clip):
            self._cache.prepare(clip)
        example = Example.open(self._cache.get_path(clip, "skeleton"))
        rate = self._pack.manifest.rate
        ticks = get_replay_ticks(0, len(example.frame_indices) / rate, rate)
        scores = list(replay_example(example, self._model, self._pack, "skeleton", ticks))
        return example.spans, detect_events(scores, SETTINGS, self._pack)

    def predict_labels(self, *clips):
        return {event.label for clip in clips for event in self.replay_clip(clip)[1]}

    def emits_enrolled_label(self, *clips):
        return bool(self.predict_labels(*clips) & self.enrolled_labels)

    def record_outcome(self, outcomes, expected_label, predicted_labels):
        """A prediction is correct if `expected_label` is its only enrolled label."""
        outcomes["correct"].append(predicted_labels & self.enrolled_labels == {expected_label})
        outcomes["with a built-in event"].append(bool(predicted_labels - self.enrolled_labels))


@contextmanager
def enroll_temporary_pack(base_pack, clips, is_lenient=False):
    with tempfile.TemporaryDirectory() as directory:
        pack_directory = Path(directory) / "pack"
        overrides = LabelOverrides(is_lenient=is_lenient)
        dataset = Dataset((), clips, "")
        report = enroll_gestures(base_pack, dataset, SETTINGS, pack_directory, overrides)
        print(" ", *report.format_summary(), *report.skipped, flush=True)
        labels = [label for label, _ in report.held_out_predictions]
        yield PackEvaluator(Pack.open(pack_directory), labels)


def print_outcomes(title, outcomes):
    rates = (
        f"{name} {100 * np.mean(flags):.1f} % ({sum(flags)} of {len(flags)})"
        for name, flags in outcomes.items()
    )
    print(f"{title}: {'; '.join(rates)}", flush=True)


def make_trimmed_clip(name, label, landmarks, fps, camera):
    recording = make_landmark_recording(np.arange(len(landmarks)) / fps, landmarks, camera)
    return Clip(name, "", None, lambda: (recording, []), "", label)


def sample_sign_episodes(split, episode_count):
    """Yield support clips, queries and negatives. The last two have a clip for each hand."""
    directory = resolve_data_path("signing")
    held_out_signs = get_held_out_signs(directory)
    samples_by_sign = defaultdict(list)
    for clip in list_signing_clips(directory):
        if clip.label in held_out_signs if split == "validation" else clip.split == "validation":
            name, label = f"{clip.split} {clip.index}", f"sign_{clip.label}"
            hand_clips = [
                make_trimmed_clip(f"{name} {index}", label, landmarks, clip.fps, clip.camera)
                for index, landmarks in enumerate(clip.load_hands())
            ]
            samples_by_sign[label].append(hand_clips)
    rng = np.random.default_rng(0)
    signs = rng.permutation(
        [sign for sign, samples in samples_by_sign.items() if len(samples) > SHOT_COUNT + 1]
    )
    signs = signs[: len(signs) // SIGNS_PER_EPISODE * SIGNS_PER_EPISODE]
    for episode_signs in signs.reshape(-1, SIGNS_PER_EPISODE)[:episode_count]:
        support, queries = [], []
        for sign in episode_signs:
            samples = samples_by_sign[sign]
            samples = [samples[index] for index in rng.permutation(len(samples))]
            support += [hand_clips[0] for hand_clips in samples[:SHOT_COUNT]]
            queries += samples[SHOT_COUNT:]
        negatives = [
            hand_clips
            for sign, samples in samples_by_sign.items()
            if sign not in episode_signs
            for hand_clips in samples
        ]
        indices = rng.choice(len(negatives), NEGATIVE_SIGN_COUNT, replace=False)
        yield support, queries, [negatives[index] for index in indices]


def evaluate_signs(base_pack, split, episode_count):
    outcomes = defaultdict(list)
    for support, queries, negatives in sample_sign_episodes(split, 2 * episode_count):
        with enroll_temporary_pack(base_pack, support) as evaluator:
            for hand_clips in queries:
                predicted_labels = evaluator.predict_labels(*hand_clips)
                evaluator.record_outcome(outcomes, hand_clips[0].label, predicted_labels)
            outcomes["false positives on other signs"] += [
                evaluator.emits_enrolled_label(*hand_clips) for hand_clips in negatives
            ]
    print_outcomes("Signs", outcomes)


def sample_shape_episodes(split, episode_count):
    """Yield support clips of one training subject, and the query clips of `split`."""
    shapes = shrec17.SHAPE_GESTURES
    clips = shrec17.read_shrec17(resolve_data_path("shrec17")).clips
    training_clips = [clip for clip in clips if clip.label in shapes and clip.split == "train"]
    queries = [clip for clip in clips if clip.label in shapes and clip.split == split]
    counts = Counter((clip.subject, clip.label) for clip in training_clips)
    subjects = {
        subject
        for subject, _ in counts
        if all(counts[subject, shape] >= SHOT_COUNT for shape in shapes)
    }
    rng = np.random.default_rng(0)
    for subject in rng.permutation(sorted(subjects))[:episode_count]:
        shuffled_clips = [training_clips[index] for index in rng.permutation(len(training_clips))]
        subject_clips = [clip for clip in shuffled_clips if clip.subject == subject]
        support = []
        for shape in shapes:
            support += [clip for clip in subject_clips if clip.label == shape][:SHOT_COUNT]
        yield support, queries


def evaluate_shapes(base_pack, split, episode_count):
    outcomes = defaultdict(list)
    for support, queries in sample_shape_episodes(split, episode_count):
        with enroll_temporary_pack(base_pack, support) as evaluator:
            for clip in queries:
                evaluator.record_outcome(outcomes, clip.label, evaluator.predict_labels(clip))
        accuracy = np.mean(outcomes["correct"][-len(queries) :])
        print(f"  enrolled by subject {support[0].subject}: {accuracy:.1%}")
    print_outcomes("X, + and V", outcomes)


def read_rotation_clips():
    """Return the webcam streams by name, each hand rotation annotated until the next prompt."""
    directory = resolve_data_path("webcam_streams")

    def load_relabeled(clip):
        recording, spans = clip.load()
        with np.load(directory / f"{clip.name}.npz") as archive:
            prompts = archive["label_text"][np.diff(archive["cue"].astype(int), prepend=0) > 0]
        return recording, [
            replace(span, label=ROTATION_LABELS.get(prompt, IGNORE_LABEL))
            for span, prompt in zip(spans, prompts, strict=True)
        ]

    return {
        clip.name: replace(clip, name=f"turns {clip.name}", load=partial(load_relabeled, clip))
        for clip in webcam_streams.read_webcam_streams(directory).clips
    }


def evaluate_rotations(base_pack, split, episode_count, is_lenient=False):
    clips = read_rotation_clips()
    groups = [["a_2"]] if split == "validation" else [["a_2"], ["a_3"], ["b_1", "b_2"]]
    with enroll_temporary_pack(base_pack, [clips["person_a_1"]], is_lenient) as evaluator:
        for names in groups:
            outcomes = defaultdict(list)
            for name in names:
                spans, events = evaluator.replay_clip(clips[f"person_{name}"])
                for span in spans:
                    labels = {
                        event.label for event in events if span.start <= event.time < span.end
                    }
                    if span.label == IGNORE_LABEL:
                        is_false_positive = bool(labels & evaluator.enrolled_labels)
                        outcomes["false positives on other prompts"].append(is_false_positive)
                    else:
                        evaluator.record_outcome(outcomes, span.label, labels)
            print_outcomes(f"Hand turns in {' and '.join(names)}", outcomes)


def sample_pose_episodes(split, episode_count):
    """Yield support, query and negative clips, each of which repeats one image's landmarks."""
    clips_by_pose = defaultdict(list)
    for pose, _, landmarks in hand_poses.iter_static_poses(resolve_data_path("hand_poses.npz")):
        name, frames = f"{pose} {len(clips_by_pose[pose])}", np.tile(landmarks, (22, 1, 1))
        clips_by_pose[pose].append(make_trimmed_clip(name, pose, frames, 15, hand_poses.CAMERA))
    negatives = [
        clip
        for pose, clips in clips_by_pose.items()
        if pose not in HELD_OUT_POSES
        for clip in clips[-NEGATIVE_IMAGES_PER_POSE:]
    ]
    if split == "validation":
        split_slice = slice(VALIDATION_IMAGES_PER_POSE)
    else:
        split_slice = slice(VALIDATION_IMAGES_PER_POSE, None)
    rng = np.random.default_rng(0)
    for _ in range(episode_count):
        support, queries = [], []
        for pose in HELD_OUT_POSES:
            clips = list(rng.permutation(clips_by_pose[pose][split_slice]))
            support += clips[:SHOT_COUNT]
            queries += clips[SHOT_COUNT:]
        yield support, queries, negatives


def evaluate_poses(base_pack, split, episode_count):
    outcomes = defaultdict(list)
    for support, queries, negatives in sample_pose_episodes(split, episode_count):
        with enroll_temporary_pack(base_pack, support) as evaluator:
            for clip in queries:
                evaluator.record_outcome(outcomes, clip.label, evaluator.predict_labels(clip))
            outcomes["false positives on other poses"] += [
                evaluator.emits_enrolled_label(clip) for clip in negatives
            ]
    print_outcomes("Static poses", outcomes)


def evaluate_built_in_gestures(base_pack, split, episode_count):
    """Measure the built-in gestures before enrollment, and after each type of enrollment."""
    dataset = nvgesture_streams.read_nvgesture_streams(resolve_data_path("nvgesture_landmarks"))
    clips = [clip for clip in dataset.clips if clip.split == split]

    def print_counts(title, evaluator):
        counts = Counter()
        for clip in clips:
            spans, events = evaluator.replay_clip(clip)
            matches = match_events(spans, events)
            opposite_count = sum(
                event.label == base_pack.manifest.get_label_config(span.label).return_stroke
                for span, event in matches.substitutions
            )
            counts.update(
                gestures=len(spans),
                hits=len(matches.hits),
                false=len(matches.false_events),
                opposite=opposite_count,
            )
        print(f"Built-in gestures, {title}: {dict(counts)}", flush=True)

    print_counts("base pack", PackEvaluator(base_pack))
    support_sets = {
        "five signs": next(sample_sign_episodes(split, 1))[0],
        "X, + and V": next(sample_shape_episodes(split, 1))[0],
        "two poses": next(sample_pose_episodes(split, 1))[0],
        "hand turns": [read_rotation_clips()["person_a_1"]],
    }
    for title, support in support_sets.items():
        with enroll_temporary_pack(base_pack, support) as evaluator:
            print_counts(f"with {title}", evaluator)


EXPERIMENTS = {
    "signs": evaluate_signs,
    "shapes": evaluate_shapes,
    "turns": evaluate_rotations,
    "poses": evaluate_poses,
    "built_in": evaluate_built_in_gestures,
    "lenient_turns": partial(evaluate_rotations, is_lenient=True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="incar")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--draws", type=int, default=4, help="episode count; doubled for signs")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    arguments = parser.parse_args()
    memoize_method(ModalityModel, "encode_frame")
    memoize_method(ModalityModel, "run_base_network")
    memoize_method(MotionEncoder, "embed_motion")
    for name in arguments.only:
        start_time = time.process_time()
        EXPERIMENTS[name](Pack.open(arguments.model), arguments.split, arguments.draws)
        print(f"  ({time.process_time() - start_time:.0f} s)")


if __name__ == "__main__":
    main()
