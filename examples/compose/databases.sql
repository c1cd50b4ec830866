-- The state and the shop each get a database and an account, so no route can read the state.
\getenv state_password STATE_PASSWORD
\getenv shop_password SHOP_PASSWORD

CREATE ROLE routegate LOGIN PASSWORD :'state_password';
CREATE DATABASE routegate OWNER routegate;
CREATE ROLE shop LOGIN PASSWORD :'shop_password';
CREATE DATABASE shop OWNER shop;
REVOKE CONNECT ON DATABASE routegate, shop FROM PUBLIC;

\connect shop
SET ROLE shop;

CREATE TABLE products (
  id    integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name  text NOT NULL,
  stock integer NOT NULL CHECK (stock >= 0)
);

INSERT INTO products (name, stock) VALUES ('Sencha', 40), ('Assam', 25), ('Silver Needle', 5);
