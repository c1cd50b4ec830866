-- `routegate_versions` in format 3, over the test stores. Never edit it: every later release must read it.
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
('Document.Rental', '{"id":1}', 1, 3, 1768003200000000, NULL, 'initial', NULL,
 '{"row":{"id":1,"inventory_id":11,"amount":1,"note":"in the south","posted":0,"deleted":0},"sections":{},"movements":{},"hidden":["note"],"except":{"note":["MANAGERS"]},"scope":{"inventory_id.store_id":2}}'),
('Document.Rental', '{"id":1}', 2, 3, 1768003200000000, 'meg', 'putObject', NULL,
 '{"row":{"id":1,"inventory_id":11,"amount":1,"note":"going north","posted":0,"deleted":0},"sections":{},"movements":{},"hidden":["note"],"except":{"note":["MANAGERS"]},"scope":{"inventory_id.store_id":2}}'),
('Document.Rental', '{"id":1}', 3, 3, 1768089600000000, NULL, 'external', NULL,
 '{"row":{"id":1,"inventory_id":11,"amount":1,"note":"going north","posted":0,"deleted":0},"sections":{},"movements":{},"hidden":["note"],"except":{"note":["MANAGERS"]},"scope":{"inventory_id.store_id":1}}'),
('Document.Rental', '{"id":1}', 4, 3, 1768089600000000, 'meg', 'putObject', NULL,
 '{"row":{"id":1,"inventory_id":11,"amount":1,"note":"first","posted":0,"deleted":0},"sections":{},"movements":{},"hidden":["note"],"except":{"note":["MANAGERS"]},"scope":{"inventory_id.store_id":1}}');
