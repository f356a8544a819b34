"""The streaming classifier, which is the same for every modality."""

from collections.abc import Mapping
from typing import NamedTuple

from gesture_ros.classification.observation_sampler import ObservationSampler
from gesture_ros.classification.stream_classifier import StreamClassifier, load_model
from gesture_ros.core.hand_groups import HandGrouper
from gesture_ros.core.messages import get_scores_topic
from gesture_ros.core.observations import Capture, HandCrop, HandSkeleton, attach_track_ids
from gesture_ros.core.ticks import FrameDecimator
from gesture_ros.packs.manifest import Modality
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs


class _HandPipeline(NamedTuple):
    sampler: ObservationSampler
    classifier: StreamClassifier


class ClassifierStage(Stage):
    """Keeps a window for each hand while that hand is tracked."""

    def __init__(self, settings: Settings, pack: Pack, modality: Modality) -> None:
        self._settings = settings
        self._pack = pack
        self._modality = modality
        self._model = load_model(pack, modality, settings.device)
        self._hands: dict[int, _HandPipeline] = {}
        self._grouper: HandGrouper[HandCrop | HandSkeleton] = HandGrouper()
        self._decimator = FrameDecimator(pack.manifest.rate)

    def process_message(
        self, topic: str, message: Capture | HandCrop | HandSkeleton, now: float
    ) -> StageOutputs:
        messages: Mapping[int, Capture | HandCrop | HandSkeleton] = {0: message}
        if not isinstance(message, Capture):
            messages = group.hands if (group := self._grouper.add_message(message)) else {}
        if not (messages and self._decimator.accept_frame(message.stamp)):
            return []
        if self._decimator.has_time_jump:
            self._hands = {}
        self._hands = {
            track_id: self._hands.get(track_id) or self._create_pipeline() for track_id in messages
        }
        hand_scores = [
            classifier.classify_observations(
                observations, message.stamp, messages[track_id].frame_id
            )
            for track_id, (sampler, classifier) in self._hands.items()
            if (observations := sampler.sample_observations(messages[track_id]))
        ]
        topic = get_scores_topic(self._modality)
        return [(topic, scores) for scores in attach_track_ids(hand_scores)]

    def _create_pipeline(self) -> _HandPipeline:
        manifest, modality, settings = self._pack.manifest, self._modality, self._settings
        return _HandPipeline(
            ObservationSampler(
                modality, manifest.modalities[modality].input, settings, manifest.rate
            ),
            StreamClassifier(self._model, self._pack, modality, settings.stop_gesture),
        )
