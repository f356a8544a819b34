import shutil

import onnx
import pytest
import yaml

from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack


@pytest.fixture
def pack_directory(tmp_path):
    return shutil.copytree(Pack.open("incar").directory, tmp_path / "mine")


def update_manifest(pack_directory, **changes):
    path = pack_directory / "manifest.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))


def link_graph_outside(pack_directory):
    (pack_directory / "depth.frame.onnx").rename(pack_directory.parent / "outside.onnx")
    (pack_directory / "depth.frame.onnx").symlink_to(pack_directory.parent / "outside.onnx")


def externalize_weights(pack_directory):
    path = pack_directory / "depth.frame.onnx"
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.bin")


@pytest.mark.parametrize(
    ("corrupt_pack", "message"),
    [
        (
            lambda pack_directory: update_manifest(pack_directory, format_version=4),
            "format version 4",
        ),
        (
            lambda pack_directory: update_manifest(
                pack_directory, labels=list(map(str, range(1001)))
            ),
            "at most 1000",
        ),
        (
            lambda pack_directory: update_manifest(
                pack_directory, labels=["a", "none"], meanings={}
            ),
            "not the manifest's",
        ),
        (
            lambda pack_directory: update_manifest(pack_directory, modalities={"../depth": {}}),
            "modalities",
        ),
        (
            lambda pack_directory: update_manifest(
                pack_directory,
                modalities={"depth": {"architecture": "", "window": 601, "frames": 8}},
            ),
            "600",
        ),
        (
            lambda pack_directory: (pack_directory / "manifest.yaml").write_text(
                "a: !!python/name:os.getcwd ''"
            ),
            "not valid YAML",
        ),
        (
            lambda pack_directory: (pack_directory / "depth.window.onnx").write_bytes(b"junk"),
            "depth.window.onnx",
        ),
        (
            lambda pack_directory: (pack_directory / "depth.window.onnx").unlink(),
            "lacks depth.window.onnx",
        ),
        (link_graph_outside, "points outside"),
        (externalize_weights, "not a usable ONNX model"),
    ],
)
def test_a_bad_pack_is_refused_by_name(pack_directory, monkeypatch, corrupt_pack, message):
    corrupt_pack(pack_directory)
    monkeypatch.chdir(pack_directory)
    with pytest.raises(GestureError, match=message) as error:
        load_model(Pack.open(pack_directory), "depth")
    assert "mine" in str(error.value)


@pytest.mark.parametrize("name", ["README.md", "manifest.yaml", "notes.txt"])
def test_no_file_may_link_outside_the_pack(pack_directory, name):
    (pack_directory.parent / "secret").write_text("secret")
    (pack_directory / name).unlink(missing_ok=True)
    (pack_directory / name).symlink_to(pack_directory.parent / "secret")
    with pytest.raises(GestureError, match=f"{name} points outside"):
        Pack.open(pack_directory)


def test_a_symlink_install_links_only_to_files_of_the_same_name(pack_directory, tmp_path):
    (install_directory := tmp_path / "install").mkdir()
    for path in pack_directory.iterdir():
        (install_directory / path.name).symlink_to(path)
    assert Pack.open(install_directory).manifest == Pack.open(pack_directory).manifest
    (pack_directory / "secret").write_text("secret")
    (install_directory / "README.md").unlink()
    (install_directory / "README.md").symlink_to(pack_directory / "secret")
    with pytest.raises(GestureError, match=r"README\.md points outside"):
        Pack.open(install_directory)


def test_cuda_libraries_from_pip_are_loaded_before_a_session_needs_them(monkeypatch):
    import onnxruntime

    calls = []
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("preload"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: 1 / 0)
    with pytest.raises(GestureError):
        load_model(Pack.open("incar"), "depth", "cuda")
    assert calls == ["preload"]


def test_unavailable_cuda_error_names_the_package():
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has CUDA")
    with pytest.raises(GestureError, match="onnxruntime-gpu"):
        load_model(Pack.open("incar"), "depth", "cuda")
