"""Input over a documented limit is rejected in one line, with bounded time and memory."""

import resource

import pytest

EXPONENTIAL_ALIASES_YAML = "a0: &a0 [x, x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12)
)


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (700_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mirror: true\nmirror: false", "line 2: the key 'mirror' is repeated from line 1"),
        ("model: 2024-13-45", "read as a date"),
        ("gestures: " + "[" * 100_000, "limit of 32 levels"),
        (EXPONENTIAL_ALIASES_YAML, "limit of 50000 values"),
    ],
    ids=["repeat", "date", "nesting", "aliases"],
)
def test_invalid_yaml_is_rejected(run_installed_cli, tmp_path, text, cause):
    (tmp_path / "p.yaml").write_text(text)
    status, _, errors = run_installed_cli(
        "recognize", "x", "--params-file", tmp_path / "p.yaml", preexec_fn=set_resource_limits
    )
    assert (status, errors.count("\n"), cause in errors) == (2, 1, True), errors[-300:]


def test_a_line_of_240_megabytes_is_rejected(run_installed_cli, tmp_path):
    with (tmp_path / "hand.csv").open("wb") as file:
        file.truncate(240_000_000)
    status, _, errors = run_installed_cli(
        "recognize", tmp_path / "hand.csv", preexec_fn=set_resource_limits
    )
    assert (status, errors.count("\n")) == (2, 1)
    assert "line 1: over the limit of 100000 characters" in errors
