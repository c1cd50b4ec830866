CREATE TABLE products (id {counter}, name VARCHAR(20) NOT NULL UNIQUE, price INTEGER DEFAULT 100, note TEXT);
CREATE TABLE customers (
  id {counter}, name TEXT NOT NULL, region TEXT NOT NULL, card_no TEXT, deleted BOOLEAN NOT NULL DEFAULT FALSE,
  CONSTRAINT card_no_needs_a_name CHECK (card_no IS NULL OR name <> '')
);
CREATE TABLE quotes (id {counter}, total INTEGER);
CREATE TABLE orders (
  id {counter}, day DATE NOT NULL DEFAULT '2026-03-01', customer_id INTEGER REFERENCES customers, region TEXT NOT NULL,
  quote_id INTEGER REFERENCES quotes, posted BOOLEAN NOT NULL DEFAULT FALSE, deleted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE order_lines (
  id {counter}, order_id INTEGER NOT NULL REFERENCES orders ON DELETE CASCADE,
  product_id INTEGER NOT NULL REFERENCES products, qty INTEGER NOT NULL, remark TEXT DEFAULT 'none', cost INTEGER
);
CREATE TABLE stock (order_id INTEGER NOT NULL, product_id INTEGER NOT NULL, qty INTEGER NOT NULL CHECK (qty > -1000));
CREATE TABLE prices (
  product_id INTEGER NOT NULL, since DATE NOT NULL, price INTEGER NOT NULL, source TEXT, margin INTEGER,
  PRIMARY KEY (product_id, since)
);
CREATE TABLE settings (currency TEXT, vat INTEGER, api_key TEXT);
CREATE TABLE salaries (id {counter}, person TEXT, amount INTEGER);
CREATE TABLE vault (secret TEXT);

INSERT INTO products (name, price) VALUES ('Sencha', 900), ('Assam', 700), ('Teapot', 2500);
INSERT INTO customers (name, region, card_no) VALUES
  ('Harbour Cafe', 'EU', 'SECRET-4111'), ('SECRET Diner', 'US', 'SECRET-5500'), ('Corner Shop', 'EU', 'SECRET-3400');
INSERT INTO quotes (total) VALUES (1800);
INSERT INTO orders (day, customer_id, region, posted) VALUES ('2026-01-10', 1, 'EU', TRUE), ('2026-02-11', 2, 'US', TRUE);
INSERT INTO order_lines (order_id, product_id, qty, remark, cost) VALUES
  (1, 1, 2, 'none', 777001), (1, 2, 1, 'gift', 777002), (2, 3, 1, 'SECRET line', 777003);
INSERT INTO stock VALUES (1, 1, -2), (1, 2, -1), (2, 3, -1);
INSERT INTO prices VALUES (1, '2026-01-01', 900, 'list', 777004);
INSERT INTO settings VALUES ('EUR', 20, 'SECRET-key');
INSERT INTO salaries (person, amount) VALUES ('SECRET person', 777005);
INSERT INTO vault VALUES ('SECRET vault');
