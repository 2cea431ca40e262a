@STATE_SQL@
-- Gives a table a tick of its own, and moves the table's sequence to that tick's first ID.
CREATE OR REPLACE FUNCTION @OPEN_TICK@(keys regclass) RETURNS bigint
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  ticks CONSTANT regclass := '@STATE@_tick';
  tick bigint;
  id bigint;
BEGIN
  IF NOT EXISTS (
    SELECT FROM pg_depend AS one JOIN pg_depend AS other USING (classid, objid)
    WHERE one.refclassid = 'pg_class'::regclass AND one.refobjid = keys AND classid = 'pg_attrdef'::regclass
      AND other.refclassid = 'pg_proc'::regclass AND other.refobjid = '@NEXT_KEY@'::regproc
  ) THEN
    RAISE EXCEPTION '% is not the sequence of a converted table', keys;
  END IF;
  BEGIN
    PERFORM pg_advisory_xact_lock('pg_class'::regclass::oid::int, ticks::oid::int);
    -- Another session may have opened one meanwhile.
    id := nextval(keys);
    IF id >> @TIME_SHIFT@ < @CLOCK_TICK@ OR id & @NODE_MASK@ <> @PLACED_NODE@ THEN
      tick := greatest(pg_sequence_last_value(ticks) + 1, @CLOCK_TICK@, @FIRST_TICK@);
      IF tick >= @END_TICK@ THEN
        RAISE EXCEPTION 'the layout @LAYOUT@ ran out on @LAST_DATE@';
      ELSIF tick > @CLOCK_TICK@ + @LEAD_TICKS@ THEN
        -- As far ahead of the clock as an ID may be: go on at the clock's pace.
        PERFORM pg_sleep(@TICK_MS@ / 1000.0);
      END IF;
      -- The function of `uniflake sql` shares these two, and must find no word in this tick.
      PERFORM setval('@STATE@_word', (tick + 1) << @SEQUENCE_BITS@), setval(ticks, tick);
      id := setval(keys, (tick << @TIME_SHIFT@) | @PLACED_NODE@ | (@RANDOM@ & @SCATTER_MASK@));
    END IF;
    -- Leaving the block by an error frees the lock now, not at commit. Sequences keep their values.
    RAISE SQLSTATE 'UF001';
  EXCEPTION WHEN SQLSTATE 'UF001' THEN
    RETURN id;
  END;
END
$$;

-- The table's own sequence counts the IDs of a tick, so currval() and lastval() still give the new key.
-- A tick that is full carries over into the node's bits.
CREATE OR REPLACE FUNCTION @NEXT_KEY@(keys regclass) RETURNS bigint LANGUAGE sql VOLATILE AS $$
  SELECT CASE WHEN nextval(keys) >> @TIME_SHIFT@ >= @CLOCK_TICK@ AND currval(keys) & @NODE_MASK@ = @PLACED_NODE@
    THEN currval(keys) ELSE @OPEN_TICK@(keys) END
$$;
