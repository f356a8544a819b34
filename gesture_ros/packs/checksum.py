"""Names a pack by the hash of its weights, so that a recipe starts from exactly those."""

import hashlib

from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack

_SEPARATOR = "@sha256:"


def compute_pack_hash(pack: Pack) -> str:
    """Return the SHA-256 of the pack's ONNX files, concatenated in the order of their names."""
    graphs = sorted(pack.directory.glob("*.onnx"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in graphs)).hexdigest()


def open_pinned_pack(reference: str) -> Pack:
    """Open `PACK`, or `PACK@sha256:HASH` if its weights have that hash."""
    name, _, expected_hash = reference.partition(_SEPARATOR)
    pack = Pack.open(name)
    if expected_hash and (actual_hash := compute_pack_hash(pack)) != expected_hash:
        raise GestureError(
            f"model pack '{name}' has the SHA-256 {actual_hash}, but the recipe requires "
            f"{expected_hash}"
        )
    return pack
