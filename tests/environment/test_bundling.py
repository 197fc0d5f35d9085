import io
import runpy
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

HOOK = Path(__file__).parents[2] / "scripts/bundle_convlab.py"


def test_the_release_unpacks_without_the_filters_that_python_3_11_2_lacks(tmp_path, monkeypatch):
    interface = SimpleNamespace(BuildHookInterface=object)
    monkeypatch.setitem(sys.modules, "hatchling.builders.hooks.plugin.interface", interface)
    for method in ("extract", "extractall"):
        monkeypatch.delattr(tarfile.TarFile, method)
    with tarfile.open(release := tmp_path / "release.tar.gz", "w:gz") as archive:
        for name in ("convlab-3.0.1/convlab/dst/dst.py", "convlab-3.0.1/setup.py"):
            member = tarfile.TarInfo(name)
            member.size = 4
            archive.addfile(member, io.BytesIO(b"pass"))
    runpy.run_path(str(HOOK))["unpack"](release, bundle := tmp_path / "bundle")
    assert {f: f.read_text() for f in bundle.rglob("*.py")} == {
        bundle / "convlab/dst/dst.py": "pass"
    }
