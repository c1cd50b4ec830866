-- Учебная база. Все названия и счета вымышлены.
CREATE TABLE номенклатура (
  id               INTEGER PRIMARY KEY,
  наименование     VARCHAR(100) NOT NULL,
  артикул          VARCHAR(20) UNIQUE,
  единица          VARCHAR(10) NOT NULL DEFAULT 'шт',
  пометка_удаления BOOLEAN NOT NULL DEFAULT 0
);

CREATE TABLE контрагенты (
  id               INTEGER PRIMARY KEY,
  наименование     VARCHAR(100) NOT NULL,
  регион           VARCHAR(20) NOT NULL,
  расчётный_счёт   VARCHAR(20),
  пометка_удаления BOOLEAN NOT NULL DEFAULT 0
);

CREATE TABLE поступления (
  id               INTEGER PRIMARY KEY,
  дата             DATE NOT NULL DEFAULT CURRENT_DATE,
  поставщик        INTEGER NOT NULL REFERENCES контрагенты,
  проведён         BOOLEAN NOT NULL DEFAULT 0,
  пометка_удаления BOOLEAN NOT NULL DEFAULT 0
);

CREATE TABLE поступления_товары (
  id          INTEGER PRIMARY KEY,
  поступление INTEGER NOT NULL REFERENCES поступления,
  товар       INTEGER NOT NULL REFERENCES номенклатура,
  количество  NUMERIC NOT NULL CONSTRAINT количество_больше_нуля CHECK (количество > 0),
  цена        NUMERIC NOT NULL
);
CREATE INDEX поступления_товары_по_документу ON поступления_товары (поступление);

CREATE TABLE счета (
  id               INTEGER PRIMARY KEY,
  дата             DATE NOT NULL DEFAULT CURRENT_DATE,
  покупатель       INTEGER NOT NULL REFERENCES контрагенты,
  регион           VARCHAR(20) NOT NULL,
  сумма            NUMERIC NOT NULL,
  пометка_удаления BOOLEAN NOT NULL DEFAULT 0
);

CREATE TABLE реализации (
  id               INTEGER PRIMARY KEY,
  дата             DATE NOT NULL DEFAULT CURRENT_DATE,
  покупатель       INTEGER NOT NULL REFERENCES контрагенты,
  регион           VARCHAR(20) NOT NULL,
  основание        INTEGER REFERENCES счета,
  комментарий      TEXT,
  проведён         BOOLEAN NOT NULL DEFAULT 0,
  пометка_удаления BOOLEAN NOT NULL DEFAULT 0
);

CREATE TABLE реализации_товары (
  id         INTEGER PRIMARY KEY,
  реализация INTEGER NOT NULL REFERENCES реализации,
  товар      INTEGER NOT NULL REFERENCES номенклатура,
  количество NUMERIC NOT NULL CONSTRAINT количество_больше_нуля CHECK (количество > 0),
  цена       NUMERIC NOT NULL
);
CREATE INDEX реализации_товары_по_документу ON реализации_товары (реализация);

CREATE TABLE остатки_товаров (
  вид_регистратора TEXT NOT NULL,
  регистратор      INTEGER NOT NULL,
  период           DATE NOT NULL,
  товар            INTEGER NOT NULL REFERENCES номенклатура,
  количество       NUMERIC NOT NULL
);
CREATE INDEX остатки_по_регистратору ON остатки_товаров (регистратор, вид_регистратора);

CREATE TABLE цены (
  товар  INTEGER NOT NULL REFERENCES номенклатура,
  период DATE NOT NULL,
  цена   NUMERIC NOT NULL,
  PRIMARY KEY (товар, период)
);

CREATE TABLE настройки (валюта VARCHAR(3));

INSERT INTO номенклатура (наименование, артикул, единица) VALUES
  ('Чай чёрный', 'Ч-01', 'кг'), ('Чай зелёный', 'Ч-02', 'кг'), ('Заварочный чайник', 'П-01', 'шт');
INSERT INTO контрагенты (наименование, регион, расчётный_счёт) VALUES
  ('Чайная у причала', 'Север', '00000000000000000001'),
  ('Кафе «Веранда»', 'Юг', '00000000000000000002'),
  ('Чаеразвесочная фабрика', 'Юг', '00000000000000000003');
INSERT INTO поступления (дата, поставщик, проведён) VALUES ('2026-01-12', 3, 1);
INSERT INTO поступления_товары (поступление, товар, количество, цена) VALUES (1, 1, 50, 900), (1, 2, 30, 1100), (1, 3, 20, 650);
INSERT INTO счета (дата, покупатель, регион, сумма) VALUES ('2026-02-02', 1, 'Север', 7000);
INSERT INTO реализации (дата, покупатель, регион, основание, проведён) VALUES
  ('2026-02-03', 1, 'Север', 1, 1), ('2026-02-10', 2, 'Юг', NULL, 1);
INSERT INTO реализации_товары (реализация, товар, количество, цена) VALUES (1, 1, 5, 1400), (2, 2, 2, 1700), (2, 3, 4, 990);
INSERT INTO остатки_товаров VALUES
  ('Документ.ПоступлениеТоваров', 1, '2026-01-12', 1, 50),
  ('Документ.ПоступлениеТоваров', 1, '2026-01-12', 2, 30),
  ('Документ.ПоступлениеТоваров', 1, '2026-01-12', 3, 20),
  ('Документ.РеализацияТоваров', 1, '2026-02-03', 1, -5),
  ('Документ.РеализацияТоваров', 2, '2026-02-10', 2, -2),
  ('Документ.РеализацияТоваров', 2, '2026-02-10', 3, -4);
INSERT INTO цены VALUES (1, '2026-01-01', 1400), (1, '2026-06-01', 1500), (2, '2026-01-01', 1700), (3, '2026-01-01', 990);
INSERT INTO настройки VALUES ('RUB');
