CREATE TABLE tasks (
  id     INTEGER PRIMARY KEY,
  title  TEXT NOT NULL,
  status TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'done')),
  author TEXT NOT NULL
);

INSERT INTO tasks (title, status, author) VALUES
  ('Write a route map', 'done', 'routegate'),
  ('Connect an agent', 'open', 'routegate'),
  ('Point the map at a real database', 'open', 'routegate');
