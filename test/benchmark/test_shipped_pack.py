"""The bundled pack on real data, against its stored table and against the live stages."""

import json

import pytest

from gesture_ros.benchmark.runner import Benchmark
from gesture_ros.benchmark.sets import select_sets
from gesture_ros.benchmark.table import read_table
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from support import REPOSITORY_ROOT, require_dataset

SET_NAMES = ["webcam_people", "webcam_swipes", "ipn_hand", "signing", "everyday_motion"]
# Another CPU's rounding can move a score across the threshold.
TOLERANCES = {"fraction": 0.03, "per_hour": 6}


@pytest.mark.slow
def test_pack_reaches_its_stored_table_and_the_batched_path_gives_the_live_events(
    run_installed_cli,
):
    for name in SET_NAMES:
        require_dataset(name)
    pack = Pack.open("incar")
    status, stdout, stderr = run_installed_cli(
        "benchmark", "--json", "--jobs=1", "--sets", *SET_NAMES
    )
    assert status == 0, stderr
    stored_rows = {
        (row.set_name, row.metric): row for row in read_table(pack.directory, "validation").rows
    }
    rows = json.loads(stdout)["rows"]
    assert {row["set_name"] for row in rows} == set(SET_NAMES)
    for row in rows:
        stored = stored_rows[row["set_name"], row["metric"]]
        change = row["at_pack_threshold"]["value"] - stored.at_pack_threshold.value
        loss = -change if stored.is_higher_better else change
        assert loss <= TOLERANCES[stored.unit], row

    # The low threshold gives events on the negative samples too, many of them with two hands.
    threshold, event_count = 0.4, 0
    benchmark = Benchmark(pack, "validation", SET_NAMES)
    for benchmark_set in select_sets(["webcam_swipes", "everyday_motion"], "validation"):
        results = benchmark.match_clips(benchmark_set, "validation", pack.manifest, threshold)
        settings = benchmark_set.load_settings().apply_overrides({"threshold": threshold})
        clips = benchmark_set.read_clips("validation")
        for clip, result in list(zip(clips, results, strict=True))[::4]:
            live_events = Playback(clip.load()[0], settings, pack).collect_events()
            assert [(event.label, event.time, event.hand_id) for event in result.events] == [
                (event.label, event.time, event.hand_id) for event in live_events
            ], clip.name
            event_count += len(live_events)
    assert event_count > 20


@pytest.mark.parametrize("split", ["validation", "test"])
def test_results_page_has_the_stored_table(split):
    table = read_table(Pack.open("incar").directory, split)
    assert table.format_markdown() in (REPOSITORY_ROOT / "docs/results.md").read_text()
