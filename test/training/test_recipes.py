import pytest

from gesture_ros.errors import GestureError
from gesture_ros.training.recipe import RECIPE_DIRECTORY, load_recipe


@pytest.mark.parametrize(
    "path", sorted(RECIPE_DIRECTORY.glob("*.yaml")), ids=lambda path: path.stem
)
def test_bundled_recipes_are_valid(path):
    assert load_recipe(path.stem).name == path.stem


@pytest.mark.parametrize("recipe_name", ["open", "open-skeleton", "incar-validation"])
def test_recipes_independent_of_default_data_use_no_pretrained_weights(recipe_name):
    for model_recipe in load_recipe(recipe_name).modalities.values():
        assert model_recipe.pretrained_pack == ""


def test_extends_resolves_relative_to_the_recipe_file(tmp_path):
    (tmp_path / "base.yaml").write_text("{extends: open, name: base}")
    (tmp_path / "child.yaml").write_text("{extends: base.yaml, seed: 4}")
    recipe = load_recipe(str(tmp_path / "child.yaml"))
    assert (recipe.name, recipe.seed) == ("base", 4)


def test_extends_cycle_is_rejected(tmp_path):
    (tmp_path / "first.yaml").write_text("{extends: second}")
    (tmp_path / "second.yaml").write_text("{extends: first}")
    with pytest.raises(GestureError, match="check for a cycle"):
        load_recipe(str(tmp_path / "first.yaml"))


def test_validation_error_names_the_yaml_key():
    with pytest.raises(GestureError, match=r"skeleton\.schedule\.patience: "):
        load_recipe("open-skeleton", {"modalities": {"skeleton": {"schedule": {"patience": 0}}}})


def test_replacing_the_data_path_keeps_all_other_values():
    recipe = load_recipe("incar")
    expected = recipe.model_dump(by_alias=True)
    for model_content in expected["modalities"].values():
        model_content["data"][0]["path"] = "other"
    assert recipe.with_data_path("other").model_dump(by_alias=True) == expected
