CREATE TABLE routegate_oauth (
  id TEXT PRIMARY KEY,
  tokens TEXT NOT NULL,
  lease TEXT NOT NULL,
  keep_until BIGINT
)
