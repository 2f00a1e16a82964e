"""Records what array code does to one row, as LLVM instructions.

A rule is written once, for NumPy. Run on these stand-ins for its columns, it writes out the same
float64 operations in the same order, so compiled code cannot round or decide otherwise.
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kuberth.framework.columns import Column
from kuberth.pods.cache.rows import BLOCK

LANES = BLOCK
NUMBERS = f"<{LANES} x double>"
TRUTHS = f"<{LANES} x i1>"

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "olt", "less_equal": "ole", "greater": "ogt", "equal": "oeq"}
_LOGIC = {"bitwise_or": "or", "bitwise_and": "and"}
_FUNCTIONS = {"floor": "floor", "trunc": "trunc", "absolute": "fabs", "sqrt": "sqrt"}


class UntraceableError(Exception):
    """The code does something that only NumPy can."""


class Value(NDArrayOperatorsMixin):
    """Stands for a column of float64 or of booleans."""

    dtype = np.dtype(float)

    def __init__(self, trace: "Trace", name: str, is_mask: bool = False) -> None:
        self.trace = trace
        self.name = name
        self.is_mask = is_mask

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **more: Any) -> "Value":
        if method != "__call__" or more:
            raise UntraceableError(f"{ufunc.__name__}.{method}")
        return self.trace.apply(ufunc.__name__, *inputs)

    def __array_function__(self, func: Callable[..., Any], _: Any, args: Any, more: Any) -> "Value":
        if func is not np.where or len(args) != 3:
            raise UntraceableError(func.__name__)
        return self.trace.choose(*args)

    def __bool__(self) -> bool:
        raise UntraceableError("a branch on a column")


class Parameter(Value):
    """Stands for a number that is given anew on each call, and is never zero."""

    def __bool__(self) -> bool:
        return True


class Trace:
    """The instructions for `LANES` rows, from the one that `%row` names."""

    def __init__(self) -> None:
        self.parameters = 0
        self.prologue: list[str] = []
        self.body: list[str] = []
        self.columns: list[Column] = []
        """The code finds the first row of the nth column at `%column.n`."""
        self._known: dict[str, Value] = {}

    def parameter(self) -> Parameter:
        """A stand-in for the next argument of the compiled function."""
        name = f"%p{self.parameters}"
        self.parameters += 1
        self.prologue += [
            f"{name}.one = insertelement {NUMBERS} poison, double {name}, i32 0",
            f"{name}.all = shufflevector {NUMBERS} {name}.one, {NUMBERS} poison, "
            f"<{LANES} x i32> zeroinitializer",
        ]
        return Parameter(self, f"{name}.all")

    def column(self, column: Column) -> Value:
        """A stand-in for a column, which the code reads afresh on each call."""
        if column.dtype != np.float64 or not column.flags.c_contiguous:
            raise UntraceableError(f"a column of {column.dtype}")
        if not any(each is column for each in self.columns):
            self.columns.append(column)
        number = next(n for n, each in enumerate(self.columns) if each is column)
        place = self._emit(f"getelementptr double, ptr %column.{number}, i64 %row")
        return self._emit(f"load {NUMBERS}, ptr {place.name}, align 8")

    def apply(self, operation: str, *inputs: Any) -> Value:
        """Record the NumPy ufunc of this name."""
        all_masks = all(isinstance(each, Value) and each.is_mask for each in inputs)
        if all_masks and operation in _LOGIC:
            return self._emit(
                f"{_LOGIC[operation]} {TRUTHS} {inputs[0].name}, {inputs[1].name}", True
            )
        if all_masks:
            raise UntraceableError(f"{operation} of masks, which NumPy keeps boolean")
        operands = ", ".join(map(self.number, inputs))
        if operation in _ARITHMETIC:
            return self._emit(f"{_ARITHMETIC[operation]} {NUMBERS} {operands}")
        if operation in _COMPARISONS:
            return self._emit(f"fcmp {_COMPARISONS[operation]} {NUMBERS} {operands}", True)
        if operation in _FUNCTIONS:
            function = f"@llvm.{_FUNCTIONS[operation]}.v{LANES}f64"
            return self._emit(f"call {NUMBERS} {function}({NUMBERS} {operands})")
        if operation in ("maximum", "minimum"):
            first_wins = self.apply("greater" if operation == "maximum" else "less", *inputs)
            return self.choose(first_wins, *inputs)
        raise UntraceableError(operation)

    def choose(self, condition: Any, then: Any, otherwise: Any) -> Value:
        """Record `numpy.where`."""
        if not (isinstance(condition, Value) and condition.is_mask):
            raise UntraceableError("a condition that is not a mask")
        choices = f"{NUMBERS} {self.number(then)}, {NUMBERS} {self.number(otherwise)}"
        return self._emit(f"select {TRUTHS} {condition.name}, {choices}")

    def number(self, value: Any) -> str:
        """An operand, as float64."""
        if isinstance(value, Value):
            if value.is_mask:
                value = self._emit(f"uitofp {TRUTHS} {value.name} to {NUMBERS}")
            return str(value.name)
        if not isinstance(value, int | float):
            raise UntraceableError(f"an operand of type {type(value).__name__}")
        return f"splat (double 0x{struct.pack('>d', value).hex()})"

    def _emit(self, instruction: str, is_mask: bool = False) -> Value:
        if instruction not in self._known:
            name = f"%v{len(self._known)}"
            self.body.append(f"{name} = {instruction}")
            self._known[instruction] = Value(self, name, is_mask)
        return self._known[instruction]
