"""The cache of compiled code, tried on a tiny kernel, and the fingerprint that guards it."""

import ast
import shutil
from pathlib import Path

import numba
import pytest
from numba.core.caching import CacheImpl, IndexDataCacheFile

import multiwoz_gym
from multiwoz_gym.cambridge.bundle import BUNDLE
from multiwoz_gym.engines.compiled import jit

PACKAGE = Path(multiwoz_gym.__file__).parent


def double(number):
    return 2 * number


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [b"", b"not a pickle"])
def test_a_damaged_cache_is_replaced(tmp_path, suffix, damage):
    jit.cached_kernel(double)(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage)
    assert jit.cached_kernel(double)(2) == 4
    assert (again := jit.cached_kernel(double))(3) == 6
    assert again.stats.cache_hits


def test_a_kernel_runs_with_no_folder_to_cache_in(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert jit.cached_kernel(double)(2) == 4


def test_a_kernel_runs_on_a_full_disk(monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)
    assert jit.cached_kernel(double)(2) == 4


def imported_files(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("multiwoz_gym."):
            module = PACKAGE.joinpath(*node.module.split(".")[1:])
            paths = [module, *(module / alias.name for alias in node.names)]
            yield from (p.with_suffix(".py") for p in paths if p.with_suffix(".py").is_file())


def test_the_fingerprint_covers_all_that_the_tables_and_the_kernel_come_from():
    compiled = PACKAGE / "engines/compiled"
    needed = [compiled / "kernel.py", *compiled.glob("tables/*.py")]
    needed += PACKAGE.glob("cambridge/compiled/*tables.py")
    for file in needed:
        needed += set(imported_files(file)) - set(needed)
    needed += [file for file in BUNDLE.glob("convlab/**/*.*") if file.suffix != ".pyc"]
    needed += PACKAGE.glob("[cd]*/*.json")
    assert PACKAGE / "engines/convlab/names.py" in needed
    assert {file.name for file in set(needed) - set(jit.source_files())} <= {
        *("errors.py", "files.py", "parts.py")  # No table and no rule depends on these.
    }


def test_the_fingerprint_changes_with_the_database(tmp_path, monkeypatch):
    shutil.copytree(BUNDLE, tmp_path / "_convlab")
    files = jit.source_files(tmp_path)
    monkeypatch.setattr(jit, "source_files", lambda: files)
    before = jit.source_fingerprint.__wrapped__()
    (tmp_path / "_convlab/convlab/human_eval/db/police_db.json").write_text("[]")
    assert jit.source_fingerprint.__wrapped__() != before
