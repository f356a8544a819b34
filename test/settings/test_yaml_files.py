import pytest
import yaml

from gesture_ros.errors import GestureError
from gesture_ros.settings.yaml_files import CONFIG_DIRECTORY, read_yaml


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("commands:\n  ok: {x: 1}\n  'ok': {x: -1}", "line 3: the key 'ok' is repeated"),
        ("a: [{x: 1, x: 2}]", "'x' is repeated"),
        ("a: &a [*a]", "refers to itself"),
        ("a: !!binary aGk=", "'binary'"),
        ("a: !!int x", "not valid YAML"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)), "levels"),
        ("#" * 1_000_001, "limit of 1000000 bytes"),
    ],
    ids=["duplicate key", "nested duplicate key", "cycle", "binary", "tag", "deep aliases", "size"],
)
def test_invalid_yaml_is_rejected(tmp_path, text, expected_message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(GestureError, match=expected_message):
        read_yaml(tmp_path / "a.yaml")


def test_merged_key_can_be_overridden(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1, y: 2}\nb: {<<: *a, x: '2024-01-01'}")
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"x": "2024-01-01", "y": 2}


def test_bundled_files_parse_as_with_safe_load():
    for path in CONFIG_DIRECTORY.rglob("*.yaml"):
        assert read_yaml(path) == yaml.safe_load(path.read_text())
