CREATE TABLE routegate_history (
  source TEXT NOT NULL,
  object TEXT NOT NULL,
  id TEXT NOT NULL,
  version BIGINT NOT NULL,
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  undoes BIGINT,
  data TEXT,
  PRIMARY KEY (source, object, id, version)
);
CREATE INDEX routegate_history_by_caller ON routegate_history (caller, time);
CREATE TABLE routegate_open_writes (
  token TEXT PRIMARY KEY,
  source TEXT NOT NULL,
  object TEXT NOT NULL,
  id TEXT NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  undoes BIGINT,
  running_until BIGINT NOT NULL,
  intent TEXT
);
CREATE UNIQUE INDEX routegate_open_writes_by_object ON routegate_open_writes (source, object, id)
  WHERE intent IS NOT NULL
