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
CREATE TABLE public.routegate_history (
    source text NOT NULL,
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
CREATE TABLE public.routegate_open_writes (
    token text NOT NULL,
    source text NOT NULL,
    object text NOT NULL,
    id text NOT NULL,
    "time" bigint NOT NULL,
    caller text,
    event text NOT NULL,
    undoes bigint,
    running_until bigint NOT NULL,
    intent text
);
CREATE TABLE public.routegate_requests (
    id text NOT NULL,
    asker text NOT NULL,
    route text NOT NULL,
    status text NOT NULL,
    created bigint NOT NULL,
    ends bigint NOT NULL,
    details text NOT NULL,
    call_digest text,
    call_data text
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
CREATE TABLE public.routegate_undo_records (
    id text NOT NULL,
    format integer NOT NULL,
    "time" bigint NOT NULL,
    caller text,
    event text NOT NULL,
    route text NOT NULL,
    status text NOT NULL,
    claim text,
    data text
);
INSERT INTO public.routegate_format VALUES (6);
INSERT INTO public.routegate_idempotency VALUES ('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031', '700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd', 1798775167134530, 'Tm0rXjLmS8FJXOtHSUOLu4uaEERKbwWpoS1qOTMsdJzGS4s8yNT2pdrxzYq5Q04j/84bg+r4dU01zIcDZVow5PE4ZeDaNGzNRpZ8b4/gvqtA/P4ausXituYpgu4uU6WakIZ9QtWJW19BZDxEcOQyGOAQ8lb/HvndREeynicp3nOHux0gTIuOPKnPIO02wGdV1NaT', '585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO public.routegate_idempotency VALUES ('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985', '785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816', 1798775167155028, 'RaXVvQRkIthpDT048c86godmDdtZf1c5MnX2hnX7+Zvl8hQE3fK0Fy6Wn9KmbX6M0tvabWGZm3Jkv1atDZsT8ZTvZMZ9GSqgjapaa1nfstNmZH/9gnstkwYIa3SaYiVLPawUQyhoogDDiRdpobVX096UoNJXAtlYnLaDQfuH8GNUC/sZMyMzyF8aTbRuPy2G32eaLcj/FT1l51ml11W0dWoyvp5WcTenZeeOIw+iI9rXGulsqWqCDGDE2XHKOIivv5gPVlikPx+B3SUDbISsU1X8RpaCaaHPlqkbBLWJNo1udhdBe8s=', 'ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO public.routegate_idempotency VALUES ('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c', '1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43', 1798775167281847, '5K/ZmYxU6ci+NEVdvvh8sgQn1vr/I9J+tMTAXfPU7dDF+rXJ0gv/wXDl59iweHPZF5p6b+tqm1SPH4Nk9N3ojoIe9YUBq7mdawr7NoSt', 'a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO public.routegate_idempotency VALUES ('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5', '028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e', 1798775167515612, 'tsIXMBwDAvDosrlMZpXa55M+mLjtsr04JSBzEqEY9nAMMS9LqjG6fZ+5ZflkQlGKPI7b+OOOnKHhIpORAFbrUXw=', '169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO public.routegate_idempotency VALUES ('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d', '08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874', 1798775168671534, NULL, 'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (1, 'd1f7099bd8e7-0', 1798775165330018, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 5, '{"user":"agent","expires":null,"read_only":false}', 'token 405f9ed8c9af', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (2, '04b5de178544-0', 1798775165575816, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 5, '{"user":"agent","expires":null,"read_only":true}', 'token f3ae950bda77', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (3, '52a9eeccc3fb-0', 1798775165704421, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 4, '{"user":"agent","expires":"0.001s","read_only":false}', 'token b140251b0d24', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (4, '111e127f0f24-0', 1798775165834822, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 5, '{"user":"agent","expires":null,"read_only":false}', 'token b00e014a317d', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (5, '6dbe046d8f47-0', 1798775166111717, 'local', NULL, 'token revoke', 'token revoke', 1, 'info', 'ok', 13, '{"id":"b00e014a317d"}', 'token b00e014a317d', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (7, 'd5a506f07a97-0', 1798775166227601, 'clerk', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 54515, '{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}', 'id 2, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (9, 'd5382fc9a69b-0', 1798775166796563, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 36381, '{"user":"clerk","since":"2027-01-01T02:46:06.303277Z","apply":false}', 'a preview', NULL, 'not_made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (11, '11ca320117ed-0', 1798775167055755, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 53309, '{"user":"clerk","since":"2027-01-01T02:46:06.858780Z","apply":true}', '1 undone', NULL, 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (13, 'd5a506f07a97-1', 1798775167133011, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 14166, '{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}', 'id 1, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (15, 'd5a506f07a97-2', 1798775167151718, 'agent', '127.0.0.1', 'postObject', 'POST /data/postObject', 1, 'info', 'ok', 27747, '{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}', 'id 2, version 1', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (17, 'd5a506f07a97-3', 1798775167192773, 'agent', '127.0.0.1', 'setDocumentPosted', 'POST /data/setDocumentPosted', 1, 'info', 'ok', 13084, '{"name":"Document.Order","id":2,"posted":true}', 'id 2, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (19, 'd5a506f07a97-4', 1798775167209189, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 16506, '{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}', 'id 1, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (21, 'd5a506f07a97-5', 1798775167231872, 'agent', '127.0.0.1', 'setDeletionMark', 'POST /data/setDeletionMark', 1, 'info', 'ok', 8725, '{"name":"Catalog.Customers","id":2,"mark":true}', 'id 2, version 4', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (23, 'd5a506f07a97-6', 1798775167245037, 'agent', '127.0.0.1', 'writeInformationRegister', 'POST /data/writeInformationRegister', 1, 'info', 'ok', 9469, '{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}', 'id "assam", version 2', 'InformationRegister.Prices', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (25, 'd5a506f07a97-7', 1798775167257157, 'agent', '127.0.0.1', 'setConstant', 'POST /data/setConstant', 1, 'info', 'ok', 8755, '{"name":"Constant.Currency","value":"USD"}', 'version 2', 'Constant.Currency', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (27, 'd5a506f07a97-b', 1798775167273250, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'info', 'ok', 13341, '{"text":"first","pin":"***"}', 'rows changed: 1 in notes', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (29, 'd5a506f07a97-c', 1798775167289582, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'CONFLICT', 5769, '{"text":"first"}', 'The change conflicts with a rule of the database: duplicate key value violates unique constraint "notes_text_key". Nothing was written.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (31, 'd5a506f07a97-d', 1798775167300843, 'agent', '127.0.0.1', 'POST /broken', 'POST /broken', 1, 'error', 'INTERNAL', 3844, '{}', 'The gateway failed to serve this call.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (32, 'd5a506f07a97-8', 1798775167268561, 'agent', '127.0.0.1', 'GET /notes', 'GET /notes', 0, 'info', 'ok', 1774, '{"limit":100}', NULL, NULL, NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (33, 'd5a506f07a97-9', 1798775167271096, NULL, '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'UNAUTHORIZED', 196, NULL, 'The token is not valid.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (34, 'd5a506f07a97-a', 1798775167272094, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'INVALID_ARGUMENT', 468, NULL, 'Invalid arguments: `text` is required.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (35, '172335f80297-0', 1798775167452075, 'agent', NULL, 'add_note', 'POST /notes', 0, 'info', 'ok', 5296, '{"text":"dry"}', 'a dry run', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (37, 'd5a506f07a97-e', 1798775167489562, 'agent', '127.0.0.1', 'POST /echo', 'POST /echo', 1, 'info', 'ok', 2245, '{}', NULL, NULL, 'not_made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (39, 'd5a506f07a97-f', 1798775167493977, 'agent', '127.0.0.1', 'callExportFunction', 'POST /data/callExportFunction/Notes.Count', 1, 'info', 'ok', 4887, '{}', NULL, 'Notes.Count', 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (41, 'd5a506f07a97-10', 1798775167506973, 'agent', '127.0.0.1', 'callExportProcedure', 'POST /data/callExportProcedure/Notes.Sign', 1, 'info', 'ok', 5863, '{}', 'rows changed: 1 in notes', 'Notes.Sign', 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (43, 'd5a506f07a97-11', 1798775167515133, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 8932, '{"answer":"200"}', NULL, NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (46, 'd5a506f07a97-13', 1798775167534621, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'warning', 'INVALID_ARGUMENT', 2779, '{"answer":"400"}', 'The service `bank` answered 400: 12345678', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (48, 'd5a506f07a97-14', 1798775167542990, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 3514, '{"answer":"200"}', 'The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (50, 'd5a506f07a97-15', 1798775167551391, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 2956, '{"answer":"500"}', 'The service `bank` answered 500. The change may have been made: check before you repeat it.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (52, 'd5a506f07a97-18', 1798775167564881, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'ABANDONED', 3159, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (53, 'd5a506f07a97-12', 1798775167530047, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 3887, '{"answer":"200"}', 'a repeat, given the first answer', NULL, 'replayed', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (54, 'd5a506f07a97-16', 1798775167556311, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 6506, '{}', 'The person is being asked.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (55, 'd5a506f07a97-17', 1798775167563618, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 367, '{}', 'A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client with elicitation, or `routegate call --yes`. Over HTTP, a client of 2025 also needs `mcp.sessions` in the map.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (56, 'd5a506f07a97-19', 1798775168670832, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UNKNOWN', 0, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (58, '25b450cf3427-0', 1798775169009597, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 5408, '{"answer":"200"}', 'Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (60, '25b450cf3427-1', 1798775169106291, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 17731, '{"answer":"500"}', 'Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (61, '25b450cf3427-2', 1798775169136263, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 9558, '{}', 'У человека запрошено подтверждение.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (62, '25b450cf3427-3', 1798775169146698, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 232, '{}', 'Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP с поддержкой elicitation или `routegate call --yes`. Клиенту 2025 года по HTTP нужен ещё ключ `mcp.sessions` в карте.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_keys VALUES ('confirm', 'fd49c5ab3a663b1ea12517630a5b19d8b9893659d30fe89a05f70f5084eb5721');
INSERT INTO public.routegate_tokens VALUES ('405f9ed8c9af', '2b92d9d09586d65a45449ce7e15602987c90d0fef77c8ca5299e3fc82a032877', 'agent', 0, 1798775165329987, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('f3ae950bda77', '8151d77a9c496aafccfb010622d074e066073cdafba3f618f0403495cc1184c3', 'agent', 1, 1798775165575774, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('b140251b0d24', 'a13483835fe48af01a9083d3f500cbfc59f286438190fe07bad6cb833dc571ba', 'agent', 0, 1798775165704398, 1798775165705372, NULL);
INSERT INTO public.routegate_tokens VALUES ('b00e014a317d', '1a549a6d3190daaa1bc4df156952c5816d215577233df13888d2dd0cd71d27d3', 'agent', 0, 1798775165834789, NULL, 1798775166111736);
SELECT pg_catalog.setval('public.routegate_journal_seq_seq', 62, true);
ALTER TABLE ONLY public.routegate_confirmations
    ADD CONSTRAINT routegate_confirmations_pkey PRIMARY KEY (nonce);
ALTER TABLE ONLY public.routegate_history
    ADD CONSTRAINT routegate_history_pkey PRIMARY KEY (source, object, id, version);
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
ALTER TABLE ONLY public.routegate_open_writes
    ADD CONSTRAINT routegate_open_writes_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.routegate_requests
    ADD CONSTRAINT routegate_requests_call_digest_key UNIQUE (call_digest);
ALTER TABLE ONLY public.routegate_requests
    ADD CONSTRAINT routegate_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routegate_undo_records
    ADD CONSTRAINT routegate_undo_records_pkey PRIMARY KEY (id);
CREATE INDEX routegate_history_by_caller ON public.routegate_history USING btree (caller, "time");
CREATE INDEX routegate_idempotency_by_time ON public.routegate_idempotency USING btree (created);
CREATE INDEX routegate_journal_by_caller ON public.routegate_journal USING btree (caller, "time");
CREATE INDEX routegate_journal_by_time ON public.routegate_journal USING btree ("time");
CREATE UNIQUE INDEX routegate_open_writes_by_object ON public.routegate_open_writes USING btree (source, object, id) WHERE (intent IS NOT NULL);
CREATE INDEX routegate_requests_by_asker ON public.routegate_requests USING btree (asker, ends);
CREATE INDEX routegate_requests_by_end ON public.routegate_requests USING btree (ends);
CREATE INDEX routegate_undo_records_by_caller ON public.routegate_undo_records USING btree (caller, "time");
CREATE INDEX routegate_undo_records_by_time ON public.routegate_undo_records USING btree ("time");
