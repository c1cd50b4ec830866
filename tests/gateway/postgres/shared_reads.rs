//! Tests quick reads that arrive together, and so share a round trip.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Database, Engine, Project, Relay, Server, eventually, signal};

/// `n` decides whether the read fails, finds no row or waits for the lock 7.
const ROUTE: &str = "
  GET /read:
    public: true
    params: { n: integer }
    sql:
      result: row
      query: >
        SELECT 60 / :n AS share, current_setting('my.mark', true) AS found,
          set_config('my.mark', 'left', false) AS mark,
          CASE WHEN :n = 5 THEN pg_advisory_xact_lock_shared(7)::text END AS waited
        WHERE :n <> 4";

struct Gateway {
    server: Server,
    relay: Relay,
    database: Database,
}

impl Gateway {
    /// It has one worker, so that all requests meet there.
    fn new() -> Self {
        let database = Database::new(Engine::Postgres, "");
        let relay = Relay::new(database.port, Duration::ZERO);
        let source = format!("{{ postgres: '{}' }}", database.address_at(relay.port));
        let project = Project::new(&format!(
            "version: 1\nsources: {{ db: {source} }}\nroutes:{ROUTE}"
        ));
        Self {
            server: Server::start(project, &["--workers", "1"]),
            relay,
            database,
        }
    }

    /// Sends the requests while the gateway is stopped, so that it finds all of them ready.
    fn send_together(&self, numbers: &[i32]) -> Vec<TcpStream> {
        let address = self.server.url.trim_start_matches("http://");
        let (host, prefix) = address.split_once('/').unwrap();
        let mut sockets: Vec<_> = numbers
            .iter()
            .map(|_| TcpStream::connect(host).unwrap())
            .collect();
        // These reads make the route quick, and give the worker time to accept the sockets.
        for _ in 0..20 {
            assert_eq!(self.server.anonymous().get("/read?n=1").status, 200);
        }
        signal(&self.server.process, "-STOP");
        for (socket, number) in sockets.iter_mut().zip(numbers) {
            let head = format!("Host: {host}\r\nConnection: close");
            write!(
                socket,
                "GET /{prefix}/read?n={number} HTTP/1.1\r\n{head}\r\n\r\n"
            )
            .unwrap();
        }
        sockets
    }

    fn resume(&self) {
        signal(&self.server.process, "-CONT");
    }
}

/// Returns the body of the response.
fn receive(mut socket: TcpStream) -> Value {
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn reads_that_share_a_round_trip_have_their_own_results_and_settings() {
    let gateway = Gateway::new();
    // A busy machine can make the route count as slow, and the reads then go alone.
    eventually("a shared round trip", || {
        let sockets = gateway.send_together(&[1, 2, 3, 6]);
        let before = gateway.relay.round_trips();
        gateway.resume();
        for (socket, share) in sockets.into_iter().zip([60, 30, 20, 10]) {
            let row = receive(socket);
            assert_eq!(row["share"], share);
            assert_ne!(row["found"], "left");
        }
        (gateway.relay.round_trips() == before + 1).then_some(())
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_that_fails_does_not_fail_its_neighbours() {
    let gateway = Gateway::new();
    for _ in 0..5 {
        let sockets = gateway.send_together(&[1, 4, 2, 0, 3]);
        gateway.resume();
        let outcome = |socket| match receive(socket) {
            body if body["share"].is_null() => body["error"]["code"].clone(),
            row => row["share"].clone(),
        };
        let outcomes: Value = sockets.into_iter().map(outcome).collect();
        assert_eq!(
            outcomes,
            json!([60, "NOT_FOUND", 30, "INVALID_ARGUMENT", 20])
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_that_waits_does_not_hold_up_its_neighbours() {
    let gateway = Gateway::new();
    let database = &gateway.database;
    let mut holder = Command::new("psql")
        .args(["-qX", &database.address_at(database.port)])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(
        holder.stdin.as_ref().unwrap(),
        "SELECT pg_advisory_lock(7);"
    )
    .unwrap();
    let locks = "pg_locks WHERE locktype = 'advisory' \
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    eventually("the lock", || (database.count(locks) == 1).then_some(()));

    let mut sockets = gateway.send_together(&[1, 2, 5, 3, 6]);
    gateway.resume();
    let waiting = sockets.remove(2);
    let share = |socket| receive(socket)["share"].take();
    let shares: Value = sockets.into_iter().map(share).collect();
    assert_eq!(shares, json!([60, 30, 20, 10]));
    // Waiting closes the client's input, which ends its session.
    holder.wait().unwrap();
    assert_eq!(share(waiting), 12);
}
