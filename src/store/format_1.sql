CREATE TABLE IF NOT EXISTS routegate_tokens (
  id TEXT PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  caller TEXT NOT NULL,
  read_only INTEGER NOT NULL,
  created BIGINT NOT NULL,
  expires BIGINT,
  revoked BIGINT
);
CREATE TABLE IF NOT EXISTS routegate_journal (
  seq {counter},
  id TEXT NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  address TEXT,
  event TEXT NOT NULL,
  route TEXT NOT NULL,
  writes INTEGER NOT NULL,
  level TEXT NOT NULL,
  outcome TEXT NOT NULL,
  duration BIGINT NOT NULL,
  arguments TEXT,
  comment TEXT,
  subject TEXT
);
CREATE INDEX IF NOT EXISTS routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX IF NOT EXISTS routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE TABLE IF NOT EXISTS routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
);
CREATE INDEX IF NOT EXISTS routegate_idempotency_by_time ON routegate_idempotency (created)
