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
INSERT INTO routegate_tokens VALUES('bc246b765adf','08258e19be765c555e353c6402d84bd8efcdf3b5216a6246a5ad062a8bfc527c','agent',0,1798775152259807,NULL,NULL);
INSERT INTO routegate_tokens VALUES('fa233fd0c932','89f68d70fd858477e4e12933d498624f825580a88640acca64f5767d4431972b','agent',1,1798775152598238,NULL,NULL);
INSERT INTO routegate_tokens VALUES('b4d718ff1639','fd02b79d1203e4d1665243a382101bad09b1b3e1264256c91842a3ee424e39f0','agent',0,1798775152915878,1798775152916835,NULL);
INSERT INTO routegate_tokens VALUES('edb788cef426','5066f426bbe5174c2b225996bcff3bfddc63e9b9714c5f7162c8a5e688fd74b7','agent',0,1798775153136286,NULL,1798775153386559);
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
INSERT INTO routegate_journal VALUES(1,'98f97a1a84bf-0',1798775152259845,'local',NULL,'token create','token create',1,'info','ok',12,'{"user":"agent","expires":null,"read_only":false}','token bc246b765adf',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(2,'58cfc9a1eb01-0',1798775152598272,'local',NULL,'token create','token create',1,'info','ok',10,'{"user":"agent","expires":null,"read_only":true}','token fa233fd0c932',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(3,'a697dbaddb5f-0',1798775152915908,'local',NULL,'token create','token create',1,'info','ok',6,'{"user":"agent","expires":"0.001s","read_only":false}','token b4d718ff1639',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(4,'7ff0d14d49c1-0',1798775153136315,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":null,"read_only":false}','token edb788cef426',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(5,'458173d59e6e-0',1798775153386537,'local',NULL,'token revoke','token revoke',1,'info','ok',15,'{"id":"edb788cef426"}','token edb788cef426',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(7,'00f2fb03f3ce-0',1798775153502211,'clerk','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',51326,'{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}','id 2, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(9,'67fee7c0025e-0',1798775153787083,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',260188,'{"user":"clerk","since":"2027-01-01T02:45:53.637235Z","apply":false}','a preview',NULL,'not_made','versions');
INSERT INTO routegate_journal VALUES(11,'d2977c329131-0',1798775154412670,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',335266,'{"user":"clerk","since":"2027-01-01T02:45:54.100937Z","apply":true}','1 undone',NULL,'made','versions');
INSERT INTO routegate_journal VALUES(13,'00f2fb03f3ce-1',1798775154807127,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',238792,'{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}','id 1, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(15,'00f2fb03f3ce-2',1798775155286510,'agent','127.0.0.1','postObject','POST /data/postObject',1,'info','ok',72218,'{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}','id 2, version 1','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(17,'00f2fb03f3ce-3',1798775155414757,'agent','127.0.0.1','setDocumentPosted','POST /data/setDocumentPosted',1,'info','ok',36521,'{"name":"Document.Order","id":2,"posted":true}','id 2, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(19,'00f2fb03f3ce-4',1798775155490084,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',255834,'{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}','id 1, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(21,'00f2fb03f3ce-5',1798775155759299,'agent','127.0.0.1','setDeletionMark','POST /data/setDeletionMark',1,'info','ok',71710,'{"name":"Catalog.Customers","id":2,"mark":true}','id 2, version 4','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(23,'00f2fb03f3ce-6',1798775155930140,'agent','127.0.0.1','writeInformationRegister','POST /data/writeInformationRegister',1,'info','ok',423746,'{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}','id "assam", version 2','InformationRegister.Prices','made','versions');
INSERT INTO routegate_journal VALUES(25,'00f2fb03f3ce-7',1798775156374663,'agent','127.0.0.1','setConstant','POST /data/setConstant',1,'info','ok',62077,'{"name":"Constant.Currency","value":"USD"}','version 2','Constant.Currency','made','versions');
INSERT INTO routegate_journal VALUES(27,'00f2fb03f3ce-b',1798775156492346,'agent','127.0.0.1','add_note','POST /notes',1,'info','ok',20198,'{"text":"first","pin":"***"}','rows changed: 1 in notes',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(28,'00f2fb03f3ce-8',1798775156446693,'agent','127.0.0.1','GET /notes','GET /notes',0,'info','ok',3369,'{"limit":100}',NULL,NULL,NULL,NULL);
INSERT INTO routegate_journal VALUES(29,'00f2fb03f3ce-9',1798775156485991,NULL,'127.0.0.1','add_note','POST /notes',1,'warning','UNAUTHORIZED',466,NULL,'The token is not valid.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(30,'00f2fb03f3ce-a',1798775156490596,'agent','127.0.0.1','add_note','POST /notes',1,'warning','INVALID_ARGUMENT',363,NULL,'Invalid arguments: `text` is required.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(32,'00f2fb03f3ce-c',1798775156529176,'agent','127.0.0.1','add_note','POST /notes',1,'warning','CONFLICT',34828,'{"text":"first"}','The change conflicts with a rule of the database: UNIQUE constraint failed: notes.text. Nothing was written.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(34,'00f2fb03f3ce-d',1798775156590318,'agent','127.0.0.1','POST /broken','POST /broken',1,'error','INTERNAL',12235,'{}','The gateway failed to serve this call.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(35,'8b1dadfcf7e0-0',1798775156792237,'agent',NULL,'add_note','POST /notes',0,'info','ok',10982,'{"text":"dry"}','a dry run',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(37,'00f2fb03f3ce-e',1798775156842454,'agent','127.0.0.1','POST /echo','POST /echo',1,'info','ok',8922,'{}',NULL,NULL,'not_made','not_needed');
INSERT INTO routegate_journal VALUES(39,'00f2fb03f3ce-f',1798775156862549,'agent','127.0.0.1','callExportFunction','POST /data/callExportFunction/Notes.Count',1,'info','ok',5125,'{}',NULL,'Notes.Count','made','not_needed');
INSERT INTO routegate_journal VALUES(41,'00f2fb03f3ce-10',1798775156887283,'agent','127.0.0.1','callExportProcedure','POST /data/callExportProcedure/Notes.Sign',1,'info','ok',21236,'{}','rows changed: 1 in notes','Notes.Sign','made','manual');
INSERT INTO routegate_journal VALUES(43,'00f2fb03f3ce-11',1798775156913081,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',8856,'{"answer":"200"}',NULL,NULL,'made','manual');
INSERT INTO routegate_journal VALUES(45,'00f2fb03f3ce-13',1798775156942013,'agent','127.0.0.1','POST /pay','POST /pay',1,'warning','INVALID_ARGUMENT',6728,'{"answer":"400"}','The service `bank` answered 400: 12345678',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(46,'00f2fb03f3ce-12',1798775156931006,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',8808,'{"answer":"200"}','a repeat, given the first answer',NULL,'replayed',NULL);
INSERT INTO routegate_journal VALUES(48,'00f2fb03f3ce-14',1798775156957802,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',4562,'{"answer":"200"}','The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(50,'00f2fb03f3ce-15',1798775156969129,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',28174,'{"answer":"500"}','The service `bank` answered 500. The change may have been made: check before you repeat it.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(52,'00f2fb03f3ce-18',1798775157215090,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','ABANDONED',38814,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(53,'00f2fb03f3ce-16',1798775157006169,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',207137,'{}','The person is being asked.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(54,'00f2fb03f3ce-17',1798775157214240,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',307,'{}','A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client with elicitation, or `routegate call --yes`. Over HTTP, a client of 2025 also needs `mcp.sessions` in the map.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(55,'00f2fb03f3ce-19',1798775158422233,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UNKNOWN',0,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(57,'bfcdff64bf95-0',1798775158954600,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',47988,'{"answer":"200"}','Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(59,'bfcdff64bf95-1',1798775159019369,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',34511,'{"answer":"500"}','Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(60,'bfcdff64bf95-2',1798775159070460,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',24556,'{}','У человека запрошено подтверждение.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(61,'bfcdff64bf95-3',1798775159104709,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',555,'{}','Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP с поддержкой elicitation или `routegate call --yes`. Клиенту 2025 года по HTTP нужен ещё ключ `mcp.sessions` в карте.',NULL,'not_made',NULL);
CREATE TABLE routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
, rights TEXT);
INSERT INTO routegate_idempotency VALUES('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031','700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd',1798775154810598,'8pJXmizGFc9OTTlrO1pwXe3uMXirZB+blqIATPtfDtZUJAkwVFUZpOekHqr3AMgHSz6HPV2CmNmBvQpxU50vXHa9lSbL8eE7/pT0LcKJaHwo6NvvhrjxnPdupUbM/qFDAlLfFdn/s2e8WZch2N2ZreMygWlHxLRbnLclOxImxqYfnUdNjtWZ8vuFOXFAmAeDDfHm','585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO routegate_idempotency VALUES('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985','785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816',1798775155287579,'DJu/zMsOa5xLCmNJa8VMFJpt+7mvpFOLvsoVWfkyKEntCgqGtTqK+suanqHoeBDZ+tc4Cg83j6A/pjoYGHz3h2WuIvQVnStZVhMV+7FOY/a+Kmxcg3su+jEZrbLIYuQ1mV02bKrtUaMQUOawnhFTJXKnm8gxBWrGuPvTgnKbREFKsnJ9e1NoJyutyfZ1HqaKNtsuIzATjduH1kAn/SSg95vPBcD2lyNekHDtEPP/ubdGSXneTA6Rh6xQLS86qCsDwzejXJkDVd1YVg/LK15b+qDMlNd2c0D0Qt4iPH7IEbzTxQ==','ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO routegate_idempotency VALUES('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c','1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43',1798775156492900,'d4myLUEA2jD/M3OOBpXNyZWS+joZVpIBuKdvuMqSuUdWMK4KiNRpZ8t3JYOJSk8RDg8FwuXWBqS6HgMeim203DvWfnLALWRKbP3oNcYL','a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO routegate_idempotency VALUES('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5','028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e',1798775156913789,'XegWI+ItNexjPPPwG6a3Cch6V8QAFocjKDDNP+gmE+RpqCNgsnDPB5WLGyrfVVvRyNP5eiZVhYMmnsn/q3uvAIE=','169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO routegate_idempotency VALUES('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d','08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874',1798775158422922,NULL,'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
CREATE TABLE routegate_keys (
  purpose TEXT PRIMARY KEY,
  secret TEXT NOT NULL
);
INSERT INTO routegate_keys VALUES('confirm','61449c1b83cc5ccb7a58e27fc0a7fb82b3ecbd139e15e682e7929e5f7f2dfbc3');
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
CREATE TABLE routegate_history (
  source TEXT NOT NULL,
  object TEXT NOT NULL,
  id TEXT NOT NULL,
  version BIGINT NOT NULL,
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  undoes BIGINT,
  data TEXT,
  PRIMARY KEY (source, object, id, version)
);
CREATE TABLE routegate_open_writes (
  token TEXT PRIMARY KEY,
  source TEXT NOT NULL,
  object TEXT NOT NULL,
  id TEXT NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  undoes BIGINT,
  running_until BIGINT NOT NULL,
  intent TEXT
);
CREATE TABLE routegate_requests (
  id TEXT PRIMARY KEY,
  asker TEXT NOT NULL,
  route TEXT NOT NULL,
  status TEXT NOT NULL,
  created BIGINT NOT NULL,
  ends BIGINT NOT NULL,
  details TEXT NOT NULL,
  call_digest TEXT UNIQUE,
  call_data TEXT
);
CREATE TABLE routegate_undo_records (
  id TEXT PRIMARY KEY,
  format INTEGER NOT NULL,
  time BIGINT NOT NULL,
  caller TEXT,
  event TEXT NOT NULL,
  route TEXT NOT NULL,
  status TEXT NOT NULL,
  claim TEXT,
  data TEXT
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('routegate_journal',61);
CREATE INDEX routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE INDEX routegate_idempotency_by_time ON routegate_idempotency (created)
;
CREATE INDEX routegate_history_by_caller ON routegate_history (caller, time);
CREATE UNIQUE INDEX routegate_open_writes_by_object ON routegate_open_writes (source, object, id)
  WHERE intent IS NOT NULL;
CREATE INDEX routegate_requests_by_end ON routegate_requests (ends);
CREATE INDEX routegate_requests_by_asker ON routegate_requests (asker, ends);
CREATE INDEX routegate_undo_records_by_time ON routegate_undo_records (time);
CREATE INDEX routegate_undo_records_by_caller ON routegate_undo_records (caller, time);
COMMIT;
PRAGMA user_version = 6;
PRAGMA journal_mode = wal;
