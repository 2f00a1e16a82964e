"""How many of a node's free GPUs the mix of pods can be expected to use.

It is tabled for each number of GPUs over a grid of CPU and memory, and read between the points.
"""

import numpy as np

from kuberth.framework.columns import Column, Rows
from kuberth.pods.plugins.gpu.mix import STEPS, Mix

_POINTS = 64
_MOST_SHAPES = 128
_MOST_GPUS = 16
# The chance that a pod which does not fit is a node's last offer. At zero, any number of nodes
# would count on the same rare small pods.
_IMPATIENCE = 0.15
# What room for a pod with several GPUs adds. Most empty nodes must be broken into sooner or later,
# so a high price would only buy delay with waste.
_RESERVE = 0.15


class _Axis:
    """Amounts of one resource. The points lie closer near zero, where a little decides a fit."""

    def __init__(self, most: int) -> None:
        self._most = float(most)
        self.amounts = self._most * np.linspace(0, 1, _POINTS) ** 2

    def position(self, amounts: Column) -> Column:
        shares = np.minimum(np.maximum(amounts / self._most, 0), 1)
        positions: Column = np.sqrt(shares) * (_POINTS - 1)
        return positions

    def taking(self, amounts: Column) -> Column:
        """For each amount, a matrix from each point to the two around what is left, if it fits."""
        left = self.amounts - amounts[:, None]
        nearness = 1 - abs(self.position(left)[..., None] - np.arange(_POINTS))
        moves: Column = np.maximum(nearness, 0) * (left >= 0)[..., None]
        return moves


class UsableGpus:
    """The tables for one mix. Call it to read them for some nodes."""

    def __init__(self, mix: Mix) -> None:
        self._gpus = min(mix.largest.gpus, _MOST_GPUS)
        self._cpu, self._memory = _Axis(mix.largest.cpu), _Axis(mix.largest.memory)
        tables = np.array([self._filled(mix), _RESERVE * self._room_for_large(mix)])
        # A spare point on each axis gives the last one a neighbour.
        tables = np.pad(tables, ((0, 0), (0, 1), (0, 1), (0, 1)))
        self._second, self._layer, self._line, _ = np.divide(tables.strides, tables.itemsize)
        self._corners = np.array([0, 1, self._line, self._line + 1], np.intp)[:, None, None]
        self._tables = tables.ravel()

    def __call__(self, idle: Column, fragments: Column, cpu: Column, memory: Column) -> Column:
        """For nodes with `idle` GPUs, and with `fragments` that are worth so many more."""
        # A node with more GPUs than the tables counts as several smaller ones.
        scale = np.maximum((idle + fragments) / self._gpus, 1)
        down, line = np.modf(self._cpu.position(cpu / scale))
        across, column = np.modf(self._memory.position(memory / scale))
        up, layer = np.modf((idle + fragments) / scale)
        layers = np.array([layer, layer + 1, np.floor(idle / scale)]) * self._layer
        layers[2] += self._second
        first = (layers + (line * self._line + column)).astype(np.intp)
        corners = self._tables.take(first + self._corners)
        edges = _between(corners[:2], corners[2:], down)
        fewer, more, reserve = _between(edges[0], edges[1], across)
        worth: Column = (_between(fewer, more, up) + reserve) * scale
        return worth

    def _filled(self, mix: Mix) -> Column:
        """Dynamic programming: draw a pod, place it if it fits, and go on from what is left."""
        copies = STEPS // mix.part  # A fraction stands for a device full of its like.
        rows, shares = _sample(mix.of_pods / copies)
        by_cpu = self._cpu.taking((mix.cpu * copies)[rows])
        by_memory = self._memory.taking((mix.memory * copies)[rows]).transpose(0, 2, 1)
        filled = np.zeros((self._gpus + 1, _POINTS, _POINTS))
        for free in range(int(mix.gpus[rows].min()), self._gpus + 1):
            few = mix.gpus[rows] <= free
            takes, share = mix.gpus[rows][few].astype(np.intp), shares[few]
            gains = by_cpu[few] @ (filled[free - takes] + takes[:, None, None]) @ by_memory[few]
            fitting = by_cpu[few].sum(2).T * share @ by_memory[few].sum(1)
            ending = _IMPATIENCE * (share.sum() - fitting)
            mean = np.tensordot(share, gains, 1) / (fitting + ending)
            # More room never hurts, though it lets in pods that use it up sooner.
            filled[free] = np.maximum.accumulate(np.maximum.accumulate(mean, 0), 1)
        return filled

    def _room_for_large(self, mix: Mix) -> Column:
        """The GPUs that each shape with several could take alone, by its share of the demand."""
        room = np.zeros((self._gpus + 1, _POINTS, _POINTS))
        idle = np.arange(self._gpus + 1)[:, None, None]
        for row, share in zip(*_sample(mix.of_gpus * (mix.gpus > 1)), strict=True):
            by_cpu = self._cpu.amounts[:, None] // mix.cpu[row] if mix.cpu[row] else idle
            by_memory = self._memory.amounts // mix.memory[row] if mix.memory[row] else idle
            copies = np.minimum(np.minimum(by_cpu, by_memory), idle // mix.gpus[row])
            room += share * mix.gpus[row] * copies
        return room


def _between(low: Column, high: Column, share: Column) -> Column:
    value: Column = low + (high - low) * share
    return value


def _sample(weights: Column) -> tuple[Rows, Column]:
    """The rows that stand for all, and their weights. Of too many, take some at even steps."""
    rows = weights.nonzero()[0]
    if len(rows) <= _MOST_SHAPES:
        return rows, weights[rows]
    each = weights.sum() / _MOST_SHAPES
    marks = (np.arange(_MOST_SHAPES) + 0.5) * each
    rows, counts = np.unique(weights.cumsum().searchsorted(marks), return_counts=True)
    return rows, counts * each
