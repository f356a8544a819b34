"""Rejects a recipe whose parts do not fit together, before any data is read."""

from gesture_ros.benchmark.sets import select_sets
from gesture_ros.errors import GestureError
from gesture_ros.models.architectures import (
    CAUSAL_ARCHITECTURES,
    IMAGE_ARCHITECTURES,
    SKELETON_ARCHITECTURES,
)
from gesture_ros.packs.checksum import open_pinned_pack
from gesture_ros.packs.manifest import Modality
from gesture_ros.training.recipe import Recipe


def check_recipe(recipe: Recipe) -> None:
    for modality in recipe.modalities:
        _check_architecture(recipe, modality)
        _check_teacher(recipe, modality)
        _check_consistency_loss(recipe, modality)
    _check_benchmark(recipe)
    _check_source_packs(recipe)
    _check_inherited_models(recipe)


def _check_architecture(recipe: Recipe, modality: Modality) -> None:
    model_recipe = recipe.modalities[modality]
    architectures = SKELETON_ARCHITECTURES if modality == "skeleton" else IMAGE_ARCHITECTURES
    if model_recipe.architecture not in architectures:
        raise GestureError(
            f"the {modality} architecture must be one of {', '.join(architectures)}, "
            f"got '{model_recipe.architecture}'"
        )
    if modality in ("color", "infrared", "flow") and model_recipe.preprocessing.region != "frame":
        raise GestureError(f"{modality} needs 'input: {{region: frame}}' in the recipe")


def _check_consistency_loss(recipe: Recipe, modality: Modality) -> None:
    model_recipe = recipe.modalities[modality]
    if model_recipe.schedule.consistency_loss_weight == 0:
        if model_recipe.teacher_packs:
            raise GestureError(f"{modality}: distill_from needs a consistency_loss above 0")
        return
    has_teacher = model_recipe.teacher_packs or model_recipe.schedule.ema_decay
    if model_recipe.architecture != "causal-joints" or recipe.mode != "stream" or not has_teacher:
        raise GestureError(
            f"{modality}: consistency_loss needs stream mode, the causal-joints architecture, "
            "and ema_decay or distill_from"
        )


def _check_benchmark(recipe: Recipe) -> None:
    if recipe.benchmark is None:
        return
    select_sets(recipe.benchmark.set_names, "validation")
    skeleton = recipe.modalities.get("skeleton")
    if skeleton is None or recipe.mode != "stream":
        raise GestureError("benchmark needs stream mode and a skeleton model")
    if any(recipe.benchmark.start_weights) and not skeleton.pretrained_pack:
        raise GestureError("benchmark.start_weights needs start_from in the skeleton model")
    last_epoch = min(skeleton.schedule.epoch_count, skeleton.schedule.early_stopping_epochs + 1)
    if not all(1 <= epoch <= last_epoch for epoch in recipe.benchmark.epochs):
        raise GestureError(f"benchmark.epochs must be between 1 and {last_epoch}")


def _check_source_packs(recipe: Recipe) -> None:
    """Fail before the data is preprocessed if a pack is missing or has another hash."""
    references = []
    for model_recipe in recipe.modalities.values():
        references += [model_recipe.pretrained_pack, *model_recipe.teacher_packs]
    for reference in filter(None, references):
        open_pinned_pack(reference)


def _check_inherited_models(recipe: Recipe) -> None:
    if recipe.inherited is None:
        return
    directory = open_pinned_pack(recipe.inherited.pack).directory
    for name in recipe.inherited.models:
        if name in recipe.modalities or (name == "motion" and recipe.motion is not None):
            raise GestureError(f"inherit: the recipe also trains the {name} model")
        if not any(directory.glob(f"{name}.*")):
            raise GestureError(f"inherit: '{directory}' has no {name} model")


def _check_teacher(recipe: Recipe, modality: Modality) -> None:
    student = recipe.modalities[modality]
    if student.schedule.distillation_loss_weight == 0:
        return
    teacher = recipe.modalities.get("skeleton")
    if (
        teacher is None
        or {teacher.architecture, student.architecture} != set(CAUSAL_ARCHITECTURES)
        or teacher.network_settings.get("width") != student.network_settings.get("width")
    ):
        raise GestureError(
            f"{modality}: teacher_loss needs the causal-frames architecture, and a causal-joints "
            "skeleton model of the same width"
        )
