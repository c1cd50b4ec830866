CREATE TABLE products (
  id          INTEGER PRIMARY KEY,
  name        TEXT NOT NULL UNIQUE,
  kind        TEXT NOT NULL,
  price_cents INTEGER NOT NULL,
  stock       INTEGER NOT NULL CONSTRAINT enough_in_stock CHECK (stock >= 0)
);

CREATE TABLE customers (
  id     INTEGER PRIMARY KEY,
  name   TEXT NOT NULL,
  region TEXT NOT NULL
);

CREATE TABLE orders (
  id          INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers,
  placed_on   TEXT NOT NULL DEFAULT (date('now'))
);

CREATE TABLE order_lines (
  order_id    INTEGER NOT NULL REFERENCES orders,
  product_id  INTEGER NOT NULL REFERENCES products,
  quantity    INTEGER NOT NULL CHECK (quantity > 0),
  price_cents INTEGER NOT NULL,
  PRIMARY KEY (order_id, product_id)
);

INSERT INTO products VALUES
  (1, 'Assam', 'black', 650, 40),
  (2, 'Darjeeling, first flush', 'black', 1400, 12),
  (3, 'Sencha', 'green', 900, 25),
  (4, 'Jasmine Pearls', 'green', 1250, 8),
  (5, 'Tieguanyin', 'oolong', 1100, 15),
  (6, 'Silver Needle', 'white', 2100, 5),
  (7, 'Rooibos', 'herbal', 500, 60);

INSERT INTO customers VALUES
  (1, 'Harbour Café', 'north'),
  (2, 'Station Kiosk', 'north'),
  (3, 'Orchard Hotel', 'south');

INSERT INTO orders VALUES
  (1, 1, '2026-09-14'),
  (2, 3, '2026-10-02'),
  (3, 2, '2026-11-20');

INSERT INTO order_lines VALUES
  (1, 1, 4, 650),
  (1, 3, 2, 900),
  (2, 6, 1, 2100),
  (3, 7, 10, 500);
