"""Formats the model card of a trained pack."""

from collections.abc import Mapping, Sequence

from gesture_ros.packs.manifest import Manifest, Modality
from gesture_ros.training.recipe import Recipe


def format_model_card(
    recipe: Recipe, manifest: Manifest, accuracies: Mapping[Modality, float], credits: Sequence[str]
) -> str:
    """Return Markdown. An element of `credits` can hold several credits, separated by "; "."""
    unique_credits = dict.fromkeys("; ".join(credits).split("; "))
    paragraphs = [
        recipe.notes.strip(),
        "Labels: " + ", ".join(f"`{label}`" for label in manifest.labels) + ".",
        _format_modality_table(manifest, accuracies),
        f"{_describe_accuracy_metric(recipe)} {_describe_validation_data(recipe)}",
        _describe_provenance(recipe),
        "## Trained on",
        "\n".join(f"- {credit}" for credit in unique_credits),
        "Unless a licence is named here, the terms of the data are unconfirmed.",
    ]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _describe_provenance(recipe: Recipe) -> str:
    sentences = ["`recipe.yaml` is the recipe of this pack."]
    if recipe.benchmark is not None:
        sentences.append(
            "`benchmark.validation.json` has its results on the real validation data, "
            "which guided its development."
        )
    if recipe.inherited is not None:
        sentences.append(
            f"The models {', '.join(recipe.inherited.models)} are copied from "
            f"`{recipe.inherited.pack}`, and keep the terms of that pack's data."
        )
    return " ".join(sentences)


def _format_modality_table(manifest: Manifest, accuracies: Mapping[Modality, float]) -> str:
    lines = ["| Modality | Architecture | Parameters | Window | Accuracy |", "|---" * 5 + "|"]
    for modality, config in manifest.modalities.items():
        accuracy = f"{100 * accuracies[modality]:.1f} %" if modality in accuracies else "inherited"
        lines.append(
            f"| {modality} | `{config.architecture}` | {config.parameters:,} "
            f"| {config.window / manifest.rate:.1f} s | {accuracy} |"
        )
    return "\n".join(lines)


def _describe_accuracy_metric(recipe: Recipe) -> str:
    if recipe.mode == "stream":
        return "Accuracy is the mean over windows that end on a gesture and windows that do not."
    return (
        "Accuracy is on trimmed clips. The pack was not trained on streams without a gesture, "
        "so any motion can emit an event: do not let it control anything."
    )


def _describe_validation_data(recipe: Recipe) -> str:
    if recipe.train_on_validation:
        return "Its clips were trained on, so it is no measure of new data."
    sources = [
        source
        for model_recipe in recipe.modalities.values()
        for source in model_recipe.data_sources
    ]
    if any((source.model_extra or {}).get("all_subjects") for source in sources):
        return (
            "Its synthetic streams reuse recordings that were trained on, "
            "so it is no measure of new data."
        )
    return "Its clips were not trained on."
