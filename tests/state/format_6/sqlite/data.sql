PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE notes (text TEXT NOT NULL UNIQUE);
INSERT INTO notes VALUES('first');
INSERT INTO notes VALUES('signed');
CREATE TABLE customers (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, region TEXT NOT NULL, card TEXT, deleted INTEGER NOT NULL DEFAULT 0
);
INSERT INTO customers VALUES(1,'Tea Room','north','4111',0);
INSERT INTO customers VALUES(2,'Corner Shop','north','5500',1);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY, day DATE NOT NULL, region TEXT NOT NULL, total NUMERIC(10, 2), scan BLOB,
  posted BOOLEAN NOT NULL DEFAULT FALSE, deleted INTEGER NOT NULL DEFAULT 0
);
INSERT INTO orders VALUES(1,'2026-01-10','north',3,X'00ff',1,0);
INSERT INTO orders VALUES(2,'2026-02-01','north',NULL,NULL,1,0);
CREATE TABLE lines (
  id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders, item TEXT NOT NULL, qty INTEGER NOT NULL, cost INTEGER
);
INSERT INTO lines VALUES(1,1,'sencha',9,37);
INSERT INTO lines VALUES(3,2,'assam',4,NULL);
CREATE TABLE stock (order_id INTEGER NOT NULL, item TEXT NOT NULL, qty INTEGER NOT NULL);
INSERT INTO stock VALUES(2,'assam',-4);
INSERT INTO stock VALUES(1,'sencha',-9);
CREATE TABLE prices (item TEXT PRIMARY KEY, price INTEGER NOT NULL, margin INTEGER);
INSERT INTO prices VALUES('sencha',900,300);
CREATE TABLE settings (currency TEXT);
INSERT INTO settings VALUES('USD');
CREATE TABLE routegate_versions (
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
INSERT INTO routegate_versions VALUES('Catalog.Customers','{"id":2}',1,2,1798775153531815,NULL,'initial',NULL,'{"row":{"id":2,"name":"Corner Shop","region":"north","card":"5500","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO routegate_versions VALUES('Catalog.Customers','{"id":2}',2,2,1798775153532035,'clerk','putObject',NULL,'{"row":{"id":2,"name":"Undone","region":"north","card":"5500","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO routegate_versions VALUES('Catalog.Customers','{"id":2}',3,2,1798775154636008,'local','undo',2,'{"row":{"id":2,"name":"Corner Shop","region":"north","card":"5500","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO routegate_versions VALUES('Catalog.Customers','{"id":1}',1,2,1798775154826683,NULL,'initial',NULL,'{"row":{"id":1,"name":"Чайная","region":"north","card":"4111","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO routegate_versions VALUES('Catalog.Customers','{"id":1}',2,2,1798775154826732,'agent','putObject',NULL,'{"row":{"id":1,"name":"Tea Room","region":"north","card":"4111","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO routegate_versions VALUES('Document.Order','{"id":2}',1,2,1798775155310290,'agent','postObject',NULL,'{"row":{"id":2,"day":"2026-02-01","region":"north","total":null,"scan":null,"posted":0,"deleted":0},"sections":{"Lines":[{"id":3,"order_id":2,"item":"assam","qty":4,"cost":null}]},"movements":{"AccumulationRegister.Stock":[]},"hidden":["cost"]}');
INSERT INTO routegate_versions VALUES('Document.Order','{"id":2}',2,2,1798775155446938,'agent','setDocumentPosted',NULL,'{"row":{"id":2,"day":"2026-02-01","region":"north","total":null,"scan":null,"posted":1,"deleted":0},"sections":{"Lines":[{"id":3,"order_id":2,"item":"assam","qty":4,"cost":null}]},"movements":{"AccumulationRegister.Stock":[{"order_id":2,"item":"assam","qty":-4}]},"hidden":["cost"]}');
INSERT INTO routegate_versions VALUES('Document.Order','{"id":1}',1,2,1798775155719581,NULL,'initial',NULL,'{"row":{"id":1,"day":"2026-01-10","region":"north","total":12.5,"scan":{"hex":"00ff"},"posted":1,"deleted":0},"sections":{"Lines":[{"id":1,"order_id":1,"item":"sencha","qty":2,"cost":37},{"id":2,"order_id":1,"item":"assam","qty":1,"cost":21}]},"movements":{"AccumulationRegister.Stock":[{"order_id":1,"item":"sencha","qty":-2},{"order_id":1,"item":"assam","qty":-1}]},"hidden":["cost"]}');
INSERT INTO routegate_versions VALUES('Document.Order','{"id":1}',2,2,1798775155719726,'agent','putObject',NULL,'{"row":{"id":1,"day":"2026-01-10","region":"north","total":3,"scan":{"hex":"00ff"},"posted":1,"deleted":0},"sections":{"Lines":[{"id":1,"order_id":1,"item":"sencha","qty":9,"cost":37}]},"movements":{"AccumulationRegister.Stock":[{"order_id":1,"item":"sencha","qty":-9}]},"hidden":["cost"]}');
INSERT INTO routegate_versions VALUES('Catalog.Customers','{"id":2}',4,2,1798775155802100,'agent','setDeletionMark',NULL,'{"row":{"id":2,"name":"Corner Shop","region":"north","card":"5500","deleted":1},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO routegate_versions VALUES('InformationRegister.Prices','{"item":"assam"}',1,2,1798775156183416,NULL,'initial',NULL,'{"row":{"item":"assam","price":700,"margin":200},"sections":{},"movements":{},"hidden":["margin"]}');
INSERT INTO routegate_versions VALUES('InformationRegister.Prices','{"item":"assam"}',2,2,1798775156183463,'agent','writeInformationRegister',NULL,NULL);
INSERT INTO routegate_versions VALUES('Constant.Currency','{}',1,2,1798775156394964,NULL,'initial',NULL,'{"row":{"currency":"EUR"},"sections":{},"movements":{},"hidden":[]}');
INSERT INTO routegate_versions VALUES('Constant.Currency','{}',2,2,1798775156395004,'agent','setConstant',NULL,'{"row":{"currency":"USD"},"sections":{},"movements":{},"hidden":[]}');
CREATE INDEX routegate_versions_by_caller ON routegate_versions (caller, time);
CREATE INDEX routegate_versions_undone ON routegate_versions (object, id, undoes) WHERE undoes IS NOT NULL;
COMMIT;
PRAGMA user_version = 0;
PRAGMA journal_mode = delete;
