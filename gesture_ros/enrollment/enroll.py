"""Creates a pack from a base pack and a few examples. The networks' weights are unchanged."""

import shutil
from collections import Counter
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path

from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.clips import Dataset
from gesture_ros.enrollment.adapter_fitting import AdapterFitter
from gesture_ros.enrollment.class_planning import (
    LabelOverrides,
    group_examples_by_class,
    uses_prototype_matcher,
)
from gesture_ros.enrollment.dataset import EnrollmentDataset, ExampleKey
from gesture_ros.enrollment.idle_motion import embed_idle_motion
from gesture_ros.enrollment.negative_embeddings import NegativeEmbeddings
from gesture_ros.enrollment.prototype_builder import ClassExamples, PrototypeBuilder
from gesture_ros.enrollment.replay_buffer import WindowBatch
from gesture_ros.enrollment.report import EnrollmentReport
from gesture_ros.enrollment.validation import EnrollmentValidator
from gesture_ros.errors import GestureError
from gesture_ros.files import create_atomically, require_unused_path
from gesture_ros.packs.card import MODEL_CARD_FILENAME, write_manifest_and_card
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.linear_adapter import get_enrollment_paths
from gesture_ros.packs.manifest import MAX_LABELS, Manifest, Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.motion import MotionEncoder, get_encoder_paths
from gesture_ros.packs.pack import BUNDLED_PACKS_DIRECTORY, Pack, get_graph_paths
from gesture_ros.packs.prototypes import Prototypes, get_prototype_path
from gesture_ros.settings.parameters import Settings

_RECALL_LOSS_WARNING_THRESHOLD = 0.15


def enroll_gestures(
    base_pack: Pack,
    dataset: Dataset,
    settings: Settings,
    output_directory: Path,
    overrides: LabelOverrides | None = None,
) -> EnrollmentReport:
    """Write `base_pack`, extended by the gestures annotated in `dataset`, as a new pack."""
    require_unused_path(output_directory)
    if NONE_LABEL not in base_pack.manifest.labels:
        raise GestureError(
            f"model pack '{base_pack.manifest.name}' cannot be taught: "
            f"it has no '{NONE_LABEL}' label, so it was not trained on streams"
        )
    enrollment_dataset = EnrollmentDataset(base_pack, dataset.clips, settings)
    enrollment = _Enrollment(base_pack, enrollment_dataset, settings, overrides or LabelOverrides())
    with create_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        report = enrollment.write_models(temporary_directory, output_directory.name)
        card = _format_model_card(base_pack, report)
        write_manifest_and_card(temporary_directory, report.manifest, card)
    return report


