import os

import pytest


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_top_level_options_import_no_large_dependency(run_installed_cli, option):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    status, output, import_log = run_installed_cli(option, env=environment)
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert (status, bool(output), "argparse" in modules) == (0, True, True)
    assert not modules & {"cv2", "numpy", "pydantic", "scipy"}
