//! Measures a state that is flooded with refusals, pruned, or searched with a rare filter.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Client, NOTES, Project, Server, eventually};
use crate::{journal, median};

const MAP: &str = "
version: 1
api: { trusted_proxies: [127.0.0.1] }
mcp: { enabled: true }
groups: { OWNERS: { profiles: [admin] } }
users: { agent: {}, owner: { groups: [OWNERS], token: owner } }
sources: { db: { sqlite: data.db, init: data.sql } }
data: { read: [OWNERS], objects: { Catalog.Notes: { table: notes } } }
journal: { keep: 365d }
routes:
  POST /notes: { groups: [AUTHENTICATED], sql: { query: 'INSERT INTO notes (text) VALUES (hex(randomblob(8)))' } }
";
const FLOOD_TIME: Duration = Duration::from_secs(10);
const CONNECTIONS: usize = 4;
const ROWS: usize = 2_000_000;

pub fn run() {
    flood();
    println!("\n| Work | Its time | Median write | Slowest write |\n|---|---|---|---|");
    pruning();
    rare_filter();
}

/// Returns a server whose state has been given `script`, and a caller with a stored token.
fn serve(script: &str) -> (Server, Client) {
    let project = Project::new(MAP).with("data.sql", NOTES);
    let token = project.run(&["token", "create", "agent"]).stdout;
    project.state().execute_batch(script).unwrap();
    let server = project.serve();
    let agent = server.bearer(token.trim());
    (server, agent)
}

fn flood() {
    let (server, _) = serve("DELETE FROM routegate_journal");
    let bytes = || -> u64 {
        let files = std::fs::read_dir(server.path(".routegate")).unwrap();
        files
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum()
    };
    let before = bytes();
    let started = Instant::now();
    let send = |connection: usize| {
        let stranger = server.anonymous();
        let mut calls = 0_u64;
        while started.elapsed() < FLOOD_TIME {
            let address = format!(
                "2001:{connection}:{:x}:{:x}::1",
                calls >> 16,
                calls & 0xffff
            );
            let response = stranger
                .header("X-Forwarded-For", &address)
                .post("/notes", json!({}));
            assert_eq!(response.status, 401);
            calls += 1;
        }
        calls
    };
    let calls: u64 = thread::scope(|threads| {
        let senders: Vec<_> = (0..CONNECTIONS)
            .map(|it| threads.spawn(move || send(it)))
            .collect();
        senders.into_iter().map(|it| it.join().unwrap()).sum()
    });
    let records = eventually("every call in the journal", || {
        let records = server.journal(&[]);
        let counts = records.iter().map(|it| it["count"].as_u64().unwrap());
        (counts.sum::<u64>() == calls).then_some(records.len())
    });
    println!(
        "{calls} refusals added {records} records and {} bytes",
        bytes() - before
    );
}

fn pruning() {
    let (server, agent) = serve(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
         INSERT INTO routegate_idempotency (id, fingerprint, created)
         SELECT hex(randomblob(32)), hex(randomblob(32)), i FROM n"
    ));
    write_during("Pruning the keys", &agent, || {
        let state = server.state();
        let mut any_key = state
            .prepare("SELECT 1 FROM routegate_idempotency")
            .unwrap();
        while any_key.exists([]).unwrap() {
            thread::sleep(Duration::from_millis(100));
        }
    });
}

fn rare_filter() {
    let (server, agent) = serve(&journal::records(ROWS, 100));
    write_during("A rare filter", &agent, || {
        let filter = json!({ "comment": "absent" });
        let found = server.bearer("owner").post("/data/getEventLog", filter);
        assert_eq!(found.json()["rows"], json!([]));
    });
}

/// Writes for as long as `work` runs, and prints a row of the table.
fn write_during(name: &str, agent: &Client, work: impl FnOnce() + Send) {
    let started = Instant::now();
    let mut millis = Vec::new();
    thread::scope(|threads| {
        let working = threads.spawn(work);
        while millis.is_empty() || !working.is_finished() {
            let sent = Instant::now();
            assert_eq!(agent.post("/notes", json!({})).status, 200);
            millis.push(sent.elapsed().as_secs_f64() * 1000.0);
        }
    });
    let slowest = millis.iter().copied().fold(0.0, f64::max);
    println!(
        "| {name} | {:.1} s | {:.1} ms | {slowest:.1} ms |",
        started.elapsed().as_secs_f64(),
        median(millis)
    );
}
