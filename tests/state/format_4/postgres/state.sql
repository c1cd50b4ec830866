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
CREATE TABLE public.routegate_confirmations (
    nonce text NOT NULL,
    expires bigint NOT NULL
);
CREATE TABLE public.routegate_format (
    version integer
);
CREATE TABLE public.routegate_idempotency (
    id text NOT NULL,
    fingerprint text NOT NULL,
    created bigint NOT NULL,
    answer text,
    rights text
);
CREATE TABLE public.routegate_journal (
    seq bigint NOT NULL,
    id text NOT NULL,
    "time" bigint NOT NULL,
    caller text,
    address text,
    event text NOT NULL,
    route text NOT NULL,
    writes integer NOT NULL,
    level text NOT NULL,
    outcome text NOT NULL,
    duration bigint NOT NULL,
    arguments text,
    comment text,
    subject text,
    write_outcome text,
    reversal text
);
ALTER TABLE public.routegate_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.routegate_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.routegate_keys (
    purpose text NOT NULL,
    secret text NOT NULL
);
CREATE TABLE public.routegate_meta (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.routegate_oauth (
    id text NOT NULL,
    tokens text NOT NULL,
    lease text NOT NULL,
    keep_until bigint
);
CREATE TABLE public.routegate_tokens (
    id text NOT NULL,
    digest text NOT NULL,
    caller text NOT NULL,
    read_only integer NOT NULL,
    created bigint NOT NULL,
    expires bigint,
    revoked bigint
);
INSERT INTO public.routegate_format VALUES (4);
INSERT INTO public.routegate_idempotency VALUES ('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031', '700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd', 1798740296809590, '3yeGpMa+tCoKP49wX9rlekjiRCKcx4QvXj+A3lRqP193jStZQvHSM/+KXnqrKsbEmzNvQqrIC9RdKTUrubm4jshBE24Ux6zFmRUwDSvBHCKYuuJTKbQdnSIeJ7acyocXcbDBngu0UsXlPNmByDJ1bV0wp3dmoBgFbCew3MA2YDp4I9mwt9OcJmqbt6XiDD3HW4qO', '585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO public.routegate_idempotency VALUES ('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985', '785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816', 1798740296868054, 'lcDXwvhmzo8PS2Lelm81LQYrFQRNRk7huhlx1+xAv8gXN1A7W0kxIur6G+oSrTnPZKwIJVyLPrk/0cXoNjoaU129NRed0AedC6XYlC17BIh6C240ifZmyOFCJp8UqghGKbrcZ9QLF7cXvwNPLrIiXvPTi4xJ426ptRjDeGxO4Aptw2zQPreVGNXsJhFsZl7s0E0T++i+DBhnbC5Y0H/RqJVhh7hXMA9eV7Rb2MIRXiK27659u2vSMUye2S33f50fM7fRk5Dj5LzSIpXZJa9UzyMgozQewxIOP6yeHefSedyJVVAVRik=', 'ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO public.routegate_idempotency VALUES ('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c', '1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43', 1798740297181377, 'SXveNzLkHZQW5U9VkGiH/ufmdXy8uKJNGyhTyCkzJ3nIJrWDfYj7GxRKJ4sl11JaTQpTftndUsx/XOEIqCgaTTcYLv/20s4DOHgR51Fm', 'a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO public.routegate_idempotency VALUES ('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5', '028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e', 1798740297600649, '1zIQK5m9v1Q3moQYxtysX53XU990XeYzXAzM58jEdY9xkLuJusk2B2YD3G5cOk2LwG3UKD3c5lGJTjocTqiHUzQ=', '169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO public.routegate_idempotency VALUES ('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d', '08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874', 1798740298872741, NULL, 'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (1, '373153c58fd2-0', 1798740294552685, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 6, '{"user":"agent","expires":null,"read_only":false}', 'token 547bc21e03fc', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (2, '7757965681eb-0', 1798740294881448, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 4, '{"user":"agent","expires":null,"read_only":true}', 'token bd7dbfa5ad86', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (3, '988d2d27cd83-0', 1798740295134841, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 5, '{"user":"agent","expires":"0.001s","read_only":false}', 'token 1c1a7c6730fc', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (4, '0f3e772e6066-0', 1798740295404137, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 6, '{"user":"agent","expires":null,"read_only":false}', 'token 1c16c1eb00ce', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (5, 'd576341ab6d0-0', 1798740295772046, 'local', NULL, 'token revoke', 'token revoke', 1, 'info', 'ok', 14, '{"id":"1c16c1eb00ce"}', 'token 1c16c1eb00ce', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (7, '44ee0db7a9c4-0', 1798740295927549, 'clerk', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 69234, '{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}', 'id 2, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (9, '6506dabb77fc-0', 1798740296306994, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 81398, '{"user":"clerk","since":"2026-12-31T17:04:56.029590Z","apply":false}', 'a preview', NULL, 'not_made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (11, '6ac574e6a23a-0', 1798740296693701, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 87003, '{"user":"clerk","since":"2026-12-31T17:04:56.421813Z","apply":true}', '1 undone', NULL, 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (13, '44ee0db7a9c4-1', 1798740296808441, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 52310, '{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}', 'id 1, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (15, '44ee0db7a9c4-2', 1798740296866843, 'agent', '127.0.0.1', 'postObject', 'POST /data/postObject', 1, 'info', 'ok', 89141, '{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}', 'id 2, version 1', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (17, '44ee0db7a9c4-3', 1798740296969142, 'agent', '127.0.0.1', 'setDocumentPosted', 'POST /data/setDocumentPosted', 1, 'info', 'ok', 59353, '{"name":"Document.Order","id":2,"posted":true}', 'id 2, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (19, '44ee0db7a9c4-4', 1798740297036391, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 29520, '{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}', 'id 1, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (21, '44ee0db7a9c4-5', 1798740297077842, 'agent', '127.0.0.1', 'setDeletionMark', 'POST /data/setDeletionMark', 1, 'info', 'ok', 18462, '{"name":"Catalog.Customers","id":2,"mark":true}', 'id 2, version 4', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (23, '44ee0db7a9c4-6', 1798740297104165, 'agent', '127.0.0.1', 'writeInformationRegister', 'POST /data/writeInformationRegister', 1, 'info', 'ok', 20497, '{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}', 'id "assam", version 2', 'InformationRegister.Prices', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (25, '44ee0db7a9c4-7', 1798740297136222, 'agent', '127.0.0.1', 'setConstant', 'POST /data/setConstant', 1, 'info', 'ok', 28143, '{"name":"Constant.Currency","value":"USD"}', 'version 2', 'Constant.Currency', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (27, '44ee0db7a9c4-b', 1798740297180730, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'info', 'ok', 9440, '{"text":"first","pin":"***"}', 'rows changed: 1 in notes', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (29, '44ee0db7a9c4-c', 1798740297204379, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'CONFLICT', 7821, '{"text":"first"}', 'The change conflicts with a rule of the database: duplicate key value violates unique constraint "notes_text_key". Nothing was written.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (31, '44ee0db7a9c4-d', 1798740297215292, 'agent', '127.0.0.1', 'POST /broken', 'POST /broken', 1, 'error', 'INTERNAL', 10932, '{}', 'The gateway failed to serve this call.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (32, '44ee0db7a9c4-8', 1798740297172230, 'agent', '127.0.0.1', 'GET /notes', 'GET /notes', 0, 'info', 'ok', 2170, '{"limit":100}', NULL, NULL, NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (33, '44ee0db7a9c4-9', 1798740297175777, NULL, '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'UNAUTHORIZED', 239, NULL, 'The token is not valid.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (34, '44ee0db7a9c4-a', 1798740297176648, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'INVALID_ARGUMENT', 309, NULL, 'Invalid arguments: `text` is required.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (35, 'f0d8a152ab42-0', 1798740297497353, 'agent', NULL, 'add_note', 'POST /notes', 0, 'info', 'ok', 11555, '{"text":"dry"}', 'a dry run', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (37, '44ee0db7a9c4-e', 1798740297555446, 'agent', '127.0.0.1', 'POST /echo', 'POST /echo', 1, 'info', 'ok', 7077, '{}', NULL, NULL, 'not_made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (39, '44ee0db7a9c4-f', 1798740297566073, 'agent', '127.0.0.1', 'callExportFunction', 'POST /data/callExportFunction/Notes.Count', 1, 'info', 'ok', 7746, '{}', NULL, 'Notes.Count', 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (41, '44ee0db7a9c4-10', 1798740297586985, 'agent', '127.0.0.1', 'callExportProcedure', 'POST /data/callExportProcedure/Notes.Sign', 1, 'info', 'ok', 10067, '{}', 'rows changed: 1 in notes', 'Notes.Sign', 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (43, '44ee0db7a9c4-11', 1798740297599995, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 13982, '{"answer":"200"}', NULL, NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (46, '44ee0db7a9c4-13', 1798740297633138, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'warning', 'INVALID_ARGUMENT', 8618, '{"answer":"400"}', 'The service `bank` answered 400: 12345678', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (48, '44ee0db7a9c4-14', 1798740297649013, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 6250, '{"answer":"200"}', 'The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (50, '44ee0db7a9c4-15', 1798740297662451, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 9345, '{"answer":"500"}', 'The service `bank` answered 500. The change may have been made: check before you repeat it.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (51, '44ee0db7a9c4-12', 1798740297617612, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 9192, '{"answer":"200"}', 'a repeat, given the first answer', NULL, 'replayed', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (52, '44ee0db7a9c4-16', 1798740297677982, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 13786, '{}', 'The person is being asked.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (54, '44ee0db7a9c4-18', 1798740297704508, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'ABANDONED', 20187, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (55, '44ee0db7a9c4-17', 1798740297697738, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 472, '{}', 'A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (56, '44ee0db7a9c4-19', 1798740298871949, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UNKNOWN', 0, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (58, '12684e45f0c0-0', 1798740299248059, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 50473, '{"answer":"200"}', 'Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (60, '12684e45f0c0-1', 1798740299320696, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 31565, '{"answer":"500"}', 'Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (61, '12684e45f0c0-2', 1798740299364746, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 29326, '{}', 'У человека запрошено подтверждение.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (62, '12684e45f0c0-3', 1798740299412422, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 645, '{}', 'Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_keys VALUES ('confirm', '7ea03ca42855d47c466ea9b1f19b32db53d79747d5e1d375cd29e6cf4d8c22bf');
INSERT INTO public.routegate_tokens VALUES ('547bc21e03fc', '436b9bac24c0eed00746b957033ed10736df390ef226b0ae69e22da54eea7997', 'agent', 0, 1798740294552647, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('bd7dbfa5ad86', '785999ab9e1e0e3dc6030c997e776e7e87c0bd6c24f468e7a228e558b1e97886', 'agent', 1, 1798740294881417, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('1c1a7c6730fc', 'cb54ee2ec988dcdd1f98c1295a6cf5a17a38c52206cf5066fea97599e5134de5', 'agent', 0, 1798740295134814, 1798740295135773, NULL);
INSERT INTO public.routegate_tokens VALUES ('1c16c1eb00ce', '68f19b0c35260809fc467d7d4c07d95aa8bc06521e6138612f2a32c9a2be4119', 'agent', 0, 1798740295404104, NULL, 1798740295772066);
SELECT pg_catalog.setval('public.routegate_journal_seq_seq', 62, true);
ALTER TABLE ONLY public.routegate_confirmations
    ADD CONSTRAINT routegate_confirmations_pkey PRIMARY KEY (nonce);
ALTER TABLE ONLY public.routegate_idempotency
    ADD CONSTRAINT routegate_idempotency_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routegate_journal
    ADD CONSTRAINT routegate_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.routegate_keys
    ADD CONSTRAINT routegate_keys_pkey PRIMARY KEY (purpose);
ALTER TABLE ONLY public.routegate_meta
    ADD CONSTRAINT routegate_meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.routegate_oauth
    ADD CONSTRAINT routegate_oauth_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_pkey PRIMARY KEY (id);
CREATE INDEX routegate_idempotency_by_time ON public.routegate_idempotency USING btree (created);
CREATE INDEX routegate_journal_by_caller ON public.routegate_journal USING btree (caller, "time");
CREATE INDEX routegate_journal_by_time ON public.routegate_journal USING btree ("time");
