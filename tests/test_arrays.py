"""uniflake.arrays, on each library's own columns."""

import re
import sqlite3
from contextlib import closing
from io import StringIO

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import uniflake
from support import ids
from uniflake import arrays

IDS = [1541815603606036481, 856165981072306191, 1149853488624234497]
GAPPED = [IDS[0], None, IDS[2]]
WHOLE = {
    "int64": np.array(IDS),
    "uint64": np.array(IDS, np.uint64),
    "big-endian": np.array(IDS, ">i8"),
    "strided": np.repeat(IDS, 2)[::2],
    "text": np.array([str(id) for id in IDS]),
    "list": IDS,
    "pandas": pd.Series(IDS, index=[7, 3, 5]),
    "pandas index": pd.Index(IDS),
    "polars": pl.Series(IDS),
    "arrow": pa.array(IDS),
}
WITH_NULLS = {
    "masked": np.ma.masked_less(np.array([IDS[0], -5, IDS[2]]), 0),
    "list": GAPPED,
    "pandas": pd.Series(GAPPED, dtype="Int64"),
    "pandas on arrow": pd.Series(GAPPED, dtype="uint64[pyarrow]"),
    "pandas text": pd.Series([id and str(id) for id in GAPPED], dtype="string"),
    "polars": pl.Series(GAPPED),
    "arrow": pa.array(GAPPED),
    "arrow in chunks": pa.chunked_array([GAPPED[:2], GAPPED[2:]], pa.uint64()),
}


def by_decode(id, layout="twitter"):
    parts = uniflake.decode(id, layout)
    return {"time": np.datetime64(parts.unix_ms, "ms"), "node": parts.node, **parts.fields}


def row(columns, at):
    return {name: column[at] for name, column in columns.items()}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_column_decodes_as_its_ids_do(kind):
    columns, times = arrays.decode(WHOLE[kind], "twitter"), arrays.times(WHOLE[kind], "twitter")
    assert [row(columns, at) for at in range(3)] == [by_decode(id) for id in IDS]
    assert times.dtype == "datetime64[ms]" and (times == columns["time"]).all()


@pytest.mark.parametrize("kind", WITH_NULLS)
def test_nulls_stay_null_and_cost_no_digit(kind):
    columns = arrays.decode(WITH_NULLS[kind], "twitter")
    assert [row(columns, at) for at in (0, 2)] == [by_decode(IDS[0]), by_decode(IDS[2])]
    assert pd.DataFrame(columns).isna().sum(axis=1).tolist() == [0, 5, 0]
    assert np.isnat(arrays.times(WITH_NULLS[kind], "twitter")).tolist() == [False, True, False]


@pytest.mark.parametrize("layout", ["discord", "sonyflake", "js53", "epoch=0,tick=7ms,time:40,a:3,@b:4,sequence:5,c:2"])
def test_every_kind_of_layout(layout):
    column = np.random.default_rng(1).integers(0, 2 ** uniflake.Layout(layout).bits, 500, np.uint64)
    columns = arrays.decode(column, layout)
    assert [row(columns, at) for at in range(500)] == [by_decode(id, layout) for id in column]


@pytest.mark.parametrize("layout", ["twitter", "sonyflake", "js53"])
def test_old_keys_hold_no_time(layout):
    column = [1, 2**31 - 1, 2**50]
    assert np.isnat(arrays.times(column, layout)).tolist() == [True, True, False]
    columns = arrays.decode(column, layout)
    assert columns["node"].mask.tolist() == [True, True, False] and row(columns, 2) == by_decode(2**50, layout)


@pytest.mark.parametrize("empty", [[], np.array([]), pd.Series([None], dtype="Int64"), pa.array([None]), [None]])
def test_a_column_with_no_id(empty):
    assert np.isnat(arrays.times(empty, "twitter")).tolist() == [True] * len(empty)


@pytest.mark.parametrize(
    ("column", "layout", "cause"),
    [
        (np.array(IDS, float), "twitter", "digits are lost"),
        (pd.Series(GAPPED), "twitter", 'dtype_backend="numpy_nullable"'),
        (pl.Series([1.5e18, None]), "twitter", "digits are lost"),
        ([IDS[0], 1.5e18], "twitter", "digits are lost"),
        (np.array([5, -1]), "twitter", "row 1: -1 is negative"),
        (np.array([5, -1]), "discord", "row 1: -1 is negative"),
        (np.array([5, 2**53]), "js53", "row 1: 9007199254740992 does not fit"),
        (np.array([True]), "twitter", "not of bool"),
        (pd.DataFrame({"id": IDS}), "twitter", "2 dimensions"),
        (IDS[0], "twitter", "0 dimensions"),
    ],
)
def test_what_is_not_a_column_of_ids_is_refused(column, layout, cause):
    with pytest.raises(uniflake.UniflakeError, match=re.escape(cause)) as refusal:
        arrays.times(column, layout)
    assert refusal.value.kind == "invalid_input"


def test_the_advice_for_pandas_keeps_every_digit_beside_a_null():
    with closing(sqlite3.connect(":memory:")) as database:
        query = "SELECT ? AS id UNION ALL SELECT ? UNION ALL SELECT ?"
        frames = [pd.read_sql_query(query, database, params=GAPPED, dtype_backend="numpy_nullable")]
    frames.append(pd.read_csv(StringIO(f"id,n\n{IDS[0]},1\n,2\n{IDS[2]},3\n"), dtype_backend="numpy_nullable"))
    for frame in frames:
        assert frame["id"].tolist() == [IDS[0], pd.NA, IDS[2]]
        assert np.isnat(arrays.times(frame["id"], "twitter")).tolist() == [False, True, False]


def test_next_ids_has_no_limit_of_a_million(state_dir):
    generator = uniflake.IdGenerator(layout="wide", node="random", state_dir=state_dir)
    before, drawn = generator.next_id(), arrays.next_ids(3_000_000, generator)
    assert drawn.dtype == np.int64 and len(drawn) == 3_000_000
    assert ids.is_increasing([before, *drawn, generator.next_id()]) and len(arrays.next_ids(0, generator)) == 0
    with pytest.raises(uniflake.UniflakeError, match="whole number"):
        arrays.next_ids(-1, generator)


def test_the_package_does_not_need_numpy(script):
    assert script("python", "import sys; uniflake.next_id(); print('numpy' in sys.modules)") == "False\n"
