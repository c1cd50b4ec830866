PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE routegate_tokens (
  id TEXT PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  caller TEXT NOT NULL,
  read_only INTEGER NOT NULL,
  created BIGINT NOT NULL,
  expires BIGINT,
  revoked BIGINT
);
INSERT INTO routegate_tokens VALUES('07db17ecf631','d2090e4c3ebe5e6f7c2a091d89db2ebb1ec068d8a0cca0cd8b9330d8614f86ea','agent',0,1798518130933546,NULL,NULL);
INSERT INTO routegate_tokens VALUES('29f7c73723d4','7cd4aba5ff5997e3fa9a90c0b1d45b2558726769254e4eb21ec98b4725c323e1','agent',1,1798518131084739,NULL,NULL);
INSERT INTO routegate_tokens VALUES('199e649dd56f','49337264a6d49a1f913d58a9e96f3ab10ffe47b11e1534f5a23136849c3478e7','agent',0,1798518131240467,1798518131241395,NULL);
INSERT INTO routegate_tokens VALUES('2312e1a6da5a','1d1a09074eded0c76d1c5be206e9f17f22752b47efe675963d2f55b9af16a35a','agent',0,1798518131384353,NULL,1798518131532254);
CREATE TABLE routegate_journal (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  address TEXT,
  event TEXT NOT NULL,
  route TEXT NOT NULL,
  writes INTEGER NOT NULL,
  level TEXT NOT NULL,
  outcome TEXT NOT NULL,
  duration BIGINT NOT NULL,
  arguments TEXT,
  comment TEXT,
  subject TEXT
);
INSERT INTO routegate_journal VALUES(2,'f8986e85637a-0',1798518131568669,'clerk','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',28676,'{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}','id 2, version 2','Catalog.Customers');
INSERT INTO routegate_journal VALUES(4,'0141f8d06831-0',1798518131708517,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',58664,'{"user":"clerk","since":"2026-12-29T03:22:11.623417Z","apply":false}','a preview',NULL);
INSERT INTO routegate_journal VALUES(6,'ed0843666051-0',1798518131909850,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',39235,'{"user":"clerk","since":"2026-12-29T03:22:11.822631Z","apply":true}','1 undone',NULL);
INSERT INTO routegate_journal VALUES(8,'f8986e85637a-1',1798518131988582,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',158107,'{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}','id 1, version 2','Catalog.Customers');
INSERT INTO routegate_journal VALUES(10,'f8986e85637a-2',1798518132160807,'agent','127.0.0.1','postObject','POST /data/postObject',1,'info','ok',43867,'{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}','id 2, version 1','Document.Order');
INSERT INTO routegate_journal VALUES(12,'f8986e85637a-3',1798518132214434,'agent','127.0.0.1','setDocumentPosted','POST /data/setDocumentPosted',1,'info','ok',39031,'{"name":"Document.Order","id":2,"posted":true}','id 2, version 2','Document.Order');
INSERT INTO routegate_journal VALUES(14,'f8986e85637a-4',1798518132260827,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',41131,'{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}','id 1, version 2','Document.Order');
INSERT INTO routegate_journal VALUES(16,'f8986e85637a-5',1798518132316309,'agent','127.0.0.1','setDeletionMark','POST /data/setDeletionMark',1,'info','ok',7202,'{"name":"Catalog.Customers","id":2,"mark":true}','id 2, version 4','Catalog.Customers');
INSERT INTO routegate_journal VALUES(18,'f8986e85637a-6',1798518132336571,'agent','127.0.0.1','writeInformationRegister','POST /data/writeInformationRegister',1,'info','ok',21868,'{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}','id "assam", version 2','InformationRegister.Prices');
INSERT INTO routegate_journal VALUES(20,'f8986e85637a-7',1798518132363659,'agent','127.0.0.1','setConstant','POST /data/setConstant',1,'info','ok',9961,'{"name":"Constant.Currency","value":"USD"}','version 2','Constant.Currency');
INSERT INTO routegate_journal VALUES(21,'f8986e85637a-8',1798518132376233,'agent','127.0.0.1','GET /notes','GET /notes',0,'info','ok',1007,'{"limit":100}',NULL,NULL);
INSERT INTO routegate_journal VALUES(23,'f8986e85637a-b',1798518132392458,'agent','127.0.0.1','add_note','POST /notes',1,'info','ok',9145,'{"text":"first","pin":"***"}','rows changed: 1 in notes',NULL);
INSERT INTO routegate_journal VALUES(25,'f8986e85637a-c',1798518132404542,'agent','127.0.0.1','add_note','POST /notes',1,'warning','CONFLICT',2378,'{"text":"first"}','The change conflicts with a rule of the database: UNIQUE constraint failed: notes.text. Nothing was written.',NULL);
INSERT INTO routegate_journal VALUES(27,'f8986e85637a-d',1798518132414067,'agent','127.0.0.1','POST /broken','POST /broken',1,'error','INTERNAL',3654,'{}','The gateway failed to serve this call.',NULL);
INSERT INTO routegate_journal VALUES(28,'f8986e85637a-9',1798518132384947,NULL,'127.0.0.1','add_note','POST /notes',1,'warning','UNAUTHORIZED',415,NULL,'The token is not valid.',NULL);
INSERT INTO routegate_journal VALUES(29,'f8986e85637a-a',1798518132386389,'agent','127.0.0.1','add_note','POST /notes',1,'warning','INVALID_ARGUMENT',414,NULL,'Invalid arguments: `text` is required.',NULL);
INSERT INTO routegate_journal VALUES(30,'1f1aa9595282-0',1798518132552044,'agent',NULL,'add_note','POST /notes',0,'info','ok',6968,'{"text":"dry"}','a dry run',NULL);
INSERT INTO routegate_journal VALUES(32,'f8986e85637a-e',1798518132580582,'agent','127.0.0.1','POST /echo','POST /echo',1,'info','ok',5424,'{}',NULL,NULL);
INSERT INTO routegate_journal VALUES(34,'f8986e85637a-f',1798518132590894,'agent','127.0.0.1','callExportFunction','POST /data/callExportFunction/Notes.Count',1,'info','ok',2646,'{}',NULL,'Notes.Count');
INSERT INTO routegate_journal VALUES(36,'f8986e85637a-10',1798518132600434,'agent','127.0.0.1','callExportProcedure','POST /data/callExportProcedure/Notes.Sign',1,'info','ok',12868,'{}','rows changed: 1 in notes','Notes.Sign');
INSERT INTO routegate_journal VALUES(38,'f8986e85637a-11',1798518132616662,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',12020,'{"answer":"200"}',NULL,NULL);
INSERT INTO routegate_journal VALUES(40,'f8986e85637a-13',1798518132644484,'agent','127.0.0.1','POST /pay','POST /pay',1,'warning','INVALID_ARGUMENT',8623,'{"answer":"400"}','The service `bank` answered 400: 12345678',NULL);
INSERT INTO routegate_journal VALUES(42,'f8986e85637a-14',1798518132658757,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'warning','TOO_LARGE',6292,'{"answer":"200"}','The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.',NULL);
INSERT INTO routegate_journal VALUES(44,'f8986e85637a-15',1798518132672540,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',8492,'{"answer":"500"}','The service `bank` answered 500. The change may have been made: check before you repeat it.',NULL);
INSERT INTO routegate_journal VALUES(45,'f8986e85637a-12',1798518132631666,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',6997,'{"answer":"200"}','a repeat, given the first answer',NULL);
INSERT INTO routegate_journal VALUES(47,'f8986e85637a-18',1798518132709118,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','ABANDONED',5214,'{"answer":"never"}',NULL,NULL);
INSERT INTO routegate_journal VALUES(48,'f8986e85637a-16',1798518132686514,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',15241,'{}','The person is being asked.',NULL);
INSERT INTO routegate_journal VALUES(49,'f8986e85637a-17',1798518132704184,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',385,'{}','A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.',NULL);
INSERT INTO routegate_journal VALUES(50,'f8986e85637a-19',1798518133784996,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UNKNOWN',0,'{"answer":"never"}',NULL,NULL);
INSERT INTO routegate_journal VALUES(52,'d554e458597c-0',1798518133944921,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'warning','TOO_LARGE',12682,'{"answer":"200"}','Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.',NULL);
INSERT INTO routegate_journal VALUES(54,'d554e458597c-1',1798518133965704,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',11106,'{"answer":"500"}','Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.',NULL);
INSERT INTO routegate_journal VALUES(55,'d554e458597c-2',1798518133980306,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',4655,'{}','У человека запрошено подтверждение.',NULL);
INSERT INTO routegate_journal VALUES(56,'d554e458597c-3',1798518133988460,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',420,'{}','Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.',NULL);
CREATE TABLE routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
);
INSERT INTO routegate_idempotency VALUES('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031','700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd',1798518131989487,'mraiwaUGcGQKLNZWIVVJP1QrpV/6Z1XR8wHKUq23PGmGcnQqrbhayw0OIRnleX0tV5CG2K6vJzEkuUiHpo6BDrnehNCac61PSq1QKcwYFvymH7+QMiHpDQPmJ7oPolj806yROu/hjZSJNhgU3O5OhYyUY3R6oRIfkMURgcdZQx/VINdfzNfjiP5wbmGJBCc861Uz');
INSERT INTO routegate_idempotency VALUES('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985','785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816',1798518132161627,'m/3UE8xXHxBhhwvMt/Iho3ejhbZBFcIqmaoFB6TbqrGwUFmu19t/2ELar3mKkM6E2BPoZNM1NYECc/DM+5WEV0y3RJZLIiZ03U23xo+l0Uhat5qBAXfyfNqLT700mE3DqIgUyQGf+ukRivf5L4iHHAFtHwkYCEcWJLxGdgIHJHjaear8c968E44VUoAh4yqS8KvkVd7tKf+HU8UEcbLyGEd1lGQoIjEovMo6pqwoPKbfjVrcPLQGFwNzwrG4oHELJkP+9CHWlbx9Q7exWAeHmwmaEMj6e2QjZGwZsdwhEg2yNA==');
INSERT INTO routegate_idempotency VALUES('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c','1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43',1798518132393079,'wZnVjqY/gyJJKnMcq7ftaiJtyL4mcd9Gr4sJdkav4fGXJfERiWNENtuGXd7t/gmUw8NLt9PLNroAAtOB+InB4U9fMoi2p+5BFZVDYAHh');
INSERT INTO routegate_idempotency VALUES('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5','028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e',1798518132617235,'g4OPJx81tbsQNdfz+2frfNTUdh5QCGnW+0bc1V0o6ZLADMfP9ek3zZJGqNJk3Hm1QkocTXHJRwr55pArHpftYrc=');
INSERT INTO routegate_idempotency VALUES('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d','08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874',1798518133785631,NULL);
CREATE TABLE routegate_keys (
  purpose TEXT PRIMARY KEY,
  secret TEXT NOT NULL
);
INSERT INTO routegate_keys VALUES('confirm','f85fb0754bfaeaa90dfb644d160fa5d10545ec5733f9a9873ad3bb5295050269');
CREATE TABLE routegate_confirmations (
  nonce TEXT PRIMARY KEY,
  expires BIGINT NOT NULL
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('routegate_journal',56);
CREATE INDEX routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE INDEX routegate_idempotency_by_time ON routegate_idempotency (created)
;
COMMIT;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
