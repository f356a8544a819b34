"""Plans the stage graph: which stages run, and which topics connect them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from gesture_ros.core.messages import (
    CROP_TOPIC,
    DEBUG_TOPIC,
    FUSED_MODALITY,
    GESTURE_TOPIC,
    HANDS_TOPIC,
    NORMALS_TOPIC,
    SKELETON_TOPIC,
    STATUS_TOPIC,
    get_scores_topic,
)
from gesture_ros.decision.gesture_selection import validate_gesture_names
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import Modality, Preprocessing
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.classifier import ClassifierStage
from gesture_ros.stages.fusion import FusionStage
from gesture_ros.stages.hand_locator import LocatorStage
from gesture_ros.stages.hands import HandsStage
from gesture_ros.stages.normals import NormalsStage
from gesture_ros.stages.overlay import OverlayStage
from gesture_ros.stages.skeleton import SkeletonStage
from gesture_ros.stages.stage import Stage


@dataclass(frozen=True)
class StageSpec:
    """A stage and its topics. A camera topic has its stream's name: color, depth or infrared."""

    name: str
    stage_type: Literal[
        "locator", "normals", "skeleton", "classifier", "fusion", "hands", "overlay"
    ]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    modality: Modality | None = None
    preprocessing: Preprocessing = Preprocessing()  # noqa: RUF009


def plan_graph(
    settings: Settings,
    pack: Pack,
    input_topics: Collection[str],
    overlay: bool = False,
    hands: bool = False,
) -> list[StageSpec]:
    """Return the stages from `input_topics` to gesture events, in topological order."""
    validate_gesture_names(settings, pack.manifest)
    requested_modalities = {
        name: pack.manifest.modalities[name].input for name in pack.select_modalities(settings)
    }
    stage_specs = plan_modality_stages(settings, requested_modalities, input_topics)
    score_topics = tuple(
        stage_spec.outputs[0] for stage_spec in stage_specs if stage_spec.stage_type == "classifier"
    )
    if not score_topics:
        raise GestureError(
            f"none of the models ({', '.join(requested_modalities)}) can run on "
            f"{', '.join(sorted(input_topics)) or 'no camera topic'}"
        )
    outputs = (GESTURE_TOPIC, STATUS_TOPIC, get_scores_topic(FUSED_MODALITY))
    stage_specs.append(StageSpec("fusion", "fusion", score_topics, outputs))
    consumed_topics = dict.fromkeys(
        topic for stage_spec in stage_specs for topic in stage_spec.inputs
    )
    if hands or overlay:
        hand_topics = [topic for topic in (CROP_TOPIC, SKELETON_TOPIC) if topic in consumed_topics]
        stage_specs.append(
            StageSpec(
                "hands", "hands", (*hand_topics, get_scores_topic(FUSED_MODALITY)), (HANDS_TOPIC,)
            )
        )
    if overlay:
        overlay_inputs = (
            *consumed_topics,
            GESTURE_TOPIC,
            STATUS_TOPIC,
            get_scores_topic(FUSED_MODALITY),
            HANDS_TOPIC,
        )
        stage_specs.append(StageSpec("overlay", "overlay", overlay_inputs, (DEBUG_TOPIC,)))
    return stage_specs


def plan_modality_stages(
    settings: Settings,
    requested_modalities: Mapping[Modality, Preprocessing],
    input_topics: Collection[str],
) -> list[StageSpec]:
    """Return each requested classifier that can run on `input_topics`, after its dependencies."""
    available_topics, stage_specs = set(input_topics), []

    def add_stage_if_runnable(stage_spec: StageSpec) -> None:
        is_new = stage_spec.outputs[0] not in available_topics
        if is_new and stage_spec.inputs and available_topics.issuperset(stage_spec.inputs):
            stage_specs.append(stage_spec)
            available_topics.update(stage_spec.outputs)

    if any(preprocessing.region == "hand" for preprocessing in requested_modalities.values()):
        add_stage_if_runnable(StageSpec("hand_locator", "locator", ("depth",), (CROP_TOPIC,)))
    for modality, preprocessing in requested_modalities.items():
        depth_topic = CROP_TOPIC if preprocessing.region == "hand" else "depth"
        if modality == "normals":
            add_stage_if_runnable(
                StageSpec(
                    "normals",
                    "normals",
                    (depth_topic,),
                    (NORMALS_TOPIC,),
                    preprocessing=preprocessing,
                )
            )
        elif modality == "skeleton":
            inputs = _select_skeleton_inputs(settings.skeleton_source, available_topics)
            add_stage_if_runnable(StageSpec("skeleton", "skeleton", inputs, (SKELETON_TOPIC,)))
        topic_by_modality = {
            "skeleton": SKELETON_TOPIC,
            "normals": NORMALS_TOPIC,
            "depth": depth_topic,
            "flow": "color",
        }
        source, name = topic_by_modality.get(modality, modality), f"{modality}_classifier"
        add_stage_if_runnable(
            StageSpec(
                name,
                "classifier",
                (source,),
                (get_scores_topic(modality),),
                modality,
                preprocessing,
            )
        )
    return stage_specs


def build_stage(stage_spec: StageSpec, settings: Settings, pack: Pack) -> Stage:
    if stage_spec.modality is not None:
        return ClassifierStage(settings, pack, stage_spec.modality)
    if stage_spec.stage_type == "fusion":
        return FusionStage(settings, pack.manifest)
    if stage_spec.stage_type == "hands":
        return HandsStage(settings, pack.manifest)
    if stage_spec.stage_type == "overlay":
        return OverlayStage(settings, pack.manifest)
    return build_vision_stage(stage_spec, settings, pack.manifest.rate, bool(settings.stop_gesture))


def build_vision_stage(
    stage_spec: StageSpec, settings: Settings, rate: int, has_stop_search: bool = False
) -> Stage:
    """`has_stop_search` adds stop-only tracks, which recordings and examples must not contain."""
    if stage_spec.stage_type == "normals":
        return NormalsStage(settings, rate, stage_spec.preprocessing)
    if stage_spec.stage_type == "locator":
        return LocatorStage(settings, rate, has_stop_search)
    return SkeletonStage(settings, rate, has_stop_search)


def _select_skeleton_inputs(source: str, available_topics: Collection[str]) -> tuple[str, ...]:
    topics = {"color": "color", "infrared": "infrared", "depth": CROP_TOPIC}
    image_topics = [
        topic
        for name, topic in topics.items()
        if source in ("auto", name) and topic in available_topics
    ]
    needs_crop = image_topics and CROP_TOPIC in available_topics and CROP_TOPIC not in image_topics
    return (*image_topics, CROP_TOPIC) if needs_crop else tuple(image_topics)
