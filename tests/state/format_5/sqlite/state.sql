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
INSERT INTO routegate_tokens VALUES('9dfcfd74a041','b5eae79ed5d4239b3d731bd5455da4c221e5b0ecc04f9603505e96ad54d877ad','agent',0,1798753708488188,NULL,NULL);
INSERT INTO routegate_tokens VALUES('a4cde8b6eeb4','e2dc6edc5b26d8ae8283e0695e92ce4090eb3b2a54d24f0ee3e384d20e9ad0e8','agent',1,1798753708612583,NULL,NULL);
INSERT INTO routegate_tokens VALUES('f8bb299f40a9','23ac583e782ec7e3477c40ccaee4df1cc5dbfef5584689ee1a957160912ddb99','agent',0,1798753708725844,1798753708726803,NULL);
INSERT INTO routegate_tokens VALUES('02a6ad430231','5237d94bdea26f2a6871278451201fcc32521d09547e5f48697d1651e91055bb','agent',0,1798753708812574,NULL,1798753708917363);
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
INSERT INTO routegate_journal VALUES(1,'ce2d7b8fa615-0',1798753708488221,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":null,"read_only":false}','token 9dfcfd74a041',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(2,'d581b452fc4a-0',1798753708612609,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":null,"read_only":true}','token a4cde8b6eeb4',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(3,'f3423082f7ae-0',1798753708725868,'local',NULL,'token create','token create',1,'info','ok',4,'{"user":"agent","expires":"0.001s","read_only":false}','token f8bb299f40a9',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(4,'57a8c7176e17-0',1798753708812607,'local',NULL,'token create','token create',1,'info','ok',5,'{"user":"agent","expires":null,"read_only":false}','token 02a6ad430231',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(5,'62e0a7fb3cf8-0',1798753708917340,'local',NULL,'token revoke','token revoke',1,'info','ok',11,'{"id":"02a6ad430231"}','token 02a6ad430231',NULL,'made','not_needed');
INSERT INTO routegate_journal VALUES(7,'6d5866bd18db-0',1798753708937170,'clerk','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',37190,'{"name":"Catalog.Customers","id":2,"data":{"name":"Undone"}}','id 2, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(9,'735cc37b7865-0',1798753709073251,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',29489,'{"user":"clerk","since":"2026-12-31T20:48:28.988129Z","apply":false}','a preview',NULL,'not_made','versions');
INSERT INTO routegate_journal VALUES(11,'5ce84f4bf943-0',1798753709212504,'local',NULL,'POST /data/undo','POST /data/undo',1,'info','ok',53586,'{"user":"clerk","since":"2026-12-31T20:48:29.136495Z","apply":true}','1 undone',NULL,'made','versions');
INSERT INTO routegate_journal VALUES(13,'6d5866bd18db-1',1798753709285854,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',110803,'{"name":"Catalog.Customers","id":1,"data":{"name":"Tea Room"}}','id 1, version 2','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(15,'6d5866bd18db-2',1798753709407807,'agent','127.0.0.1','postObject','POST /data/postObject',1,'info','ok',38851,'{"name":"Document.Order","data":{"day":"2026-02-01","Lines":[{"item":"assam","qty":4}]}}','id 2, version 1','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(17,'6d5866bd18db-3',1798753709452076,'agent','127.0.0.1','setDocumentPosted','POST /data/setDocumentPosted',1,'info','ok',50055,'{"name":"Document.Order","id":2,"posted":true}','id 2, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(19,'6d5866bd18db-4',1798753709510976,'agent','127.0.0.1','putObject','POST /data/putObject',1,'info','ok',31951,'{"name":"Document.Order","id":1,"data":{"total":3,"Lines":[{"id":1,"item":"sencha","qty":9}]}}','id 1, version 2','Document.Order','made','versions');
INSERT INTO routegate_journal VALUES(21,'6d5866bd18db-5',1798753709547600,'agent','127.0.0.1','setDeletionMark','POST /data/setDeletionMark',1,'info','ok',30479,'{"name":"Catalog.Customers","id":2,"mark":true}','id 2, version 4','Catalog.Customers','made','versions');
INSERT INTO routegate_journal VALUES(23,'6d5866bd18db-6',1798753709583663,'agent','127.0.0.1','writeInformationRegister','POST /data/writeInformationRegister',1,'info','ok',30958,'{"name":"InformationRegister.Prices","record":{"item":"assam"},"delete":true}','id "assam", version 2','InformationRegister.Prices','made','versions');
INSERT INTO routegate_journal VALUES(25,'6d5866bd18db-7',1798753709619539,'agent','127.0.0.1','setConstant','POST /data/setConstant',1,'info','ok',26956,'{"name":"Constant.Currency","value":"USD"}','version 2','Constant.Currency','made','versions');
INSERT INTO routegate_journal VALUES(27,'6d5866bd18db-8',1798753709651400,'agent','127.0.0.1','GET /notes','GET /notes',0,'info','ok',1307,'{"limit":100}',NULL,NULL,NULL,NULL);
INSERT INTO routegate_journal VALUES(28,'6d5866bd18db-9',1798753709653430,NULL,'127.0.0.1','add_note','POST /notes',1,'warning','UNAUTHORIZED',379,NULL,'The token is not valid.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(29,'6d5866bd18db-a',1798753709654448,'agent','127.0.0.1','add_note','POST /notes',1,'warning','INVALID_ARGUMENT',293,NULL,'Invalid arguments: `text` is required.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(30,'6d5866bd18db-b',1798753709655377,'agent','127.0.0.1','add_note','POST /notes',1,'info','ok',27125,'{"text":"first","pin":"***"}','rows changed: 1 in notes',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(32,'6d5866bd18db-c',1798753709695723,'agent','127.0.0.1','add_note','POST /notes',1,'warning','CONFLICT',6758,'{"text":"first"}','The change conflicts with a rule of the database: UNIQUE constraint failed: notes.text. Nothing was written.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(34,'6d5866bd18db-d',1798753709707212,'agent','127.0.0.1','POST /broken','POST /broken',1,'error','INTERNAL',2877,'{}','The gateway failed to serve this call.',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(35,'48f286884d08-0',1798753709806932,'agent',NULL,'add_note','POST /notes',0,'info','ok',4691,'{"text":"dry"}','a dry run',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(37,'6d5866bd18db-e',1798753709838255,'agent','127.0.0.1','POST /echo','POST /echo',1,'info','ok',4471,'{}',NULL,NULL,'not_made','not_needed');
INSERT INTO routegate_journal VALUES(39,'6d5866bd18db-f',1798753709845579,'agent','127.0.0.1','callExportFunction','POST /data/callExportFunction/Notes.Count',1,'info','ok',9344,'{}',NULL,'Notes.Count','made','not_needed');
INSERT INTO routegate_journal VALUES(41,'6d5866bd18db-10',1798753709859501,'agent','127.0.0.1','callExportProcedure','POST /data/callExportProcedure/Notes.Sign',1,'info','ok',26586,'{}','rows changed: 1 in notes','Notes.Sign','made','manual');
INSERT INTO routegate_journal VALUES(43,'6d5866bd18db-11',1798753709895878,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',11196,'{"answer":"200"}',NULL,NULL,'made','manual');
INSERT INTO routegate_journal VALUES(45,'6d5866bd18db-13',1798753709916908,'agent','127.0.0.1','POST /pay','POST /pay',1,'warning','INVALID_ARGUMENT',10121,'{"answer":"400"}','The service `bank` answered 400: 12345678',NULL,'not_made','manual');
INSERT INTO routegate_journal VALUES(47,'6d5866bd18db-14',1798753709931640,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',6996,'{"answer":"200"}','The answer is larger than the limit of 4 bytes. The change itself was made: do not repeat it.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(49,'6d5866bd18db-15',1798753709943279,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',11549,'{"answer":"500"}','The service `bank` answered 500. The change may have been made: check before you repeat it.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(51,'6d5866bd18db-18',1798753709972430,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','ABANDONED',10533,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(52,'6d5866bd18db-12',1798753709910238,'agent','127.0.0.1','POST /pay','POST /pay',1,'info','ok',5446,'{"answer":"200"}','a repeat, given the first answer',NULL,'replayed',NULL);
INSERT INTO routegate_journal VALUES(53,'6d5866bd18db-16',1798753709957987,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',8778,'{}','The person is being asked.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(54,'6d5866bd18db-17',1798753709968680,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',513,'{}','A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(55,'6d5866bd18db-19',1798753711046376,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UNKNOWN',0,'{"answer":"never"}',NULL,NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(57,'eb505f6c79cf-0',1798753711194350,'agent','127.0.0.1','POST /pay-briefly','POST /pay-briefly',1,'error','TOO_LARGE',9726,'{"answer":"200"}','Размер ответа превышает предел в 4 байт. Само изменение выполнено: не повторяйте его.',NULL,'made','manual');
INSERT INTO routegate_journal VALUES(59,'eb505f6c79cf-1',1798753711211902,'agent','127.0.0.1','POST /pay','POST /pay',1,'error','UPSTREAM_ERROR',13940,'{"answer":"500"}','Сервис `bank` ответил 500. Изменение могло быть выполнено: проверьте это, прежде чем повторять его.',NULL,'unknown','manual');
INSERT INTO routegate_journal VALUES(60,'eb505f6c79cf-2',1798753711231840,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'info','CONFIRMATION_REQUIRED',3756,'{}','У человека запрошено подтверждение.',NULL,'not_made',NULL);
INSERT INTO routegate_journal VALUES(61,'eb505f6c79cf-3',1798753711238979,'agent','127.0.0.1','clear_notes','DELETE /notes',1,'warning','CONFIRMATION_REQUIRED',531,'{}','Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`.',NULL,'not_made',NULL);
CREATE TABLE routegate_idempotency (
  id TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  created BIGINT NOT NULL,
  answer TEXT
, rights TEXT);
INSERT INTO routegate_idempotency VALUES('db50860660313c12931ab82d5c66d251d03979ff286c8291c8b98bf8b0e92031','700090ef7f22a2151b8f5942e7bc234a3458bd60b1d8b35065f99c2e856625cd',1798753709287077,'GKawX2L22aMheFReYYWQWYTui/JkgTklIf92sEwgJL9DnRmO7u3XZYg0cpFzQE4douNeheFukr+LP5rFSH+LuPYQUJQtQHrYRVnf9kt0nmBKWsgPQ4LeXRVGRy5hu93Jfehr9Cf9KJ2R8gcRRoZvesoP8/SpO0i/wfbX43Qas9y4Sy4hmwd3kL9jIDwox0RoV1GV','585723163197d389aad052e36bda8105f135838a6eac9e351cc6706b4d3e555a');
INSERT INTO routegate_idempotency VALUES('a3378969d6d24ac677963ac5a6b60ecab715a1505696142abb256abccc6b4985','785bb1268d1d97406f354f2a102a664415c7d3fd468081c19cff4817e4728816',1798753709409049,'kv25x95GqmQDXY/Io9bR3sl3f9EVv5neG2uvjwOUTVuupQlnosJpozMXDyC++MDHq+cgH7CHDjA/p5sebTRMszJRWxW87ZT1bHZa/0awN3VKUaDlxIMULT4jTJh/LB54fXB1NS/ZfUniqiEcE3r7PV9TVzfs7+eNgL0X0cjIjp6+GqOxr51o7pXNDz9f28yCzj9w3vAjY+QqSjBuMnLTqXR52emWdcBYv7Mm7B97/iQaqCe6bBkcBQVGesG5azlqLrCLpYGU6EiiSrSnZ2yoD3Svq7m+ghwmJJy72l2OU2OxTA==','ccf4457420f18615363acbd63eec2f5c70913aa3c786346399823a74191dd8c1');
INSERT INTO routegate_idempotency VALUES('c9928b266cf8854d831b99a426eb7d3879bb48b1a7fac096b64527331827621c','1b06ee535f442e6dd9fe812cb98718ab82b8c391135c2ab3015f11009c231e43',1798753709655880,'EL9WYzMZqKingb7Tq79y4CJ16Q8wTys0GY4O1Y3bP/6e+4cux03XbVK+VnyWQWsCmnaKvQAysvH8xRyN81ptXFkAlbTDMImPbOykg98O','a7f23119985157bf13b37f096c49c17a1962e44fe7909071eaf831a0da63e1b6');
INSERT INTO routegate_idempotency VALUES('8b3a62106fadcf10d79550b288ec846cb45f2f148bbc6f8f5fa4af2d1760b2d5','028d0d5eb7ae96ac2c0551d62e5e226036eeec5c38301234d0c4ea66c9cebd2e',1798753709896626,'+MCmvz3iXbu0dRVIyURJZiYEJHCqwg/PEUuiYXuL/iuFFscctQGenzE9dTY3ohnwllET/bPcfmSVTTiOfP/PnP8=','169b995401890f0296e19cbb62d85941d8f60631efcb637b08241c8d33084730');
INSERT INTO routegate_idempotency VALUES('39b5d0758df9ec0977cb1e1665487c12eedd09359d57dd49a429a67ba757a09d','08b755a0087d128a3f682c9022ae3ba9d35d12816396dca9d855828b4f0c1874',1798753711047127,NULL,'a9f239729ee463ea82410d3110ff3aca7c4906bb03c9daeef38a23fdeed369da');
CREATE TABLE routegate_keys (
  purpose TEXT PRIMARY KEY,
  secret TEXT NOT NULL
);
INSERT INTO routegate_keys VALUES('confirm','df24157e5821f46df7094a35ad277762b0604cfd79e198f6a8941f6be3ee981f');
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
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('routegate_journal',61);
CREATE INDEX routegate_journal_by_time ON routegate_journal (time);
CREATE INDEX routegate_journal_by_caller ON routegate_journal (caller, time);
CREATE INDEX routegate_idempotency_by_time ON routegate_idempotency (created)
;
CREATE INDEX routegate_history_by_caller ON routegate_history (caller, time);
CREATE UNIQUE INDEX routegate_open_writes_by_object ON routegate_open_writes (source, object, id)
  WHERE intent IS NOT NULL;
COMMIT;
PRAGMA user_version = 5;
PRAGMA journal_mode = wal;
