"""Detects the column layout of a landmark table from its header."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.recordings.tables import Column, Header, find_column

AXES = ("x", "y", "z")

_FINGERS = ("index", "middle", "ring", "pinky")
_JOINT_NAMES = (
    "wrist",
    *(f"thumb {part}" for part in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger} {part}" for finger in _FINGERS for part in ("mcp", "pip", "dip", "tip")),
)
_JOINT_NAME = re.compile("|".join(_JOINT_NAMES))
_FRAME_COLUMNS = (
    "frame",
    "frameid",
    "frameindex",
    "frameidx",
    "framenumber",
    "framenum",
    "frameno",
)
_TIME_COLUMNS = ("time", "timestamp", "stamp", "t", "elapsed", "elapsedtime", "seconds")
_HAND_COLUMNS = ("hand", "handid", "handindex", "handidx", "handno", "handedness", "side", "type")
_JOINT_COLUMNS = (
    "landmark",
    "landmarkid",
    "landmarkindex",
    "landmarkidx",
    "landmarkname",
    "joint",
    "jointid",
    "keypoint",
    "keypointid",
    "point",
    "pointid",
    "lm",
    "lmid",
    "id",
    "index",
)


@dataclass(frozen=True)
class ColumnLayout:
    """Column indices.

    `coordinates` has, for each hand in a row, the x, y and z of each joint in turn. With a `joint`
    column, a row holds one joint.
    """

    coordinates: tuple[tuple[int, ...], ...]
    joint: int | None
    hand: int | None
    frame: int | None
    time: Column | None


@lru_cache(maxsize=64)
def detect_column_layout(header: Header) -> ColumnLayout | None:
    hand, frame, joint = (
        _find_column_index(header, names)
        for names in (_HAND_COLUMNS, _FRAME_COLUMNS, _JOINT_COLUMNS)
    )
    time = find_column(header, _TIME_COLUMNS)
    if hands := _find_hand_columns(header):
        return ColumnLayout(hands, None, hand, frame, time)
    if set(AXES) <= set(header) and joint is not None and (time or frame is not None):
        return ColumnLayout((tuple(map(header.index, AXES)),), joint, hand, frame, time)
    return None


def parse_joint_index(cell: str) -> int | None:
    """Parse a joint's index or its MediaPipe name."""
    digits = [
        token for token in _tokenize_title(cell.lower().removesuffix(".0")) if token.isdecimal()
    ]
    return int(digits[-1][:4]) if digits else None


def _find_column_index(header: Header, names: tuple[str, ...]) -> int | None:
    return column.column_index if (column := find_column(header, names)) else None


def _tokenize_title(title: str) -> list[str]:
    """`left_index_finger_tip.x` gives left, 8 and x; `lmx8` gives lm, x and 8."""
    text = " ".join(token for token in re.findall(r"[a-z]+|[0-9]+", title) if token != "finger")
    text = _JOINT_NAME.sub(lambda name: f" {_JOINT_NAMES.index(name[0])} ", text)
    return re.sub(r"\b(lm|l|r)([xyz])\b", r"\1 \2", text).split()


def _find_hand_columns(header: Header) -> tuple[tuple[int, ...], ...]:
    """Group columns that differ only by axis and joint; each set of 21 joints is one hand."""
    if len(header) < len(AXES) * JOINT_COUNT:
        return ()
    groups: dict[tuple[str, ...], dict[tuple[int, str], int]] = defaultdict(dict)
    for column_index, title in enumerate(header):
        tokens = _tokenize_title(title)
        axis_positions = [index for index, token in enumerate(tokens) if token in AXES]
        number_positions = [index for index, token in enumerate(tokens) if token.isdecimal()]
        # MediaPipe's world landmarks are centred on the hand, and so hold no motion.
        if axis_positions and number_positions and "world" not in tokens:
            name = tuple(
                token
                for index, token in enumerate(tokens)
                if index not in (axis_positions[-1], number_positions[-1])
            )
            groups[name].setdefault(
                (int(tokens[number_positions[-1]][:4]), tokens[axis_positions[-1]]), column_index
            )
    hands = []
    for columns in groups.values():
        joints = sorted({joint for joint, _ in columns})
        has_all_axes = len(columns) == len(AXES) * len(joints)
        if has_all_axes and len(joints) in (JOINT_COUNT, 2 * JOINT_COUNT):
            for offset in range(0, len(joints), JOINT_COUNT):
                hand_joints = joints[offset : offset + JOINT_COUNT]
                hands.append(tuple(columns[joint, axis] for joint in hand_joints for axis in AXES))
    return tuple(hands)
