import pytest

from gesture_ros.packs.pack import Pack
from gesture_ros.training.model_card import format_model_card
from gesture_ros.training.recipe import load_recipe


@pytest.mark.parametrize(
    ("recipe_name", "is_held_out"), [("incar", False), ("incar-validation", True)]
)
def test_model_card_states_whether_validation_data_is_held_out(recipe_name, is_held_out):
    manifest = Pack.open("incar").manifest
    accuracies = dict.fromkeys(manifest.modalities, 1)
    model_card = format_model_card(load_recipe(recipe_name), manifest, accuracies, credits=[])
    assert ("were not trained on" in model_card) == is_held_out
    assert ("no measure of new data" in model_card) != is_held_out
