CREATE TABLE routegate_requests (
  id TEXT PRIMARY KEY,
  asker TEXT NOT NULL,
  route TEXT NOT NULL,
  status TEXT NOT NULL,
  created BIGINT NOT NULL,
  ends BIGINT NOT NULL,
  details TEXT NOT NULL,
  call_digest TEXT UNIQUE,
  call_data TEXT
);
CREATE INDEX routegate_requests_by_end ON routegate_requests (ends);
CREATE INDEX routegate_requests_by_asker ON routegate_requests (asker, ends);
CREATE TABLE routegate_undo_records (
  id TEXT PRIMARY KEY,
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  route TEXT NOT NULL,
  status TEXT NOT NULL,
  claim TEXT,
  data TEXT
);
CREATE INDEX routegate_undo_records_by_time ON routegate_undo_records (time);
CREATE INDEX routegate_undo_records_by_caller ON routegate_undo_records (caller, time)
