DO $$
DECLARE
  pool bigint[];
BEGIN
  IF to_regclass('uniflake_leases') IS NOT NULL THEN
    pool := (SELECT regexp_match(marker, 'nodes=([0-9]+)-([0-9]+)') FROM uniflake_leases WHERE layout = 'marker');
  END IF;
  IF @NODE_COUNT@ > 1
    AND @NODE@ BETWEEN pool[1] AND (CASE WHEN pool[2] < @NODE_COUNT@ THEN pool[2] ELSE @LAST_LEASED_NODE@ END)
  THEN
    RAISE EXCEPTION 'node @NODE@ is in the pool that this database leases from, %-%; give --node one outside it',
      pool[1], pool[2];
  END IF;

  IF to_regnamespace('@HOME@') IS NULL THEN
    CREATE SCHEMA @HOME@;
    GRANT USAGE ON SCHEMA @HOME@ TO PUBLIC;
  END IF;
  -- Sequences that lie beside the functions move, and every function that names them follows.
  IF to_regclass('@STATE@_tick') IS NULL AND to_regclass('@FORMER_STATE@_tick') IS NOT NULL THEN
    ALTER SEQUENCE @FORMER_STATE@_tick SET SCHEMA @HOME@;
    ALTER SEQUENCE @FORMER_STATE@_word SET SCHEMA @HOME@;
    EXECUTE (
      SELECT coalesce(string_agg(replace(pg_get_functiondef(oid), '@FORMER_STATE@_', '@STATE@_'), ';'), '')
      FROM pg_proc WHERE strpos(prosrc, '@FORMER_STATE@_') > 0
    );
  END IF;
END
$$;

-- The tick from which IDs are being given, and the last tick and sequence number as one integer.
-- Never reset either, and keep CACHE 1.
CREATE SEQUENCE IF NOT EXISTS @STATE@_tick AS bigint MINVALUE 0 CACHE 1 NO CYCLE;
CREATE SEQUENCE IF NOT EXISTS @STATE@_word AS bigint MINVALUE 0 CACHE 1 NO CYCLE;
