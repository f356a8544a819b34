"""Tests of the manual's examples. Commands that need a camera or a data set are only parsed."""

import re
import shlex

import cv2
import pytest

from gesture_ros.bringup.arguments import describe_launch_arguments
from gesture_ros.bringup.sources import describe_launch
from gesture_ros.cli.main import make_parser
from gesture_ros.cli.options import parse_key_value_pairs
from gesture_ros.commands.command_map import CommandMap
from gesture_ros.synthesis.demo import make_scripted_motion
from support import PERFORMED_LABELS, REPOSITORY_ROOT, filter_stream, write_bag, write_landmarks

PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
PARSE_ONLY_PATTERN = re.compile(
    r"camera:=webcam|recognize 0|doctor\s*$|^benchmark|reproduce|import-checkpoint|--dataset"
    r"|train [a-z0-9-]+(\s|$)|runs/(?!mine)|demo|\.whl"
)


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def iter_cli_arguments(page):
    for line in "".join(find_code_blocks(page, "bash")).replace("\\\n", " ").splitlines():
        text = line.removeprefix("./dev run ").replace(
            "ros2 launch gesture_ros incar.launch.py", "gesture-ros run"
        )
        if text.startswith("gesture-ros "):
            yield shlex.split(text, comments=True)[1:]


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """Create the input files that the manual's commands refer to."""
    monkeypatch.chdir(tmp_path)
    motion = make_scripted_motion(PERFORMED_LABELS)
    write_bag(tmp_path / "drive", spans=motion.spans)
    for name in ("take", "recordings/ann/take", "recordings/bob/take"):
        write_bag(tmp_path / name, filter_stream("color"), motion.spans, compress=True)
    write_landmarks(tmp_path / "hand.csv", motion)
    (tmp_path / "recipe.yaml").write_text(
        find_code_blocks(REPOSITORY_ROOT / "docs/training.md", "yaml")[0]
    )
    video = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (320, 240))
    for frame in filter_stream("color"):
        video.write(frame.decode()[..., ::-1])
    video.release()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(iter_cli_arguments(page))], ids=lambda page: page.name
)
def test_documented_commands_succeed(run_installed_cli, example_files, page):
    for argv in iter_cli_arguments(page):
        arguments = make_parser().parse_args(argv)
        if PARSE_ONLY_PATTERN.search(" ".join(argv)):
            continue
        if argv[0] == "run":
            assert describe_launch(parse_key_value_pairs(arguments.arguments)).processes
        else:
            exit_status, _, stderr = run_installed_cli(*argv)
            assert exit_status == 0, f"{argv}: {stderr}"


@pytest.mark.slow
def test_python_example_recognizes_a_swipe(capsys):
    frame_pairs = zip(filter_stream("color"), filter_stream("depth"), strict=True)
    frames = [(color.stamp / 1e9, color.decode(), depth.decode()) for color, depth in frame_pairs]
    exec(find_code_blocks(REPOSITORY_ROOT / "docs/nodes.md", "python")[0], {"frames": frames})
    assert capsys.readouterr().out.startswith("swipe_left")


def test_command_map_example_is_valid(tmp_path):
    (tmp_path / "map.yaml").write_text(
        find_code_blocks(REPOSITORY_ROOT / "docs/commands.md", "yaml")[0]
    )
    assert (
        CommandMap.open(str(tmp_path / "map.yaml")).commands["thumb_up"].velocity.linear.x == 0.15
    )


def test_value_map_example_is_valid(tmp_path):
    (tmp_path / "map.yaml").write_text(
        find_code_blocks(REPOSITORY_ROOT / "docs/commands.md", "yaml")[1]
    )
    bindings = CommandMap.open(str(tmp_path / "map.yaml")).bindings
    assert [binding.is_motion for binding in bindings] == [False, True, True]


def test_every_launch_argument_is_documented():
    reference = (REPOSITORY_ROOT / "docs/nodes.md").read_text()
    assert [name for name in describe_launch_arguments() if f"| `{name}` |" not in reference] == []


def test_every_cli_command_is_documented():
    reference = (REPOSITORY_ROOT / "docs/nodes.md").read_text()
    section = reference.split("## Command line")[1].split("\n## ")[0]
    command_names = re.findall(r"^ {4}([a-z-]+)", make_parser().format_help(), re.MULTILINE)
    assert "benchmark" in command_names
    assert [name for name in command_names if f"`{name}`" not in section] == []


def list_heading_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\(([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        assert target.exists(), link
        if anchor:
            assert anchor in list_heading_anchors(target), link
