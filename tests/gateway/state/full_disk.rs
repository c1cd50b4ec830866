//! Tests that a SQLite state makes room for writes when it cannot grow.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use super::{State, write};
use crate::support::{Engine, Server, eventually};

const NEEDS_ROOM: &str = "the disk of the state is nearly full";

/// Makes reads whose records have about 4 MB, and a write after each 80 KB of them.
fn read_and_write(server: &Server) {
    let agent = server.bearer("agent");
    let read = format!("/notes?text={}", "x".repeat(8000));
    for _ in 0..50 {
        for _ in 0..10 {
            assert_eq!(agent.get(&read).status, 200);
        }
        assert_eq!(write(&agent), 200);
    }
}

fn serve_with_files_of_3_mib(state: &State) -> Server {
    // The limit is in blocks of 512 bytes.
    let prelude = "trap '' XFSZ; ulimit -f 6144";
    state.project.clone().with_prelude(prelude).serve()
}

#[test]
fn an_anonymous_flood_takes_the_room_of_its_own_records() {
    let state = State::new(Engine::Sqlite, "");
    state.insert_records(20, "0, NULL, NULL, NULL");
    let server = serve_with_files_of_3_mib(&state);
    let body = serde_json::json!({ "text": "x".repeat(15_000) });
    for _ in 0..250 {
        // A flood can be quicker than the pruning, and then has to wait for it.
        let post = || server.anonymous().post("/echo", body.clone()).status;
        eventually("room for a record", || (post() == 200).then_some(()));
    }
    server.wait_for_log(NEEDS_ROOM);
    let agent = server.bearer("agent");
    eventually("a write", || (write(&agent) == 200).then_some(()));
    assert_eq!(state.count("routegate_journal WHERE event = 'old'"), 20);
}

#[test]
fn reads_make_room_for_writes_below_a_limit_on_the_size_of_a_file() {
    let state = State::new(Engine::Sqlite, "");
    let server = serve_with_files_of_3_mib(&state);
    read_and_write(&server);
    server.wait_for_log(NEEDS_ROOM);
    assert_eq!(
        state.count("routegate_journal WHERE write_outcome = 'made'"),
        50
    );
}

/// Serves with the state on a disk of 16 MiB, which only the server's own processes have. Returns
/// the path by which the test reaches that disk.
fn serve_on_small_disk(state: &State, more: &str) -> (Server, PathBuf) {
    let mount = format!(
        "mv .routegate seed && mkdir .routegate && mount -t tmpfs -o size=16m tmpfs .routegate \
         && cp seed/state.db .routegate && {more} exec \"$0\" \"$@\""
    );
    let prelude = format!("exec unshare -Urm sh -c '{mount}' \"$0\" \"$@\"");
    let server = state.project.clone().with_prelude(&prelude).serve();
    let disk = format!("/proc/{}/cwd/.routegate", server.process.id());
    (server, disk.into())
}

#[test]
#[ignore = "needs `unshare -Urm`, to mount a small file system"]
fn writes_resume_when_another_program_has_filled_the_disk() {
    let state = State::new(Engine::Sqlite, "");
    let (server, disk) = serve_on_small_disk(&state, "");
    read_and_write(&server);
    let mut ballast = File::create(disk.join("ballast")).unwrap();
    let mut fill = || {
        let filled = io::copy(&mut io::repeat(1).take(17 << 20), &mut ballast);
        assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
    };
    fill();
    eventually("the release of the reserve", || {
        (!disk.join("state.db-reserve").exists()).then_some(())
    });
    read_and_write(&server);
    server.wait_for_log(NEEDS_ROOM);
    // The other program takes what the reserve has left, too.
    fill();
    read_and_write(&server);
    let listed = serde_json::json!({ "event": "POST /notes", "limit": 1000 });
    let log = server
        .bearer("owner")
        .post("/data/getEventLog", listed)
        .json();
    assert_eq!(log["rows"].as_array().unwrap().len(), 150);
}

#[test]
#[ignore = "needs `unshare -Urm`, to mount a small file system"]
fn keep_makes_room_on_a_disk_that_is_full_of_writes() {
    let state = State::new(Engine::Sqlite, "");
    state.insert_records(1000, "1, 'made', NULL, hex(zeroblob(2000))");
    let fill =
        "{ head -c 17M /dev/zero > .routegate/ballast; truncate -s -100K .routegate/ballast; } &&";
    let (server, _) = serve_on_small_disk(&state, fill);
    let agent = server.bearer("agent");
    eventually("a refused write", || (write(&agent) == 503).then_some(()));
    server.reload_map(&format!("{}journal: {{ keep: 10s }}", super::MAP));
    eventually("a write", || (write(&agent) == 200).then_some(()));
}

#[test]
#[ignore = "needs `unshare -Urm`, to mount a small file system"]
fn a_stop_on_a_full_disk_keeps_room_for_the_next_start() {
    let state = State::new(Engine::Sqlite, "");
    let fill = "head -c 17M /dev/zero >> .routegate/ballast 2> /dev/null";
    let reserve = "[ -s .routegate/state.db-reserve ]";
    let first_run = format!(
        "{{ \"$0\" \"$@\" > first.log 2>&1 & \
           until {reserve} || ! kill -0 $!; do sleep 0.1; done; {fill}; \
           while {reserve}; do sleep 0.1; done; kill $!; wait; {fill}; }};"
    );
    let (server, _) = serve_on_small_disk(&state, &first_run);
    let agent = server.bearer("agent");
    eventually("a write", || (write(&agent) == 200).then_some(()));
}
