"""Selects the colour, depth and infrared topics from a set of image topics."""

from collections.abc import Mapping

from gesture_ros.core.messages import DEBUG_TOPIC
from gesture_ros.core.observations import STREAMS, Stream
from gesture_ros.errors import GestureError
from gesture_ros.settings.cameras import (
    TRANSPORTS,
    find_matching_preset,
    select_transport_topic,
    strip_transport_suffix,
)
from gesture_ros.settings.parameters import Settings

_OUTPUT_IMAGE_TOPICS = (DEBUG_TOPIC, "hand/crop/image", "hand/normals/image")


def classify_image_topic(topic: str, encoding: str) -> Stream | None:
    """Return the stream of `topic`, or None if it is an output of this package."""
    name = topic.lower()
    if strip_transport_suffix(topic).endswith(_OUTPUT_IMAGE_TOPICS) or encoding == "32fc3":
        return None
    is_infrared = any(keyword in name for keyword in ("infra", "/ir/", "_ir/", "/ir_", "amplitude"))
    if encoding in ("16uc1", "32fc1") and not is_infrared:
        return "depth"
    if "depth" in name and encoding in ("mono16", "png"):
        return "depth"
    return "infrared" if is_infrared or encoding.startswith(("mono", "8uc1")) else "color"


def select_camera_topics(encodings: Mapping[str, str], settings: Settings) -> dict[Stream, str]:
    """Return each stream's topic: the one in `settings`, or else the only candidate."""
    selected_topics: dict[Stream, str] = {}
    ambiguous_topics: dict[Stream, list[str]] = {}
    for stream in STREAMS:
        if configured_topic := settings.get_stream_topic(stream):
            selected_topics[stream] = _resolve_configured_topic(stream, configured_topic, encodings)
        elif len(candidates := _find_candidate_topics(stream, encodings)) == 1:
            selected_topics[stream] = candidates[0]
        elif candidates:
            ambiguous_topics[stream] = candidates
    # The two infrared topics of a stereo camera are ignored if another stream is selected.
    is_resolved = any(map(settings.get_stream_topic, STREAMS)) or (
        selected_topics and list(ambiguous_topics) == ["infrared"]
    )
    if ambiguous_topics and not is_resolved:
        choices = [
            f"  {stream}_topic={topic}"
            for stream, topics in ambiguous_topics.items()
            for topic in topics
        ]
        raise GestureError(
            "\n".join(
                ["there are several cameras; choose with --set (or := in a launch):", *choices]
            )
        )
    return selected_topics


def _resolve_configured_topic(
    stream: Stream, configured_topic: str, encodings: Mapping[str, str]
) -> str:
    topic_by_relative_name = {topic.lstrip("/"): topic for topic in encodings}
    if relative_name := select_transport_topic(
        configured_topic.lstrip("/"), stream, topic_by_relative_name
    ):
        return topic_by_relative_name[relative_name]
    raise GestureError(
        f"{stream}_topic: there is no {configured_topic}; the image topics are "
        f"{', '.join(encodings) or 'none'}"
    )


def _find_candidate_topics(stream: Stream, encodings: Mapping[str, str]) -> list[str]:
    """Return one topic per camera, preferring the raw transport and a preset's topic."""
    matching_topics = [
        topic
        for topic, encoding in encodings.items()
        if classify_image_topic(topic, encoding) == stream
    ]
    matching_topics.sort(
        key=lambda topic: TRANSPORTS.index(topic.removeprefix(strip_transport_suffix(topic))),
        reverse=True,
    )
    candidates = sorted(
        {strip_transport_suffix(topic): topic for topic in matching_topics}.values()
    )
    preset_topics = [topic for topic in candidates if find_matching_preset(topic)]
    is_single_camera = len(preset_topics) == 1 and all(
        topic.split("/")[:2] == preset_topics[0].split("/")[:2] for topic in candidates
    )
    return preset_topics if is_single_camera else candidates
