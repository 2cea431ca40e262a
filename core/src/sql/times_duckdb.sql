-- Times of IDs of the layout @LAYOUT@. These need no node, and keep no state.

-- NULL for a number that is too small to hold a time, such as a converted table's old key.
CREATE OR REPLACE MACRO @TIME@(id) AS CASE WHEN id::BIGINT >= @FIRST_TIMED_ID@
  THEN make_timestamptz(((id::BIGINT >> @TIME_SHIFT@) * @TICK_MS@ + @EPOCH_MS@) * 1000) END;

-- The ends of a range of time, as in: WHERE id BETWEEN @NAME@_min_id_at(…) AND @NAME@_max_id_at(…)
CREATE OR REPLACE MACRO @MIN_ID_AT@(moment) AS CASE WHEN moment::TIMESTAMPTZ < make_timestamptz(@EPOCH_MS@::BIGINT * 1000) THEN 0
  WHEN moment::TIMESTAMPTZ >= make_timestamptz(@END_MS@::BIGINT * 1000) THEN 9223372036854775807
  ELSE ((epoch_us(moment::TIMESTAMPTZ) // 1000 - @EPOCH_MS@) // @TICK_MS@) << @TIME_SHIFT@ END;

CREATE OR REPLACE MACRO @MAX_ID_AT@(moment) AS CASE WHEN moment::TIMESTAMPTZ < make_timestamptz(@EPOCH_MS@::BIGINT * 1000) THEN -1
  ELSE @MIN_ID_AT@(moment) | ((1::BIGINT << @TIME_SHIFT@) - 1) END;
