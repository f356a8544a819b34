"""The file that `recognize --hands` writes."""

import json
from contextlib import ExitStack
from pathlib import Path

from gesture_ros.core.messages import Hands
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.files import create_atomically
from gesture_ros.pipeline.hand_codec import convert_hand_to_json


class HandLog:
    """Writes one JSON line per tick. The file is renamed to `path` when `stack` closes."""

    def __init__(self, stack: ExitStack, path: Path) -> None:
        temporary_path = stack.enter_context(create_atomically(path.expanduser()))
        self._file = stack.enter_context(temporary_path.open("w", encoding="utf-8"))

    def write_hands(self, input_name: str, hands: Hands, first_stamp: int) -> None:
        time = round((hands.stamp - first_stamp) / NANOSECONDS_PER_SECOND, 3)
        record = {
            "input": input_name,
            "time": time,
            "hands": list(map(convert_hand_to_json, hands.hands)),
        }
        print(json.dumps(record), file=self._file)
