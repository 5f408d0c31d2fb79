"""Compiled code runs whatever has become of its cache."""

import gc
import runpy

import numpy as np
import pytest
from numba.core.caching import CacheImpl

from labelsim.collector import collecting_rarely
from labelsim.compiled import kernel, unchecked

SOURCE = "from labelsim.compiled import compiled\n@compiled()\ndef double(x): return 2 * x"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "module.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "module.py"), run_name=__name__)["double"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_replaced(load, tmp_path, suffix):
    assert load()(2) == 4
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:30])
    assert load()(3) == 6
    mended = load()
    assert mended(4) == 8 and mended.stats.cache_hits


def test_no_cache_is_needed(load, monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert load()(2) == 4


def test_an_unchecked_kernel_converts_scalars_to_the_stated_types():
    @kernel()
    def add(values, more, scale):
        return values[0] + more[1] * scale

    call = unchecked(add, [np.array([1.0])], np.empty(0, np.int32), float)
    assert [call(np.array([0, 3], np.int32), scale) for scale in (2, 0.5)] == [7.0, 2.5]


def test_the_collector_is_left_as_it_was_however_its_pauses_overlap():
    usual, first, second = gc.get_threshold(), collecting_rarely(), collecting_rarely()
    first.__enter__(), second.__enter__()
    assert gc.get_threshold() > usual
    first.__exit__(None, None, None), second.__exit__(None, None, None)
    assert gc.get_threshold() == usual
