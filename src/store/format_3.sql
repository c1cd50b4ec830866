ALTER TABLE routegate_journal ADD COLUMN write_outcome TEXT;
ALTER TABLE routegate_journal ADD COLUMN reversal TEXT;
ALTER TABLE routegate_idempotency ADD COLUMN rights TEXT;
CREATE TABLE routegate_meta (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
INSERT INTO routegate_meta (name, value)
SELECT 'backfill', CAST(seq AS TEXT) AS value FROM routegate_journal ORDER BY seq DESC LIMIT 1
