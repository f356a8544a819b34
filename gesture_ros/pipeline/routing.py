"""Routes messages between the stages of one process, with or without ROS."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gesture_ros.pipeline.graph import StageSpec
from gesture_ros.stages.stage import StageOutputs


@dataclass(frozen=True)
class Endpoint:
    """A stage's connection to the router. `resolved_topics` maps topics to remapped names."""

    inputs: Sequence[str]
    resolved_topics: Mapping[str, str]
    receive: Callable[[str, Any], StageOutputs]

    @classmethod
    def from_stage_spec(
        cls,
        stage_spec: StageSpec,
        receive: Callable[[str, Any], StageOutputs],
        remap: Callable[[str], str] = str,
    ) -> "Endpoint":
        return cls(
            stage_spec.inputs,
            {topic: remap(topic) for topic in stage_spec.inputs + stage_spec.outputs},
            receive,
        )

    def remap_outputs(self, outputs: StageOutputs) -> StageOutputs:
        return [(self.resolved_topics[topic], message) for topic, message in outputs]


def route_messages(endpoints: Sequence[Endpoint], messages: StageOutputs) -> StageOutputs:
    """Deliver `messages` and the resulting outputs breadth-first, and return all outputs."""
    queue, all_outputs = deque(messages), []
    while queue:
        resolved_topic, message = queue.popleft()
        for endpoint in endpoints:
            for topic in endpoint.inputs:
                if endpoint.resolved_topics[topic] == resolved_topic:
                    outputs = endpoint.remap_outputs(endpoint.receive(topic, message))
                    queue += outputs
                    all_outputs += outputs
    return all_outputs
