-- Lets routegate record the rows that routes with `undo: { tables }` change. It needs PostgreSQL 14 or later.
-- Run it as the owner of the tables. Running it again is safe.
--
-- If the gateway connects as another role, that role also needs:
--   GRANT SELECT, INSERT, UPDATE, DELETE ON routegate_undo_calls, routegate_undo_rewrites, routegate_undo_pending TO the_role;
-- Other roles need nothing, and the triggers do not run for their writes.

BEGIN;
SET LOCAL client_min_messages = warning;

-- The records go here.

-- The changes of the calls that are still running. No row is ever committed.
CREATE UNLOGGED TABLE IF NOT EXISTS routegate_undo_pending (
  xact BIGINT NOT NULL,
  relation OID NOT NULL,
  place BIGINT NOT NULL,
  before TEXT,
  after TEXT
);
CREATE INDEX IF NOT EXISTS routegate_undo_pending_by_xact ON routegate_undo_pending (xact);

-- Finds a table by the name that a map gives it.
CREATE OR REPLACE FUNCTION routegate_undo_table(name text) RETURNS oid LANGUAGE plpgsql STABLE AS $$
DECLARE
  spelling text;
  found_table oid;
BEGIN
  FOREACH spelling IN ARRAY ARRAY[name, lower(name)] LOOP
    found_table := to_regclass(quote_ident(spelling));
    IF found_table IS NULL AND strpos(spelling, '.') > 1 THEN
      found_table := to_regclass(format('%I.%I', split_part(spelling, '.', 1), substr(spelling, strpos(spelling, '.') + 1)));
    END IF;
    EXIT WHEN found_table IS NOT NULL;
  END LOOP;
  RETURN found_table;
END $$;

CREATE OR REPLACE FUNCTION routegate_undo_root(relation oid) RETURNS oid LANGUAGE sql STABLE
  RETURN coalesce(pg_partition_root(relation)::oid, relation);

-- The table, its partitions and the tables that inherit from it.
CREATE OR REPLACE FUNCTION routegate_undo_family(relation oid) RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  family oid[] := '{}';
  level oid[] := ARRAY[relation];
BEGIN
  WHILE level <> '{}' LOOP
    family := family || level;
    level := ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY(level));
  END LOOP;
  RETURN family;
END $$;

-- The primary key, or else a unique index with no NULL in it, or else the key of the table's parent.
CREATE OR REPLACE FUNCTION routegate_undo_key(relation oid) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  columns int2[];
  key text[];
BEGIN
  WHILE relation IS NOT NULL LOOP
    FOR columns IN SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
      WHERE indrelid = relation AND indisunique AND indisvalid AND indpred IS NULL ORDER BY indisprimary DESC, indexrelid
    LOOP
      key := ARRAY(SELECT attname::text FROM pg_attribute
        WHERE attrelid = relation AND attnum = ANY(columns) AND attnotnull ORDER BY attnum);
      IF cardinality(key) = cardinality(columns) THEN
        RETURN key;
      END IF;
    END LOOP;
    relation := (SELECT inhparent FROM pg_inherits WHERE inhrelid = relation AND inhseqno = 1);
  END LOOP;
  RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION routegate_undo_type(type oid, modifier integer) RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog AS $$
BEGIN
  RETURN format_type(type, modifier);
END $$;

-- Writes a row in a form that no setting of the session changes, and that every session reads alike.
CREATE OR REPLACE FUNCTION routegate_undo_text(whole record) RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
SET extra_float_digits = 3 SET bytea_output = hex AS $$
BEGIN
  RETURN whole::text;
END $$;

CREATE OR REPLACE FUNCTION routegate_undo_is_captured(relation oid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = 'routegate_undo'
    AND tgenabled IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END::"char"));
END $$;

-- Returns the family of a table that a map lists, and fails if its rows cannot be recorded.
CREATE OR REPLACE FUNCTION routegate_undo_listed(name text) RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  relation oid := routegate_undo_table(name);
  problem text;
BEGIN
  SELECT CASE WHEN relkind NOT IN ('r', 'p') THEN 'is not an ordinary table'
    WHEN relispartition THEN 'is a partition: list its partitioned table'
    WHEN routegate_undo_key(relation) IS NULL THEN 'has no primary key' END
  INTO problem FROM pg_class WHERE oid = relation;
  IF relation IS NULL OR problem IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state
      USING MESSAGE = format('routegate_undo: `%s` %s', name, coalesce(problem, 'does not exist'));
  END IF;
  RETURN routegate_undo_family(relation);
END $$;

