"""What `colcon test` runs: the installed messages and command, away from the source tree."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def _remove_checkout_from_path(monkeypatch):
    entries = os.environ["PYTHONPATH"].split(os.pathsep)
    remaining = [entry for entry in entries if entry and Path(entry).resolve() != ROOT]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(remaining))


@pytest.fixture
def install_prefix():
    return Path(shutil.which("gesture-ros")).parents[1]


def test_every_file_of_the_package_is_installed(install_prefix):
    (installed_package,) = install_prefix.glob("**/*-packages/gesture_ros")
    source_package = ROOT / "gesture_ros"
    expected_files = [
        path.relative_to(source_package)
        for path in source_package.rglob("*")
        if path.suffix != ".pyc" and path.is_file()
    ]
    assert Path("pretrained/incar/manifest.yaml") in expected_files
    assert [path for path in expected_files if not (installed_package / path).is_file()] == []


def test_the_command_works_if_the_generated_package_is_installed_last(
    install_prefix, tmp_path, monkeypatch
):
    """ament_cmake_python installs in this order from Lyrical on."""
    (installed_package,) = install_prefix.glob("**/*-packages/gesture_ros")
    generated = "build/gesture_ros/rosidl_generator_py/gesture_ros"
    workspace = next(path for path in install_prefix.parents if (path / generated).is_dir())
    for directory in (installed_package, workspace / generated):
        shutil.copytree(directory, tmp_path / "gesture_ros", dirs_exist_ok=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert subprocess.check_output(["gesture-ros", "--version"], text=True)[0].isdigit()


@pytest.mark.slow
def test_the_installed_command_finds_the_default_pack(tmp_path):
    result = subprocess.run(
        ["gesture-ros", "describe", "--json"], cwd=tmp_path, capture_output=True, check=True
    )
    pack = json.loads(result.stdout)
    assert len(pack["labels"]) == 29
    assert set(pack["modalities"]) == {"skeleton", "depth", "normals"}
    assert pack["bytes"] <= 10_000_000


@pytest.mark.slow
def test_the_demo_passes_through_the_real_graph(tmp_path):
    assert shutil.which("gesture-ros")
    result = subprocess.run(
        ["gesture-ros", "demo"], cwd=tmp_path, capture_output=True, text=True, timeout=150
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "5 of 5 recognised, 0 other events" in result.stdout
    assert "The dial raised the volume, and the palm stopped the motion" in result.stdout
