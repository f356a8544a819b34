"""Selects the skeleton weights and fits the decision parameters on the validation benchmark."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from gesture_ros.benchmark.runner import Benchmark, measure_pack
from gesture_ros.benchmark.table import BenchmarkTable, get_table_path, read_table, write_table
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import Manifest
from gesture_ros.packs.pack import Pack
from gesture_ros.parallel import map_in_processes
from gesture_ros.training.recipe import BenchmarkRecipe, apply_overrides

logger = logging.getLogger(__name__)


def select_candidate(
    pack_directories: Sequence[Path], recipe: BenchmarkRecipe, job_count: int
) -> Path:
    """Return the candidate pack with the highest selection score. Each stores its table."""
    if len(pack_directories) == 1:
        return pack_directories[0]
    pending = [path for path in pack_directories if not get_table_path(path, "validation").exists()]
    packs = [Pack.open(path) for path in pending]
    for path, table in zip(pending, _measure_packs(packs, recipe, job_count), strict=True):
        write_table(path, table)
    scores = {}
    for path in pack_directories:
        table = read_table(path, "validation")
        _log_table(path.name, table)
        scores[path] = table.compute_selection_score()
    return max(scores, key=scores.__getitem__)


def fit_decision(pack: Pack, recipe: BenchmarkRecipe, job_count: int) -> Manifest:
    """Return the manifest with the best values of `recipe.search`, and its skeleton threshold.

    The search is one pass of coordinate ascent, from the first value of each key.
    """
    overrides = {key: values[0] for key, values in recipe.search.items()}
    manifest = _override_manifest(pack.manifest, overrides)
    threshold = None
    for key, values in recipe.search.items():
        packs = [
            Pack(pack.directory, _override_manifest(manifest, {key: value})) for value in values
        ]
        tables = _measure_packs(packs, recipe, job_count)
        for value, table in zip(values, tables, strict=True):
            _log_table(f"{key}={value}", table)
        best_index = max(range(len(values)), key=lambda i: tables[i].compute_selection_score())
        manifest, threshold = packs[best_index].manifest, tables[best_index].fixed_rate_threshold
    if not recipe.search:
        benchmark = Benchmark(pack, "validation", recipe.set_names, job_count)
        threshold = benchmark.find_threshold(recipe.max_false_per_hour, manifest)
    if threshold is None:
        raise GestureError(
            f"no threshold keeps the model within {recipe.max_false_per_hour:g} false events an "
            "hour; train it longer, or raise benchmark.max_false_per_hour"
        )
    return _override_manifest(manifest, {"thresholds.skeleton": threshold})


def _override_manifest(manifest: Manifest, overrides: Mapping[str, object]) -> Manifest:
    return Manifest.model_validate(apply_overrides(manifest.model_dump(by_alias=True), overrides))


def _measure_packs(
    packs: Sequence[Pack], recipe: BenchmarkRecipe, job_count: int
) -> list[BenchmarkTable]:
    if packs:
        Benchmark(packs[0], "validation", recipe.set_names, job_count).cache_tracks()
    measure = partial(
        measure_pack, set_names=recipe.set_names, max_false_per_hour=recipe.max_false_per_hour
    )
    return list(map_in_processes(measure, packs, job_count))


def _log_table(name: str, table: BenchmarkTable) -> None:
    scores = "  ".join(
        f"{source} {score:.3f}" for source, score in table.compute_source_scores().items()
    )
    logger.info("%s: score %.3f  %s", name, table.compute_selection_score(), scores)
