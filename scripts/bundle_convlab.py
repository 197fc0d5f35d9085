"""The build hook that puts the files we need from ConvLab's release into the package.

ConvLab cannot be an ordinary dependency: its requirements no longer resolve, and importing it
downloads and runs code.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION = "3.0.1"
SHA256 = "911ee742a84885542db9404d82cb9162c37aa22e38f569ba6d8735aaf8677c2b"
DOMAINS = ("attraction", "hospital", "hotel", "police", "restaurant", "taxi", "train")
FILES = (
    "LICENSE",
    "NOTICE",
    "convlab/dialog_agent/agent.py",
    "convlab/dialog_agent/env.py",
    "convlab/dialog_agent/session.py",
    "convlab/dst/dst.py",
    "convlab/dst/rule/multiwoz/dst.py",
    "convlab/dst/rule/multiwoz/dst_util.py",
    "convlab/evaluator/evaluator.py",
    "convlab/evaluator/multiwoz_eval.py",
    *(f"convlab/human_eval/db/{domain}_db.json" for domain in DOMAINS),
    "convlab/human_eval/goal/goal_model.pkl",
    "convlab/nlg/nlg.py",
    "convlab/nlg/template/multiwoz/auto_system_template_nlg.json",
    "convlab/nlg/template/multiwoz/auto_user_template_nlg.json",
    "convlab/nlg/template/multiwoz/label_maps.json",
    "convlab/nlg/template/multiwoz/manual_system_template_nlg.json",
    "convlab/nlg/template/multiwoz/manual_user_template_nlg.json",
    "convlab/nlg/template/multiwoz/nlg.py",
    "convlab/nlg/template/multiwoz/noise_functions.py",
    "convlab/nlu/nlu.py",
    "convlab/policy/policy.py",
    "convlab/policy/rule/multiwoz/policy_agenda_multiwoz.py",
    "convlab/policy/vec.py",
    "convlab/policy/vector/vector_base.py",
    "convlab/policy/vector/vector_binary.py",
    "convlab/policy/vtrace_DPT/descriptions/semantic_information_descriptions_multiwoz21.json",
    "convlab/task/multiwoz/goal_generator.py",
    "convlab/util/module.py",
    "convlab/util/multiwoz/dbquery.py",
    "convlab/util/multiwoz/lexicalize.py",
    "convlab/util/multiwoz/multiwoz_slot_trans.py",
    "convlab/util/multiwoz/state.py",
)


class BundleConvLab(BuildHookInterface):
    """Hatch's hook, which fills `multiwoz_gym/_convlab` before a build."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Fetch ConvLab's files unless they are there.

        :param version: The kind of build, which makes no difference here.
        :param build_data: Hatch's settings, which are left as they are.
        """
        bundle = Path(self.root, "multiwoz_gym", "_convlab")
        if all((bundle / name).is_file() for name in FILES):
            return  # Our sdist, or an earlier build, has brought them.
        with tempfile.TemporaryDirectory() as scratch:
            unpack(download_release(Path(scratch)), bundle)


def download_release(folder: Path) -> Path:
    """Download ConvLab's source release, checked against its hash, and return its path.

    :param folder: Where to put it.
    """
    requirements = folder / "requirements.txt"
    requirements.write_text(f"convlab=={VERSION} --hash=sha256:{SHA256}\n")
    pip_download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    subprocess.run([*pip_download, "-r", str(requirements), "-d", str(folder)], check=True)
    return folder / f"convlab-{VERSION}.tar.gz"


def unpack(release: Path, bundle: Path) -> None:
    """Copy `FILES` out of the release. No path that is written comes from the archive.

    :param release: The downloaded archive.
    :param bundle: The folder to fill.
    """
    wanted = {f"convlab-{VERSION}/{name}": bundle / name for name in FILES}
    with tarfile.open(release) as archive:
        for member in archive:
            if member.name in wanted and (content := archive.extractfile(member)):
                wanted[member.name].parent.mkdir(parents=True, exist_ok=True)
                wanted[member.name].write_bytes(content.read())
