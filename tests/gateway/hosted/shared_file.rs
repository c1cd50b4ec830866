//! Tests a SQLite file that another program uses too.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::support::{NOTES, eventually, serve_routes};

const NUMBERS: &str = "CREATE TABLE t AS
    WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 700) SELECT n FROM r";

#[test]
fn overlapping_reads_let_another_program_write() {
    let (server, agent) = serve_routes(
        NUMBERS,
        "\n  GET /slow: { <<: *tool, sql: { query: 'SELECT sum(a.n * b.n) FROM t a, t b' } }",
    );
    let reads = AtomicUsize::new(0);
    let done = AtomicBool::new(false);
    let inserted = std::thread::scope(|threads| {
        for _ in 0..6 {
            threads.spawn(|| {
                while !done.load(SeqCst) {
                    assert_eq!(agent.get("/slow").status, 200);
                    reads.fetch_add(1, SeqCst);
                }
            });
        }
        eventually("reads", || (reads.load(SeqCst) > 6).then_some(()));
        let other_program = server.database();
        other_program.busy_timeout(Duration::from_secs(10)).unwrap();
        let inserted = other_program.execute("INSERT INTO t VALUES (0)", []);
        done.store(true, SeqCst);
        inserted
    });
    assert_eq!(inserted, Ok(1));
}

#[test]
fn reads_go_on_while_another_program_has_not_yet_asked_to_commit() {
    let (server, agent) = serve_routes(
        NOTES,
        "\n  GET /count: { <<: *tool, sql: { query: SELECT count(*) AS n FROM notes, result: row } }",
    );
    let other_program = server.database();
    other_program
        .execute_batch("BEGIN; DELETE FROM notes")
        .unwrap();
    assert_eq!(agent.get("/count").json()["n"], 3);
}
