CREATE TABLE IF NOT EXISTS routegate_undo_calls (
  id TEXT NOT NULL PRIMARY KEY,
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  route TEXT NOT NULL,
  undone BIGINT,
  tables TEXT NOT NULL,
  changes TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS routegate_undo_calls_by_time ON routegate_undo_calls (time);
CREATE TABLE IF NOT EXISTS routegate_undo_rewrites (
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  expected TEXT NOT NULL,
  actual TEXT NOT NULL,
  PRIMARY KEY (actual, time, expected, format)
);
CREATE INDEX IF NOT EXISTS routegate_undo_rewrites_by_time ON routegate_undo_rewrites (time);