-- Fails unless each table has its trigger. Returns the tables' files, which TRUNCATE replaces.
CREATE OR REPLACE FUNCTION routegate_undo_files(relations oid[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
  relation oid;
  files oid[] := '{}';
BEGIN
  FOREACH relation IN ARRAY relations LOOP
    IF NOT routegate_undo_is_captured(relation) THEN
      RAISE object_not_in_prerequisite_state USING MESSAGE = format(
        'routegate_undo: the trigger on `%s` is missing or disabled; run the script that `routegate export triggers` prints',
        relation::regclass);
    END IF;
    files := files || pg_relation_filenode(relation);
  END LOOP;
  RETURN files::text;
END $$;

-- Starts to capture this transaction's changes. With no names, it captures every table that has the trigger.
CREATE OR REPLACE FUNCTION routegate_undo_start_1(names text, max_rows integer, max_bytes integer) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  relations oid[] := '{}';
  ignored text;
BEGIN
  IF NOT has_table_privilege('routegate_undo_calls', 'INSERT') OR NOT has_table_privilege('routegate_undo_pending', 'DELETE') THEN
    RAISE insufficient_privilege USING MESSAGE = format(
      'routegate_undo: the role `%s` needs the grant that `routegate export triggers` names', current_user);
  END IF;
  FOR place IN 0 .. coalesce(jsonb_array_length(names::jsonb), 0) - 1 LOOP
    relations := relations || routegate_undo_listed(names::jsonb ->> place);
  END LOOP;
  ignored := set_config('routegate.undo_tables', relations::text, true);
  ignored := set_config('routegate.undo_files', routegate_undo_files(relations), true);
  ignored := set_config('routegate.undo_room', ARRAY[max_rows, max_bytes]::text, true);
END $$;

-- Ends the capture, and returns the changes. A written table is locked by now, so its trigger cannot have been off.
CREATE OR REPLACE FUNCTION routegate_undo_finish_1() RETURNS text
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  relations oid[] := nullif(current_setting('routegate.undo_tables', true), '');
  changes text;
BEGIN
  IF relations IS NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'routegate_undo: a statement has reset the settings of the capture';
  END IF;
  IF routegate_undo_files(relations) <> current_setting('routegate.undo_files') THEN
    RAISE SQLSTATE 'RG002' USING MESSAGE = 'a recorded table was truncated';
  END IF;
  changes := set_config('routegate.undo_tables', '', true);
  WITH taken AS (DELETE FROM routegate_undo_pending WHERE xact = txid_current() RETURNING *),
  grouped AS (SELECT relation, json_agg(json_build_array(place, before, after)) AS rows FROM taken GROUP BY relation)
  SELECT json_agg(json_build_object(
    'table', (SELECT nspname || '.' || relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE c.oid = routegate_undo_root(relation)),
    'key', coalesce(routegate_undo_key(routegate_undo_root(relation)), '{}'),
    'columns', ARRAY(SELECT json_build_array(attname, routegate_undo_type(atttypid, atttypmod)) FROM pg_attribute
      WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'changes', rows))
  INTO changes FROM grouped;
  RETURN coalesce(changes, '[]');
END $$;

-- The trigger runs as its owner, because a function or a cascade in the call may run as any role. So it calls
-- nothing outside pg_catalog, and has the settings of routegate_undo_text itself.
DO $create$ BEGIN EXECUTE format($function$
CREATE OR REPLACE FUNCTION routegate_undo_capture() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
SET extra_float_digits = 3 SET bytea_output = hex AS $body$
DECLARE
  relations oid[] := current_setting('routegate.undo_tables')::oid[];
  room integer[] := current_setting('routegate.undo_room')::integer[];
  before text;
  after text;
  ignored text;
BEGIN
  IF relations <> '{}' AND coalesce(pg_partition_root(TG_RELID)::oid, TG_RELID) <> ALL(relations) THEN
    RETURN NULL;
  END IF;
  IF TG_OP <> 'INSERT' THEN
    before := OLD::text;
  END IF;
  IF TG_OP <> 'DELETE' THEN
    after := NEW::text;
  END IF;
  room := ARRAY[room[1] - 1, room[2] - coalesce(octet_length(before), 0) - coalesce(octet_length(after), 0)];
  IF room[1] < 0 OR room[2] < 0 THEN
    RAISE SQLSTATE 'RG001' USING MESSAGE = 'the change is too large to record';
  END IF;
  ignored := set_config('routegate.undo_room', room::text, true);
  -- A statement's own changes come before those of its triggers.
  INSERT INTO %I.routegate_undo_pending
  VALUES (txid_current(), TG_RELID, pg_trigger_depth()::bigint * 10000000 - room[1], before, after);
  RETURN NULL;
END $body$
$function$, current_schema()); END $create$;

-- A partition gets the trigger from its partitioned table.
CREATE OR REPLACE PROCEDURE routegate_undo_install(name text) LANGUAGE plpgsql AS $$
DECLARE
  relation regclass;
BEGIN
  FOR relation IN SELECT oid FROM pg_class WHERE oid IN (SELECT unnest(routegate_undo_listed(name))) AND NOT relispartition LOOP
    EXECUTE format($trigger$
      CREATE OR REPLACE TRIGGER routegate_undo AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW
      WHEN (current_setting('routegate.undo_tables', true) <> '') EXECUTE FUNCTION routegate_undo_capture()
    $trigger$, relation);
  END LOOP;
END $$;

