//! Tests a SQLite state whose file is deleted or replaced beside its log, or cannot be written.

use std::fs;

use super::{State, write};
use crate::support::{Engine, Server, eventually};

const FILE: &str = ".routegate/state.db";

fn serve_and_write(state: &State) -> Server {
    let server = state.serve();
    assert_eq!(write(&server.bearer("agent")), 200);
    server
}

#[test]
fn no_new_state_is_made_beside_an_old_log() {
    let state = State::new(Engine::Sqlite, "");
    let mut killed = serve_and_write(&state);
    killed.process.kill().unwrap();
    killed.process.wait().unwrap();
    fs::remove_file(killed.path(FILE)).unwrap();

    let server = state.serve();
    server.wait_for_log("state.db-wal");
    assert_eq!(write(&server.bearer("agent")), 503);
    assert_eq!(server.anonymous().get("/ready").status, 503);
    for end in ["-wal", "-shm"] {
        fs::remove_file(server.path(&format!("{FILE}{end}"))).unwrap();
    }
    assert_eq!(write(&server.bearer("agent")), 200);
    let check = |row: &rusqlite::Row| row.get::<_, String>(0);
    let verdict = server
        .state()
        .query_row("PRAGMA integrity_check", [], check);
    assert_eq!(verdict.unwrap(), "ok");
}

#[test]
fn a_command_makes_no_new_state_beside_the_log_of_a_running_server() {
    let state = State::new(Engine::Sqlite, "");
    let server = serve_and_write(&state);
    fs::remove_file(server.path(FILE)).unwrap();
    let refused = server.run(&["token", "create", "agent"]);
    assert!(
        refused.stderr.contains("state.db-wal"),
        "{}",
        refused.stderr
    );
    assert_eq!((refused.status, server.path(FILE).exists()), (1, false));
}

#[test]
fn a_replaced_file_is_not_written() {
    let state = State::new(Engine::Sqlite, "");
    let backup = fs::read(state.project.path(FILE)).unwrap();
    let server = serve_and_write(&state);
    server.write("backup.db", &backup);
    fs::rename(server.path("backup.db"), server.path(FILE)).unwrap();
    assert_eq!(write(&server.bearer("agent")), 503);
    assert_eq!(server.anonymous().get("/ready").status, 503);
    server.wait_for_log("state.db` was replaced");
    assert!(fs::read(server.path(FILE)).unwrap() == backup);
}

#[test]
fn a_state_that_refuses_writes_is_not_ready_until_it_accepts_one() {
    let state = State::new(Engine::Sqlite, "");
    let server = serve_and_write(&state);
    let refuse = |table| {
        format!(
            "CREATE TRIGGER no_{table} BEFORE INSERT ON routegate_{table} BEGIN SELECT RAISE(ABORT, 'no'); END;"
        )
    };
    state.run(&(refuse("journal") + &refuse("meta")));
    assert_eq!(write(&server.bearer("agent")), 503);
    let wait_for = |status| {
        let has_status = || server.anonymous().get("/ready").status == status;
        eventually("the readiness", || has_status().then_some(()));
    };
    wait_for(503);
    state.run("DROP TRIGGER no_journal; DROP TRIGGER no_meta");
    wait_for(200);
}
