//! Tests a SQLite state whose file is deleted or replaced beside its log, or cannot be written.

use std::fs;

use super::{State, write};
use crate::support::{Engine, Server, eventually, signal};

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
    server.wait_for_log("state.db` was replaced while it was in use; restart the gateway");
    assert!(fs::read(server.path(FILE)).unwrap() == backup);
}

/// Copies the state folder to `copy`.
fn copy_folder(server: &Server) {
    fs::create_dir(server.path("copy")).unwrap();
    for file in fs::read_dir(server.path(".routegate")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), server.path("copy").join(file.file_name())).unwrap();
    }
}

fn put_copy_back(server: &Server) {
    fs::rename(server.path(".routegate"), server.path("gone")).unwrap();
    fs::remove_dir_all(server.path("gone")).unwrap();
    assert_eq!(write(&server.bearer("agent")), 503);
    fs::rename(server.path("copy"), server.path(".routegate")).unwrap();
}

#[test]
fn a_folder_that_is_copied_back_is_used_again() {
    let state = State::new(Engine::Sqlite, "");
    let mut server = serve_and_write(&state);
    copy_folder(&server);
    put_copy_back(&server);
    let agent = server.bearer("agent");
    eventually("a write", || (write(&agent) == 200).then_some(()));
    server.process.kill().unwrap();
    server.process.wait().unwrap();
    assert_eq!(
        state.count("routegate_journal WHERE write_outcome = 'made'"),
        2
    );
}

/// Returns a server whose database and log have both changed since the backup.
fn serve_past_a_backup(state: &State) -> (Server, Vec<u8>) {
    let backup = fs::read(state.project.path(FILE)).unwrap();
    let server = serve_and_write(state);
    state.insert_records(500, "0, NULL, NULL, hex(zeroblob(1000))");
    state.run("PRAGMA busy_timeout = 5000; PRAGMA wal_checkpoint(TRUNCATE)");
    state.insert_records(50, "0, NULL, NULL, hex(zeroblob(1000))");
    assert_eq!(write(&server.bearer("agent")), 200);
    (server, backup)
}

#[test]
fn a_backup_that_is_copied_beside_an_old_log_is_refused() {
    let state = State::new(Engine::Sqlite, "");
    let (mut killed, backup) = serve_past_a_backup(&state);
    killed.process.kill().unwrap();
    killed.process.wait().unwrap();
    killed.write(FILE, backup);
    // A clean stop removes the log, and must not make the next start trust the state.
    for _ in 0..2 {
        let mut server = state.serve();
        server.wait_for_log("state.db` is corrupt");
        assert_eq!(server.anonymous().get("/ready").status, 503);
        signal(&server.process, "-TERM");
        server.process.wait().unwrap();
    }
}

#[test]
fn a_backup_that_is_copied_over_a_served_state_is_refused() {
    let state = State::new(Engine::Sqlite, "");
    let (server, backup) = serve_past_a_backup(&state);
    server.write(FILE, backup);
    assert_eq!(write(&server.bearer("agent")), 503);
    assert_eq!(server.anonymous().get("/ready").status, 503);
    server.wait_for_log("state.db` is corrupt");
}

#[test]
fn a_state_that_a_vacuum_has_shrunk_is_still_used() {
    let state = State::new(Engine::Sqlite, "");
    let (server, _) = serve_past_a_backup(&state);
    state.run(
        "PRAGMA busy_timeout = 5000; DELETE FROM routegate_journal; VACUUM;
         PRAGMA wal_checkpoint(TRUNCATE)",
    );
    // A second process keeps writing to the same files.
    let other = state.serve();
    let agent = server.bearer("agent");
    std::thread::scope(|threads| {
        let waiting =
            threads.spawn(|| eventually("a write", || (write(&agent) == 200).then_some(())));
        while !waiting.is_finished() {
            assert_eq!(write(&other.bearer("agent")), 200);
        }
    });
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
