-- Times of IDs of the layout @LAYOUT@. These need no node, and keep no state.
-- None is STRICT, since PostgreSQL would then not inline it. Each gives NULL for NULL all the same.

-- NULL for a number that is too small to hold a time, such as a converted table's old key.
CREATE OR REPLACE FUNCTION @TIME@(id bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN id >= @FIRST_TIMED_ID@
    THEN pg_catalog.to_timestamp(((id >> @TIME_SHIFT@) * @TICK_MS@ + @EPOCH_MS@)::float8 / 1000) END
$$;

-- The ends of a range of time, as in: WHERE id BETWEEN @NAME@_min_id_at(…) AND @NAME@_max_id_at(…)
CREATE OR REPLACE FUNCTION @MIN_ID_AT@(at timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN at < pg_catalog.to_timestamp(@EPOCH_MS@ / 1000.0) THEN 0
    WHEN at >= pg_catalog.to_timestamp(@END_MS@ / 1000.0) THEN 9223372036854775807
    ELSE (floor(extract(epoch FROM at - 'epoch') * 1000)::bigint - @EPOCH_MS@) / @TICK_MS@ << @TIME_SHIFT@ END
$$;

CREATE OR REPLACE FUNCTION @MAX_ID_AT@(at timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN at < pg_catalog.to_timestamp(@EPOCH_MS@ / 1000.0) THEN -1
    ELSE @MIN_ID_AT@(at) | ((1::bigint << @TIME_SHIFT@) - 1) END
$$;
