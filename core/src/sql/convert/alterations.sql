DECLARE
  usual_timeout CONSTANT text := current_setting('lock_timeout');
  next_key bigint;
BEGIN
  -- A long wait for a lock would hold every other client up, or end one of them as a deadlock.
  PERFORM set_config('lock_timeout', '200ms', true);
  FOR attempt IN 1..100 LOOP
    BEGIN
      IF attempt % 2 = 1 THEN LOCK @TABLES@; ELSE LOCK @REVERSED@; END IF;
      EXIT;
    EXCEPTION WHEN lock_not_available THEN
      IF attempt = 100 THEN RAISE; END IF;
      PERFORM pg_sleep(0.4);
    END;
  END LOOP;
  PERFORM set_config('lock_timeout', usual_timeout, true);

  @STEPS@;
END
