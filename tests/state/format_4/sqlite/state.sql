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
INSERT INTO routegate_tokens VALUES('f654f2dcd1eb','170d7a50828963b64e970c4f560931e9598fe028fc0a073fc2d61fa091634b07','agent',0,1798740288616246,NULL,NULL);
INSERT INTO routegate_tokens VALUES('ad546f3c9918','ad732645a5fce22b93dd00d2d761c7cb6967b58701bab4eb6508fc40900a51d6','agent',1,1798740288744158,NULL,NULL);
INSERT INTO routegate_tokens VALUES('2fba9a47a0d8','e42e3f2c8aa22a21e9582aac25c0fd093aa298ce05a0adb997a8cccbea473784','agent',0,1798740288856152,1798740288857104,NULL);
INSERT INTO routegate_tokens VALUES('da5cc811a378','7ad5f13a938e8bf73ff48e3f328f360d63e55e9f28ec909545784426713f3e9b','agent',0,1798740288968227,NULL,1798740289088234);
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
, write_outcome TEXT, reversal TEXT);
INSERT INTO routegate_journal VALUES(1,'d9a0b0ec4f78-0',1798740288616279,'local',NULL,'token create','token create',1,'info','ok',5,'{"user":"agent","expires":null,"read_only":false}','token f654f2dcd1eb',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(2,'9bf832b7fb03-0',1798740288744197,'local',NULL,'token create','token create',1,'info','ok',6,'{"user":"agent","expires":null,"read_only":true}','token ad546f3c9918',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(3,'663252fc7145-0',1798740288856181,'local',NULL,'token create','token create',1,'info','ok',6,'{"user":"agent","expires":"0.001s","read_only":false}','token 2fba9a47a0d8',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(4,'887b2c025e02-0',1798740288968271,'local',NULL,'token create','token create',1,'info','ok',8,'{"user":"agent","expires":null,"read_only":false}','token da5cc811a378',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(5,'2f41d33fd658-0',1798740289088205,'local',NULL,'token revoke','token revoke',1,'info','ok',17,'{"id":"da5cc811a378"}','token da5cc811a378',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(7,'730e19a4a8a7-0',1798740289112669,'clerk','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',91578,'{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}','id 2, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(9,'a1f6640ab37a-0',1798740289383819,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',41031,'{"user":"clerk","since":"2026-12-31T17:04:49.238799Z","apply":false}','a preview',NULL,'not_made','versions');
INSERT INTO routegate_journal VALUES(11,'387e7f45950d-0',1798740289552973,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',63240,'{"user":"clerk","since":"2026-12-31T17:04:49.473652Z","apply":true}','1 undone',NULL,'made','versions');
INSERT INTO routegate_journal VALUES(13,'730e19a4a8a7-1',1798740289656278,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',106218,'{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}','id 1, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(15,'730e19a4a8a7-2',1798740289784120,'agent','127.0.0.1','postObject','POST /data/postObject',1,'info','ok',48060,'{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}','id 2, version 1','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(17,'730e19a4a8a7-3',1798740289840411,'agent','127.0.0.1','setDocumentPosted','POST /data/setDocumentPosted',1,'info','ok',65952,'{"name":"Document.Order","id":2,"posted":true}','id 2, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(19,'730e19a4a8a7-4',1798740289918308,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',65953,'{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}','id 1, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(21,'730e19a4a8a7-5',1798740289997897,'agent','127.0.0.1','setDeletionMark','POST /data/setDeletionMark',1,'info','ok',42710,'{"name":"Catalog.Customers","id":2,"mark":true}','id 2, version 4','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(23,'730e19a4a8a7-6',1798740290056357,'agent','127.0.0.1','writeInformationRegister','POST /data/writeInformationRegister',1,'info','ok',53363,'{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}','id "assam", version 2','InformationRegister.Prices','made','versions');
INSERT INTO routegate_journal VALUES(25,'730e19a4a8a7-7',1798740290128396,'agent','127.0.0.1','setConstant','POST /data/setConstant',1,'info','ok',75515,'{"name":"Constant.Currency","value":"USD"}','version 2','Constant.Currency','made','versions');
INSERT INTO routegate_journal VALUES(27,'730e19a4a8a7-8',1798740290228043,'agent','127.0.0.1','GET /notes','GET /notes',0,'info','ok',1095,'{"limit":100}',NULL,NULL,NULL,NULL);
INSERT INTO routegate_journal VALUES(28,'730e19a4a8a7-9',1798740290237415,NULL,'127.0.0.1','add_note','POST /notes',1,'warning','UNAUTHORIZED',367,NULL,'The token is not valid.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(29,'730e19a4a8a7-a',1798740290244172,'agent','127.0.0.1','add_note','POST /notes',1,'warning','INVALID_ARGUMENT',595,NULL,'Invalid arguments: `text` is required.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(30,'730e19a4a8a7-b',1798740290247957,'agent','127.0.0.1','add_note','POST /notes',1,'info','ok',36151,'{"text":"first","pin":"***"}','rows changed: 1 in notes',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(32,'730e19a4a8a7-c',1798740290304302,'agent','127.0.0.1','add_note','POST /notes',1,'warning','CONFLICT',3904,'{"text":"first"}','The change conflicts with a rule of the database: UNIQUE constraint failed: notes.text. Nothing was written.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(34,'730e19a4a8a7-d',1798740290322180,'agent','127.0.0.1','POST /broken','POST /broken',1,'error','INTERNAL',18397,'{}','The gateway failed to serve this call.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(35,'0162551a2f8a-0',1798740290460760,'agent',NULL,'add_note','POST /notes',0,'info','ok',4547,'{"text":"dry"}','a dry run',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(37,'730e19a4a8a7-e',1798740290492321,'agent','127.0.0.1','POST /echo','POST /echo',1,'info','ok',15603,'{}',NULL,NULL,'not_made','not_needed');
INSERT INTO routegate_journal VALUES(39,'730e19a4a8a7-f',1798740290530073,'agent','127.0.0.1','callExportFunction','POST /data/callExportFunction/Notes.Count',1,'info','ok',29785,'{}',NULL,'Notes.Count','made','not_needed');
INSERT INTO routegate_journal VALUES(41,'730e19a4a8a7-10',1798740290573085,'agent','127.0.0.1','callExportProcedure','POST /data/callExportProcedure/Notes.Sign',1,'info','ok',48653,'{}','rows changed: 1 in notes','Notes.Sign','made','manual');
INSERT INTO routegate_journal VALUES(43,'730e19a4a8a7-11',1798740290639891,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',17448,'{"answer":"200"}',NULL,NULL,'made','manual');
INSERT INTO routegate_journal VALUES(45,'730e19a4a8a7-13',1798740290701019,'agent','127.0.0.1','POST /pay','POST /pay',1,'warning','INVALID_ARGUMENT',19576,'{"answer":"400"}','The service `bank` answered 400: 12345678',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(47,'730e19a4a8a7-14',1798740290740331,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',16834,'{"answer":"200"}','The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(49,'730e19a4a8a7-12',1798740290688123,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',7667,'{"answer":"200"}','a repeat, given the first answer',NULL,'replayed',NULL);
INSERT INTO routegate_journal VALUES(50,'730e19a4a8a7-15',1798740290769969,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',16712,'{"answer":"500"}','The service `bank` answered 500. The change may have been made: check before you repeat it.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(52,'730e19a4a8a7-18',1798740290831487,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','ABANDONED',17170,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(53,'730e19a4a8a7-16',1798740290802215,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',26988,'{}','The person is being asked.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(54,'730e19a4a8a7-17',1798740290830596,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',302,'{}','A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(55,'730e19a4a8a7-19',1798740291921267,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UNKNOWN',0,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(57,'064c0765885b-0',1798740292110050,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',18405,'{"answer":"200"}','Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(59,'064c0765885b-1',1798740292137780,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',30947,'{"answer":"500"}','Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(60,'064c0765885b-2',1798740292176175,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',8282,'{}','У человека запрошено подтверждение.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(61,'064c0765885b-3',1798740292188826,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',414,'{}','Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.',NULL,'not_made',NULL);
CREATE TABLE routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
, rights TEXT);
INSERT INTO routegate_idempotency VALUES('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031','700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd',1798740289657391,'v6SufNHnymPJMerW9Hh1EsiYA47obdX4ikQUb/MVhqHTCGG0+751wHLJ2slibJdPUME1+8xY24ZxBjYA7xFrCwv2la5/nPeC+tPiZ9S2WcoyN9MnDz0yxi22cYQm4/jXw2mdygN3O/zHlAMzBIKLmFma+T27RrqFVVLtjuA7tXc8m+xcCQzO9OKzncQzU2xX7rEA','585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO routegate_idempotency VALUES('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985','785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816',1798740289785274,'p92xp96stPJHNdmSBwgvXea7fJQa8UN+I/TpF33JLnrFF+lWGpMcN6TQHE6hq1SXBr05oFonEAhJBY4NI+YavvgR/58hn71HgoWM73FJOOH4rxQ7NSbmv/IsuQCACaJRbYn25IVDPHiY9/OUxKOl5pSgYl78NfPShh2vUY4q9JB58eOjTb3JZpqRxHWI+zECJmiAnLJcqZYCmwe3hmmwGWJxsmDbPFSF+4HlraNxaHBVr7MYGHUErjT4UWa6O38lU3taLXfflMdRcXHoL47bxJZH4pRlKUFnk29Tq0NPimp9fA==','ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO routegate_idempotency VALUES('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c','1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43',1798740290248508,'kCXndNjYZhvV19tfyzuiPssIq6qMcitn9vgixfldSS30crfv1sxf4DoOK2PYzkpAVfK08H7ZOYb1+pz9iHmJah5NuOG0Kbn5lgXu83Ai','a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO routegate_idempotency VALUES('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5','028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e',1798740290640609,'m/IEpuYGnN4p3hH2ascmOZU/Dt39+A4CMEjZSWVuNKq9NbSiymJ8L9Tn7s5b8L3ijGM73zWKaZrS7bGok/9aLB8=','169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO routegate_idempotency VALUES('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d','08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874',1798740291922020,NULL,'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
CREATE TABLE routegate_keys (
  purpose TEXT PRIMARY KEY,
  secret TEXT NOT NULL
);
INSERT INTO routegate_keys VALUES('confirm','8b7e93f88f032c67ae1ce7bcffdc9bc910d080742202842c06652474442f89a6');
CREATE TABLE routegate_confirmations (
  nonce TEXT PRIMARY KEY,
  expires BIGINT NOT NULL
);
CREATE TABLE routegate_meta (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
INSERT INTO routegate_meta VALUES('map','routes.yaml');
CREATE TABLE routegate_oauth (
  id TEXT PRIMARY KEY,
  tokens TEXT NOT NULL,
  lease TEXT NOT NULL,
  keep_until BIGINT
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('routegate_journal',61);
CREATE INDEX routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE INDEX routegate_idempotency_by_time ON routegate_idempotency (created)
;
COMMIT;
PRAGMA user_version = 4;
PRAGMA journal_mode = wal;
