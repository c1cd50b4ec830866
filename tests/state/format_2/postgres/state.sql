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
    answer text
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
    subject text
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
CREATE TABLE public.routegate_tokens (
    id text NOT NULL,
    digest text NOT NULL,
    caller text NOT NULL,
    read_only integer NOT NULL,
    created bigint NOT NULL,
    expires bigint,
    revoked bigint
);
INSERT INTO public.routegate_format VALUES (2);
INSERT INTO public.routegate_idempotency VALUES ('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031', '700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd', 1798518142662244, 'B7JUipeOV2w+ZA7AAsPlF3v3Isp/yXO/NIntRXyAlit+1GcEFa35ihH9NbCUGDymq2ysUXJ8QDK4IXl1G16SIN5MgeEMplIRAO/c0bHGUr38kRzLJQQ5DVftWfB139uSZ3Cjs0iLQ+AqkNqw3YiRPYL5Va8N+J2KXq7sG39o2qJMZrRkqPl1q0Rpn89fnjG0mhMZ');
INSERT INTO public.routegate_idempotency VALUES ('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985', '785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816', 1798518142953683, '/1jPrTgcWgUtN3XUh4AQUA4pqcFFPflyrlpZTGFak2Wpx/gDZVoMcZkPvMu2GuX41QYdvtmx1khNy75v6NOwmtADxiUJ2ykmVcW6FCOF1P84hwM17yYdJI8JDKXAuhNC/yswqIncKT41SM/IgoF1eMwmD+j9ClKqs9fnLfXfugYyU9zyydBppJ69r7LzFjUdBomfvC2/IeK9OKH4gCENFF0JQA0YzckMq2Flb9O6y8ACqH05Jp73xfuO3c8Yo5oT0FB5zA+mG5MdLHvsvtentlyWaRZOl8SVSjcHtLwFJ+lCE8zC7XU=');
INSERT INTO public.routegate_idempotency VALUES ('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c', '1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43', 1798518143320689, 'I16NtcqyMehaYhfqX0yMrU3dvYC8Uk6OknopnsNItmNXeEznOZ0sQgHKzZDn1BBlHL3Je0roSuTYz+LjtSGQWgM7eniz67qPOF2MCds1');
INSERT INTO public.routegate_idempotency VALUES ('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5', '028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e', 1798518144680961, '/I2ZR2wvvHhovf+7fqtj9cT8fjml06LgYjsELObrBQe7tLW8wLg9qPubJ018YCD7EImm58RKiDoQh2oznLZqrvQ=');
INSERT INTO public.routegate_idempotency VALUES ('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d', '08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874', 1798518146480471, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (2, 'aee6cc3c6240-0', 1798518139909434, 'clerk', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 55993, '{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}', 'id 2, version 2', 'Catalog.Customers');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (4, 'dd29ee68e92b-0', 1798518140660587, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 505075, '{"user":"clerk","since":"2026-12-29T03:22:20.001156Z","apply":false}', 'a preview', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (6, '7e5e48d4e76e-0', 1798518141944761, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 687418, '{"user":"clerk","since":"2026-12-29T03:22:21.207507Z","apply":true}', '1 undone', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (8, 'aee6cc3c6240-1', 1798518142661298, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 269070, '{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}', 'id 1, version 2', 'Catalog.Customers');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (10, 'aee6cc3c6240-2', 1798518142952713, 'agent', '127.0.0.1', 'postObject', 'POST /data/postObject', 1, 'info', 'ok', 36892, '{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}', 'id 2, version 1', 'Document.Order');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (12, 'aee6cc3c6240-3', 1798518142996893, 'agent', '127.0.0.1', 'setDocumentPosted', 'POST /data/setDocumentPosted', 1, 'info', 'ok', 39623, '{"name":"Document.Order","id":2,"posted":true}', 'id 2, version 2', 'Document.Order');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (14, 'aee6cc3c6240-4', 1798518143044302, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 67862, '{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}', 'id 1, version 2', 'Document.Order');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (16, 'aee6cc3c6240-5', 1798518143133306, 'agent', '127.0.0.1', 'setDeletionMark', 'POST /data/setDeletionMark', 1, 'info', 'ok', 56422, '{"name":"Catalog.Customers","id":2,"mark":true}', 'id 2, version 4', 'Catalog.Customers');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (18, 'aee6cc3c6240-6', 1798518143197720, 'agent', '127.0.0.1', 'writeInformationRegister', 'POST /data/writeInformationRegister', 1, 'info', 'ok', 39427, '{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}', 'id "assam", version 2', 'InformationRegister.Prices');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (20, 'aee6cc3c6240-7', 1798518143252397, 'agent', '127.0.0.1', 'setConstant', 'POST /data/setConstant', 1, 'info', 'ok', 36531, '{"name":"Constant.Currency","value":"USD"}', 'version 2', 'Constant.Currency');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (22, 'aee6cc3c6240-b', 1798518143316706, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'info', 'ok', 20124, '{"text":"first","pin":"***"}', 'rows changed: 1 in notes', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (24, 'aee6cc3c6240-c', 1798518143348373, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'CONFLICT', 7862, '{"text":"first"}', 'The change conflicts with a rule of the database: duplicate key value violates unique constraint "notes_text_key". Nothing was written.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (26, 'aee6cc3c6240-8', 1798518143301044, 'agent', '127.0.0.1', 'GET /notes', 'GET /notes', 0, 'info', 'ok', 4481, '{"limit":100}', NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (27, 'aee6cc3c6240-9', 1798518143308396, NULL, '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'UNAUTHORIZED', 397, NULL, 'The token is not valid.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (28, 'aee6cc3c6240-a', 1798518143313173, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'INVALID_ARGUMENT', 507, NULL, 'Invalid arguments: `text` is required.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (29, 'aee6cc3c6240-d', 1798518143369130, 'agent', '127.0.0.1', 'POST /broken', 'POST /broken', 1, 'error', 'INTERNAL', 29612, '{}', 'The gateway failed to serve this call.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (30, 'caa751e5d37f-0', 1798518144049393, 'agent', NULL, 'add_note', 'POST /notes', 0, 'info', 'ok', 3473, '{"text":"dry"}', 'a dry run', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (32, 'aee6cc3c6240-e', 1798518144596538, 'agent', '127.0.0.1', 'POST /echo', 'POST /echo', 1, 'info', 'ok', 7848, '{}', NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (34, 'aee6cc3c6240-f', 1798518144612563, 'agent', '127.0.0.1', 'callExportFunction', 'POST /data/callExportFunction/Notes.Count', 1, 'info', 'ok', 27017, '{}', NULL, 'Notes.Count');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (36, 'aee6cc3c6240-10', 1798518144649653, 'agent', '127.0.0.1', 'callExportProcedure', 'POST /data/callExportProcedure/Notes.Sign', 1, 'info', 'ok', 18504, '{}', 'rows changed: 1 in notes', 'Notes.Sign');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (38, 'aee6cc3c6240-11', 1798518144680378, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 15709, '{"answer":"200"}', NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (40, 'aee6cc3c6240-12', 1798518144712218, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 21899, '{"answer":"200"}', 'a repeat, given the first answer', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (42, 'aee6cc3c6240-13', 1798518144739936, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'warning', 'INVALID_ARGUMENT', 24941, '{"answer":"400"}', 'The service `bank` answered 400: 12345678', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (44, 'aee6cc3c6240-14', 1798518144775933, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'warning', 'TOO_LARGE', 16125, '{"answer":"200"}', 'The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (46, 'aee6cc3c6240-15', 1798518144800533, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 20267, '{"answer":"500"}', 'The service `bank` answered 500. The change may have been made: check before you repeat it.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (48, 'aee6cc3c6240-18', 1798518144849716, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'ABANDONED', 10315, '{"answer":"never"}', NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (49, 'aee6cc3c6240-16', 1798518144832102, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 12843, '{}', 'The person is being asked.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (50, 'aee6cc3c6240-17', 1798518144846753, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 375, '{}', 'A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (51, 'aee6cc3c6240-19', 1798518146479785, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UNKNOWN', 0, '{"answer":"never"}', NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (53, 'ebed91d14fc8-0', 1798518147536507, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'warning', 'TOO_LARGE', 17285, '{"answer":"200"}', 'Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (55, 'ebed91d14fc8-1', 1798518147579904, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 27960, '{"answer":"500"}', 'Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (56, 'ebed91d14fc8-2', 1798518147615514, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 9699, '{}', 'У человека запрошено подтверждение.', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (57, 'ebed91d14fc8-3', 1798518147629128, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 516, '{}', 'Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.', NULL);
INSERT INTO public.routegate_keys VALUES ('confirm', '603809854227b4b1344e6c38d02f9d3a1336d4f1365424d38fabd981611f783a');
INSERT INTO public.routegate_tokens VALUES ('0ca45b0affe7', '466e32247d6dde7c46990a5831cac7ce4a55c428f71939ec70ed27c7a466873b', 'agent', 0, 1798518136732478, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('ce1ac815c2bc', '82e0a7f08617acb948781c41d7dcd1a6624c7b4eca1f181f966f9dfb524bacf8', 'agent', 1, 1798518137358629, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('e6974f00c9f5', '37bede7bd943543242b8991f2ec40cc9c9d3ac4c42ef0143b30a402cb2948ea9', 'agent', 0, 1798518138080349, 1798518138081285, NULL);
INSERT INTO public.routegate_tokens VALUES ('824036e50812', '12714bde151e3df2dbf10c9ac8a050339ccbd51fb103525ff4962172328d344d', 'agent', 0, 1798518138528318, NULL, 1798518139462989);
SELECT pg_catalog.setval('public.routegate_journal_seq_seq', 57, true);
ALTER TABLE ONLY public.routegate_confirmations
    ADD CONSTRAINT routegate_confirmations_pkey PRIMARY KEY (nonce);
ALTER TABLE ONLY public.routegate_idempotency
    ADD CONSTRAINT routegate_idempotency_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routegate_journal
    ADD CONSTRAINT routegate_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.routegate_keys
    ADD CONSTRAINT routegate_keys_pkey PRIMARY KEY (purpose);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_pkey PRIMARY KEY (id);
CREATE INDEX routegate_idempotency_by_time ON public.routegate_idempotency USING btree (created);
CREATE INDEX routegate_journal_by_caller ON public.routegate_journal USING btree (caller, "time");
CREATE INDEX routegate_journal_by_time ON public.routegate_journal USING btree ("time");
