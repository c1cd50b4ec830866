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
CREATE TABLE public.routegate_tokens (
    id text NOT NULL,
    digest text NOT NULL,
    caller text NOT NULL,
    read_only integer NOT NULL,
    created bigint NOT NULL,
    expires bigint,
    revoked bigint
);
INSERT INTO public.routegate_format VALUES (5);
INSERT INTO public.routegate_idempotency VALUES ('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031', '700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd', 1798753714972862, 'uIWUEZoAUFbeLVVeyZOJwf1OYBtPNfGpBlmSbQTYrlMgXK5GhnRPs4T6F5uWrqYAXRVxruYBdvBDvn2EErMCcMpTFVXHv6q9D+PzGDpGztkewmiZooSjbNayi262O+IoviI3D4TFc1j9NGAG9YItVtBOfQ/0GEJjaIvwOgD1YIc3w6tNEOUYRLSdq50ZynAjlv1j', '585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO public.routegate_idempotency VALUES ('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985', '785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816', 1798753714999546, 'umqEsQlKgBp+4xyAMRQKgqDi3DJG4JWqzop4sJpPAvSbotLXHq6eeeoTCoeTn5yxgWI/WegKcP9VATvazBxAPIYFKBlj5aGbfNIdyVL7DplhJfu60kW1VpJGgsAhSjo4xmXcUm4ccLc/HXQjenhooLCM29LeSI4PTwbvzXZiGiD09FtfcMQo9yh4/K5cf8P61K9PZjaukt0kRNLxw4orLEU43TX2L4Je9OZuTtRhqdlTU6d/0GPVymyfCdFBL+WcRCFuUD9CQXyCjoR8q1ihF2noXWvCY4QbYwxwdENsS1IbCm7bGw4=', 'ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO public.routegate_idempotency VALUES ('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c', '1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43', 1798753715113211, '6zZ2GHn7nZWTQ1CCcZiPwyAQwwgmV4Q3eJ5iMKJT+KIiizstag1JM/am0WIno6belp6481El06sNA7orIVCZabGcC0y2i+iBcP+GhPdW', 'a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO public.routegate_idempotency VALUES ('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5', '028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e', 1798753715321809, 'ZRJdLtpTnA96XUyKNjurkfjvxwYVhINMgC9zNsioiG6DDF3Cuwzj7oLucV/NdIq7B1DkiolFPRmIu1x5/g1IglM=', '169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO public.routegate_idempotency VALUES ('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d', '08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874', 1798753716467101, NULL, 'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (1, '5ab2706af755-0', 1798753712958232, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 7, '{"user":"agent","expires":null,"read_only":false}', 'token bf6ce8761c2f', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (2, '8ff1cfa08712-0', 1798753713167998, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 5, '{"user":"agent","expires":null,"read_only":true}', 'token c9a0f4a2b51b', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (3, 'c9410827d868-0', 1798753713370108, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 6, '{"user":"agent","expires":"0.001s","read_only":false}', 'token 0079414481d1', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (4, '9881839d9b75-0', 1798753713612357, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 5, '{"user":"agent","expires":null,"read_only":false}', 'token 333b34d971ab', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (5, '2a4787131a96-0', 1798753713921885, 'local', NULL, 'token revoke', 'token revoke', 1, 'info', 'ok', 11, '{"id":"333b34d971ab"}', 'token 333b34d971ab', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (7, '8ad31a2eee74-0', 1798753714065934, 'clerk', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 45962, '{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}', 'id 2, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (9, 'd24de6d9555f-0', 1798753714455912, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 105037, '{"user":"clerk","since":"2026-12-31T20:48:34.143161Z","apply":false}', 'a preview', NULL, 'not_made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (11, '22217cda4dec-0', 1798753714883487, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 60774, '{"user":"clerk","since":"2026-12-31T20:48:34.600436Z","apply":true}', '1 undone', NULL, 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (13, '8ad31a2eee74-1', 1798753714971690, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 13585, '{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}', 'id 1, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (15, '8ad31a2eee74-2', 1798753714998366, 'agent', '127.0.0.1', 'postObject', 'POST /data/postObject', 1, 'info', 'ok', 28544, '{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}', 'id 2, version 1', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (17, '8ad31a2eee74-3', 1798753715032274, 'agent', '127.0.0.1', 'setDocumentPosted', 'POST /data/setDocumentPosted', 1, 'info', 'ok', 15055, '{"name":"Document.Order","id":2,"posted":true}', 'id 2, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (19, '8ad31a2eee74-4', 1798753715050221, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 12888, '{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}', 'id 1, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (21, '8ad31a2eee74-5', 1798753715065949, 'agent', '127.0.0.1', 'setDeletionMark', 'POST /data/setDeletionMark', 1, 'info', 'ok', 7901, '{"name":"Catalog.Customers","id":2,"mark":true}', 'id 2, version 4', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (23, '8ad31a2eee74-6', 1798753715076761, 'agent', '127.0.0.1', 'writeInformationRegister', 'POST /data/writeInformationRegister', 1, 'info', 'ok', 19271, '{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}', 'id "assam", version 2', 'InformationRegister.Prices', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (25, '8ad31a2eee74-7', 1798753715098861, 'agent', '127.0.0.1', 'setConstant', 'POST /data/setConstant', 1, 'info', 'ok', 6699, '{"name":"Constant.Currency","value":"USD"}', 'version 2', 'Constant.Currency', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (27, '8ad31a2eee74-b', 1798753715112629, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'info', 'ok', 4290, '{"text":"first","pin":"***"}', 'rows changed: 1 in notes', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (29, '8ad31a2eee74-c', 1798753715119899, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'CONFLICT', 2747, '{"text":"first"}', 'The change conflicts with a rule of the database: duplicate key value violates unique constraint "notes_text_key". Nothing was written.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (30, '8ad31a2eee74-8', 1798753715107909, 'agent', '127.0.0.1', 'GET /notes', 'GET /notes', 0, 'info', 'ok', 1664, '{"limit":100}', NULL, NULL, NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (31, '8ad31a2eee74-9', 1798753715110505, NULL, '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'UNAUTHORIZED', 226, NULL, 'The token is not valid.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (32, '8ad31a2eee74-a', 1798753715111549, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'INVALID_ARGUMENT', 291, NULL, 'Invalid arguments: `text` is required.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (34, '8ad31a2eee74-d', 1798753715126959, 'agent', '127.0.0.1', 'POST /broken', 'POST /broken', 1, 'error', 'INTERNAL', 2875, '{}', 'The gateway failed to serve this call.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (35, '0f641a8fede5-0', 1798753715261905, 'agent', NULL, 'add_note', 'POST /notes', 0, 'info', 'ok', 1663, '{"text":"dry"}', 'a dry run', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (37, '8ad31a2eee74-e', 1798753715304696, 'agent', '127.0.0.1', 'POST /echo', 'POST /echo', 1, 'info', 'ok', 2694, '{}', NULL, NULL, 'not_made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (39, '8ad31a2eee74-f', 1798753715309919, 'agent', '127.0.0.1', 'callExportFunction', 'POST /data/callExportFunction/Notes.Count', 1, 'info', 'ok', 3475, '{}', NULL, 'Notes.Count', 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (41, '8ad31a2eee74-10', 1798753715315900, 'agent', '127.0.0.1', 'callExportProcedure', 'POST /data/callExportProcedure/Notes.Sign', 1, 'info', 'ok', 3136, '{}', 'rows changed: 1 in notes', 'Notes.Sign', 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (43, '8ad31a2eee74-11', 1798753715321267, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 3531, '{"answer":"200"}', NULL, NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (46, '8ad31a2eee74-13', 1798753715331994, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'warning', 'INVALID_ARGUMENT', 3387, '{"answer":"400"}', 'The service `bank` answered 400: 12345678', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (48, '8ad31a2eee74-14', 1798753715338080, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 3647, '{"answer":"200"}', 'The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (50, '8ad31a2eee74-15', 1798753715344903, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 3300, '{"answer":"500"}', 'The service `bank` answered 500. The change may have been made: check before you repeat it.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (52, '8ad31a2eee74-18', 1798753715357132, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'ABANDONED', 4680, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (53, '8ad31a2eee74-12', 1798753715327379, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 3649, '{"answer":"200"}', 'a repeat, given the first answer', NULL, 'replayed', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (54, '8ad31a2eee74-16', 1798753715350671, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 4265, '{}', 'The person is being asked.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (55, '8ad31a2eee74-17', 1798753715356101, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 296, '{}', 'A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (56, '8ad31a2eee74-19', 1798753716466343, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UNKNOWN', 0, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (58, '1157d77957f8-0', 1798753716800932, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 19393, '{"answer":"200"}', 'Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (60, '1157d77957f8-1', 1798753716827240, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 16362, '{"answer":"500"}', 'Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (61, '1157d77957f8-2', 1798753716852468, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 7976, '{}', 'У человека запрошено подтверждение.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (62, '1157d77957f8-3', 1798753716866400, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 427, '{}', 'Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_keys VALUES ('confirm', 'c6170c385bbd6aa112ee533aa1e6c57743a2e803520074966a7ac8b932efc4a9');
INSERT INTO public.routegate_tokens VALUES ('bf6ce8761c2f', 'eb100d6faca2a62b4296fe4325299e3edb88e1cd35e76a0d2f81d8dcda88a2a7', 'agent', 0, 1798753712958191, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('c9a0f4a2b51b', '43b18671fadaab77928ee56fdd424a6ce5cde4d75e5a74db16f18990b8b62ffb', 'agent', 1, 1798753713167971, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('0079414481d1', 'd00646b3799eedc81e989f7dfb70bbd5eb3d6693895661be12c53e9be76ae125', 'agent', 0, 1798753713370061, 1798753713371017, NULL);
INSERT INTO public.routegate_tokens VALUES ('333b34d971ab', 'b81af18f1674d4c20de6496e4d9c01fa91b677eeee54f11caa3854746d5684b1', 'agent', 0, 1798753713612329, NULL, 1798753713921904);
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
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_pkey PRIMARY KEY (id);
CREATE INDEX routegate_history_by_caller ON public.routegate_history USING btree (caller, "time");
CREATE INDEX routegate_idempotency_by_time ON public.routegate_idempotency USING btree (created);
CREATE INDEX routegate_journal_by_caller ON public.routegate_journal USING btree (caller, "time");
CREATE INDEX routegate_journal_by_time ON public.routegate_journal USING btree ("time");
CREATE UNIQUE INDEX routegate_open_writes_by_object ON public.routegate_open_writes USING btree (source, object, id) WHERE (intent IS NOT NULL);