class _Enrollment:
    """Builds skeleton prototypes for new labels, and linear adapters for the networks' labels.

    Without the skeleton modality, the adapters learn the new labels too.
    """

    def __init__(
        self,
        base_pack: Pack,
        dataset: EnrollmentDataset,
        settings: Settings,
        overrides: LabelOverrides,
    ) -> None:
        self._base_pack = base_pack
        self._dataset = dataset
        self._settings = settings
        self._validator = EnrollmentValidator(dataset, base_pack.directory, settings)
        self._base_models = {
            modality: load_model(base_pack, modality) for modality in dataset.modalities
        }
        self._encoder_directory = base_pack.directory
        self._classes: list[ClassExamples] = []
        if "skeleton" in dataset.modalities:
            self._plan_prototype_classes(overrides)
        self._manifest = self._extend_manifest(overrides)
        self._fitters = self._make_adapter_fitters()

    def write_models(self, directory: Path, pack_name: str) -> EnrollmentReport:
        """Cross-validate, write the model files into `directory`, and return the results."""
        validator = self._validator
        held_out_scores = validator.cross_validate(self._build_models, self._manifest)
        manifest = validator.add_label_delays(held_out_scores, self._manifest)
        manifest = manifest.model_copy(update={"name": pack_name})
        report = EnrollmentReport(manifest, skipped=list(self._dataset.skip_messages.values()))
        for key, scores in held_out_scores.items():
            events = validator.detect_example_events(key, scores, manifest)
            report.held_out_predictions.append((key.span.label, [event.label for event in events]))

        self._copy_base_models(directory)
        for fitter in self._fitters.values():
            fitter.save_adapter(Pack(directory, manifest))
            report.label_overlap |= _filter_large_overlaps(fitter.measure_recall_loss())
        models = self._build_models()
        if self._classes and (prototypes := models["skeleton"].prototypes):
            prototypes.save(get_prototype_path(directory))
            report.near_duplicate_labels = [
                gesture_class.label
                for gesture_class in self._classes
                if self._builder.are_near_duplicates(gesture_class)
            ]
            overlaps = self._builder.measure_label_overlap(prototypes, manifest)
            report.label_overlap |= _filter_large_overlaps(overlaps)
        report.false_events, report.idle_seconds = validator.detect_idle_events(models, manifest)
        return report

    def _plan_prototype_classes(self, overrides: LabelOverrides) -> None:
        dataset, manifest = self._dataset, self._base_pack.manifest
        keys = [
            key for key in dataset.example_keys if uses_prototype_matcher(key.span.label, manifest)
        ]
        if not keys:
            return
        self._encoder_directory = _find_encoder_directory(self._base_pack)
        encoder_path, negatives_path = get_encoder_paths(self._encoder_directory)
        if not negatives_path.is_file():
            raise GestureError(
                f"model pack '{self._encoder_directory}' lacks {negatives_path.name}"
            )
        recordings = dataset.get_recordings("skeleton")
        self._encoder = MotionEncoder(encoder_path)
        self._builder = PrototypeBuilder(
            encoder=self._encoder,
            pack_negatives=NegativeEmbeddings.open(negatives_path),
            idle_negatives=embed_idle_motion(recordings, self._encoder, manifest.rate),
            is_lenient=overrides.is_lenient,
        )
        self._classes, outliers = group_examples_by_class(
            keys, recordings, manifest, overrides, self._builder
        )
        for outlier in outliers:
            dataset.skip_example(outlier.key, "it is an outlier among the label's examples")

    def _extend_manifest(self, overrides: LabelOverrides) -> Manifest:
        base, dataset = self._base_pack.manifest, self._dataset
        new_labels = [label for label in dataset.labels if label not in base.labels]
        labels = (*base.labels, *new_labels)
        if len(labels) > MAX_LABELS:
            raise GestureError(f"a pack holds at most {MAX_LABELS} labels, got {len(labels)}")
        configs = {
            gesture_class.label: gesture_class.label_config for gesture_class in self._classes
        }
        modalities = self._base_pack.select_modalities(self._settings)
        if "skeleton" not in dataset.modalities:
            for label in dataset.labels:
                if base.get_label_config(label).matched:
                    raise GestureError(
                        f"{label} was taught from the skeleton modality, which the recordings lack"
                    )
            for label in [*new_labels, *filter(base.is_resting, dataset.labels)]:
                is_pose = overrides.is_pose.get(label, label not in new_labels)
                one_way = overrides.one_way.get(label, not is_pose)
                configs[label] = LabelConfig(kind="pose" if is_pose else "stroke", one_way=one_way)
            if configs:
                # A modality without an adapter for the new labels would lower their fused scores.
                modalities = dataset.modalities
        if unknown_labels := sorted({*overrides.is_pose, *overrides.one_way} - configs.keys()):
            raise GestureError(f"the recordings teach no new gesture {', '.join(unknown_labels)}")
        return base.model_copy(
            update={
                "labels": labels,
                "label_configs": base.label_configs | configs,
                "modalities": {modality: base.modalities[modality] for modality in modalities},
            }
        )

    def _make_adapter_fitters(self) -> dict[Modality, AdapterFitter]:
        """Return no fitters unless they are needed, since an adapter lowers the base recall."""
        manifest, labels = self._manifest, self._manifest.labels
        matched_labels = [label for label in labels if manifest.get_label_config(label).matched]
        if all(key.span.label in matched_labels for key in self._dataset.example_keys):
            false_labels, _ = self._validator.detect_idle_events(
                self._base_models, self._base_pack.manifest
            )
            if not false_labels:
                return {}
        last_index = max(index for index, label in enumerate(labels) if label not in matched_labels)
        adapter_manifest = manifest.model_copy(update={"labels": labels[: last_index + 1]})
        return {
            modality: AdapterFitter(
                model=model,
                manifest=adapter_manifest,
                modality=modality,
                replay_buffer=WindowBatch.load_replay_buffer(self._base_pack, modality),
                examples=self._dataset.get_recordings(modality, ignored_labels=matched_labels),
            )
            for modality, model in self._base_models.items()
        }

    def _build_models(self, held_out: Collection[ExampleKey] = ()) -> dict[Modality, ModalityModel]:
        """Return the models enrolled from all examples except `held_out`."""
        models = {modality: copy(model) for modality, model in self._base_models.items()}
        for modality, fitter in self._fitters.items():
            models[modality].adapter = fitter.fit_adapter(held_out)
        new_prototypes = []
        for gesture_class in self._classes:
            examples = [
                example for example in gesture_class.examples if example.key not in held_out
            ]
            if examples:
                class_index = self._manifest.labels.index(gesture_class.label)
                training_class = replace(gesture_class, examples=examples)
                new_prototypes.append(self._builder.build_prototypes(training_class, class_index))
        if new_prototypes:
            skeleton_model = models["skeleton"]
            base_prototypes = [skeleton_model.prototypes] if skeleton_model.prototypes else []
            skeleton_model.prototypes = Prototypes.concatenate(base_prototypes + new_prototypes)
            skeleton_model.motion_encoder = self._encoder
        return models

    def _copy_base_models(self, directory: Path) -> None:
        """Copy model files only: the base's recipe and benchmarks do not describe the new pack."""
        base_directory = self._base_pack.directory
        paths: list[Path] = []
        for modality in self._manifest.modalities:
            paths += get_graph_paths(base_directory, modality)
            paths += get_enrollment_paths(base_directory, modality)
        if "skeleton" in self._manifest.modalities:
            paths += get_encoder_paths(self._encoder_directory)
            paths.append(get_prototype_path(base_directory))
        for path in filter(Path.is_file, paths):
            shutil.copyfile(path, directory / path.name)


