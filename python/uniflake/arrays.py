"""IDs by the column. Takes NumPy, pandas, polars and Arrow columns, or lists, and gives NumPy arrays.

This module needs NumPy: `pip install uniflake[arrays]`.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._native import IdGenerator, InvalidInputError, Layout, _decode_column, _fill_with_ids, _layout_of, parse_id

__all__ = ["decode", "next_ids", "times"]

# The methods that find a column's nulls and drop them, in pandas, polars and Arrow.
_NULL_METHODS = (("isna", "dropna"), ("is_null", "drop_nulls"), ("is_null", "drop_null"))


def next_ids(n: int, generator: IdGenerator | None = None) -> NDArray[np.int64]:
    """Any number of increasing IDs, from `generator` or else the default one."""
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 0:
        raise InvalidInputError(f"n must be a whole number, 0 or more, not {n!r}")
    ids = np.empty(n, np.int64)
    _fill_with_ids(generator, ids)
    return ids


def times(ids: Any, layout: Layout | str | None = None) -> NDArray[np.datetime64]:
    """Each ID's time, as `datetime64[ms]` in UTC. A null gives `NaT`, as does a number too small to hold a time."""
    return _times(_layout_of(layout), *_read(ids))


def decode(ids: Any, layout: Layout | str | None = None) -> dict[str, NDArray[Any]]:
    """The columns `time`, `node`, and each field of the layout, ready for `DataFrame(...)`.

    If any time is `NaT`, the integer columns are masked arrays, with -1 under the mask.
    """
    layout, (values, nulls) = _layout_of(layout), _read(ids)
    time = _times(layout, values, nulls)
    gaps = np.isnat(time)

    def integers(part: Literal["node"] | int) -> NDArray[np.int64]:
        column = _part(layout, part, values)
        if not gaps.any():
            return column
        column[gaps] = -1
        return np.ma.MaskedArray(column, gaps.copy(), fill_value=-1)

    fields = {name.lstrip("@"): integers(at) for at, name in enumerate(layout.fields) if at > 0}
    return {"time": time, "node": integers("node"), **fields}


def _part(layout: Layout, part: Literal["time", "node"] | int, values: NDArray[Any]) -> NDArray[np.int64]:
    # Read without its sign, a negative number is too wide for every other layout.
    if values.dtype.kind == "i" and layout.bits == 64:
        _refuse_negative(values)
    column = np.empty(len(values), np.int64)
    try:
        _decode_column(layout, part, values, column)
    except InvalidInputError:
        _refuse_negative(values)
        raise
    return column


def _refuse_negative(values: NDArray[Any]) -> None:
    if len(values) and values.min() < 0:
        raise InvalidInputError(f"row {values.argmin()}: {values.min()} is negative, so it is not an ID")


def _times(layout: Layout, values: NDArray[Any], nulls: NDArray[np.bool_] | None) -> NDArray[np.datetime64]:
    column = _part(layout, "time", values).view("datetime64[ms]")
    if nulls is not None:
        column[nulls] = np.datetime64("NaT", "ms")
    return column


def _read(ids: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """A contiguous array of 64-bit integers with 0 for each null, and where the nulls are, if there are any."""
    present, nulls = _without_nulls(ids)
    if present.ndim != 1:
        raise InvalidInputError(f"expected one column of IDs, not an array of {present.ndim} dimensions")
    if len(present) == 0 or present.dtype.kind in "OUT":
        present = np.fromiter(map(parse_id, present), np.uint64, len(present))
    elif present.dtype.kind == "f":
        raise InvalidInputError(
            "this column holds floating-point numbers, where an ID's last digits are lost; read it again from its "
            'source as integers or text. In pandas, read a column with gaps with dtype_backend="numpy_nullable"'
        )
    elif present.dtype.kind not in "iu":
        raise InvalidInputError(f"expected a column of integers, not of {present.dtype}")
    present = np.require(present, np.int64 if present.dtype.kind == "i" else np.uint64, ["C", "A"])
    if nulls is None or not nulls.any():
        return present, None
    values = np.zeros(len(nulls), present.dtype)
    values[~nulls] = present
    return values, nulls


def _without_nulls(ids: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Converting a column with its nulls would turn it into floats."""
    if np.ma.isMaskedArray(ids) and ids.ndim == 1:
        return ids.compressed(), np.ma.getmaskarray(ids)
    for find, drop in _NULL_METHODS:
        if hasattr(ids, find) and hasattr(ids, drop):
            nulls = np.asarray(getattr(ids, find)(), bool)
            return np.asarray(getattr(ids, drop)() if nulls.any() else ids), nulls
    # NumPy would also choose floats for a list that has integers on both sides of 2^63.
    array = np.asarray(ids, object if isinstance(ids, list | tuple) else None)
    if array.dtype != object or array.ndim != 1:
        return array, None
    nulls = np.fromiter((item is None for item in array), bool, len(array))
    return array[~nulls], nulls
