"""Only an out-of-space error is reported as a full disk."""

import subprocess
import sys

import pytest

PROGRAM = """
from pathlib import Path
import numpy as np
from safetensors.numpy import save_file
from gesture_ros.files import create_atomically

try:
    with create_atomically(Path("output")) as path:
        {statement}
except Exception as error:
    print(error)
"""
DISK_FULL_MESSAGE = "cannot write output: No space left on device"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("path.write_bytes(bytes(99999))", DISK_FULL_MESSAGE),
        ("save_file({'zeros': np.zeros(99999)}, path)", DISK_FULL_MESSAGE),
        (
            "with create_atomically(path / 'nested') as file: file.write_bytes(bytes(99999))",
            DISK_FULL_MESSAGE,
        ),
        ("raise ValueError('unrelated')", "unrelated"),
    ],
    ids=["python", "safetensors", "nested", "unrelated"],
)
def test_error_message_on_a_small_disk(tmp_path, make_unshare_command, statement, expected):
    script = 'mount -t tmpfs -o size=8192 none "$0" && cd "$0" && exec "$@"'
    program = [sys.executable, "-c", PROGRAM.format(statement=statement)]
    command = [*make_unshare_command("--mount"), "sh", "-c", script, tmp_path, *program]
    assert subprocess.check_output(command, text=True).strip() == expected
