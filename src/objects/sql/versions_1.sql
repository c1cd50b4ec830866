CREATE TABLE IF NOT EXISTS routegate_versions (
  object TEXT NOT NULL,
  id TEXT NOT NULL,
  version BIGINT NOT NULL,
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  undoes BIGINT,
  data TEXT,
  PRIMARY KEY (object, id, version)
);
CREATE INDEX IF NOT EXISTS routegate_versions_by_caller ON routegate_versions (caller, time);
CREATE INDEX IF NOT EXISTS routegate_versions_undone ON routegate_versions (object, id, undoes) WHERE undoes IS NOT NULL
