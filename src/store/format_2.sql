CREATE TABLE IF NOT EXISTS routegate_keys (
  purpose TEXT PRIMARY KEY,
  secret TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS routegate_confirmations (
  nonce TEXT PRIMARY KEY,
  expires BIGINT NOT NULL
)
