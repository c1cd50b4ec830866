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
CREATE TABLE public.routegate_tokens (
    id text NOT NULL,
    digest text NOT NULL,
    caller text NOT NULL,
    read_only integer NOT NULL,
    created bigint NOT NULL,
    expires bigint,
    revoked bigint
);
INSERT INTO public.routegate_format VALUES (3);
INSERT INTO public.routegate_idempotency VALUES ('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031', '700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd', 1798719553003076, 'eSx3I+G7iQ8wToLyQ7Mjg0T8KFaVNOAXrp40HhY16i1K5c7KMeSjKnxWf0EPRzJwjtU8eQRiucMV67rQAxpwKnzC33D+ZAPK+LoDsG4SGKRWKuhHc8HZiyDNjlotB1KKmtNuguGfbba/z8rUj/QEdekO6Hj3zwYqliynz5MJHBFd6yanaiXIHNcFD+ioanl3iASu', '585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO public.routegate_idempotency VALUES ('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985', '785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816', 1798719553018359, 'aRmVuKfJJES7YwSDrEDRtSlDUWkxBExPpiiciev1/yL8lcx7dKYIAtWQz+RGaJbjySyivfJaSRZvIse5H2tgd/vcU4wJ/UIH5hnKY6+0hufQfvzR6PAvjx9ipODpIBRjyIPpkl8I9zZEmfYrqyt+1wPqg5ImPLpuZkhDLNHdAWdO3FVyszMB1JAH/Jnt3dZL1AapX03VXCyTelolRuDJ2wfTxNu+fOtRKQwCXi1l70CkEVTb2UBZvTV/WeUN2yfHLYI8SfvcmCwmXZfFbrURB/oivgWKKqZMm4DMPlgZpbEYCcxtKbo=', 'ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO public.routegate_idempotency VALUES ('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c', '1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43', 1798719553078956, 'yMeE0pppyQtCyrSHu9NzxQFDDvbXVT7o3TlMb03BuP2Udxex4CKCW3g8j96pVD6nu+CnKPdTCIfBk1NX+WMwWAYSPUcuZAIPTTls+uFe', 'a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO public.routegate_idempotency VALUES ('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5', '028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e', 1798719553233016, '7OyGsfIeRbMbp9hOTuzHPJ3R+9/6e+///hgRf33TbZVeK7ryYvMnl22Sg7A0I7X+++z8AxeBuubqhvpE9zz5LbI=', '169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO public.routegate_idempotency VALUES ('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d', '08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874', 1798719554339103, NULL, 'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (1, '172c436620f9-0', 1798719552202759, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 3, '{"user":"agent","expires":null,"read_only":false}', 'token 9fef799922c5', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (2, '0e8b6bed9346-0', 1798719552299708, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 4, '{"user":"agent","expires":null,"read_only":true}', 'token 86073166e04a', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (3, 'd6a25fdc5054-0', 1798719552395385, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 4, '{"user":"agent","expires":"0.001s","read_only":false}', 'token decf53298199', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (4, '7aa454d3b066-0', 1798719552492277, 'local', NULL, 'token create', 'token create', 1, 'info', 'ok', 4, '{"user":"agent","expires":null,"read_only":false}', 'token e4fd567a94ac', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (5, '3c6e56e1938c-0', 1798719552638433, 'local', NULL, 'token revoke', 'token revoke', 1, 'info', 'ok', 10, '{"id":"e4fd567a94ac"}', 'token e4fd567a94ac', NULL, 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (7, '6f1670a3eafd-0', 1798719552695343, 'clerk', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 13057, '{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}', 'id 2, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (9, 'ce094819b1da-0', 1798719552818774, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 24503, '{"user":"clerk","since":"2026-12-31T11:19:12.714590Z","apply":false}', 'a preview', NULL, 'not_made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (11, '044c4d82e015-0', 1798719552961139, 'local', NULL, 'POST /data/undo', 'POST /data/undo', 1, 'info', 'ok', 26725, '{"user":"clerk","since":"2026-12-31T11:19:12.860867Z","apply":true}', '1 undone', NULL, 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (13, '6f1670a3eafd-1', 1798719553002228, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 7826, '{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}', 'id 1, version 2', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (15, '6f1670a3eafd-2', 1798719553017616, 'agent', '127.0.0.1', 'postObject', 'POST /data/postObject', 1, 'info', 'ok', 9991, '{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}', 'id 2, version 1', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (17, '6f1670a3eafd-3', 1798719553029898, 'agent', '127.0.0.1', 'setDocumentPosted', 'POST /data/setDocumentPosted', 1, 'info', 'ok', 8054, '{"name":"Document.Order","id":2,"posted":true}', 'id 2, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (19, '6f1670a3eafd-4', 1798719553040119, 'agent', '127.0.0.1', 'putObject', 'POST /data/putObject', 1, 'info', 'ok', 9502, '{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}', 'id 1, version 2', 'Document.Order', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (21, '6f1670a3eafd-5', 1798719553051723, 'agent', '127.0.0.1', 'setDeletionMark', 'POST /data/setDeletionMark', 1, 'info', 'ok', 5506, '{"name":"Catalog.Customers","id":2,"mark":true}', 'id 2, version 4', 'Catalog.Customers', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (23, '6f1670a3eafd-6', 1798719553059236, 'agent', '127.0.0.1', 'writeInformationRegister', 'POST /data/writeInformationRegister', 1, 'info', 'ok', 5962, '{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}', 'id "assam", version 2', 'InformationRegister.Prices', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (25, '6f1670a3eafd-7', 1798719553067317, 'agent', '127.0.0.1', 'setConstant', 'POST /data/setConstant', 1, 'info', 'ok', 5228, '{"name":"Constant.Currency","value":"USD"}', 'version 2', 'Constant.Currency', 'made', 'versions');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (27, '6f1670a3eafd-b', 1798719553078471, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'info', 'ok', 2905, '{"text":"first","pin":"***"}', 'rows changed: 1 in notes', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (29, '6f1670a3eafd-c', 1798719553083387, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'CONFLICT', 2047, '{"text":"first"}', 'The change conflicts with a rule of the database: duplicate key value violates unique constraint "notes_text_key". Nothing was written.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (31, '6f1670a3eafd-d', 1798719553087427, 'agent', '127.0.0.1', 'POST /broken', 'POST /broken', 1, 'error', 'INTERNAL', 1947, '{}', 'The gateway failed to serve this call.', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (32, '6f1670a3eafd-8', 1798719553074675, 'agent', '127.0.0.1', 'GET /notes', 'GET /notes', 0, 'info', 'ok', 1365, '{"limit":100}', NULL, NULL, NULL, NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (33, '6f1670a3eafd-9', 1798719553076841, NULL, '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'UNAUTHORIZED', 240, NULL, 'The token is not valid.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (34, '6f1670a3eafd-a', 1798719553077676, 'agent', '127.0.0.1', 'add_note', 'POST /notes', 1, 'warning', 'INVALID_ARGUMENT', 220, NULL, 'Invalid arguments: `text` is required.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (35, '6348f96df5b6-0', 1798719553199005, 'agent', NULL, 'add_note', 'POST /notes', 0, 'info', 'ok', 1067, '{"text":"dry"}', 'a dry run', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (37, '6f1670a3eafd-e', 1798719553218699, 'agent', '127.0.0.1', 'POST /echo', 'POST /echo', 1, 'info', 'ok', 1718, '{}', NULL, NULL, 'not_made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (39, '6f1670a3eafd-f', 1798719553222340, 'agent', '127.0.0.1', 'callExportFunction', 'POST /data/callExportFunction/Notes.Count', 1, 'info', 'ok', 4884, '{}', NULL, 'Notes.Count', 'made', 'not_needed');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (41, '6f1670a3eafd-10', 1798719553229068, 'agent', '127.0.0.1', 'callExportProcedure', 'POST /data/callExportProcedure/Notes.Sign', 1, 'info', 'ok', 1893, '{}', 'rows changed: 1 in notes', 'Notes.Sign', 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (43, '6f1670a3eafd-11', 1798719553232666, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 2690, '{"answer":"200"}', NULL, NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (46, '6f1670a3eafd-13', 1798719553240800, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'warning', 'INVALID_ARGUMENT', 2316, '{"answer":"400"}', 'The service `bank` answered 400: 12345678', NULL, 'not_made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (48, '6f1670a3eafd-14', 1798719553244779, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 1942, '{"answer":"200"}', 'The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (50, '6f1670a3eafd-15', 1798719553248489, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 2189, '{"answer":"500"}', 'The service `bank` answered 500. The change may have been made: check before you repeat it.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (52, '6f1670a3eafd-18', 1798719553256621, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'ABANDONED', 4631, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (53, '6f1670a3eafd-12', 1798719553237083, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'info', 'ok', 3002, '{"answer":"200"}', 'a repeat, given the first answer', NULL, 'replayed', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (54, '6f1670a3eafd-16', 1798719553252313, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 2912, '{}', 'The person is being asked.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (55, '6f1670a3eafd-17', 1798719553255925, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 176, '{}', 'A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (56, '6f1670a3eafd-19', 1798719554338566, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UNKNOWN', 0, '{"answer":"never"}', NULL, NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (58, '28a7ff59c28c-0', 1798719554505946, 'agent', '127.0.0.1', 'POST /pay-briefly', 'POST /pay-briefly', 1, 'error', 'TOO_LARGE', 5240, '{"answer":"200"}', 'Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.', NULL, 'made', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (60, '28a7ff59c28c-1', 1798719554513263, 'agent', '127.0.0.1', 'POST /pay', 'POST /pay', 1, 'error', 'UPSTREAM_ERROR', 2667, '{"answer":"500"}', 'Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.', NULL, 'unknown', 'manual');
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (61, '28a7ff59c28c-2', 1798719554517511, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'info', 'CONFIRMATION_REQUIRED', 3017, '{}', 'У человека запрошено подтверждение.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_journal OVERRIDING SYSTEM VALUE VALUES (62, '28a7ff59c28c-3', 1798719554521295, 'agent', '127.0.0.1', 'clear_notes', 'DELETE /notes', 1, 'warning', 'CONFIRMATION_REQUIRED', 211, '{}', 'Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.', NULL, 'not_made', NULL);
INSERT INTO public.routegate_keys VALUES ('confirm', 'e86703162478ee2f969005acc548e98ea763116047d09028bfbbc991b96843c8');
INSERT INTO public.routegate_tokens VALUES ('9fef799922c5', '9939ff665453af7c352e1058544355693404b0321d102cfa854f778ec5603285', 'agent', 0, 1798719552202738, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('86073166e04a', '7a691c6af0959b38d87de4720e16e947fabc344c89bb049016f0ae40726c0863', 'agent', 1, 1798719552299688, NULL, NULL);
INSERT INTO public.routegate_tokens VALUES ('decf53298199', '8e6715b23780673e5dc6dcea5efd4f93d077953f0de0b2ca4b101c6cc4684e16', 'agent', 0, 1798719552395369, 1798719552396344, NULL);
INSERT INTO public.routegate_tokens VALUES ('e4fd567a94ac', 'cac32690cdbeeafbf2c5245856e51d5511ee4eb79a34130f88d882a2adc828a8', 'agent', 0, 1798719552492256, NULL, 1798719552638449);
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
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.routegate_tokens
    ADD CONSTRAINT routegate_tokens_pkey PRIMARY KEY (id);
CREATE INDEX routegate_idempotency_by_time ON public.routegate_idempotency USING btree (created);
CREATE INDEX routegate_journal_by_caller ON public.routegate_journal USING btree (caller, "time");
CREATE INDEX routegate_journal_by_time ON public.routegate_journal USING btree ("time");
