//! The target for connection strings, and for what a database server sends.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use tempfile::TempDir;

use crate::call::Failure;
use crate::dialect::Engine;
use crate::plan::ConnectionString;
use crate::sources::BACKGROUND;
use crate::sources::sql::{Database, InternalQuery};

const PASSWORD: &str = "Zq7hunter";
/// The seeds are the answers of real servers to this query.
const QUERY: &str = "SELECT * FROM sample";

static ANSWER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// The folder of a socket that sends `ANSWER` to each client, whatever the client says.
static SERVER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let listener = UnixListener::bind(folder.path().join(".s.PGSQL.5432")).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = ANSWER.lock().clone();
            std::thread::spawn(move || {
                let _ = stream.write_all(&answer);
                let _ = stream.shutdown(Shutdown::Write);
                io::copy(&mut stream, &mut io::sink())
            });
        }
    });
    folder
});

/// The first byte chooses: `P` and `M` start what PostgreSQL and MySQL send, from the login on. Any
/// other input is a connection string, to which nothing connects.
pub fn database(input: &[u8]) -> bool {
    let folder = SERVER.path().display();
    match input {
        [b'P', answer @ ..] => {
            let address = format!("host={folder} user=u password=p sslmode=disable");
            check_answer(Engine::Postgres, &address, answer)
        }
        [b'M', answer @ ..] => {
            let address = format!("mysql://u:p@localhost/db?socket={folder}/.s.PGSQL.5432");
            check_answer(Engine::Mysql, &address, answer)
        }
        _ => check_address(&String::from_utf8_lossy(input)),
    }
}

/// Checks that the driver does not wait for a server that has closed the connection.
fn check_answer(engine: Engine, address: &str, answer: &[u8]) -> bool {
    *ANSWER.lock() = answer.to_vec();
    let database = Database::new("db", engine, address, Path::new("")).unwrap();
    let query = InternalQuery::new(QUERY, []);
    let rows = BACKGROUND.block_on(database.select::<IgnoredAny>(query, Duration::from_secs(4)));
    database.close();
    assert!(!matches!(rows, Err(Failure::Timeout { .. })));
    // A panic in a background task reaches its caller as a failure.
    let has_panicked = |failure: &Failure| failure.for_operator().contains(" panicked with ");
    assert!(!rows.as_ref().is_err_and(has_panicked));
    rows.is_ok_and(|rows| !rows.is_empty())
}

/// Checks that no error repeats the password, and that each option is where the parser says it is.
fn check_address(text: &str) -> bool {
    for option in ConnectionString::parse(text)
        .iter()
        .flat_map(|it| &it.options)
    {
        let written = &text[option.range.clone()];
        assert!(
            written == option.value || written.contains('\\'),
            "{written}"
        );
    }
    let refusal = |engine, address: &str| Database::new("db", engine, address, Path::new("")).err();
    for (engine, address) in [
        (Engine::Postgres, format!("postgres://u:{PASSWORD}@{text}")),
        (Engine::Postgres, format!("password={PASSWORD} {text}")),
        (Engine::Mysql, format!("mysql://u:{PASSWORD}@{text}")),
    ] {
        let message = refusal(engine, &address).unwrap_or_default();
        assert!(
            !message.contains(PASSWORD) || text.contains(PASSWORD),
            "{message}"
        );
    }
    let mut engines = [Engine::Postgres, Engine::Mysql].into_iter();
    engines.any(|engine| refusal(engine, text).is_none())
}
