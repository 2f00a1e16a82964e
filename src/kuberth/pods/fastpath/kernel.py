"""Compiles a trace into one loop over the rows, in place of dozens of NumPy passes."""

import ctypes
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from kuberth.framework.columns import Column
from kuberth.pods.fastpath.tracing import LANES, NUMBERS, Trace, UntraceableError

# The last block of rows overlaps the one before it, so none is ever partly outside a column.
_LOOP = """
define void @kernel(ptr %table, ptr %out, i64 %since{parameters}) {{
entry:
  %last = load i64, ptr %table
  %stamps.at = getelementptr i64, ptr %table, i64 1
  %stamps = load ptr, ptr %stamps.at
  {columns}
  {prologue}
  br label %block
block:
  %number = phi i64 [0, %entry], [%following, %next]
  %start = mul i64 %number, {lanes}
  %row = call i64 @llvm.smin.i64(i64 %start, i64 %last)
  %stamp.at = getelementptr i64, ptr %stamps, i64 %number
  %stamp = load i64, ptr %stamp.at
  %stale = icmp sgt i64 %stamp, %since
  br i1 %stale, label %redo, label %next
redo:
  {body}
  %out.at = getelementptr float, ptr %out, i64 %row
  %narrow = fptrunc {numbers} {result} to <{lanes} x float>
  store <{lanes} x float> %narrow, ptr %out.at, align 4
  br label %next
next:
  %following = add i64 %number, 1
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

    `stamps` has a clock for each block of LANES rows. `run(out, since, *parameters)` redoes the
    blocks whose stamp is later than `since`. `out` is the address of a float32 column.
    """

    def __init__(self, trace: Trace, result: Any, stamps: Column, rows: int) -> None:
        if rows < LANES or any(len(column) != rows for column in trace.columns):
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
        )
        try:
            engine = _compile(source)
        except OSError as error:
            raise UntraceableError(f"this system runs no generated code: {error}") from error
        # Sizes and addresses come in a table, so the same code serves any set of nodes.
        addresses = [each.ctypes.data for each in (stamps, *trace.columns)]
        table = np.array([rows - LANES, *addresses], np.uint64)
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
