//! Tests `routegate test --source`.

use std::process::Stdio;

use crate::support::{
    Database, Engine, Project, Run, SERVER_ENGINES, eventually, free_port, signal,
};

/// `{self}` is the schema or the database that the tables are in.
const ROUTES: &str = "
  GET /notes: { <<: *tool, sql: { query: 'SELECT id, text FROM notes ORDER BY id' } }
  GET /loud: { <<: *tool, sql: { query: 'SELECT text FROM loud_notes ORDER BY text' } }
  GET /log: { <<: *tool, sql: { query: 'SELECT text FROM log ORDER BY text' } }
  GET /writing: { <<: *tool, sql: { query: \"SELECT add_note('read')\" } }
  POST /notes: { <<: *tool, params: { text: string }, sql: { query: 'INSERT INTO notes (text) VALUES (:text)' } }
  POST /twice: { <<: *tool, params: { text: string }, sql: { query: [INSERT INTO notes (text) VALUES (:text), INSERT INTO notes (text) VALUES (:text)] } }
  POST /procedure: { <<: *tool, sql: { query: CALL clear_notes() } }
  POST /named: { <<: *tool, sql: { query: 'DELETE FROM {self}.notes WHERE id = 1' } }
  POST /slow: { <<: *tool, sql: { query: \"INSERT INTO notes (text) SELECT 'slow' FROM {sleep} AS waiting\" } }
";

const POSTGRES: &str = "
CREATE TABLE notes (id serial PRIMARY KEY, text text NOT NULL UNIQUE);
CREATE TABLE log (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, text text);
INSERT INTO notes (text) VALUES ('one');
CREATE VIEW loud_notes AS SELECT upper(text) AS text FROM notes;
CREATE FUNCTION log_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO public.log (text) VALUES (NEW.text); RETURN NEW; END $$;
CREATE TRIGGER logged AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION log_note();
CREATE FUNCTION add_note(text) RETURNS int LANGUAGE sql AS 'INSERT INTO notes (text) VALUES ($1) RETURNING id';
CREATE PROCEDURE clear_notes() LANGUAGE sql AS 'DELETE FROM notes';";

const MYSQL: &str = "
CREATE TABLE notes (id int AUTO_INCREMENT PRIMARY KEY, text varchar(20) NOT NULL UNIQUE, size int AS (length(text)));
CREATE TABLE log (text text) ENGINE = MyISAM;
INSERT INTO notes (text) VALUES ('one');
CREATE VIEW upper_notes AS SELECT upper(text) AS text FROM notes;
CREATE VIEW loud_notes AS SELECT text FROM upper_notes;
CREATE TRIGGER logged AFTER INSERT ON notes FOR EACH ROW INSERT INTO {self}.log VALUES (NEW.text);
DELIMITER //
CREATE FUNCTION add_note(note text) RETURNS int BEGIN INSERT INTO notes (text) VALUES (note); RETURN 1; END//
CREATE PROCEDURE clear_notes() BEGIN DELETE FROM notes; COMMIT; END//";

struct Fixture {
    database: Database,
    project: Project,
}

impl Fixture {
    fn new(engine: Engine, suite: &str) -> Self {
        let database = Database::new(engine, "");
        let (tables, own, sleep) = match engine {
            Engine::Postgres => (POSTGRES, "public", "pg_sleep(5)"),
            _ => (MYSQL, &*database.name, "(SELECT sleep(5))"),
        };
        let filled = |text: &str| text.replace("{self}", own).replace("{sleep}", sleep);
        database.run(&filled(tables));
        let project =
            Project::new(&database.map(&filled(ROUTES))).with("routes.test.yaml", filled(suite));
        Self { database, project }
    }

    fn flag(&self) -> String {
        format!("--source=db={}", self.database.address())
    }

    /// Returns the tables, their rows and their counters.
    fn dump(&self) -> String {
        self.database.run(match self.database.engine {
            Engine::Postgres => {
                "TABLE notes; TABLE log; TABLE notes_id_seq; TABLE log_id_seq; SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' ORDER BY 1;
                 SELECT relname, relhastriggers FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1"
            }
            _ => "SELECT * FROM notes; SELECT * FROM log; SHOW CREATE TABLE notes; SHOW TABLES",
        })
    }

    /// Every run must leave the data as it was.
    fn run(&self) -> Run {
        let before = self.dump();
        let run = self.project.run(&["test", &self.flag()]);
        assert_eq!(self.dump(), before);
        run
    }

    fn passes(&self) {
        let run = self.run();
        assert_eq!(
            run.status, 0,
            "{:?}\n{}{}",
            self.database.engine, run.stdout, run.stderr
        );
    }

    fn fails_with(&self, words: &str) {
        let run = self.run();
        let output = run.stdout + &run.stderr;
        assert_eq!(run.status, 1, "{output}");
        assert!(output.contains(words), "{output}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn each_test_starts_from_the_servers_rows() {
    let suite = "
data: { db: { sql: \"INSERT INTO notes (text) VALUES ('two')\" } }
tests:
  writes:
    as: agent
    steps: &steps
      - { call: POST /notes, args: { text: three } }
      - { call: GET /notes, result: { rows: [{ id: 1 }, { id: 2 }, { id: 3, text: three }] } }
      - { call: GET /log, result: { rows: [{ text: three }, { text: two }] } }
      - { call: POST /twice, args: { text: four }, expect: CONFLICT }
      - { call: GET /writing, expect: READ_ONLY }
      - { call: POST /named, result: { affected: 1 } }
      - { call: GET /loud, result: { rows: [{ text: THREE }, { text: TWO }] } }
      - { call: POST /procedure }
      - { call: GET /notes, result: { rows: [] } }
  writes again: { as: agent, steps: *steps }";
    for engine in SERVER_ENGINES {
        Fixture::new(engine, suite).passes();
    }
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn a_test_with_its_own_tables_does_not_see_the_servers() {
    let script = "BEGIN; CREATE TABLE notes (id int, text text); INSERT INTO notes VALUES (1, 'own'), (7, 'own'); COMMIT;";
    for engine in SERVER_ENGINES {
        for data in ["init: own.sql".into(), format!("sql: \"{script}\"")] {
            let suite = format!(
                "
data: {{ db: {{ {data} }} }}
tests:
  own:
    as: agent
    steps:
      - {{ call: POST /named }}
      - {{ call: GET /notes, result: {{ rows: [{{ id: 7 }}] }} }}
      - {{ call: GET /log, expect: 500 }}"
            );
            let fixture = Fixture::new(engine, &suite);
            fixture.project.write("own.sql", script);
            fixture.passes();
        }
    }
}

fn with_sql(engine: Engine, sql: &str) -> Fixture {
    let tests = "tests: { t: { as: agent, call: GET /notes, result: { rows: [] } } }";
    Fixture::new(
        engine,
        &format!("data: {{ db: {{ sql: \"{sql}\" }} }}\n{tests}"),
    )
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn a_set_up_may_change_the_schema_and_commit() {
    let sql =
        "DELETE FROM {self}.notes; COMMIT; DROP TABLE {self}.log; CREATE TABLE extra (id int)";
    for engine in SERVER_ENGINES {
        with_sql(engine, sql).passes();
    }
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn a_failed_test_leaves_nothing() {
    for engine in SERVER_ENGINES {
        with_sql(engine, "INSERT INTO notes (text) VALUES ('two')")
            .fails_with("0 passed, 1 failed");
        with_sql(engine, "DELETE FROM notes; DELETE FROM missing").fails_with("missing");
    }
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn what_cannot_be_taken_back_is_refused() {
    with_sql(Engine::Postgres, "DELETE FROM notes; COMMIT AND CHAIN")
        .fails_with("no transaction commands");
    with_sql(Engine::Mysql, "USE {self}; DELETE FROM notes").fails_with("cannot run `USE`");
    let other = Database::new(
        Engine::Mysql,
        "CREATE TABLE kept (id int); INSERT INTO kept VALUES (1)",
    );
    let sql = format!("DELETE FROM {}.kept", other.name);
    with_sql(Engine::Mysql, &sql).fails_with("names the database");

    let fixture = Fixture::new(
        Engine::Mysql,
        "tests: { t: { as: agent, call: POST /other } }",
    );
    let route = format!("\n  POST /other: {{ <<: *tool, sql: {{ query: {sql} }} }}");
    fixture
        .project
        .write("routes.yaml", fixture.database.map(&route));
    fixture.fails_with("names the database");
    fixture.database.run(&format!(
        "CREATE TRIGGER far AFTER DELETE ON notes FOR EACH ROW {sql}"
    ));
    fixture.fails_with("the trigger `far`");
    assert_eq!(other.count("kept"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_script_may_have_end_and_select_into() {
    let sql = "BEGIN; CREATE FUNCTION clear() RETURNS void BEGIN ATOMIC DELETE FROM notes; END; \
        SELECT clear(); END; SELECT 1 AS a INTO extra -- The last line.";
    with_sql(Engine::Postgres, sql).passes();
}

/// This is how `mariadb-dump` writes a table and a view.
const DUMP: &str = r"/*M!999999\- enable the sandbox mode */
{first}
/*!40101 SET NAMES utf8mb4 */;
DROP TABLE IF EXISTS `notes`;
CREATE TABLE `notes` (`text` text);
INSERT INTO `notes` VALUES ('dumped');
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`absent`@`localhost` SQL SECURITY DEFINER */
/*!50001 VIEW `loud_notes` AS select `notes`.`text` AS `text` from `notes` */;
";

const DUMP_SUITE: &str = "
data: { db: { init: dump.sql } }
tests: { t: { as: agent, call: GET /loud, result: { rows: [{ text: dumped }] } } }";

#[test]
#[ignore = "needs MySQL"]
fn a_dump_runs_unless_it_leaves_the_copy() {
    let fixture = Fixture::new(Engine::Mysql, DUMP_SUITE);
    let start_with = |first: &str| {
        let first = first.replace("{self}", &fixture.database.name);
        fixture
            .project
            .write("dump.sql", DUMP.replace("{first}", &first));
    };
    start_with("");
    fixture.passes();
    start_with("USE {self};");
    fixture.fails_with("cannot run `USE`");
    start_with("SET STATEMENT lock_wait_timeout=5 FOR DROP DATABASE {self};");
    fixture.fails_with("cannot run `DROP DATABASE`");
}

#[test]
#[ignore = "needs MySQL"]
fn an_account_that_can_write_only_the_copies_is_enough() {
    let suite = "
tests:
  writes: { as: agent, call: POST /notes, args: { text: two } }
  calls: { as: agent, call: POST /procedure }";
    let fixture = Fixture::new(Engine::Mysql, suite);
    let Database { name, port, .. } = &fixture.database;
    fixture.database.run(&format!(
        r"create trigger lower_case before insert on notes for each row set new.text = lower(new.text);
          CREATE USER {name} IDENTIFIED BY 'x'; GRANT ALL ON `routegate\_test\_%`.* TO {name};
          GRANT SELECT, SHOW VIEW, TRIGGER, EXECUTE ON {name}.* TO {name}"
    ));
    let flag = format!("--source=db=mysql://{name}:x@127.0.0.1:{port}/{name}");
    let run = fixture.project.run(&["test", &flag]);
    fixture.database.run(&format!("DROP USER {name}"));
    let output = run.stdout + &run.stderr;
    assert!(
        output.starts_with("ok     writes\nFAILED calls"),
        "{output}"
    );
    assert!(output.contains("the procedure `clear_notes`"), "{output}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_extension_that_is_hidden_is_named() {
    let database = Database::new(
        Engine::Postgres,
        "CREATE EXTENSION citext; CREATE TABLE names (name citext)",
    );
    let Database { name, port, .. } = &database;
    database.run(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'x'; ALTER DATABASE {name} OWNER TO {name}"
    ));
    let suite = "{ data: { db: { init: own.sql } }, tests: { t: { call: GET /up } } }";
    let flag = format!("--source=db=postgres://{name}:x@127.0.0.1:{port}/{name}");
    let run = Project::new(&database.map("\n  GET /a: { <<: *tool, sql: { query: SELECT 1 } }"))
        .with("own.sql", "CREATE TABLE names (name citext)")
        .with("routes.test.yaml", suite)
        .run(&["test", &flag]);
    let output = run.stdout + &run.stderr;
    assert!(output.contains("as their owner: citext"), "{output}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_account_that_does_not_own_the_sequences_may_only_read() {
    let suite = "
tests:
  reads: { as: agent, call: GET /notes }
  writes: { as: agent, call: POST /notes, args: { text: two } }";
    let fixture = Fixture::new(Engine::Postgres, suite);
    let Database { name, port, .. } = &fixture.database;
    fixture.database.run(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'x'; GRANT ALL ON notes, log, notes_id_seq TO {name}"
    ));
    let before = fixture.dump();
    let flag = format!("--source=db=postgres://{name}:x@127.0.0.1:{port}/{name}");
    let output = fixture.project.run(&["test", &flag]).stdout;
    assert!(
        output.starts_with("ok     reads\nFAILED writes"),
        "{output}"
    );
    assert!(
        output.contains("notes_id_seq for good; connect as its owner"),
        "{output}"
    );
    assert_eq!(fixture.dump(), before);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_owner_who_starts_empty_keeps_the_extensions() {
    let database = Database::new(Engine::Postgres, "");
    let Database { name, port, .. } = &database;
    database.run(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'x'; ALTER DATABASE {name} OWNER TO {name}; SET ROLE {name};
         CREATE EXTENSION citext; CREATE TABLE names (name citext); INSERT INTO names VALUES ('real')"
    ));
    let route =
        "\n  GET /ann: { <<: *tool, sql: { query: SELECT name FROM names WHERE name = 'ann' } }";
    let suite = "
data: { db: { init: own.sql } }
tests: { t: { as: agent, call: GET /ann, result: { rows: [{ name: ANN }] } } }";
    let flag = format!("--source=db=postgres://{name}:x@127.0.0.1:{port}/{name}");
    let run = Project::new(&database.map(route))
        .with(
            "own.sql",
            "CREATE TABLE names (name citext); INSERT INTO names VALUES ('ANN')",
        )
        .with("routes.test.yaml", suite)
        .run(&["test", &flag]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert_eq!(database.rows("TABLE names"), ["real"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn objects_steps_undo_and_deferred_constraints_work() {
    let suite = "
data: { db: { sql: 'CREATE TABLE pins (note int REFERENCES notes INITIALLY DEFERRED)' } }
tests:
  all:
    as: agent
    steps:
      - { call: POST /pins, args: { pin: 9 }, expect: CONFLICT }
      - { call: POST /pins, args: { pin: 8 } }
      - { call: POST /recorded }
      - { call: putObject, args: { name: Catalog.Notes, id: 8, data: { text: changed } } }
      - { call: getObject, args: { name: Catalog.Notes, id: 8 }, contains: changed }
      - { undo: true }
      - { undo: true }
      - { call: GET /notes, result: { rows: [{ text: one }, { text: eight }] } }";
    let routes = "
  GET /notes: { <<: *tool, sql: { query: SELECT text FROM notes ORDER BY id } }
  POST /pins:
    <<: *tool
    params: { pin: integer }
    steps:
      - { sql: { query: INSERT INTO pins VALUES (:pin) } }
      - { sql: { query: \"INSERT INTO notes VALUES (8, 'eight')\" } }
  POST /recorded: { <<: *tool, sql: { query: DELETE FROM notes WHERE id = 1 }, undo: { tables: [notes, log] } }
groups: { NATIVE_MCP_CLIENT: { profiles: [user] } }
data: { read: [AUTHENTICATED], write: [AUTHENTICATED], objects: { Catalog.Notes: { table: notes } } }";
    let fixture = Fixture::new(Engine::Postgres, suite);
    fixture
        .project
        .write("routes.yaml", fixture.database.map(routes));
    fixture.passes();
    fixture
        .database
        .run("ALTER TABLE log DROP CONSTRAINT log_pkey");
    fixture.fails_with("`log` has no primary key");
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn an_interrupted_run_leaves_the_data_and_no_copy() {
    for engine in SERVER_ENGINES {
        for name in ["-INT", "-KILL"] {
            let fixture = Fixture::new(engine, "");
            let (database, project) = (&fixture.database, &fixture.project);
            // The database's name tells this test's statement from those of other tests.
            let mark = &database.name;
            project.write(
                "routes.yaml",
                project.read("routes.yaml").replace("waiting", mark),
            );
            let steps = "[{ call: POST /notes, args: { text: two } }, { call: POST /slow }]";
            project.write(
                "routes.test.yaml",
                format!("tests: {{ t: {{ as: agent, steps: {steps} }} }}"),
            );
            let before = fixture.dump();
            let mut command = project.command(&["test", &fixture.flag()]);
            let mut child = command.stderr(Stdio::null()).spawn().unwrap();
            let running = match engine {
                Engine::Postgres => "SELECT datname FROM pg_stat_activity WHERE query",
                _ => "SELECT db FROM information_schema.processlist WHERE info",
            };
            let running = format!("{running} LIKE 'INSERT%{mark}%'");
            let used = eventually("the slow call", || database.rows(&running).pop());
            signal(&child, name);
            assert!(!child.wait().unwrap().success());
            assert_eq!(fixture.dump(), before);
            if engine == Engine::Mysql {
                if name == "-KILL" {
                    with_sql(engine, "DELETE FROM notes").passes();
                }
                assert_eq!(database.run(&format!("SHOW DATABASES LIKE '{used}'")), "");
            }
        }
    }
}

#[test]
fn a_wrong_flag_is_explained_without_its_password() {
    let map = "
version: 1
sources: { erp: { postgres: '${A}' }, site: { mysql: '${A}' }, file: { sqlite: a.db }, crm: { http: '${A}' } }";
    let project = Project::new(map).with("routes.test.yaml", "tests: { t: { call: GET /up } }");
    let rest = format!("://ann:hunter2@127.0.0.1:{}/db", free_port());
    for (flags, status, message) in [
        (
            "erpp=postgres{}",
            1,
            "no source `erpp`; did you mean `erp`?",
        ),
        ("crm=postgres{}", 1, "`crm` is not a database"),
        ("file=postgres{}", 1, "`file` is a `sqlite` file"),
        ("erp=mysql{}", 1, "must start with postgres://"),
        ("site=postgres{}", 1, "must start with mysql://"),
        ("erp=postgres{}", 1, "cannot use the server of `erp`"),
        ("site=mysql{}", 1, "cannot use the server of `site`"),
        ("site=mysql{}?odd=1", 1, "`odd`"),
        ("postgres{}?sslmode=require", 2, "takes NAME=URL"),
        ("erp=", 2, "has no URL"),
        ("erp=postgres{} --source erp=postgres{}", 2, "twice"),
        ("erp=host=db password=hunter2", 2, "put quotes"),
    ] {
        let line = format!("test --source {}", flags.replace("{}", &rest));
        let run = project.run(&Vec::from_iter(line.split(' ')));
        assert_eq!(run.status, status, "{flags}: {}", run.stderr);
        assert!(run.stderr.contains(message), "{flags}: {}", run.stderr);
        assert!(!(run.stdout + &run.stderr).contains("hunter2"), "{flags}");
    }
}
