"""Lists the recordings of a command-line input, and reports the files that it skips."""

import sys
from pathlib import Path

from gesture_ros.recordings.annotations import get_annotation_path
from gesture_ros.recordings.discovery import find_recordings

_MAX_LISTED_FILES = 5


def list_recordings(path: Path, require_annotations: bool = True) -> list[Path]:
    """With `require_annotations`, skip landmark tables that have no annotation file."""
    other_files: list[Path] = []
    recordings = list(find_recordings(path, require_annotations, other_files.append))
    annotation_paths = {get_annotation_path(recording).resolve() for recording in recordings}
    skipped_names = [
        str(file.relative_to(path))
        for file in other_files
        if file.resolve() not in annotation_paths
    ]
    if recordings and skipped_names:
        listing = ", ".join(skipped_names[:_MAX_LISTED_FILES])
        if len(skipped_names) > _MAX_LISTED_FILES:
            listing += f" and {len(skipped_names) - _MAX_LISTED_FILES} more"
        table_type = "an annotated landmark table" if require_annotations else "a landmark table"
        accepted_types = f"a bag, a video or {table_type}"
        print(f"gesture-ros: {path}: skipped, as not {accepted_types}: {listing}", file=sys.stderr)
    return recordings
