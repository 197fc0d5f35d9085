"""Runs ConvLab's source files privately, supplying their imports, files and random numbers.

Left alone they print, reseed the global generators, write logs, extend `sys.path` and configure
the root logger. Loaded here they do none of that, and never appear in `sys.modules`, so another
ConvLab in the same process is neither used nor disturbed.
"""

import builtins
import io
import marshal
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from importlib.util import resolve_name
from types import ModuleType, SimpleNamespace
from typing import IO, Any

import numpy as np

from multiwoz_gym.cambridge.bundle import BUNDLE
from multiwoz_gym.engines.convlab import data, names
from multiwoz_gym.seeds import Stream

# Where pickle will look for ConvLab's classes.
_HOME = "multiwoz_gym.engines.convlab.classes"
_stream: ContextVar[Stream] = ContextVar("stream")


class drawing_from:
    """A context within which ConvLab's random numbers come from one stream."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self.token = _stream.set(self.stream)

    def __exit__(self, *error: object) -> None:
        _stream.reset(self.token)


def _ignore(*args: Any, **kwargs: Any) -> None:
    pass


def _multinomial(trials: int, weights: Sequence[float]) -> Any:
    counts = np.zeros(len(weights))
    counts[_stream.get().weighted_index(weights)] = trials
    return counts


_RANDOM = SimpleNamespace(
    seed=_ignore,
    random=lambda: _stream.get().random(),
    randint=lambda low, high: _stream.get().randint(low, high),
    choice=lambda items: _stream.get().choice(items),
    choices=lambda items, weights: [items[_stream.get().weighted_index(weights)]],
    sample=lambda items, count: _stream.get().sample(items, count),
    multinomial=_multinomial,
)


class _RowJoiner:
    """`numpy.r_` for arrays followed by one number, in a tenth of the time."""

    def __getitem__(self, parts: tuple[Any, ...]) -> Any:
        return np.concatenate((*parts[:-1], parts[-1:]))


def _like(module: ModuleType, **changes: Any) -> SimpleNamespace:
    return SimpleNamespace(**{**vars(module), **changes})


def _from_preprocess(dataset: str, script: str, wanted: str | list[str]) -> Any:
    if isinstance(wanted, str):
        return getattr(names, wanted)
    return [getattr(names, name) for name in wanted]


def _exists(path: str) -> bool:
    return os.path.basename(path) in data.FILES or os.path.exists(path)


def _open(path: str, mode: str = "r") -> IO[Any]:
    if mode[0] != "r":
        return io.StringIO()  # Its logs go nowhere.
    make = data.FILES.get(os.path.basename(path))
    if make is None:
        with open(path, encoding="utf-8") as file:
            return io.StringIO(file.read())
    content = make()
    return io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content)


def plain_deepcopy(value: Any) -> Any:
    """Return what `copy.deepcopy` would, in a fifth of the time."""
    return marshal.loads(marshal.dumps(value))


_VECTORIZER_DATABASE = "data.unified_datasets.multiwoz21.database"
_SUPPLIES: dict[str, Any] = {
    "convlab": SimpleNamespace(get_root_path=lambda: str(BUNDLE)),
    "convlab.util": SimpleNamespace(
        relative_import_module_from_unified_datasets=_from_preprocess,
        load_ontology=data.ontology,
        load_database=_ignore,
        load_dataset=None,
    ),
    "convlab.util.custom_util": SimpleNamespace(flatten_acts=None, timeout=None),
    "convlab.util.multiwoz.dbquery": SimpleNamespace(Database=data.GoalDatabase),
    _VECTORIZER_DATABASE: SimpleNamespace(Database=data.VectorizerDatabase),
    "copy": SimpleNamespace(deepcopy=plain_deepcopy),
    "logging": SimpleNamespace(debug=_ignore, info=_ignore, warning=_ignore),
    "numpy": _like(np, random=_RANDOM, r_=_RowJoiner()),
    "os": _like(os, path=_like(os.path, exists=_exists)),
    "pdb": SimpleNamespace(),
    "random": _RANDOM,
    "sys": SimpleNamespace(path=[], maxsize=sys.maxsize),
}


class Release:
    """One private copy of ConvLab's modules.

    :param supplies: Objects that stand in for imports, by the module's name.
    """

    def __init__(self, supplies: Mapping[str, Any] | None = None) -> None:
        self._modules = {**_SUPPLIES, **(supplies or {})}
        self._builtins = {
            **vars(builtins),
            "__import__": self._import,
            "open": _open,
            "print": _ignore,
        }
        self._lock = threading.RLock()

    def module(self, name: str) -> Any:
        """Return a module, which is run when it is first asked for."""
        with self._lock:
            if name not in self._modules:
                self._modules[name] = self.run(name)
            return self._modules[name]

    def run(self, name: str) -> ModuleType:
        """Run a bundled file afresh, even if something is supplied under its name."""
        path = BUNDLE.joinpath(*name.split("."))
        if path.is_dir():  # A package such as `convlab.dst` stands for its base class's module.
            return self.module(f"{name}.{path.name}")
        path = path.with_suffix(".py")
        module = ModuleType(_HOME)
        vars(module).update(
            __builtins__=self._builtins,
            __file__=str(path),
            __package__=name.rpartition(".")[0],
            # The vectoriser imports this with `exec`, which Python 3.13 forgets before the `eval`.
            Database=self._modules[_VECTORIZER_DATABASE].Database,
        )
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        return module

    def _import(
        self, name: str, scope: Any = None, _: Any = None, wanted: Any = (), level: int = 0
    ) -> Any:
        if level:
            name = resolve_name("." * level + name, scope["__package__"])
        if name in self._modules or name.startswith("convlab."):
            return self.module(name)
        return __import__(name, fromlist=wanted or ())


RELEASE = Release()
