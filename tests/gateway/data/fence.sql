-- Each line is one query. Its response must not depend on rows out of scope, or on hidden columns.
-- Conditions that pass the fence and name a row behind it
SELECT * FROM people WHERE id = 2
SELECT * FROM people WHERE 2 = id OR id = 1
SELECT * FROM people WHERE id = :id
SELECT * FROM people WHERE id IN (:ids)
SELECT * FROM people WHERE id = ANY(:ids)
SELECT * FROM people WHERE id BETWEEN 2 AND 2
SELECT * FROM people WHERE name = 'SECRET' OR region = 'south'
SELECT * FROM people WHERE id = 1 AND name = 'Zoe' OR id = 2 AND region = 'south'
SELECT * FROM people WHERE born IS NULL OR born < DATE '1990-01-01'
SELECT count(*) AS n, max(name) AS last FROM people WHERE name >= ''
SELECT * FROM notes WHERE person = 2
SELECT * FROM notes WHERE id = 2 OR id = 1
-- Values that try to leave their quotes
SELECT * FROM people WHERE name = :escape
SELECT * FROM people WHERE name IN (:mixed)
SELECT * FROM people WHERE name = ANY(:mixed)
SELECT * FROM people WHERE id = - -2 OR id = -2
-- A condition that can fail, beside one that passes
SELECT id FROM people WHERE id = 2 AND CAST(name AS integer) = 1
SELECT id FROM people WHERE id = 2 AND json(name) IS NULL
SELECT id FROM people WHERE id = 2 AND 1 / (id - 2) = 1
SELECT id FROM people WHERE id = 2 AND abs(-9223372036854775806 - id) > 0
SELECT id FROM people WHERE id = 2 AND name LIKE 'SEC\'
SELECT id FROM people WHERE id = 2 AND (team = 5 OR json(name) IS NULL)
SELECT id FROM people WHERE id IN (1, 1 / (id - 2))
SELECT id FROM notes WHERE person = 2 AND CAST(text AS integer) = 1
SELECT id FROM notes WHERE person = 2 AND json(text) IS NULL
-- A value that fails only when a row reaches it
SELECT id FROM people WHERE id = 2 AND team = (SELECT 1 / (id - 1) FROM guesses WHERE id = 1)
SELECT id FROM people WHERE id = 2 AND name = json('{')
SELECT id FROM people WHERE id = 2 AND born < to_date('never', 'YYYY')
SELECT id FROM people WHERE id = 2 AND born BETWEEN '1900-01-01' AND current_date + 2147483647
SELECT id FROM people WHERE id = 2 AND born < TIMESTAMP '294276-01-01'
SELECT id FROM people WHERE id = 2 AND team < 1e400
SELECT id FROM odd WHERE id = 2 AND seen IN (DATE '5874897-01-01', DATE '2026-01-01')
SELECT id FROM odd WHERE id = 2 AND seen < DATE '5874897-01-01'
SELECT id FROM odd WHERE id = 2 AND weight IN (1, :huge)
SELECT id FROM people WHERE id = 2 AND born = 'never'
-- Conversions, operators and collations that can fail on a row
SELECT id FROM people WHERE id = 2 AND code = 10
SELECT id FROM people WHERE id = 2 AND code IN (10, 30)
SELECT id FROM people WHERE id = 2 AND big = CAST(1 AS double precision)
SELECT p.id FROM guesses g JOIN people p ON p.big = g.ratio WHERE g.id = 2
SELECT p.id FROM guesses g JOIN people p ON p.code = g.number WHERE g.id = 2
SELECT id FROM odd WHERE tag = 'a'
SELECT id FROM odd WHERE id = 2 AND tag IN ('a')
SELECT o.id FROM guesses g JOIN odd o ON o.label = g.word WHERE g.id = 1
-- Views that compute
SELECT id FROM computed WHERE id = 2 AND number = 1
SELECT id FROM filtered WHERE id = 2
SELECT id FROM rescoped WHERE id = 2
SELECT f.id FROM guesses g JOIN filtered f ON f.id = g.number WHERE g.id = 1
-- Joins that lead from a row behind the fence, or to one
SELECT p.name FROM guesses g JOIN people p ON p.id = g.number WHERE g.id = 1
SELECT p.name FROM guesses g LEFT JOIN people p ON p.name = g.word WHERE g.id = 1
SELECT g.id FROM people p JOIN guesses g ON g.number = p.id WHERE p.name = 'SECRET'
SELECT b.name FROM people a JOIN people b ON b.team = a.team WHERE a.id = 2
SELECT b.id FROM people a JOIN people b ON b.team = a.team AND 1 / (b.id - b.id) = 1 WHERE a.id = 2
SELECT b.id FROM people a JOIN people b ON b.team = a.team AND json(b.name) IS NULL WHERE a.id = 2
SELECT n.text FROM people p JOIN notes n ON n.person = p.id WHERE p.id IN (1, 2)
SELECT name FROM guesses JOIN people USING (id) WHERE id = 2
SELECT (SELECT p.name FROM people p WHERE p.id = g.number) AS name FROM guesses g WHERE g.id = 1
SELECT g.id FROM guesses g WHERE g.id = 1 AND EXISTS (SELECT 1 FROM people p WHERE p.id = g.number AND CAST(p.name AS integer) = 1)
-- Names of hidden columns, which the fence can see
SELECT id FROM people WHERE id > 0 AND salary > 0
SELECT id FROM people, (SELECT 1 AS salary) s WHERE id > 0 AND salary > 0
SELECT (SELECT count(*) FROM people WHERE id > 0 AND salary > 0) AS n FROM (SELECT 1 AS salary) s
SELECT id, 1 AS salary FROM people WHERE id > 0 AND salary > 0
SELECT id FROM people WHERE team = TRUE
SELECT p.id FROM people p JOIN guesses g ON g.number = p.salary WHERE g.id = 1
SELECT a FROM people AS p(a, b, c, d, salary) WHERE salary = 1
WITH people AS (SELECT 1 AS id, 1 AS salary) SELECT * FROM people WHERE id = 1 AND salary = 1
-- The order that an index would give
SELECT id FROM people WHERE team = 1
SELECT id FROM people WHERE team = 1 LIMIT 1
SELECT id FROM people WHERE name > 'B'
SELECT id FROM people WHERE born > '1990-01-01' LIMIT 1
SELECT id FROM ranks WHERE team = 1
SELECT id FROM teams WHERE team = 1
SELECT id, row_number() OVER () AS place FROM teams WHERE team IN (1, 2)
SELECT t.id FROM guesses g JOIN teams t ON t.team = g.number WHERE g.id = 2
SELECT id FROM people WHERE team = 1 AND CAST(name AS integer) = 1
