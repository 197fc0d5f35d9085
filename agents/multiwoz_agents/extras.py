"""The package's optional parts, and the error for one that is not installed."""

from importlib.util import find_spec

_TORCH = ("torch", "threadpoolctl")
_SB3 = (*_TORCH, "stable_baselines3", "sb3_contrib")

MODULES_OF_EXTRA: dict[str, tuple[str, ...]] = {
    "corpus": ("huggingface_hub",),
    "experiments": (*_SB3, "joblib", "filelock", "matplotlib", "scipy"),
    "fit": ("scipy",),
    "llm": (*_TORCH, "transformers", "accelerate"),
    "minari": ("minari", "h5py"),
    "nlu": (*_TORCH, "transformers"),
    "openai": ("openai",),
    "ray": ("ray",),
    "sb3": _SB3,
    "serve": ("openenv", "uvicorn"),
    "train": (*_SB3, "imitation"),
    "zoo": (*_SB3, "rl_zoo3", "pandas"),
}


class MissingExtraError(ModuleNotFoundError):
    """A feature needs an extra that is not installed."""


def require(extra: str) -> None:
    """Raise an error that gives the install command, unless an extra is installed."""
    if missing := [module for module in MODULES_OF_EXTRA[extra] if find_spec(module) is None]:
        raise MissingExtraError(
            f"This needs the [{extra}] extra, and {', '.join(missing)} can't be found. "
            f"Install it with: pip install 'multiwoz-gym[{extra}]'",
            name=missing[0],
        )
