//! Tests a source that is stopped and started under load.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{
    Client, Mock, PrivateServer, Project, ReceivedRequest, SERVER_ENGINES, eventually, free_port,
    respond,
};

const HEALTHY: &str = "GET /healthy: { public: true, sql: { source: healthy, query: SELECT 1 } }";

/// The outcomes that the gateway reported for the numbers that the writers sent.
#[derive(Default)]
struct ReportedWrites {
    made: Vec<usize>,
    uncertain: Vec<usize>,
    refused: usize,
}

/// Writes distinct numbers from four threads while the source goes away and comes back, twice.
fn write_through_outages(
    client: &Client,
    mut stop: impl FnMut(),
    mut start: impl FnMut(),
) -> ReportedWrites {
    let reported = Mutex::new(ReportedWrites::default());
    let next = AtomicUsize::new(0);
    let done = AtomicBool::new(false);
    let write = || {
        let number = next.fetch_add(1, SeqCst);
        let response = client.post("/write", json!({ "n": number }));
        let mut reported = reported.lock().unwrap();
        match response.status {
            200 => reported.made.push(number),
            502 | 503 if response.text.contains("may have been made") => {
                reported.uncertain.push(number)
            }
            503 => reported.refused += 1,
            _ => panic!("{response:?}"),
        }
    };
    let await_more = |what, count: fn(&ReportedWrites) -> usize| {
        let before = count(&reported.lock().unwrap());
        eventually(what, || {
            (count(&reported.lock().unwrap()) > before + 20).then_some(())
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
                await_more("writes", |reported| reported.made.len());
                stop();
                await_more("refusals", |reported| reported.refused);
                assert_eq!(client.get("/healthy").status, 200);
                start();
            }
            await_more("writes", |reported| reported.made.len());
        }));
        done.store(true, SeqCst);
        outages.unwrap();
    });
    reported.into_inner().unwrap()
}

fn check_writes_match_reports(written: &[usize], reported: &ReportedWrites) {
    let distinct: HashSet<_> = written.iter().collect();
    assert_eq!(distinct.len(), written.len(), "a write was made twice");
    assert!(
        reported.made.iter().all(|number| distinct.contains(number)),
        "an acknowledged write is lost"
    );
    let allowed: HashSet<_> = reported.made.iter().chain(&reported.uncertain).collect();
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
    for engine in SERVER_ENGINES {
        let (private_server, database) = PrivateServer::new(engine, "CREATE TABLE written (n INT)");
        let source = format!("{}: '{}'", engine.key(), database.address());
        assert!(private_server.control("stop"));
        let server = project(
            &source,
            "sql: { source: flaky, query: 'INSERT INTO written VALUES (:n)' }",
        )
        .serve();
        let client = server.anonymous();
        client
            .post("/write", json!({}))
            .fails(503, "SOURCE_UNAVAILABLE");
        assert!(private_server.control("start"));

        let reported = write_through_outages(
            &client,
            || assert!(private_server.control("stop")),
            || assert!(private_server.control("start")),
        );
        let written: Vec<_> = database
            .run("SELECT n FROM written")
            .lines()
            .map(|n| n.parse().unwrap())
            .collect();
        check_writes_match_reports(&written, &reported);
        assert!(!server.log().contains("secret@"));
    }
}

#[test]
fn an_upstream_that_restarts_is_sent_no_write_twice() {
    static WRITTEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let port = free_port();
    let listen = || {
        Some(Mock::at(port, None, |request: &ReceivedRequest, socket| {
            WRITTEN
                .lock()
                .unwrap()
                .push(request.json()["n"].as_u64().unwrap() as usize);
            respond(socket, 200, "", "")
        }))
    };
    let mock = Mutex::new(listen());
    let server = project(&format!("http: 'http://127.0.0.1:{port}'"), "http: {}").serve();
    let reported = write_through_outages(
        &server.anonymous(),
        || *mock.lock().unwrap() = None,
        || *mock.lock().unwrap() = listen(),
    );
    check_writes_match_reports(&WRITTEN.lock().unwrap(), &reported);
}
