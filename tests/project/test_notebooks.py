from pathlib import Path

import pytest

NOTEBOOKS = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.long] * ("ppo" in path.stem))
    for path in sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
]


@pytest.mark.parametrize("path", NOTEBOOKS)
def test_a_notebook_runs_and_shows_a_picture(path, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
