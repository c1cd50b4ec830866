//! Gives a test its own database, on the servers that `.ci/run` starts. The test reaches it with
//! the engine's own client.
//!
//! If `PGBOUNCER_PORT` is set, the gateway reaches the shared PostgreSQL through that pooler. If
//! `MYSQLD` names MySQL's server program, a private server is MySQL and not MariaDB.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use rusqlite::types::ValueRef;

use super::{Client, HEAD, Project, Server, free_port, input_path, required_env};

pub const SERVER_ENGINES: [Engine; 2] = [Engine::Postgres, Engine::Mysql];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Sqlite,
    Postgres,
    Mysql,
}

pub struct Database {
    pub engine: Engine,
    pub name: String,
    pub port: u16,
    /// The port of the pooler that stands between the gateway and the server, if there is one.
    pub pooler_port: Option<u16>,
    folder: Project,
}

/// A database server that belongs to one test, which may stop it.
pub struct PrivateServer {
    engine: Engine,
    port: u16,
    pub folder: Project,
}

impl Engine {
    pub fn key(self) -> &'static str {
        ["sqlite", "postgres", "mysql"][self as usize]
    }
}

impl Database {
    pub fn new(engine: Engine, script: &str) -> Self {
        let port = |variable| required_env(variable).parse().unwrap();
        match engine {
            Engine::Sqlite => Self::create(engine, 0, script),
            Engine::Mysql => Self::create(engine, port("MYSQL_PORT"), script),
            Engine::Postgres => Self {
                pooler_port: env::var_os("PGBOUNCER_PORT").map(|_| port("PGBOUNCER_PORT")),
                ..Self::create(engine, port("POSTGRES_PORT"), script)
            },
        }
    }

    pub fn chinook(engine: Engine) -> Self {
        if engine == Engine::Sqlite {
            let database = Self::new(engine, "");
            database.folder.write(
                "data.db",
                fs::read(input_path("data/chinook.sqlite")).unwrap(),
            );
            return database;
        }
        let script =
            fs::read_to_string(input_path(&format!("data/chinook.{}.sql", engine.key()))).unwrap();
        // The skipped start of the script would create a database of its own.
        Self::new(engine, &script[script.find("CREATE TABLE").unwrap()..])
    }

    fn create(engine: Engine, port: u16, script: &str) -> Self {
        let default_database = if engine == Engine::Postgres {
            "postgres"
        } else {
            "mysql"
        };
        let mut database = Self {
            engine,
            name: default_database.into(),
            port,
            pooler_port: None,
            folder: Project::empty(),
        };
        if engine != Engine::Sqlite {
            let name = format!("test_{}", getrandom::u64().unwrap());
            database.run(&format!("CREATE DATABASE {name}"));
            database.name = name;
        }
        database.run(script);
        database
    }

    /// Returns the address that the gateway is given.
    pub fn address(&self) -> String {
        self.address_at(self.pooler_port.unwrap_or(self.port))
    }

    pub fn address_at(&self, port: u16) -> String {
        match self.engine {
            Engine::Sqlite => self.folder.path("data.db").display().to_string(),
            server => format!(
                "{}://tester:secret@127.0.0.1:{port}/{}",
                server.key(),
                self.name
            ),
        }
    }

    pub fn is_mariadb(&self) -> bool {
        self.engine == Engine::Mysql && self.run("SELECT version()").contains("MariaDB")
    }

    /// Returns what the client prints, which is nothing for SQLite.
    pub fn run(&self, script: &str) -> String {
        let mut client = Command::new(if self.engine == Engine::Postgres {
            "psql"
        } else {
            "mariadb"
        });
        match self.engine {
            Engine::Sqlite => {
                return self
                    .folder
                    .database()
                    .execute_batch(script)
                    .map(|()| String::new())
                    .unwrap();
            }
            Engine::Postgres => {
                client.args(["-qAtX", "-vON_ERROR_STOP=1", &self.address_at(self.port)])
            }
            Engine::Mysql => client
                .args([
                    "--no-defaults",
                    "-N",
                    "-h127.0.0.1",
                    "-utester",
                    "-psecret",
                    "--default-character-set=utf8mb4",
                ])
                .args([&format!("-P{}", self.port), &self.name]),
        };
        self.folder.write("script.sql", script);
        let output = client
            .stdin(fs::File::open(self.folder.path("script.sql")).unwrap())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Returns each row as its values joined by `|`, as psql prints them.
    pub fn rows(&self, query: &str) -> Vec<String> {
        if self.engine != Engine::Sqlite {
            return self.run(query).lines().map(str::to_owned).collect();
        }
        let text = |value: ValueRef| match value {
            ValueRef::Null => String::new(),
            ValueRef::Integer(number) => number.to_string(),
            ValueRef::Real(number) => format!("{number:?}"),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
            ValueRef::Blob(bytes) => format!("\\x{}", hex::encode(bytes)),
        };
        let connection = self.folder.database();
        let mut statement = connection.prepare(query).unwrap();
        let width = statement.column_count();
        let line = |row: &rusqlite::Row| {
            Ok((0..width)
                .map(|at| text(row.get_ref_unwrap(at)))
                .collect::<Vec<_>>()
                .join("|"))
        };
        statement
            .query_map([], line)
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    pub fn count(&self, rows: &str) -> usize {
        self.rows(&format!("SELECT count(*) FROM {rows}"))[0]
            .parse()
            .unwrap()
    }

    pub fn map(&self, routes: &str) -> String {
        let source = format!("{}: '${{DB}}'", self.engine.key());
        format!(
            "{}routes:{routes}",
            HEAD.replace("sqlite: data.db, init: data.sql", &source)
        )
    }

    pub fn serve(&self, routes: &str) -> (Server, Client) {
        let server = Project::new(&self.map(routes))
            .env("DB", &self.address())
            .env("TZ", "America/Chicago")
            .serve();
        let agent = server.bearer("agent");
        (server, agent)
    }
}

impl PrivateServer {
    pub fn new(engine: Engine, script: &str) -> (Self, Database) {
        let server = Self {
            engine,
            port: free_port(),
            folder: Project::empty(),
        };
        fs::set_permissions(server.folder.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        assert!(
            server.control("start"),
            "{}",
            server.folder.read("server/script.log")
        );
        let database = Database::create(engine, server.port, script);
        (server, database)
    }

    pub fn control(&self, action: &str) -> bool {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/database"));
        let program = match self.engine {
            Engine::Mysql if env::var_os("MYSQLD").is_none() => "mariadb",
            engine => engine.key(),
        };
        script
            .args([action, program])
            .arg(self.folder.path("server"))
            .arg(self.port.to_string());
        script.status().unwrap().success()
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        self.control("stop");
    }
}
