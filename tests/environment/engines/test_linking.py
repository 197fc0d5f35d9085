"""Rules that are compiled only as a part of a kernel, tried on tiny ones."""

import numba
import numpy as np
import pytest
from numba.core.codegen import JITCodeLibrary

from multiwoz_gym.engines.compiled import jit


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@jit.rule
def checked(number):
    if number < 0:
        raise ValueError("negative")
    return number


@jit.rule
def total(numbers):
    result = 0
    for number in numbers:
        result += checked(number)
    return result


def doubled_total(numbers):
    return 2 * total(numbers)


def first_and_total(numbers):
    return checked(numbers[0]), total(numbers)


@pytest.mark.parametrize("size", [1, 3, 100])
def test_kernels_that_share_rules_agree_with_python(size):
    numbers = np.random.default_rng(size).integers(0, 1000, size)
    for function in (doubled_total, first_and_total):
        assert jit.cached_kernel(function)(numbers) == function(numbers)


def test_an_error_in_a_rule_reaches_python_from_a_new_kernel_and_from_a_cached_one():
    for hits in (0, 1):
        kernel = jit.cached_kernel(doubled_total)
        with pytest.raises(ValueError, match="negative"):
            kernel(np.array([1, -1]))
        assert len(kernel.stats.cache_hits) == hits


def test_rules_are_optimised_within_their_kernel_and_nowhere_else(monkeypatch):
    """Numba would ignore our overrides in silence if it renamed what they override."""
    optimised, numbas_own = [], JITCodeLibrary._optimize_final_module

    def noted(library):
        optimised.append(library.name)
        numbas_own(library)

    monkeypatch.setattr(JITCodeLibrary, "_optimize_final_module", noted)
    kernel = jit.cached_kernel(doubled_total)
    assert kernel(np.array([1, 2], np.int16)) == 6
    assert not {"checked", "total", "doubled_total"} & set(optimised)
    (compiled,) = kernel.overloads.values()
    assert not any("checked" in f.name for f in compiled.library.get_defined_functions())
