-- IDs of the layout @LAYOUT@ for node @NODE@, made inside PostgreSQL.
-- No other schema, database or generator may use this node. Running this again is safe.

@STATE_SQL@
CREATE OR REPLACE FUNCTION @NEXT_ID@() RETURNS bigint
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  ticks CONSTANT regclass := '@STATE@_tick';
  words CONSTANT regclass := '@STATE@_word';
  earliest CONSTANT bigint := greatest(@CLOCK_TICK@, @FIRST_TICK@);
  tick bigint;
  word bigint;
BEGIN
  LOOP
    -- A word counts only if its tick was open before it was drawn. So one that overflows a tick is
    -- thrown away, and the setval below, which is for a later tick, undoes none that counts.
    tick := coalesce(pg_sequence_last_value(ticks), -1);
    word := nextval(words);
    EXIT WHEN word >> @SEQUENCE_BITS@ = tick AND tick >= earliest;

    -- The tick is full or past. One session opens the next.
    word := NULL;
    BEGIN
      PERFORM pg_advisory_xact_lock('pg_class'::regclass::oid::int, ticks::oid::int);
      IF coalesce(pg_sequence_last_value(ticks), -1) = tick THEN
        tick := greatest(tick + 1, earliest);
        IF tick >= @END_TICK@ THEN
          RAISE EXCEPTION 'the layout @LAYOUT@ ran out on @LAST_DATE@';
        ELSIF tick > @CLOCK_TICK@ + @LEAD_TICKS@ THEN
          -- As far ahead of the clock as an ID may be: go on at the clock's pace.
          PERFORM pg_sleep(@TICK_MS@ / 1000.0);
        END IF;
        -- Starting at 0 would put every ID of a slow stream in one shard of id % n. The start is
        -- random, so that two databases which share a node by mistake seldom give the same ID.
        word := setval(words, (tick << @SEQUENCE_BITS@) | CASE tick
          WHEN earliest THEN @RANDOM@ & @SCATTER_MASK@ ELSE 0 END);
        PERFORM setval(ticks, tick);
      END IF;
      -- Leaving the block by an error frees the lock now, not at commit. Sequences keep their values.
      RAISE SQLSTATE 'UF001';
    EXCEPTION WHEN SQLSTATE 'UF001' THEN
      EXIT WHEN word IS NOT NULL;
    END;
  END LOOP;
  RETURN (tick << @TIME_SHIFT@) | @PLACED_NODE@ | ((word & @SEQUENCE_MASK@) << @SEQUENCE_SHIFT@);
END
$$;

-- NULL for a number that is too small to hold a time, such as a converted table's old key.
CREATE OR REPLACE FUNCTION @DECODE@(bigint, OUT "time" timestamptz, @FIELD_NAMES@)
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
  SELECT
    pg_catalog.to_timestamp((@EPOCH_MS@ + (($1 >> @TIME_SHIFT@) & @TIME_MASK@) * @TICK_MS@) / 1000.0),
    @FIELD_VALUES@
  -- The upper half of a 64-bit layout is negative as a bigint.
  WHERE $1 >= @FIRST_TIMED_ID@ OR ($1 < 0 AND @BITS@ = 64)
$$;
