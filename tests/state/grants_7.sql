-- A registered client, and a grant that was made with a password, as state format 7 stores them.
INSERT INTO routegate_keys (purpose, secret)
VALUES ('encrypt', '806404d35bc90f67be4ddcb945c3bb0b3c02938f016fa702d6841d8528ce8b2c');
INSERT INTO routegate_clients (id, expires, details)
VALUES ('ea3c052ccf4d17d7cad552485ba1989d', 4960155027553656, '{"id":"ea3c052ccf4d17d7cad552485ba1989d","name":"Notes App","redirect_uris":["https://app.example/callback"],"secret":null,"can_refresh":true}');
INSERT INTO routegate_grants (id, caller, client_id, client_name, redirect_uri, resource, read_only, created, expires, last_used, identity, code, family, refresh, answered, lease, access, access_expires, previous_access, previous_expires)
VALUES ('02ab0b1451ad', 'anna', 'ea3c052ccf4d17d7cad552485ba1989d', 'Notes App', 'https://app.example/callback', 'https://gw.example/api/mcp', 1, 1798779027553656, 4952379027553656, NULL, '1:f45d503e:M1MoosRV7Ae16WGGCVfqLk83TnCEE55waQKE6sDdI1GMQR4jRl/lp0xZg9zti3b58llmJIHfGNOchHtjl19GEhFKbbyL8kCD0yx0uVkdEiAueRJjP1+DB6G//QXSC8JX5cexRAsWvA0fEjk=', '7149b96b4b30ac9fe5a2b1c2cee30954a173de8cd25ad29e9ac37a5ef6b67dba', '7a7b830bc16f8efe5f35ad4e0cb49c63a8a37e58d1340016a08996f47c93e3e3', '254e9e413c773bb6ecce4393dc6b43c95382a9f17f4d7dcecfd4f0e8dac7b60c', 0, 0, 'a8c8e834b01a723dfb46b53eec95c34e3fdca2f68dac670d5dae6726b5f52f84', 4952379027553656, NULL, NULL);
