SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.customers (
    id integer NOT NULL,
    name text NOT NULL,
    region text NOT NULL,
    card text,
    deleted integer DEFAULT 0 NOT NULL
);
ALTER TABLE public.customers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.customers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.lines (
    id integer NOT NULL,
    order_id integer NOT NULL,
    item text NOT NULL,
    qty integer NOT NULL,
    cost integer
);
ALTER TABLE public.lines ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.lines_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.notes (
    text text NOT NULL
);
CREATE TABLE public.orders (
    id integer NOT NULL,
    day date NOT NULL,
    region text NOT NULL,
    total numeric(10,2),
    scan bytea,
    posted boolean DEFAULT false NOT NULL,
    deleted integer DEFAULT 0 NOT NULL
);
ALTER TABLE public.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.prices (
    item text NOT NULL,
    price integer NOT NULL,
    margin integer
);
CREATE TABLE public.routegate_versions (
    object text NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    format integer NOT NULL,
    "time" bigint NOT NULL,
    caller text,
    event text NOT NULL,
    undoes bigint,
    data text
);
CREATE TABLE public.settings (
    currency text
);
CREATE TABLE public.stock (
    order_id integer NOT NULL,
    item text NOT NULL,
    qty integer NOT NULL
);
INSERT INTO public.customers OVERRIDING SYSTEM VALUE VALUES (1, 'Tea Room', 'north', '4111', 0);
INSERT INTO public.customers OVERRIDING SYSTEM VALUE VALUES (2, 'Corner Shop', 'north', '5500', 1);
INSERT INTO public.lines OVERRIDING SYSTEM VALUE VALUES (3, 2, 'assam', 4, NULL);
INSERT INTO public.lines OVERRIDING SYSTEM VALUE VALUES (1, 1, 'sencha', 9, 37);
INSERT INTO public.notes VALUES ('first');
INSERT INTO public.notes VALUES ('signed');
INSERT INTO public.orders OVERRIDING SYSTEM VALUE VALUES (2, '2026-02-01', 'north', NULL, NULL, true, 0);
INSERT INTO public.orders OVERRIDING SYSTEM VALUE VALUES (1, '2026-01-10', 'north', 3.00, '\x00ff', true, 0);
INSERT INTO public.prices VALUES ('sencha', 900, 300);
INSERT INTO public.routegate_versions VALUES ('Catalog.Customers', '{"id":2}', 1, 2, 1798775166255095, NULL, 'initial', NULL, '{"row":{"id":2,"name":"Corner Shop","region":"north","card":"5500","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO public.routegate_versions VALUES ('Catalog.Customers', '{"id":2}', 2, 2, 1798775166255143, 'clerk', 'putObject', NULL, '{"row":{"id":2,"name":"Undone","region":"north","card":"5500","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO public.routegate_versions VALUES ('Catalog.Customers', '{"id":2}', 3, 2, 1798775167106916, 'local', 'undo', 2, '{"row":{"id":2,"name":"Corner Shop","region":"north","card":"5500","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO public.routegate_versions VALUES ('Catalog.Customers', '{"id":1}', 1, 2, 1798775167144529, NULL, 'initial', NULL, '{"row":{"id":1,"name":"Чайная","region":"north","card":"4111","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO public.routegate_versions VALUES ('Catalog.Customers', '{"id":1}', 2, 2, 1798775167144583, 'agent', 'putObject', NULL, '{"row":{"id":1,"name":"Tea Room","region":"north","card":"4111","deleted":0},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO public.routegate_versions VALUES ('Document.Order', '{"id":2}', 1, 2, 1798775167176926, 'agent', 'postObject', NULL, '{"row":{"id":2,"day":"2026-02-01","region":"north","total":null,"scan":null,"posted":false,"deleted":0},"sections":{"Lines":[{"id":3,"order_id":2,"item":"assam","qty":4,"cost":null}]},"movements":{"AccumulationRegister.Stock":[]},"hidden":["cost"]}');
INSERT INTO public.routegate_versions VALUES ('Document.Order', '{"id":2}', 2, 2, 1798775167202119, 'agent', 'setDocumentPosted', NULL, '{"row":{"id":2,"day":"2026-02-01","region":"north","total":null,"scan":null,"posted":true,"deleted":0},"sections":{"Lines":[{"id":3,"order_id":2,"item":"assam","qty":4,"cost":null}]},"movements":{"AccumulationRegister.Stock":[{"order_id":2,"item":"assam","qty":-4}]},"hidden":["cost"]}');
INSERT INTO public.routegate_versions VALUES ('Document.Order', '{"id":1}', 1, 2, 1798775167224153, NULL, 'initial', NULL, '{"row":{"id":1,"day":"2026-01-10","region":"north","total":"12.50","scan":{"hex":"00ff"},"posted":true,"deleted":0},"sections":{"Lines":[{"id":1,"order_id":1,"item":"sencha","qty":2,"cost":37},{"id":2,"order_id":1,"item":"assam","qty":1,"cost":21}]},"movements":{"AccumulationRegister.Stock":[{"order_id":1,"item":"sencha","qty":-2},{"order_id":1,"item":"assam","qty":-1}]},"hidden":["cost"]}');
INSERT INTO public.routegate_versions VALUES ('Document.Order', '{"id":1}', 2, 2, 1798775167224276, 'agent', 'putObject', NULL, '{"row":{"id":1,"day":"2026-01-10","region":"north","total":"3.00","scan":{"hex":"00ff"},"posted":true,"deleted":0},"sections":{"Lines":[{"id":1,"order_id":1,"item":"sencha","qty":9,"cost":37}]},"movements":{"AccumulationRegister.Stock":[{"order_id":1,"item":"sencha","qty":-9}]},"hidden":["cost"]}');
INSERT INTO public.routegate_versions VALUES ('Catalog.Customers', '{"id":2}', 4, 2, 1798775167239027, 'agent', 'setDeletionMark', NULL, '{"row":{"id":2,"name":"Corner Shop","region":"north","card":"5500","deleted":1},"sections":{},"movements":{},"hidden":["card"]}');
INSERT INTO public.routegate_versions VALUES ('InformationRegister.Prices', '{"item":"assam"}', 1, 2, 1798775167252333, NULL, 'initial', NULL, '{"row":{"item":"assam","price":700,"margin":200},"sections":{},"movements":{},"hidden":["margin"]}');
INSERT INTO public.routegate_versions VALUES ('InformationRegister.Prices', '{"item":"assam"}', 2, 2, 1798775167252390, 'agent', 'writeInformationRegister', NULL, NULL);
INSERT INTO public.routegate_versions VALUES ('Constant.Currency', '{}', 1, 2, 1798775167263838, NULL, 'initial', NULL, '{"row":{"currency":"EUR"},"sections":{},"movements":{},"hidden":[]}');
INSERT INTO public.routegate_versions VALUES ('Constant.Currency', '{}', 2, 2, 1798775167263886, 'agent', 'setConstant', NULL, '{"row":{"currency":"USD"},"sections":{},"movements":{},"hidden":[]}');
INSERT INTO public.settings VALUES ('USD');
INSERT INTO public.stock VALUES (2, 'assam', -4);
INSERT INTO public.stock VALUES (1, 'sencha', -9);
SELECT pg_catalog.setval('public.customers_id_seq', 2, true);
SELECT pg_catalog.setval('public.lines_id_seq', 3, true);
SELECT pg_catalog.setval('public.orders_id_seq', 2, true);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lines
    ADD CONSTRAINT lines_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_text_key UNIQUE (text);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_pkey PRIMARY KEY (item);
ALTER TABLE ONLY public.routegate_versions
    ADD CONSTRAINT routegate_versions_pkey PRIMARY KEY (object, id, version);
CREATE INDEX routegate_versions_by_caller ON public.routegate_versions USING btree (caller, "time");
CREATE INDEX routegate_versions_undone ON public.routegate_versions USING btree (object, id, undoes) WHERE (undoes IS NOT NULL);
ALTER TABLE ONLY public.lines
    ADD CONSTRAINT lines_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
