"""The engines that play dialogues: `convlab` defines the benchmark, and `compiled` is fast."""

from collections.abc import Callable

from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Engine

WATCHERS: list[Callable[[Engine, Options, int], Engine]] = []
"""Each may wrap every engine that is made, as an open task does to count dialogues."""


def make_engine(options: Options, size: int, threads: int | None = None) -> Engine:
    engine = _bare_engine(options, size, threads)
    for watch in WATCHERS:
        engine = watch(engine, options, size)
    return engine


def _bare_engine(options: Options, size: int, threads: int | None) -> Engine:
    # Imported here so that each engine's start-up cost is paid only by those who use it.
    if options.engine == "compiled":
        from multiwoz_gym.engines.compiled.engine import CompiledEngine

        return CompiledEngine(options, size, threads)
    from multiwoz_gym.engines.convlab.engine import ConvLabEngine

    return ConvLabEngine(options, size)
