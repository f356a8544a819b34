"""One synthetic track in each supported table layout."""

import tracemalloc

import numpy as np
import pytest

from gesture_ros.errors import GestureError
from gesture_ros.recordings.landmark_files import (
    LANDMARK_COLUMNS,
    extract_landmarks,
    open_landmarks,
)
from gesture_ros.recordings.primary_hand import select_primary_hand
from gesture_ros.synthesis.demo import CAMERA

FPS = 20
TRACK = np.random.default_rng(0).uniform(0.1, 0.2, (21, 3)) + np.arange(30)[:, None, None] / 100
TRACK[:4] = TRACK[12:17] = np.nan
IDLE = np.broadcast_to(TRACK[5] + (0.7, 0.6, 0), TRACK.shape)
VISIBLE_FRAMES = np.flatnonzero(~np.isnan(TRACK[:, 0, 0]))
JOINT_NAMES = [
    "WRIST",
    "THUMB_CMC",
    "THUMB_MCP",
    "THUMB_IP",
    "THUMB_TIP",
    *(
        f"{finger}_{part}"
        for finger in ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
        for part in ("MCP", "PIP", "DIP", "TIP")
    ),
]


def make_column_names(pattern, joints=range(21)):
    return [pattern.format(axis=axis, joint=joint) for joint in joints for axis in "xyz"]


def make_wide_table(header, get_leading_cells=lambda frame: [], frames=range(30)):
    return [header, *([*get_leading_cells(frame), *TRACK[frame].ravel()] for frame in frames)]


def make_long_table(joints, sort_key=lambda row: 0):
    rows = [
        [frame, joint, *TRACK[frame, joint_index]]
        for frame in VISIBLE_FRAMES
        for joint_index, joint in enumerate(joints)
    ]
    return [["frame", "landmark", "x", "y", "z"], *sorted(rows, key=sort_key)]


