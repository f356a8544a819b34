"""The results of an enrollment, and their text for the terminal."""

from collections import Counter
from dataclasses import dataclass, field

from gesture_ros.packs.manifest import Manifest


@dataclass
class EnrollmentReport:
    manifest: Manifest
    # Each example's label, and the labels emitted by models that were enrolled without it.
    held_out_predictions: list[tuple[str, list[str]]] = field(default_factory=list)
    # The labels that the new pack emits in the `idle_seconds` without an annotation.
    false_events: list[str] = field(default_factory=list)
    idle_seconds: float = 0.0
    skipped: list[str] = field(default_factory=list)
    near_duplicate_labels: list[str] = field(default_factory=list)
    # The fraction of a base gesture's stored samples that are now classified as another label.
    label_overlap: dict[tuple[str, str], float] = field(default_factory=dict)

    @property
    def correct_count(self) -> int:
        return sum(label in predictions for label, predictions in self.held_out_predictions)

    def format_summary(self) -> list[str]:
        lines = [
            self._describe_label(label)
            for label in dict(self.held_out_predictions)
            if self.manifest.get_label_config(label).matched
        ]
        if self.held_out_predictions:
            event_count = sum(len(predictions) for _, predictions in self.held_out_predictions)
            lines.append(
                f"Held out: {self.correct_count} of {len(self.held_out_predictions)} examples "
                f"gave their event, with {event_count - self.correct_count} other events."
            )
        if self.idle_seconds >= 1:
            lines.append(
                f"Between them: {len(self.false_events)} events in {self.idle_seconds:.0f} s, "
                "which is also training data."
            )
        return lines

    def format_warnings(self) -> list[str]:
        confusions = Counter(
            (label, prediction)
            for label, predictions in self.held_out_predictions
            for prediction in predictions
            if prediction != label
        )
        warnings = list(self.skipped)
        warnings += [
            f"{count} held-out {label} gave {prediction}"
            for (label, prediction), count in confusions.most_common()
        ]
        warnings += [
            f"the examples of {label} are too alike to predict another day; "
            "record more on another day, from another position, or by another person"
            for label in self.near_duplicate_labels
        ]
        warnings += [
            f"{base_label} is now taken for {new_label} in {fraction:.0%} of cases"
            for (base_label, new_label), fraction in self.label_overlap.items()
        ]
        warnings += [
            f"{label} comes {config.delay:.1f} s later, since a taught gesture begins like it"
            for label, config in self.manifest.label_configs.items()
            if config.delay
        ]
        return warnings

    def _describe_label(self, label: str) -> str:
        config = self.manifest.get_label_config(label)
        direction = "one way only" if config.one_way else "either direction"
        opposite = f", the opposite of {config.mirror}" if config.mirror else ""
        return f"{label}: a {config.kind}, {direction}{opposite}."
