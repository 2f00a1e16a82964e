"""Compiles a trace into one loop over the rows, in place of dozens of NumPy passes."""

import ctypes
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.fastpath.tracing import LANES, NUMBERS, TRUTHS, Trace, UntraceableError

# The last block of rows overlaps the one before it, so none is ever partly outside a column.
_LOOP = """
define void @kernel(ptr %table, ptr %out, i64 %since{parameters}) {{
entry:
  %last = load i64, ptr %table
  %stamps.at = getelementptr i64, ptr %table, i64 1
  %stamps = load ptr, ptr %stamps.at
  {columns}
  {prologue}
  %since.one = insertelement {times} poison, i64 %since, i32 0
  %since.all = shufflevector {times} %since.one, {times} poison, <{lanes} x i32> zeroinitializer
  br label %block
block:
  %start = phi i64 [0, %entry], [%following, %next]
  %row = call i64 @llvm.smin.i64(i64 %start, i64 %last)
  %stamp.at = getelementptr i64, ptr %stamps, i64 %row
  %stamp = load {times}, ptr %stamp.at, align 8
  %newer = icmp sgt {times} %stamp, %since.all
  %stale = call i1 @llvm.vector.reduce.or.v{lanes}i1({truths} %newer)
  br i1 %stale, label %redo, label %next
redo:
  {body}
  %out.at = getelementptr double, ptr %out, i64 %row
  store {numbers} {result}, ptr %out.at, align 8
  br label %next
next:
  %following = add i64 %start, {lanes}
  %done = icmp eq i64 %row, %last
  br i1 %done, label %exit, label %block
exit:
  ret void
}}
"""
_COLUMN = """
  %column.{n}.at = getelementptr i64, ptr %table, i64 {place}
  %column.{n} = load ptr, ptr %column.{n}.at
"""


class Kernel:
    """A trace as machine code.

    `run(out, since, *parameters)` redoes the rows whose stamp is later than `since`. `out` is
    the address of a float64 column that is as long as `stamps`.
    """

    def __init__(self, trace: Trace, result: Any, stamps: Column) -> None:
        if len(stamps) < LANES or any(len(column) != len(stamps) for column in trace.columns):
            raise UntraceableError("too few rows")
        if not find_spec("llvmlite"):
            raise UntraceableError("llvmlite is not installed")
        stored = trace.number(result)
        source = _LOOP.format(
            parameters="".join(f", double %p{n}" for n in range(trace.parameters)),
            prologue="\n".join(trace.prologue),
            body="\n".join(trace.body),
            result=stored,
            columns="\n".join(_COLUMN.format(n=n, place=n + 2) for n in range(len(trace.columns))),
            lanes=LANES,
            numbers=NUMBERS,
            truths=TRUTHS,
            times=f"<{LANES} x i64>",
        )
        try:
            engine = _compile(source)
        except OSError as error:
            raise UntraceableError(f"this system runs no generated code: {error}") from error
        # Sizes and addresses come in a table, so the same code serves any set of nodes.
        addresses = [each.ctypes.data for each in (stamps, *trace.columns)]
        table = np.array([len(stamps) - LANES, *addresses], np.uint64)
        types = *[ctypes.c_void_p] * 2, ctypes.c_int64, *[ctypes.c_double] * trace.parameters
        run: Any = ctypes.PYFUNCTYPE(None, *types)(engine.get_function_address("kernel"))
        run.keeps_alive = engine, table, trace.columns, stamps
        self.run: Callable[..., None] = partial(run, table.ctypes.data)


def is_loaded() -> bool:
    """Whether a kernel has been compiled, which makes any further one cheap."""
    return bool(_compile.cache_info().currsize)


@lru_cache(maxsize=32)
def _compile(source: str) -> Any:
    from llvmlite import binding as llvm

    llvm.check_jit_execution()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
    engine.finalize_object()
    return engine