INTERLEAVED_COLUMNS = make_column_names("{axis}{joint}")
LAYOUTS = {
    "empty cells": [LANDMARK_COLUMNS, *(frame.T.ravel() for frame in TRACK)],
    "interleaved": make_wide_table(INTERLEAVED_COLUMNS),
    "from one": make_wide_table(make_column_names("landmark_{joint}_{axis}", range(1, 22))),
    "named": make_wide_table(make_column_names("{joint}.{axis}", JOINT_NAMES)),
    "frames": make_wide_table(
        ["frame", *INTERLEAVED_COLUMNS], lambda frame: [frame], VISIBLE_FRAMES
    ),
    "frames from one": make_wide_table(["Frame", *INTERLEAVED_COLUMNS], lambda frame: [frame + 1]),
    "seconds": make_wide_table(
        ["time", *INTERLEAVED_COLUMNS], lambda frame: [frame / FPS], VISIBLE_FRAMES
    ),
    "epoch milliseconds": make_wide_table(
        ["timestamp", *INTERLEAVED_COLUMNS], lambda frame: [1_700_000_000_000 + 50 * frame]
    ),
    "dates": make_wide_table(
        ["timestamp", *INTERLEAVED_COLUMNS], lambda frame: [f"2024-05-01 10:00:{frame / FPS:06.3f}"]
    ),
    "frames and coarse times": make_wide_table(
        ["frame", "time", *INTERLEAVED_COLUMNS], lambda frame: [frame, frame // FPS], VISIBLE_FRAMES
    ),
    "a frame that is a name": make_wide_table(
        ["frame_id", "t", *INTERLEAVED_COLUMNS],
        lambda frame: ["camera", frame / FPS],
        VISIBLE_FRAMES,
    ),
    "long": make_long_table(range(21)),
    "long by landmark": make_long_table(JOINT_NAMES, lambda row: row[1]),
    "two hands per row": [
        make_column_names("left_{axis}{joint}") + make_column_names("right_{axis}{joint}"),
        *([*IDLE[frame].ravel(), *TRACK[frame].ravel()] for frame in range(30)),
    ],
    "two hands that swap": [
        ["frame", "hand", *INTERLEAVED_COLUMNS],
        *(
            [frame, (frame + slot) % 2, *hand[frame].ravel()]
            for frame in range(30)
            for slot, hand in enumerate([TRACK, IDLE] if frame % 2 else [IDLE, TRACK])
        ),
    ],
}


def write_and_read_table(rows, directory, fps=FPS):
    lines = (",".join("" if cell != cell else str(cell) for cell in row) for row in rows)
    (directory / "hand.csv").write_text("\n".join(lines) + "\n\n")
    recording = open_landmarks(directory / "hand.csv", fps, CAMERA)
    return list(recording.read_messages()), recording.warnings


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_track(tmp_path, layout):
    has_times = layout in ("seconds", "epoch milliseconds", "dates")
    skeletons, warnings = write_and_read_table(LAYOUTS[layout], tmp_path, 7 if has_times else FPS)
    assert warnings == []
    skeletons = list(select_primary_hand(skeletons))
    np.testing.assert_allclose(
        [skeleton.stamp / 1e9 for skeleton in skeletons], np.arange(30) / FPS, atol=1e-4
    )
    # Until the moving hand appears, only the idle hand is visible.
    start = VISIBLE_FRAMES[0] if "two hands" in layout else 0
    np.testing.assert_allclose(extract_landmarks(skeletons)[start:], TRACK[start:], atol=1e-6)


def test_a_row_may_end_before_an_absent_hand(tmp_path):
    rows = [
        [frame / FPS, *(TRACK[frame].ravel() if frame in VISIBLE_FRAMES else [])]
        for frame in range(30)
    ]
    header = [
        "time",
        *make_column_names("left_{axis}{joint}"),
        *make_column_names("right_{axis}{joint}"),
    ]
    skeletons, _ = write_and_read_table([header, *rows], tmp_path)
    np.testing.assert_allclose(extract_landmarks(skeletons), TRACK, atol=1e-6)
    with pytest.raises(GestureError, match="line 2: some landmarks have no value"):
        write_and_read_table([header, rows[5][:30]], tmp_path)


def test_a_long_gap_takes_bounded_memory_and_frames(tmp_path):
    times = [0, 0.05, 0.1, 0.15, 86000]
    rows = [["time", *INTERLEAVED_COLUMNS], *([time, *TRACK[5].ravel()] for time in times)]
    tracemalloc.start()
    try:
        skeletons, _ = write_and_read_table(rows, tmp_path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20e6
    assert [
        skeleton.stamp / 1e9 for skeleton in skeletons if skeleton.landmarks is not None
    ] == times


def test_each_hand_is_a_track_and_the_most_active_is_primary(tmp_path):
    moving = [TRACK[5] + 0.1 * np.sin(frame) for frame in range(60)]
    frames = [(landmarks, IDLE[0]) for landmarks in moving] + [
        (TRACK[5], landmarks + (0.7, 0.6, 0)) for landmarks in moving
    ]
    header = make_column_names("hand0_{axis}{joint}") + make_column_names("hand1_{axis}{joint}")
    skeletons, _ = write_and_read_table([header, *(np.ravel(frame) for frame in frames)], tmp_path)
    assert [skeleton.track_id for skeleton in skeletons] == [0, 1] * 120
    primary_skeletons = list(select_primary_hand(skeletons))
    assert (primary_skeletons[0].track_id, primary_skeletons[-1].track_id) == (0, 1)
    assert all(
        (skeleton.landmarks[0, 0] > 0.5) == skeleton.track_id for skeleton in primary_skeletons
    )


def test_a_hand_that_is_reported_as_left_then_both_then_right_is_one_track(tmp_path):
    track, absent = (
        [TRACK[5] + (0.04 * frame, 0, 0) for frame in range(18)],
        np.full((21, 3), np.nan),
    )
    rows = [
        np.ravel([hand if frame < 10 else absent, hand + 0.002 if frame > 5 else absent])
        for frame, hand in enumerate(track)
    ]
    header = make_column_names("left_{axis}{joint}") + make_column_names("right_{axis}{joint}")
    skeletons, _ = write_and_read_table([header, *rows], tmp_path)
    assert [skeleton.track_id for skeleton in skeletons if skeleton.landmarks is not None] == [
        0
    ] * 18


@pytest.mark.parametrize(
    "clock", [lambda frame: ["noon"], lambda frame: [frame // FPS], lambda frame: [frame % 9 / FPS]]
)
def test_an_unusable_time_column_falls_back_to_row_indices(tmp_path, clock):
    skeletons, (warning,) = write_and_read_table(
        make_wide_table(["time", *INTERLEAVED_COLUMNS], clock), tmp_path
    )
    assert "taking each row as a frame" in warning
    np.testing.assert_allclose(extract_landmarks(skeletons), TRACK, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (make_long_table(range(21))[:-1], "a hand at 29 has fewer than 21"),
        (make_long_table(range(21)) + [[4, 0, 0.1, 0.1, 0]], "frame 4 is repeated"),
        (
            make_long_table(range(21))
            + [[10**9, joint_index, 0.1, 0.1, 0] for joint_index in range(21)],
            "limit of 24 hours",
        ),
        (
            make_wide_table(
                ["time", *INTERLEAVED_COLUMNS], lambda frame: [frame / FPS if frame else "#REF!"]
            ),
            "line 2: .#REF!. is not a time",
        ),
        ([INTERLEAVED_COLUMNS, [320] * 63], "line 2: landmarks must be fractions"),
    ],
)
def test_an_invalid_table_reports_the_cause(tmp_path, rows, cause):
    with pytest.raises(GestureError, match=cause):
        write_and_read_table(rows, tmp_path)
