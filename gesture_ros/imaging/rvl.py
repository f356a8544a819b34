"""RVL, the run-length and variable-length depth codec of compressed_depth_image_transport."""

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.errors import BadImageError

_CONTINUATION_BIT, _VALUE_MASK, _BITS_PER_NIBBLE = 0b1000, 0b0111, 3
# Enough for a 32-bit integer.
_MAX_NIBBLE_COUNT = 11


def decode_rvl(data: Array, pixel_count: int) -> Array:
    """Return `pixel_count` uint16 values.

    Each run holds a count of zeros, a count of non-zero values, and their zigzag-encoded deltas.
    """
    integers = _decode_varints(data)
    is_delta = np.zeros(len(integers), bool)
    is_valid = np.zeros(pixel_count, bool)
    read_index = write_index = 0
    while write_index < pixel_count:
        if read_index + 2 > len(integers):
            raise _make_error(f"it ends after {write_index} of {pixel_count} pixels")
        zero_count, value_count = int(integers[read_index]), int(integers[read_index + 1])
        read_index += 2 + value_count
        write_index += zero_count + value_count
        if read_index > len(integers) or write_index > pixel_count:
            raise _make_error(
                f"a run of {zero_count + value_count} pixels exceeds the data or the image"
            )
        is_delta[read_index - value_count : read_index] = True
        is_valid[write_index - value_count : write_index] = True
    zigzag_deltas = integers[is_delta]
    deltas = (zigzag_deltas >> 1) ^ -(zigzag_deltas & 1)
    depth = np.zeros(pixel_count, np.uint16)
    depth[is_valid] = np.cumsum(deltas).astype(np.uint16)
    return depth


def _decode_varints(data: Array) -> Array:
    """Decode nibbles of three value bits, least significant first, and a continuation bit."""
    # The nibbles are packed into little-endian 32-bit words, most significant first.
    octets = data[: data.size // 4 * 4].reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.stack([octets >> 4, octets & 0xF], axis=1).ravel()
    ends = np.flatnonzero(nibbles < _CONTINUATION_BIT) + 1
    if not ends.size:
        raise _make_error("it contains no complete integer")
    starts = np.concatenate([[0], ends[:-1]])
    digit_indices = np.arange(ends[-1]) - np.repeat(starts, ends - starts)
    if digit_indices.max() >= _MAX_NIBBLE_COUNT:
        raise _make_error(f"an integer is longer than {_MAX_NIBBLE_COUNT} nibbles")
    digits = (nibbles[: ends[-1]] & _VALUE_MASK).astype(np.int64)
    return np.asarray(np.add.reduceat(digits << (_BITS_PER_NIBBLE * digit_indices), starts))


def _make_error(cause: str) -> BadImageError:
    return BadImageError(f"the RVL depth data is damaged: {cause}")
