"""The engines that play dialogues: `convlab` defines the benchmark, and `compiled` is fast."""

from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Engine


def make_engine(options: Options, size: int, threads: int | None = None) -> Engine:
    """Return the engine that the options name."""
    # Imported here so that each engine's start-up cost is paid only by those who use it.
    if options.engine == "compiled":
        from multiwoz_gym.engines.compiled.engine import CompiledEngine

        return CompiledEngine(options, size, threads)
    from multiwoz_gym.engines.convlab.engine import ConvLabEngine

    return ConvLabEngine(options, size)
