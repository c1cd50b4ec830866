//! Tests a source that is stopped and started under load.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{
    Client, Mock, OwnServer, Project, Received, SERVERS, eventually, free_port, respond,
};

const HEALTHY: &str = "GET /healthy: { public: true, sql: { source: healthy, query: SELECT 1 } }";

/// The outcomes that the gateway reported for the numbers that the writers sent.
#[derive(Default)]
struct Told {
    made: Vec<usize>,
    perhaps: Vec<usize>,
    refused: usize,
}

/// Writes distinct numbers from four threads while the source goes away and comes back, twice.
fn write_through_outages(client: &Client, mut stop: impl FnMut(), mut start: impl FnMut()) -> Told {
    let told = Mutex::new(Told::default());
    let next = AtomicUsize::new(0);
    let done = AtomicBool::new(false);
    let write = || {
        let number = next.fetch_add(1, SeqCst);
        let answer = client.post("/write", json!({ "n": number }));
        let mut told = told.lock().unwrap();
        match answer.status {
            200 => told.made.push(number),
            502 | 503 if answer.text.contains("may have been made") => told.perhaps.push(number),
            503 => told.refused += 1,
            _ => panic!("{answer:?}"),
        }
    };
    let await_more = |what, count: fn(&Told) -> usize| {
        let before = count(&told.lock().unwrap());
        eventually(what, || {
            (count(&told.lock().unwrap()) > before + 20).then_some(())
        });
    };
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                while !done.load(SeqCst) {
                    write();
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
            });
        }
        let outages = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for _ in 0..2 {
                await_more("writes", |told| told.made.len());
                stop();
                await_more("refusals", |told| told.refused);
                assert_eq!(client.get("/healthy").status, 200);
                start();
            }
            await_more("writes", |told| told.made.len());
        }));
        done.store(true, SeqCst);
        outages.unwrap();
    });
    told.into_inner().unwrap()
}

fn check_writes_match_reports(written: &[usize], told: &Told) {
    let distinct: HashSet<_> = written.iter().collect();
    assert_eq!(distinct.len(), written.len(), "a write was made twice");
    assert!(
        told.made.iter().all(|number| distinct.contains(number)),
        "an acknowledged write is lost"
    );
    let allowed: HashSet<_> = told.made.iter().chain(&told.perhaps).collect();
    assert!(distinct.is_subset(&allowed), "a refused write was made");
}

fn project(source: &str, handler: &str) -> Project {
    let sources = format!(
        "sources: {{ flaky: {{ {source} }}, healthy: {{ sqlite: data.db, init: data.sql }} }}"
    );
    let write = format!("POST /write: {{ public: true, params: {{ n: integer }}, {handler} }}");
    Project::new(&format!(
        "version: 1\n{sources}\nroutes:\n  {HEALTHY}\n  {write}"
    ))
    .with("data.sql", "")
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB installed"]
fn a_database_that_restarts_loses_and_repeats_no_write() {
    for engine in SERVERS {
        let (own, database) = OwnServer::new(engine, "CREATE TABLE written (n INT)");
        let source = format!("{}: '{}'", engine.key(), database.address());
        assert!(own.control("stop"));
        let server = project(
            &source,
            "sql: { source: flaky, query: 'INSERT INTO written VALUES (:n)' }",
        )
        .serve();
        let client = server.anonymous();
        client
            .post("/write", json!({}))
            .fails(503, "SOURCE_UNAVAILABLE");
        assert!(own.control("start"));

        let told = write_through_outages(
            &client,
            || assert!(own.control("stop")),
            || assert!(own.control("start")),
        );
        let written: Vec<_> = database
            .run("SELECT n FROM written")
            .lines()
            .map(|n| n.parse().unwrap())
            .collect();
        check_writes_match_reports(&written, &told);
        assert!(!server.log().contains("secret@"));
    }
}

#[test]
fn an_upstream_that_restarts_is_sent_no_write_twice() {
    static WRITTEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let port = free_port();
    let listen = || {
        Some(Mock::at(port, None, |request: &Received, socket| {
            WRITTEN
                .lock()
                .unwrap()
                .push(request.json()["n"].as_u64().unwrap() as usize);
            respond(socket, 200, "", "")
        }))
    };
    let mock = Mutex::new(listen());
    let server = project(&format!("http: 'http://127.0.0.1:{port}'"), "http: {}").serve();
    let told = write_through_outages(
        &server.anonymous(),
        || *mock.lock().unwrap() = None,
        || *mock.lock().unwrap() = listen(),
    );
    check_writes_match_reports(&WRITTEN.lock().unwrap(), &told);
}
