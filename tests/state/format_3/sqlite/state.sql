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
INSERT INTO routegate_tokens VALUES('9db73327e067','9f938564dfccb0baad8643336781b64b016b1df0c08eb416c466061addd770e9','agent',0,1798719549774677,NULL,NULL);
INSERT INTO routegate_tokens VALUES('42377d2d15b9','8ad4877c7c26c5088d677e2365b167631dd8dc17ff2c361a3cea5e9902cb7c39','agent',1,1798719549819894,NULL,NULL);
INSERT INTO routegate_tokens VALUES('fc7ff140760e','a4354178c0f55fbb4e5c535bf5679d9e6c39673a66db11dbe943e358e83741c3','agent',0,1798719549865417,1798719549866390,NULL);
INSERT INTO routegate_tokens VALUES('a1861d952445','a892c9b4942d272ece82a99da8e8fc9b3efb894f655df7bddf1f99b911687a7d','agent',0,1798719549910686,NULL,1798719549951251);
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
INSERT INTO routegate_journal VALUES(1,'a6e61cf02683-0',1798719549774699,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":null,"read_only":false}','token 9db73327e067',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(2,'d62dbb707330-0',1798719549819913,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":null,"read_only":true}','token 42377d2d15b9',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(3,'12835b2d9462-0',1798719549865434,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":"0.001s","read_only":false}','token fc7ff140760e',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(4,'378c62f682ee-0',1798719549910708,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":null,"read_only":false}','token a1861d952445',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(5,'ff6314f10230-0',1798719549951235,'local',NULL,'token revoke','token revoke',1,'info','ok',10,'{"id":"a1861d952445"}','token a1861d952445',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(7,'0d325d5ce781-0',1798719549956318,'clerk','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',6969,'{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}','id 2, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(9,'c0d73ffb9fd1-0',1798719550000694,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',10341,'{"user":"clerk","since":"2026-12-31T11:19:09.968958Z","apply":false}','a preview',NULL,'not_made','versions');
INSERT INTO routegate_journal VALUES(11,'5dd6a86de940-0',1798719550059514,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',9498,'{"user":"clerk","since":"2026-12-31T11:19:10.028429Z","apply":true}','1 undone',NULL,'made','versions');
INSERT INTO routegate_journal VALUES(13,'0d325d5ce781-1',1798719550083093,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',45254,'{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}','id 1, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(15,'0d325d5ce781-2',1798719550130982,'agent','127.0.0.1','postObject','POST /data/postObject',1,'info','ok',6488,'{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}','id 2, version 1','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(17,'0d325d5ce781-3',1798719550139304,'agent','127.0.0.1','setDocumentPosted','POST /data/setDocumentPosted',1,'info','ok',5470,'{"name":"Document.Order","id":2,"posted":true}','id 2, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(19,'0d325d5ce781-4',1798719550146463,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',6307,'{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}','id 1, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(21,'0d325d5ce781-5',1798719550154431,'agent','127.0.0.1','setDeletionMark','POST /data/setDeletionMark',1,'info','ok',3755,'{"name":"Catalog.Customers","id":2,"mark":true}','id 2, version 4','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(23,'0d325d5ce781-6',1798719550159878,'agent','127.0.0.1','writeInformationRegister','POST /data/writeInformationRegister',1,'info','ok',3548,'{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}','id "assam", version 2','InformationRegister.Prices','made','versions');
INSERT INTO routegate_journal VALUES(25,'0d325d5ce781-7',1798719550164985,'agent','127.0.0.1','setConstant','POST /data/setConstant',1,'info','ok',3146,'{"name":"Constant.Currency","value":"USD"}','version 2','Constant.Currency','made','versions');
INSERT INTO routegate_journal VALUES(27,'0d325d5ce781-b',1798719550172652,'agent','127.0.0.1','add_note','POST /notes',1,'info','ok',2297,'{"text":"first","pin":"***"}','rows changed: 1 in notes',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(29,'0d325d5ce781-c',1798719550176271,'agent','127.0.0.1','add_note','POST /notes',1,'warning','CONFLICT',1128,'{"text":"first"}','The change conflicts with a rule of the database: UNIQUE constraint failed: notes.text. Nothing was written.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(31,'0d325d5ce781-d',1798719550178796,'agent','127.0.0.1','POST /broken','POST /broken',1,'error','INTERNAL',921,'{}','The gateway failed to serve this call.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(32,'dcf727fe6245-0',1798719550215421,'agent',NULL,'add_note','POST /notes',0,'info','ok',1275,'{"text":"dry"}','a dry run',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(33,'0d325d5ce781-8',1798719550169592,'agent','127.0.0.1','GET /notes','GET /notes',0,'info','ok',727,'{"limit":100}',NULL,NULL,NULL,NULL);
INSERT INTO routegate_journal VALUES(34,'0d325d5ce781-9',1798719550171007,NULL,'127.0.0.1','add_note','POST /notes',1,'warning','UNAUTHORIZED',149,NULL,'The token is not valid.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(35,'0d325d5ce781-a',1798719550171769,'agent','127.0.0.1','add_note','POST /notes',1,'warning','INVALID_ARGUMENT',204,NULL,'Invalid arguments: `text` is required.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(37,'0d325d5ce781-e',1798719550229250,'agent','127.0.0.1','POST /echo','POST /echo',1,'info','ok',1392,'{}',NULL,NULL,'not_made','not_needed');
INSERT INTO routegate_journal VALUES(39,'0d325d5ce781-f',1798719550232173,'agent','127.0.0.1','callExportFunction','POST /data/callExportFunction/Notes.Count',1,'info','ok',1467,'{}',NULL,'Notes.Count','made','not_needed');
INSERT INTO routegate_journal VALUES(41,'0d325d5ce781-10',1798719550235130,'agent','127.0.0.1','callExportProcedure','POST /data/callExportProcedure/Notes.Sign',1,'info','ok',2302,'{}','rows changed: 1 in notes','Notes.Sign','made','manual');
INSERT INTO routegate_journal VALUES(43,'0d325d5ce781-11',1798719550238856,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',2621,'{"answer":"200"}',NULL,NULL,'made','manual');
INSERT INTO routegate_journal VALUES(45,'0d325d5ce781-13',1798719550244697,'agent','127.0.0.1','POST /pay','POST /pay',1,'warning','INVALID_ARGUMENT',2132,'{"answer":"400"}','The service `bank` answered 400: 12345678',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(47,'0d325d5ce781-14',1798719550248141,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',1745,'{"answer":"200"}','The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(49,'0d325d5ce781-15',1798719550251169,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',1776,'{"answer":"500"}','The service `bank` answered 500. The change may have been made: check before you repeat it.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(51,'0d325d5ce781-18',1798719550257316,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','ABANDONED',5305,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(52,'0d325d5ce781-12',1798719550243005,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',1154,'{"answer":"200"}','a repeat, given the first answer',NULL,'replayed',NULL);
INSERT INTO routegate_journal VALUES(53,'0d325d5ce781-16',1798719550254409,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',1463,'{}','The person is being asked.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(54,'0d325d5ce781-17',1798719550256530,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',188,'{}','A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(55,'0d325d5ce781-19',1798719551281880,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UNKNOWN',0,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(57,'ab203f29b849-0',1798719551339816,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',2984,'{"answer":"200"}','Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(59,'ab203f29b849-1',1798719551344507,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',2270,'{"answer":"500"}','Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(60,'ab203f29b849-2',1798719551348217,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',1416,'{}','У человека запрошено подтверждение.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(61,'ab203f29b849-3',1798719551350307,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',239,'{}','Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.',NULL,'not_made',NULL);
CREATE TABLE routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
, rights TEXT);
INSERT INTO routegate_idempotency VALUES('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031','700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd',1798719550083920,'Pw9ug3QjZkZ/6GURP/aWEF+dOO7qyxy2mMHS6DRb1Qw98a8zEu6Ri88hKDxq9z4bZOG818lBNqXAiGJ3MI2b7k3n94iJz8UC99bgxmaQL3wnJm+3IupxVdrs0AL+aDWQCbsxlgWAZh9ReM/38NDbsI65/7XURnXJy8VwObbw9/TBmFeG/TPe3UBFcsZsy1eQxDsV','585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO routegate_idempotency VALUES('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985','785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816',1798719550131911,'KTs08+stHZ/wd+FrsABld+7jwz50BEQxG12kGBYpWustGxbjUJPAbBm45MwMy1MGmJUXhzO0ABcEZNd1IMX/BJJZO0gyu8WY19D7NUN0lPRCf6uOoIU9pwjDfSzxGAcatV7ELW1T52tY4RxJpHLsURjG+qmTYcHtvUFJwzIl69NcMW2Tk9PGMhUJ9XnYJmbI0mp0P37Fre8pPq6IFhSS4huoGkKiYmLiupm/6GqW/DFptPQOx4khZlYbQsdJcaKoGKXEquz0Ln4vGJpbLZBlzTVS/XVThE/HJ7XHTAe/IkZXug==','ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO routegate_idempotency VALUES('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c','1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43',1798719550173008,'xbsGK06L7NHyqb8+tMmRa9GKUqybFMz4n2/tUcoiwJkS/7xTvzjxgBKM6Vpdr88M4tDcyv/92zH60Z4bzlJ4MBWPvQf4w8ozTCa/uNyx','a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO routegate_idempotency VALUES('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5','028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e',1798719550239199,'YSveALhzjHne1PL6I1FHdyjMtl2c+cgNl0jWrJT84LdGlPgDfLIxPylK+KqSBq5B9NQNTqVm/rAyHiBbqWfMuQE=','169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO routegate_idempotency VALUES('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d','08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874',1798719551282404,NULL,'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
CREATE TABLE routegate_keys (
  purpose TEXT PRIMARY KEY,
  secret TEXT NOT NULL
);
INSERT INTO routegate_keys VALUES('confirm','ee49fdeae9a7bb01f49f576a83a67a9c7d3933766abc092815d8b5f364a865fe');
CREATE TABLE routegate_confirmations (
  nonce TEXT PRIMARY KEY,
  expires BIGINT NOT NULL
);
CREATE TABLE routegate_meta (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
INSERT INTO routegate_meta VALUES('map','routes.yaml');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('routegate_journal',61);
CREATE INDEX routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE INDEX routegate_idempotency_by_time ON routegate_idempotency (created)
;
COMMIT;
PRAGMA user_version = 3;
PRAGMA journal_mode = wal;
