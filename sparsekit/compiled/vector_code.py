"""Teaches numba the functions and operators of `vectors`, as LLVM's instructions on vectors."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sparsekit.compiled import vectors
from sparsekit.compiled.vectors import COLUMNS, LANES

_INDEX = ir.IntType(32)
_ARITHMETIC = {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv, operator.itruediv),
}


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({dtype}, {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width))


def _define[F: Callable[..., Any]](function: Any, typer: Callable[..., Any], *kinds: Any) -> Callable[[F], F]:
    """`typer` takes the arguments' types and gives the result's, or None. The decorated function emits the code."""
    type_callable(function)(lambda context: typer)
    return lower_builtin(function, *kinds)


def _vector_for(values: Any, width: Any) -> VectorType | None:
    return VectorType(values.dtype, width.literal_value) if isinstance(width, types.IntegerLiteral) else None


def _same(vector: Any) -> VectorType | None:
    return vector if isinstance(vector, VectorType) else None


def _address(builder: Any, values: Any, at: Any, vector: ir.VectorType) -> Any:
    return builder.bitcast(builder.gep(values, [at]), vector.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: Iterable[int]) -> Any:
    lanes = list(picks)
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(lanes))(lanes))


def _call(builder: Any, name: str, vector: Any, result: Any, flags: tuple[str, ...] = ()) -> Any:
    name = f"llvm.{name}.v{vector.type.count}{vector.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector.type]), name)
    return builder.call(function, [vector], fastmath=flags)


def _define_arithmetic(function: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> VectorType | None:
        return _same(left) if right == left or isinstance(right, types.Number) else None

    @_define(function, typer, VectorType, types.Any)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (left, right), (vector, other) = arguments, signature.args
        if other != vector:
            number = context.cast(builder, right, other, vector.dtype)
            right = builder.insert_element(left.type(None), number, _INDEX(0))
            right = _shuffle(builder, right, right, [0] * vector.width)
        # A product may fuse with a sum. numba would give an instruction with no flag all the liberties of fast math.
        return getattr(builder, instruction)(left, right, flags=["contract"])


for _instruction, _functions in _ARITHMETIC.items():
    for _function in _functions:
        _define_arithmetic(_function, _instruction)


@_define(vectors.load, lambda values, at, width: _vector_for(values, width), types.VarArg(types.Any))
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values, at, _ = arguments
    return builder.load(_address(builder, values, at, context.get_value_type(signature.return_type)), align=4)


@_define(vectors.store, lambda values, at, vector: types.none, types.CPointer, types.Integer, VectorType)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values, at, vector = arguments
    builder.store(vector, _address(builder, values, at, vector.type), align=4)
    return context.get_dummy_value()


@_define(
    vectors.load_columns,
    lambda values, starts, first, offset: types.UniTuple(VectorType(values.dtype, LANES), COLUMNS),
    types.VarArg(types.Any),
)
def _load_columns(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Two transposes of four by four, side by side, since shuffles within half of a register are the cheap ones."""
    values, starts, first, offset = arguments
    row = ir.VectorType(context.get_value_type(signature.args[0].dtype), COLUMNS)
    places = (builder.load(builder.gep(starts, [builder.add(first, first.type(lane))])) for lane in range(LANES))
    rows = [builder.load(_address(builder, values, builder.add(place, offset), row), align=4) for place in places]
    a, b, c, d = (_shuffle(builder, rows[lane], rows[lane + COLUMNS], range(LANES)) for lane in range(COLUMNS))
    columns = []
    for singles in ((0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)):
        upper, lower = _shuffle(builder, a, b, singles), _shuffle(builder, c, d, singles)
        for pairs in ((0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)):
            columns.append(_shuffle(builder, upper, lower, pairs))
    return context.make_tuple(builder, signature.return_type, columns)


@_define(vectors.zeros_for, _vector_for, types.VarArg(types.Any))
def _zeros_for(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_value_type(signature.return_type)(None)


@_define(vectors.square_roots, _same, VectorType)
def _square_roots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call(builder, "sqrt", arguments[0], arguments[0].type)


@_define(abs, _same, VectorType)
def _magnitudes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call(builder, "fabs", arguments[0], arguments[0].type)


@_define(vectors.larger, lambda first, second: _same(first), VectorType, VectorType)
def _larger(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)


@_define(vectors.largest, lambda vector: vector.dtype, VectorType)
def _largest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", arguments[0], arguments[0].type.element, ("nnan", "nsz"))
