CREATE TABLE routegate_tokens (
  id TEXT PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  caller TEXT NOT NULL,
  read_only INTEGER NOT NULL,
  created BIGINT NOT NULL,
  expires BIGINT,
  revoked BIGINT
);
CREATE TABLE routegate_journal (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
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
CREATE INDEX routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE TABLE routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
);
CREATE INDEX routegate_idempotency_by_time ON routegate_idempotency (created);
PRAGMA user_version = 1;
INSERT INTO routegate_tokens VALUES
  ('0123456789ab', 'b0c588e8ef6447708459c7bf34581fd62a924fbad42d00331a36b25e121a302f', 'agent', 0, 1767225600000000, NULL, NULL),
  ('ba9876543210', '588824da75979886312f409b4154993bf19fdcaa1aac84f45db039e81f51fc9d', 'agent', 0, 1767225600000000, NULL, 1767225601000000);
INSERT INTO routegate_journal VALUES
  (1, '0123456789ab-0', 1767225600000000, 'agent', '127.0.0.1', 'get_order', 'GET /orders/{id}', 0, 'info', 'ok', 400, '{"id":7}', NULL, NULL);
