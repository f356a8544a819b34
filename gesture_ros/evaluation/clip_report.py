"""Classification accuracy on trimmed clips, for every subset of the modalities."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.datasets.clips import Clip
from gesture_ros.datasets.examples import Example, ExampleCache
from gesture_ros.decision.score_fusion import fuse_probabilities
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.cached_scores import compute_clip_probabilities
from gesture_ros.evaluation.report_tables import Report
from gesture_ros.evaluation.statistics import estimate_proportion
from gesture_ros.evaluation.threshold_sweep import iterate_subsets
from gesture_ros.files import create_atomically
from gesture_ros.packs.manifest import Modality
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.tables import read_matrix
from gesture_ros.settings.parameters import Settings

_GROUND_TRUTH_FILENAME = "original.csv"
_LABELS_FILENAME = "labels.txt"
_MAX_MODALITY_COUNT = 10


@dataclass(frozen=True)
class ClipScores:
    """`classes` is each clip's ground truth. `scores` has a (clip, class) matrix per modality."""

    labels: Sequence[str]
    classes: Array
    scores: Mapping[str, Array]

    @classmethod
    def read_csv(cls, directories: Sequence[Path]) -> ClipScores:
        """Read `directories`, each of which has original.csv and one CSV file per modality."""
        classes, *other_classes = [
            read_matrix(directory / _GROUND_TRUTH_FILENAME)[:, 0].astype(int)
            for directory in directories
        ]
        if not all(np.array_equal(other, classes) for other in other_classes):
            raise GestureError(
                f"{_GROUND_TRUTH_FILENAME} differs between the directories, "
                "so their scores are of different clips"
            )
        scores = _read_score_files(directories)
        class_count = next(iter(scores.values())).shape[1]
        are_classes_valid = 0 <= classes.min() <= classes.max() < class_count
        for name, matrix in scores.items():
            if matrix.shape != (len(classes), class_count) or not are_classes_valid:
                raise GestureError(
                    f"{name} needs a row for each line of {_GROUND_TRUTH_FILENAME}, "
                    f"and a column for each class; its shape is {matrix.shape}"
                )
        labels_path = directories[0] / _LABELS_FILENAME
        labels = labels_path.read_text(encoding="utf-8").split() if labels_path.is_file() else []
        if len(labels) != class_count:
            labels = [str(index) for index in range(class_count)]
        return cls(labels, classes, scores)

    def write_csv(self, output_directory: Path) -> None:
        with create_atomically(output_directory) as directory:
            directory.mkdir()
            np.savetxt(directory / _GROUND_TRUTH_FILENAME, self.classes, fmt="%d")
            (directory / _LABELS_FILENAME).write_text("\n".join(self.labels), encoding="utf-8")
            for name, matrix in self.scores.items():
                np.savetxt(directory / f"{Path(name).name}.csv", matrix, fmt="%.6g", delimiter=",")


def score_clips(
    pack: Pack, clips_by_modality: Mapping[Modality, Sequence[Clip]], settings: Settings
) -> ClipScores:
    """Classify the clips. Modalities may use different readers, but must list the same clips."""
    manifest = pack.manifest
    reference_clips = next(iter(clips_by_modality.values()))
    true_labels = [str(clip.label) for clip in reference_clips]
    if unknown_labels := sorted(set(true_labels) - set(manifest.labels)):
        raise GestureError(
            f"model pack '{manifest.name}' has no gesture {', '.join(unknown_labels)}"
        )
    scores: dict[str, Array] = {}
    for modality, clips in clips_by_modality.items():
        if [clip.name for clip in clips] != [clip.name for clip in reference_clips]:
            raise GestureError(f"the {modality} clips differ from those of the other modalities")
        # Modalities that share a reader are preprocessed in one pass.
        inputs = {
            name: manifest.modalities[name].input
            for name, other_clips in clips_by_modality.items()
            if other_clips is clips
        }
        model = load_model(pack, modality, settings.device)
        cache = ExampleCache(inputs, manifest.rate, settings)
        cache.prepare_all(clips)
        examples = (Example.open(cache.get_path(clip, modality)) for clip in clips)
        scores[modality] = np.stack(
            [compute_clip_probabilities(example, model, pack, modality) for example in examples]
        )
    classes = np.array([manifest.labels.index(label) for label in true_labels])
    return ClipScores(manifest.labels, classes, scores)


def build_clip_report(clip_scores: ClipScores) -> Report:
    class_count, clip_count = len(clip_scores.labels), len(clip_scores.classes)
    rows: list[Report] = []
    for modalities in iterate_subsets(clip_scores.scores):
        matrices = [clip_scores.scores[modality] for modality in modalities]
        predictions = fuse_probabilities(matrices, [1.0] * len(matrices)).argmax(axis=1)
        confusion = np.zeros((class_count, class_count), int)
        np.add.at(confusion, (clip_scores.classes, predictions), 1)
        correct_count = int(confusion.trace())
        rows.append(
            {
                "modalities": list(modalities),
                "right": correct_count,
                "accuracy": asdict(estimate_proportion(correct_count, clip_count)),
                "confusion": {"labels": list(clip_scores.labels), "counts": confusion.tolist()},
            }
        )
    rows.sort(key=lambda row: (len(row["modalities"]), row["right"]))
    return {"kind": "clips", "clips": clip_count, "combinations": rows}


def _read_score_files(directories: Sequence[Path]) -> dict[str, Array]:
    """Return each file's matrix, by its suffixless path relative to the common directory."""
    paths = [
        path
        for directory in directories
        for path in sorted(directory.glob("*.csv"))
        if path.name != _GROUND_TRUTH_FILENAME
    ]
    if not 0 < len(paths) <= _MAX_MODALITY_COUNT:
        raise GestureError(f"expected 1 to {_MAX_MODALITY_COUNT} score files, found {len(paths)}")
    root = os.path.commonpath([directory.resolve() for directory in directories])
    return {
        os.path.relpath(path.parent.resolve() / path.stem, root): read_matrix(path)
        for path in paths
    }
