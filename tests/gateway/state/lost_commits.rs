//! Tests that nothing is stored twice or lost when the answer to a COMMIT never arrives.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use serde_json::Value;

use super::{State, calls, write};
use crate::support::{Engine, Server, eventually};

/// A link to the state that breaks at a commit of records, once the server has the COMMIT.
#[derive(Clone, Default)]
struct Link {
    /// The link breaks at the commit that takes this from 1 to 0.
    commits_left: Arc<AtomicUsize>,
}

impl Link {
    fn serve(state: &State) -> (Server, Self) {
        let database = state.server.as_ref().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = database.address_at(listener.local_addr().unwrap().port());
        let link = Self::default();
        let port = database.pooler_port.unwrap_or(database.port);
        let relay = link.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                let relay = relay.clone();
                thread::spawn(move || relay.forward(&client, &server));
            }
        });
        let address = format!("{address}?sslmode=disable");
        (state.project.clone().env("STATE", &address).serve(), link)
    }

    fn forward(&self, mut client: &TcpStream, mut server: &TcpStream) {
        thread::scope(|threads| {
            threads.spawn(move || io::copy(&mut server, &mut client));
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                let bytes = &buffer[..length];
                let count_down = |left: usize| left.checked_sub(1);
                if bytes.windows(7).any(|text| text == b"COMMIT;")
                    && self.commits_left.try_update(SeqCst, SeqCst, count_down) == Ok(1)
                {
                    let _ = client.shutdown(Shutdown::Both);
                }
                let _ = server.write_all(bytes);
            }
            let _ = server.shutdown(Shutdown::Write);
        });
    }

    /// Runs `work`, and loses the answer to the commit with this number from now.
    fn lose(&self, commit: usize, work: impl FnOnce()) {
        self.commits_left.store(commit, SeqCst);
        work();
        eventually("the lost commit", || {
            (self.commits_left.load(SeqCst) == 0).then_some(())
        });
    }
}

/// Returns the records of a route, once everything in the server's buffer is stored.
fn stored(server: &Server, route: &str) -> Vec<Value> {
    let filter = serde_json::json!({ "event": route });
    eventually("the journal", || {
        let log = server
            .bearer("owner")
            .post("/data/getEventLog", filter.clone());
        log.json()["rows"].as_array().cloned()
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_batch_of_reads_is_stored_once() {
    let state = State::new(Engine::Postgres, "");
    let (server, link) = Link::serve(&state);
    let read = || assert_eq!(server.bearer("agent").get("/notes").status, 200);
    link.lose(1, read);
    read();
    assert_eq!(stored(&server, "GET /notes").len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_count_is_stored_once() {
    let state = State::new(Engine::Postgres, "");
    let (server, link) = Link::serve(&state);
    let refuse = || (0..10).for_each(|_| drop(server.anonymous().get("/notes")));
    refuse();
    server.wait_for_journal(10);
    for total in [20, 30] {
        link.lose(1, refuse);
        assert_eq!(calls(&stored(&server, "GET /notes")), total);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_has_one_record_whichever_of_its_commits_is_lost() {
    for (commit, status, outcome) in [(1, 503, "not_made"), (2, 200, "made")] {
        let state = State::new(Engine::Postgres, "");
        // A slow commit is still under way when the gateway tries again.
        state.run(
            "CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END';
             CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON routegate_journal
               INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wait()",
        );
        let (server, link) = Link::serve(&state);
        link.lose(commit, || {
            assert_eq!(write(&server.bearer("agent")), status)
        });
        let records = stored(&server, "POST /notes");
        let outcomes: Vec<_> = records.iter().map(|it| &it["write_outcome"]).collect();
        assert_eq!(outcomes, [outcome]);
    }
}
