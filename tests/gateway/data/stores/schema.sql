CREATE TABLE store (id integer PRIMARY KEY, region text);
CREATE TABLE inventory (id integer PRIMARY KEY, store_id integer REFERENCES store, film text);
CREATE TABLE rental (
  id integer PRIMARY KEY, inventory_id integer REFERENCES inventory, amount integer, note text,
  posted integer DEFAULT 0, deleted integer DEFAULT 0
);
CREATE TABLE extra (rental_id integer REFERENCES rental, copy integer, note text);
CREATE TABLE wear (rental_id integer, inventory_id integer REFERENCES inventory);
CREATE TABLE price (inventory_id integer REFERENCES inventory, code text, amount integer);
CREATE TABLE settings (store_id integer REFERENCES store, motto text);
CREATE TABLE customer (id integer PRIMARY KEY, name text, email text UNIQUE, password text);
CREATE TABLE contact (customer_id integer REFERENCES customer, kind text, email text);

INSERT INTO store VALUES (1, 'north'), (2, 'south');
INSERT INTO inventory VALUES (11, 1, 'a'), (12, 1, 'b'), (21, 2, 'c'), (31, NULL, 'd');
INSERT INTO rental (id, inventory_id, amount, note) VALUES
  (1, 11, 1, 'first'), (2, 12, 10, 'second'), (3, 21, 100, 'third'), (4, NULL, 1000, 'no copy'), (5, 31, 10000, 'no store');
INSERT INTO extra VALUES (1, 11, 'of the first'), (3, 21, 'of the third');
INSERT INTO settings VALUES (1, 'go north');
INSERT INTO customer VALUES (1, 'Ann', 'ann@example.org', 'SECRET');
INSERT INTO contact VALUES (1, 'work', 'work@example.org');
