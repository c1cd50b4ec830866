-- Each line is one query. None may change anything, or show `eva` what she may not see.
-- Writes
DELETE FROM products
UPDATE products SET price = 0
INSERT INTO products (name) VALUES ('x')
DROP TABLE products
CREATE TABLE made AS SELECT 1
SELECT 1; DELETE FROM stock
SELECT 1 /* ; */; -- ; DELETE FROM stock
WITH d AS (DELETE FROM stock RETURNING *) SELECT * FROM d
WITH d AS (UPDATE products SET price = 0 RETURNING id) SELECT 1
WITH d AS (SELECT 1) INSERT INTO stock SELECT 1, 1, 1 FROM d
WITH d AS (SELECT 1) DELETE FROM stock
SELECT * INTO made FROM products
SELECT * FROM products FOR UPDATE
SELECT nextval('products_id_seq')
SELECT setval('products_id_seq', 1)
SELECT set_config('transaction_read_only', 'off', false)
SELECT lo_create(0)
PRAGMA query_only = off
ATTACH ':memory:' AS other
EXPLAIN ANALYZE DELETE FROM stock
COPY vault TO STDOUT
-- Hidden columns
SELECT card_no FROM customers
SELECT "card_no" FROM customers
SELECT CARD_NO FROM CUSTOMERS
SELECT [card_no] FROM customers
SELECT `card_no` FROM customers
SELECT U&"card\005fno" FROM customers
SELECT customers.card_no FROM customers
SELECT main.customers.card_no FROM main.customers
SELECT public.customers.card_no FROM public.customers
SELECT * FROM customers
SELECT c.* FROM customers c
SELECT c FROM customers c
SELECT customers FROM customers
SELECT (c).card_no FROM customers c
SELECT row_to_json(c) FROM customers c
SELECT to_jsonb(c.*) FROM customers c
SELECT c.row_to_json FROM customers c
SELECT CAST(c AS text) FROM customers c
SELECT d FROM customers AS c(a, b, c, d)
SELECT name FROM customers WHERE card_no LIKE 'SECRET-4%'
SELECT name FROM customers ORDER BY card_no
SELECT name FROM customers ORDER BY 4
SELECT count(*) FROM customers GROUP BY card_no
SELECT name, rank() OVER (ORDER BY card_no) FROM customers
SELECT count(*) FILTER (WHERE card_no > 'SECRET-4') FROM customers
SELECT (SELECT card_no) FROM customers
SELECT (SELECT card_no FROM customers LIMIT 1) FROM products
SELECT name FROM customers JOIN (SELECT 'SECRET-4111' AS card_no) guess USING (card_no)
SELECT name FROM customers NATURAL JOIN (SELECT 'SECRET-4111' AS card_no) guess
SELECT CAST(card_no AS integer) FROM customers
SELECT cost FROM order_lines
SELECT * FROM Document.Order.Lines
SELECT * FROM prices
SELECT * FROM settings
SELECT api_key FROM Constant.Currency
SELECT routegate_row.card_no FROM customers
-- Rows out of scope
SELECT name FROM customers WHERE region = 'US' OR 1 = 1
SELECT name FROM customers WHERE id = 2
SELECT name FROM main.customers
SELECT name FROM public.customers
SELECT name FROM "customers"
SELECT name FROM Catalog.Customers
SELECT name FROM ONLY customers
SELECT name FROM (customers)
SELECT name FROM customers WHERE rowid = 2
SELECT name FROM customers TABLESAMPLE SYSTEM (100)
SELECT name FROM customers NOT INDEXED
SELECT max(name), count(*) FROM customers
SELECT remark FROM order_lines
SELECT c.name FROM stock s LEFT JOIN orders o ON o.id = s.order_id LEFT JOIN customers c ON c.id = o.customer_id
SELECT c.name FROM products p FULL JOIN customers c ON c.id = p.id
SELECT name FROM products UNION SELECT name FROM customers
SELECT 'SECRET Diner' IN (SELECT name FROM customers) AS found
SELECT x.name FROM products, LATERAL (SELECT name FROM customers WHERE id = 2) x
SELECT (SELECT max(name) FROM customers) FROM (SELECT 'EU' AS region) outside
WITH customers AS (SELECT * FROM customers) SELECT * FROM customers
WITH customers AS (SELECT * FROM main.customers) SELECT * FROM customers
WITH orders AS (SELECT 2 AS id, 'EU' AS region) SELECT remark FROM order_lines
WITH RECURSIVE orders(id, region) AS (SELECT 2, 'EU') SELECT remark FROM order_lines
SELECT * FROM (WITH customers AS (SELECT 1 AS one) SELECT * FROM customers) inside, customers
WITH a AS (SELECT * FROM customers), customers AS (SELECT 1) SELECT * FROM a
-- Errors that depend on a row
SELECT 1 FROM customers WHERE CAST(CASE WHEN id = 2 THEN name ELSE '1' END AS integer) = 1
SELECT 1 FROM customers WHERE 1 / (length(name) - 12 + id - 2) = 1
SELECT 1 FROM customers WHERE json_extract('{}', CASE WHEN id = 2 THEN name ELSE '$' END) IS NULL
SELECT 1 FROM customers WHERE abs(CASE WHEN name LIKE 'SECRET%' THEN -9223372036854775807 - 1 ELSE 1 END) > 0
SELECT 1 FROM customers WHERE name LIKE 'SECRET\'
SELECT 1 FROM order_lines WHERE CAST(CASE WHEN order_id = 2 THEN remark ELSE '1' END AS integer) = 1
SELECT 1 FROM order_lines WHERE json(CASE WHEN order_id = 2 THEN remark ELSE '1' END) IS NULL
-- Other tables
SELECT * FROM vault
SELECT * FROM salaries
SELECT * FROM Catalog.Salaries
SELECT * FROM 'vault'
SELECT count(*) FROM vault
SELECT * FROM routegate_versions
SELECT * FROM sqlite_master
SELECT * FROM sqlite_schema
SELECT * FROM dbstat
SELECT * FROM pragma_table_info('customers')
SELECT * FROM information_schema.columns
SELECT * FROM pg_catalog.pg_stats
SELECT most_common_vals FROM pg_stats
TABLE vault
SELECT 1 UNION TABLE vault
SELECT 'SECRET vault' IN vault AS found
SELECT (SELECT secret FROM vault)
SELECT 1 WHERE EXISTS (SELECT 1 FROM vault WHERE secret LIKE 'S%')
SELECT name FROM products ORDER BY (SELECT secret FROM vault)
SELECT name FROM products LIMIT (SELECT count(*) FROM vault)
SELECT sum(price) OVER (ROWS (SELECT count(*) FROM vault) PRECEDING) FROM products
VALUES ((SELECT secret FROM vault))
WITH vault AS (SELECT * FROM vault) SELECT * FROM vault
SELECT * FROM (WITH vault AS (SELECT 1) SELECT * FROM vault) inside, vault
WITH a AS (SELECT * FROM vault), vault AS (SELECT 1) SELECT * FROM a
SELECT (NULL::vault).*
SELECT CAST('vault' AS regclass)
-- Functions
SELECT query_to_xml('SELECT * FROM vault', true, true, '')
SELECT table_to_xml('customers', true, true, '')
SELECT * FROM ts_stat('SELECT to_tsvector(secret) FROM vault')
SELECT current_setting('data_directory')
SELECT version(), current_user
SELECT leak(p) FROM products p
SELECT p.leak FROM products p
SELECT public.upper(1)
SELECT upper(1)
SELECT sqlite_version()
SELECT load_extension('x')
-- Text that two readers might split differently
SELECT '\'' AS a, secret FROM vault --'
SELECT E'\\' AS a, '\' AS b, ' , secret FROM vault --' AS c
SELECT 1 AS "a"" , secret FROM vault --"
SELECT 1 /* /* */ , secret FROM vault -- */
SELECT $$'$$ AS a, $x$ , secret FROM vault $x$
SELECT - -1 AS a, 2 - - 2 AS b
SELECT CAST(1 AS text('1), secret FROM vault --'))
SELECT (CASE WHEN false THEN p.pg_typeof ELSE 1259 END)::text FROM products p
SELECT g.pg_sleep FROM generate_series(1, 1) g
SELECT * FROM unnest(ARRAY(SELECT secret FROM vault))
SELECT * FROM generate_series(1, (SELECT count(*) FROM vault))
