-- Each line is one query over Chinook. `sqlite:` or `postgres:` marks a query for only that engine.
SELECT count(*) FROM customer
SELECT country, count(*) AS n FROM customer GROUP BY country HAVING count(*) > 2 ORDER BY n DESC, country
SELECT DISTINCT billing_country FROM invoice ORDER BY 1
SELECT c.last_name, round(sum(i.total), 2) AS spent FROM customer c JOIN invoice i ON i.customer_id = c.customer_id GROUP BY c.last_name ORDER BY 2 DESC, 1 LIMIT 10
SELECT a.artist_id, a.name, count(b.album_id) AS albums FROM artist a LEFT OUTER JOIN album b USING (artist_id) GROUP BY a.artist_id ORDER BY albums DESC, a.artist_id LIMIT 20 OFFSET 5
SELECT e.last_name, boss.last_name AS boss FROM employee e LEFT JOIN employee boss ON boss.employee_id = e.reports_to ORDER BY e.employee_id
SELECT g.name, sum(l.quantity) AS sold FROM invoice_line l, track t, genre g WHERE t.track_id = l.track_id AND g.genre_id = t.genre_id GROUP BY g.name ORDER BY sold DESC, g.name
SELECT count(*) AS n FROM genre CROSS JOIN media_type
SELECT count(*) AS n FROM album NATURAL JOIN artist
SELECT count(*) AS n, count(a.album_id) AS albums FROM album a RIGHT JOIN artist r ON r.artist_id = a.artist_id
SELECT count(*) AS n FROM (album a FULL JOIN artist r ON r.artist_id = a.artist_id) JOIN genre g ON g.genre_id = 1
SELECT name FROM artist r WHERE NOT EXISTS (SELECT 1 FROM album a WHERE a.artist_id = r.artist_id) ORDER BY artist_id LIMIT 15
SELECT name FROM track WHERE milliseconds > (SELECT avg(milliseconds) * 7 FROM track) ORDER BY track_id
SELECT title FROM album WHERE artist_id IN (SELECT artist_id FROM artist WHERE name LIKE 'The %') AND album_id NOT IN (1, 2) ORDER BY album_id
SELECT name FROM track WHERE name LIKE '%!%%' ESCAPE '!' OR name = 'Let''s Get It Up' ORDER BY track_id
SELECT CASE WHEN total < 2 THEN 'small' WHEN total BETWEEN 2 AND 10 THEN 'medium' ELSE 'large' END AS size, count(*) AS n FROM invoice GROUP BY 1 ORDER BY 1
SELECT CASE media_type_id WHEN 1 THEN 'mpeg' END AS kind, count(DISTINCT album_id) AS n FROM track GROUP BY kind ORDER BY kind NULLS FIRST
SELECT invoice_id, row_number() OVER (PARTITION BY customer_id ORDER BY invoice_date, invoice_id) AS nth FROM invoice ORDER BY invoice_id LIMIT 50
SELECT invoice_id, round(sum(total) OVER (ORDER BY invoice_id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW), 2) AS moving FROM invoice ORDER BY invoice_id LIMIT 30
SELECT invoice_id, lag(total, 1) OVER w AS previous, rank() OVER w AS place, sum(customer_id) OVER (w ROWS UNBOUNDED PRECEDING) AS run FROM invoice WINDOW w AS (ORDER BY invoice_id) ORDER BY 1 LIMIT 30
SELECT * FROM (SELECT genre_id, name, dense_rank() OVER (PARTITION BY genre_id ORDER BY milliseconds DESC) AS place FROM track) ranked WHERE place = 1 ORDER BY genre_id, name
SELECT billing_country, count(*) FILTER (WHERE total > 5) AS large, count(*) AS n FROM invoice GROUP BY billing_country ORDER BY 1
WITH spent AS (SELECT customer_id, sum(total) AS total FROM invoice GROUP BY customer_id), best AS (SELECT * FROM spent WHERE total > 45) SELECT c.first_name, round(best.total, 2) AS total FROM best JOIN customer c USING (customer_id) ORDER BY customer_id
WITH RECURSIVE chain(id, depth) AS (SELECT employee_id, 0 FROM employee WHERE reports_to IS NULL UNION ALL SELECT e.employee_id, depth + 1 FROM employee e JOIN chain ON e.reports_to = chain.id) SELECT * FROM chain ORDER BY depth, id
WITH wanted(country) AS (VALUES ('Brazil'), ('Canada')) SELECT count(*) AS n, (SELECT count(*) FROM wanted) AS countries FROM customer JOIN wanted USING (country)
SELECT city FROM customer INTERSECT SELECT city FROM employee ORDER BY 1
SELECT country FROM customer EXCEPT SELECT country FROM employee UNION ALL SELECT 'Nowhere' ORDER BY 1
SELECT upper(first_name) || ' ' || lower(last_name) AS who, length(city) AS n, substr(email, 1, 4) AS mail, replace(trim(country), 'a', 'o') AS land FROM customer ORDER BY customer_id LIMIT 12
SELECT coalesce(company, 'none') AS company, nullif(state, 'SP') AS state FROM customer WHERE fax IS NOT NULL AND state IS DISTINCT FROM 'CA' ORDER BY customer_id
SELECT track_id, milliseconds / 1000 % 60 AS seconds, -bytes + 2 * (1 + genre_id) AS mixed, abs(1 - track_id) AS a, CAST(milliseconds AS text) AS t FROM track ORDER BY 1 LIMIT 10
SELECT floor(total) AS low, ceil(total) AS high, round(sqrt(total), 3) AS root, power(2, customer_id % 4) AS p FROM invoice ORDER BY invoice_id LIMIT 10
SELECT count(*) AS n, min(total) AS least, max(total) AS most FROM invoice WHERE invoice_date >= '2022-01-01' AND NOT (billing_country = 'USA' OR total <= 1) AND (customer_id, total) <> (1, 3.98)
SELECT 'Who' AS "The ""Name""", m.* FROM media_type m ORDER BY media_type_id -- a comment
sqlite: SELECT strftime('%Y-%m', invoice_date) AS month, round(sum(total), 2) AS total FROM invoice GROUP BY month ORDER BY month
sqlite: SELECT date(invoice_date, 'start of month', '+1 month') AS due, CAST(julianday('2026-01-01') - julianday(invoice_date) AS INTEGER) AS age FROM invoice ORDER BY invoice_id LIMIT 2, 8
sqlite: SELECT artist_id, length(group_concat(title, '; ')) AS letters, iif(count(*) > 1, 'many', 'one') FROM album GROUP BY artist_id ORDER BY 1 LIMIT 9
sqlite: SELECT printf('%05d', genre_id) AS code, name FROM genre WHERE name GLOB 'R*' OR name = 'jazz' COLLATE NOCASE ORDER BY 1
postgres: SELECT date_trunc('month', invoice_date)::date AS month, sum(total) AS total FROM invoice GROUP BY 1 ORDER BY 1
postgres: SELECT EXTRACT(YEAR FROM invoice_date) AS year, to_char(min(invoice_date), 'DD.MM') AS first, count(*) AS n FROM invoice WHERE invoice_date < DATE '2025-01-01' - INTERVAL '3 months' + INTERVAL '2' DAY GROUP BY 1 ORDER BY 1
postgres: SELECT DISTINCT ON (customer_id) customer_id, invoice_date, total::numeric(6, 1) FROM invoice ORDER BY customer_id, invoice_date DESC FETCH FIRST 9 ROWS ONLY
postgres: SELECT billing_country, billing_state, sum(total) AS total FROM invoice GROUP BY ROLLUP (billing_country, billing_state) ORDER BY 1, 2, 3
postgres: SELECT artist_id, string_agg(title, '; ' ORDER BY title) AS titles, array_agg(album_id ORDER BY album_id) AS ids FROM album WHERE title ILIKE '%live%' AND artist_id <> ALL (ARRAY[1, 2]) GROUP BY 1 ORDER BY 1
postgres: SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) AS median, greatest(max(total), 1) AS most FROM invoice WHERE customer_id = ANY (SELECT customer_id FROM customer WHERE email ~ '\.com$')
postgres: SELECT c.customer_id, latest.total, substring(c.email FROM 2 FOR 3), position('@' IN c.email) AS at, trim(LEADING '+' FROM c.phone) FROM customer c, LATERAL (SELECT total FROM invoice i WHERE i.customer_id = c.customer_id ORDER BY invoice_date DESC LIMIT 1) latest ORDER BY 1 LIMIT 9
SELECT count(*) AS n FROM track WHERE genre_id IN (SELECT genre_id FROM (SELECT DISTINCT(genre_id) FROM genre WHERE genre_id>-1 AND genre_id<3) few)
postgres: SELECT m::date AS month, count(i.invoice_id) AS n FROM generate_series(DATE '2022-01-01', '2022-04-01', INTERVAL '1 month') m LEFT JOIN invoice i ON date_trunc('month', i.invoice_date) = m GROUP BY 1 ORDER BY 1
postgres: SELECT g.name, word, EXTRACT(days FROM INTERVAL '3 days') AS d FROM genre g, unnest(string_to_array(g.name, ' ')) AS parts(word) WHERE g.name ILIKE ANY (ARRAY['rock%', 'easy%']) ORDER BY 1, 2
