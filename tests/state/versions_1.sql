-- `routegate_versions` in format 1, over the test shop. Never edit it: every later release must read it.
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
CREATE INDEX IF NOT EXISTS routegate_versions_undone ON routegate_versions (object, id, undoes) WHERE undoes IS NOT NULL;
INSERT INTO routegate_versions VALUES
('Document.Order', '{"id":1}', 1, 1, 1768003200000000, NULL, 'initial', NULL,
 '{"row":{"id":1,"day":"2026-01-10","customer_id":1,"region":"EU","quote_id":null,"posted":1,"deleted":0},"sections":{"Lines":[{"id":1,"order_id":1,"product_id":1,"qty":8,"remark":"none","cost":777001}]},"movements":{"AccumulationRegister.Stock":[{"order_id":1,"product_id":1,"qty":-8}]}}'),
('Document.Order', '{"id":1}', 2, 1, 1768003200000000, 'eva', 'putObject', NULL,
 '{"row":{"id":1,"day":"2026-01-10","customer_id":1,"region":"EU","quote_id":null,"posted":1,"deleted":0},"sections":{"Lines":[{"id":1,"order_id":1,"product_id":1,"qty":2,"remark":"none","cost":777001},{"id":2,"order_id":1,"product_id":2,"qty":1,"remark":"gift","cost":777002}]},"movements":{"AccumulationRegister.Stock":[{"order_id":1,"product_id":1,"qty":-2},{"order_id":1,"product_id":2,"qty":-1}]}}');
