"""The files of ConvLab's release, which the build places inside this package."""

import json
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).parents[1] / "_convlab"

if not BUNDLE.is_dir():
    raise ImportError(
        "multiwoz_gym lacks ConvLab's files, which its build fetches. "
        "Install it first: run `pip install -e .` in the checkout."
    )


def bundled_json(name: str) -> Any:
    return json.loads((BUNDLE / "convlab" / name).read_bytes())
