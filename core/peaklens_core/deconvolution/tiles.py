"""An 8 × 8 block of float32 that Numba kernels hold in vector registers.

Numba only vectorises simple loops over memory. A tile is one LLVM vector value, so products over
many reads stay in registers, and LLVM splits it to suit any processor. Tiles support + - * /
with each other and with numbers. Nothing here checks array bounds.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

SIDE = 8
LANES = SIDE * SIDE
# Products are kept near 2**HEADROOM, so that eight factors between 1e-8 and 10 fit a float32.
HEADROOM = 96

Tile = Any  # for annotations: a tile exists only inside kernels

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_FUSE = ("contract",)


class _TileType(types.Type):
    pass


_tile = _TileType("Tile")


@register_model(_TileType)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, first: Any, lanes: Any, second: Any = None) -> Any:
    mask = [int(lane) for lane in lanes]
    mask_value = ir.Constant(ir.VectorType(_INT, len(mask)), mask)
    return builder.shuffle_vector(first, first if second is None else second, mask_value)


def _repeat(builder: Any, number: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(_FLOAT, 1), None), number, _INT(0))
    return _shuffle(builder, one, [0] * lanes)


def _ints(value: int) -> Any:
    return ir.Constant(_INTS, [value] * LANES)


def _as_tile(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _tile:
        return value
    return _repeat(builder, context.cast(builder, value, kind, types.float32), LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> Any:
    """A pointer to `lanes` floats, from the array and the index that lead the arguments."""
    assert signature.args[0].dtype == types.float32 and signature.args[0].layout == "C"
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    start = builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)])
    return builder.bitcast(start, ir.VectorType(_FLOAT, lanes).as_pointer())


@intrinsic
def full(typing: Any, value: Any) -> Any:
    """A tile of one number."""
    return _tile(value), lambda context, builder, _, args: _as_tile(context, builder, *args, value)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """64 consecutive values, row by row."""
    return _tile(array, index), lambda *call: call[1].load(_address(*call, LANES), align=4)


@intrinsic
def store(typing: Any, array: Any, index: Any, tile: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, LANES), align=4)

    return types.void(array, index, tile), emit


@intrinsic
def across(typing: Any, array: Any, index: Any, scale: Any, shift: Any) -> Any:
    """Every row is `array[index:index + 8] * scale + shift`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = builder.load(_address(context, builder, signature, args, SIDE), align=4)
        row = builder.fmul(row, _repeat(builder, args[2], SIDE), flags=_FUSE)
        row = builder.fadd(row, _repeat(builder, args[3], SIDE), flags=_FUSE)
        return _shuffle(builder, row, list(range(SIDE)) * SIDE)

    return _tile(array, index, types.float32, types.float32), emit


@intrinsic
def down(typing: Any, array: Any, index: Any) -> Any:
    """Every column is `array[index:index + 8]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.bitcast(_address(context, builder, signature, args, 1), _FLOAT.as_pointer())
        # Eight broadcast loads are cheaper than one load and eight permutations.
        numbers = [builder.load(builder.gep(start, [_INT(row)])) for row in range(SIDE)]
        parts = [_repeat(builder, number, SIDE) for number in numbers]
        while len(parts) > 1:
            lanes = range(2 * parts[0].type.count)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [_shuffle(builder, first, lanes, second) for first, second in pairs]
        return parts[0]

    return _tile(array, index), emit


@intrinsic
def split(typing: Any, tile: Any) -> Any:
    """For a positive tile: it scaled into [2**HEADROOM, 2**(HEADROOM+1)), and log2 of the rest."""
    pair = types.UniTuple(_tile, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INTS)
        scaled = builder.or_(builder.and_(bits, _ints(0x7FFFFF)), _ints((127 + HEADROOM) << 23))
        exponent = builder.sub(builder.lshr(bits, _ints(23)), _ints(127 + HEADROOM))
        parts = builder.bitcast(scaled, _FLOATS), builder.sitofp(exponent, _FLOATS)
        return context.make_tuple(builder, pair, parts)

    return pair(tile), emit


@intrinsic
def whole_power_of_two(typing: Any, tile: Any) -> Any:
    """For values from -126 to 127: 2**floor(tile), and the fraction that is left."""
    pair = types.UniTuple(_tile, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.fadd(args[0], ir.Constant(_FLOATS, [127.0] * LANES))
        whole = builder.fptosi(biased, _INTS)
        power = builder.bitcast(builder.shl(whole, _ints(23)), _FLOATS)
        fraction = builder.fsub(biased, builder.sitofp(whole, _FLOATS))
        return context.make_tuple(builder, pair, (power, fraction))

    return pair(tile), emit


@intrinsic
def sqrt(typing: Any, tile: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(get_or_insert_function(builder.module, kind, "llvm.sqrt.v64f32"), args)

    return _tile(tile), emit


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _reduction(combine: Callable[..., Any]) -> Any:
    def reduce(typing: Any, tile: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[0]
            while (half := value.type.count // 2) >= 1:
                halves = (_shuffle(builder, value, range(k, k + half)) for k in (0, half))
                value = combine(builder, *halves)
            return builder.extract_element(value, _INT(0))

        return types.float32(tile), emit

    return intrinsic(reduce)


def _define(function: Any, combine: Callable[..., Any]) -> None:
    """Let kernels call `function` on two tiles, or on a tile and a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = zip(args, signature.args, strict=True)
        return combine(builder, *(_as_tile(context, builder, *pair) for pair in operands))

    type_callable(function)(lambda _: lambda a, b: _tile if _tile in (a, b) else None)
    for operands in (_TileType, _TileType), (_TileType, types.Number), (types.Number, _TileType):
        lower_builtin(function, *operands)(emit)


def maximum(first: Tile, second: Tile) -> Tile:
    """The larger value in each lane."""


largest = _reduction(_larger)
total = _reduction(ir.IRBuilder.fadd)
_define(maximum, _larger)
_define(operator.add, partial(ir.IRBuilder.fadd, flags=_FUSE))
_define(operator.sub, partial(ir.IRBuilder.fsub, flags=_FUSE))
_define(operator.mul, partial(ir.IRBuilder.fmul, flags=_FUSE))
_define(operator.truediv, ir.IRBuilder.fdiv)
