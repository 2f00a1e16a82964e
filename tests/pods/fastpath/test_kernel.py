import numpy as np
import pytest

from kuberth.pods.fastpath.kernel import Kernel
from kuberth.pods.fastpath.tracing import Trace, UntraceableError

pytest.importorskip("llvmlite")


def rule(size, free, amount):
    left = np.maximum(free - amount, 0)
    spread = np.sqrt(abs(np.minimum(left / size, 0.7) - 0.3))
    scores = np.floor(left * 100 / size) + np.trunc(spread * -7) * (size > 50)
    return np.where((free < amount) | (size == 13), -np.inf, scores)


def compiled(size, free, stamps):
    trace = Trace()
    result = rule(trace.column(size), trace.column(free), trace.parameter())
    return Kernel(trace, result, stamps, len(size))


@pytest.mark.parametrize("rows", [8, 9, 31, 1000])
def test_a_kernel_computes_exactly_what_numpy_does(rows):
    dice = np.random.default_rng(rows)
    size = dice.integers(1, 100, rows).astype(float)
    free, out = np.floor(size * dice.random(rows)), np.zeros(rows, np.float32)
    kernel = compiled(size, free, np.ones(rows, np.int64))
    for amount in (1, 17, 60):
        kernel.run(out.ctypes.data, 0, amount)
        assert out.tolist() == rule(size, free, amount).tolist()


def test_only_blocks_with_a_changed_row_are_redone():
    size, stamps, out = np.full(24, 100.0), np.zeros(3, np.int64), np.full(24, -1, "f")
    stamps[1] = 5
    compiled(size, size, stamps).run(out.ctypes.data, 4, 1)
    assert np.flatnonzero(out != -1).tolist() == list(range(8, 16))


@pytest.mark.parametrize(
    "code", [np.log, np.sum, bool, lambda column: column + np.ones(8), lambda column: column // 2]
)
def test_what_only_numpy_can_do_is_refused(code):
    with pytest.raises(UntraceableError):
        code(Trace().column(np.ones(8)))


def test_too_few_rows_are_refused():
    with pytest.raises(UntraceableError):
        compiled(np.ones(7), np.ones(7), np.ones(7, np.int64))
