ALTER TABLE routegate_journal ADD COLUMN client TEXT;
CREATE TABLE routegate_clients (
  id TEXT PRIMARY KEY,
  expires BIGINT NOT NULL,
  details TEXT NOT NULL
);
CREATE INDEX routegate_clients_by_end ON routegate_clients (expires);
CREATE TABLE routegate_sign_ins (
  id TEXT PRIMARY KEY,
  code TEXT UNIQUE,
  is_signed_in INTEGER NOT NULL DEFAULT 0,
  expires BIGINT NOT NULL,
  details TEXT NOT NULL
);
CREATE INDEX routegate_sign_ins_by_worth ON routegate_sign_ins (is_signed_in, expires);
CREATE TABLE routegate_grants (
  id TEXT PRIMARY KEY,
  caller TEXT NOT NULL,
  client_id TEXT NOT NULL,
  client_name TEXT NOT NULL,
  redirect_uri TEXT NOT NULL,
  resource TEXT NOT NULL,
  read_only INTEGER NOT NULL,
  created BIGINT NOT NULL,
  expires BIGINT NOT NULL,
  last_used BIGINT,
  identity TEXT NOT NULL,
  code TEXT NOT NULL UNIQUE,
  family TEXT UNIQUE,
  refresh TEXT,
  answered BIGINT NOT NULL DEFAULT 0,
  lease BIGINT NOT NULL DEFAULT 0,
  access TEXT NOT NULL UNIQUE,
  access_expires BIGINT NOT NULL,
  previous_access TEXT UNIQUE,
  previous_expires BIGINT
);
CREATE INDEX routegate_grants_by_caller ON routegate_grants (caller);
CREATE INDEX routegate_grants_by_client ON routegate_grants (client_id)
