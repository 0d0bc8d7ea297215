"""A study's relative paths start beside its file, wherever the command is given."""

from engine.study.sharing import run_options


def test_a_relative_module_folder_is_found_beside_the_file(tmp_path):
    (folder := tmp_path / "study" / "tasks").mkdir(parents=True)
    options = run_options("mine:Mine-v0", {"module_folder": "tasks"}, folder.parent)
    assert options.values["module_folder"] == str(folder)