def _find_encoder_directory(pack: Pack) -> Path:
    """Return the directory of `pack`, or of the bundled pack if `pack` has no motion encoder."""
    encoder_path, _ = get_encoder_paths(pack.directory)
    return pack.directory if encoder_path.is_file() else BUNDLED_PACKS_DIRECTORY / "incar"


def _filter_large_overlaps(
    overlaps: Mapping[tuple[str, str], float],
) -> dict[tuple[str, str], float]:
    return {
        labels: fraction
        for labels, fraction in overlaps.items()
        if fraction > _RECALL_LOSS_WARNING_THRESHOLD
    }


def _format_model_card(base_pack: Pack, report: EnrollmentReport) -> str:
    counts = Counter(label for label, _ in report.held_out_predictions)
    label_list = ", ".join(f"`{label}` ({count})" for label, count in counts.items())
    base_card_path = base_pack.directory / MODEL_CARD_FILENAME
    base_card = base_card_path.read_text(encoding="utf-8") if base_card_path.is_file() else ""
    return (
        f"Taught from `{base_pack.manifest.name}`, with examples of {label_list or 'no gesture'}. "
        f"Of those, {report.correct_count} of {len(report.held_out_predictions)} "
        "were recognised when held out. "
        f"The base pack's card follows; its results do not apply to this pack.\n\n#{base_card}"
    )
