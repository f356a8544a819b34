import os
import shutil
import subprocess

import cv2
import pytest
from hypothesis import settings

from gesture_ros.bringup.supervisor import make_loopback_environment

os.environ.update(make_loopback_environment())
os.environ.setdefault("OMP_NUM_THREADS", "1")
cv2.setNumThreads(1)
settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _use_temporary_cache(tmp_path_factory):
    os.environ["GESTURE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def run_cli(capsys):
    """Run gesture-ros in this process, and return (exit status, stdout, stderr)."""
    from gesture_ros.cli.main import main

    def run_command(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run_command


@pytest.fixture
def run_installed_cli():
    """Run the installed gesture-ros in a subprocess, and return (exit status, stdout, stderr)."""

    def run_command(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        result = subprocess.run(["gesture-ros", *map(str, arguments)], check=False, **options)
        return result.returncode, result.stdout, result.stderr

    return run_command


@pytest.fixture
def make_unshare_command():
    """Return the prefix that runs a command in new namespaces, such as --net."""

    def make_command(*namespace_options):
        command = ["unshare", "--map-root-user", *namespace_options]
        if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
            pytest.skip(f"this system does not allow: {' '.join(command)}")
        return command

    return make_command
