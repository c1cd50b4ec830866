//! Tests two gateways behind nginx that share PostgreSQL and Redis.

use std::collections::HashSet;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{
    Client, Daemon, Database, Engine, Mock, PrivateServer, Project, Server, eventually, free_port,
    respond, signal,
};
use crate::tokens;

const TABLE: &str = "CREATE TABLE written (id serial, n int)";
const ROUTES: &str = "
  POST /write: { <<: *tool, params: { n: integer }, sql: { query: 'INSERT INTO written (n) VALUES (:n) RETURNING id' } }
  GET /count: { <<: *tool, cache: 1h, sql: { query: 'SELECT count(*) AS n, random() FROM written', result: row } }
  GET /limited: { <<: *tool, limits: { rate: 5/h }, respond: { text: x } }
state: { postgres: '${STATE}', redis: '${REDIS}' }";

fn replicas(map: &str, data: &Database, state: &Database, redis: u16) -> [Server; 2] {
    let project = || {
        Project::new(map)
            .env("DB", &data.address())
            .env("STATE", &state.address())
            .env("REDIS", &format!("redis://127.0.0.1:{redis}"))
    };
    std::thread::scope(|threads| {
        [(); 2]
            .map(|()| threads.spawn(|| project().serve()))
            .map(|started| started.join().unwrap())
    })
}

/// Starts two replicas with `mock` as their source, and returns each with a client for its agent.
fn replicas_over(
    mock: &Mock,
    routes: &str,
    database: &Database,
    redis: &Daemon,
) -> [(Client, Server); 2] {
    let map = database.map(routes).replace(
        "postgres: '${DB}'",
        &format!("http: 'http://{}'", mock.address),
    );
    replicas(&map, database, database, redis.port).map(|replica| (replica.bearer("agent"), replica))
}

#[test]
#[ignore = "needs PostgreSQL, Redis and nginx"]
fn two_replicas_act_as_one_even_when_one_is_killed() {
    let database = Database::new(Engine::Postgres, TABLE);
    let redis = Daemon::redis(free_port());
    let [mut one, two] = replicas(&database.map(ROUTES), &database, &database, redis.port);
    let upstream = format!(
        "upstream both {{ server {}; server {}; }}",
        one.address, two.address
    );
    let nginx = Daemon::nginx(Project::empty(), &upstream, "proxy_pass http://both;");
    let through = |token: &str| {
        Client::new(&format!("http://127.0.0.1:{}/api", nginx.port))
            .header("Authorization", &format!("Bearer {token}"))
    };
    let agent = through("agent");

    assert_eq!(
        (0..12)
            .filter(|_| agent.get("/limited").status == 200)
            .count(),
        5
    );
    for replica in [&one, &two] {
        replica.wait_for_log("outcome=RATE_LIMITED");
    }
    assert_eq!(one.wait_for_journal(12), two.journal(&[]));

    let token = tokens::create(&one, &[]);
    let statuses = || [(); 2].map(|()| through(&token).get("/up").status);
    assert_eq!(statuses(), [200, 200]);
    tokens::revoke_first(&two);
    eventually("the revocation", || {
        (statuses() == [401, 401]).then_some(())
    });

    let cached = two.bearer("agent").get("/count").text;
    assert_eq!(two.bearer("agent").get("/count").text, cached);
    let [first, again] = [&one, &two].map(|replica| {
        replica
            .bearer("agent")
            .header("Idempotency-Key", "k")
            .post("/write", json!({ "n": -1 }))
            .text
    });
    assert_eq!(first, again);
    assert_eq!(two.bearer("agent").get("/count").json()["n"], json!(1));

    let made = AtomicUsize::new(0);
    let acknowledged: Vec<_> = std::thread::scope(|threads| {
        let write = |number: &i64| agent.post("/write", json!({ "n": number })).status == 200;
        let count = |_: &i64| _ = made.fetch_add(1, SeqCst);
        let writer = threads.spawn(move || (0..80).filter(write).inspect(count).collect());
        eventually("some writes", || (made.load(SeqCst) > 20).then_some(()));
        one.process.kill().unwrap();
        writer.join().unwrap()
    });
    let journalled: HashSet<_> = two
        .journal(&[])
        .iter()
        .filter(|record| record["outcome"] == "ok")
        .filter_map(|record| record["arguments"]["n"].as_i64())
        .collect();
    let written: HashSet<i64> = database
        .run("SELECT n FROM written")
        .lines()
        .map(|n| n.parse().unwrap())
        .collect();
    assert!(acknowledged.len() >= 78);
    for number in &acknowledged {
        assert!(journalled.contains(number));
        assert!(written.contains(number));
    }
    assert_eq!(database.count("written"), written.len());
}

#[test]
#[ignore = "needs PostgreSQL and Redis"]
fn replicas_share_a_limit_on_running_calls() {
    let database = Database::new(Engine::Postgres, "");
    let redis = Daemon::redis(free_port());
    let mock = Mock::new(|_, socket| socket.read_exact(&mut [0]));
    let route = "\n  GET /slow: { <<: *tool, http: {}, limits: { concurrent: 1, timeout: 2s } }\nstate: { redis: '${REDIS}' }";
    let [one, two] = replicas_over(&mock, route, &database, &redis);
    std::thread::scope(|threads| {
        threads.spawn(|| one.0.get("/slow"));
        eventually("the first call", || mock.take().pop());
        two.0.get("/slow").fails(429, "RATE_LIMITED");
    });
    two.0.get("/slow").fails(504, "TIMEOUT");
}

#[test]
#[ignore = "needs PostgreSQL and Redis"]
fn a_replica_fails_safe_without_its_stores_and_recovers() {
    let (private_server, state) = PrivateServer::new(Engine::Postgres, "");
    let data = Database::new(Engine::Postgres, TABLE);
    let port = free_port();
    let redis = Daemon::redis(port);
    let [one, two] = replicas(&data.map(ROUTES), &data, &state, port);
    let token = tokens::create(&one, &[]);
    let first = one.bearer("agent");
    let second = two.bearer("agent");
    let count = || second.get("/count").json()["n"].as_u64();
    assert_eq!(count(), Some(0));

    drop(redis);
    assert_eq!(first.post("/write", json!({})).status, 200);
    assert_eq!(count(), Some(1));
    assert_eq!(
        (0..12)
            .filter(|_| first.get("/limited").status == 200)
            .count(),
        5
    );
    let _redis = Daemon::redis(port);
    eventually("the cache", || {
        (second.get("/count").text == second.get("/count").text).then_some(())
    });
    assert_eq!(count(), Some(1));

    assert!(private_server.control("stop"));
    first
        .post("/write", json!({}))
        .fails(503, "SOURCE_UNAVAILABLE");
    one.bearer(&token)
        .get("/up")
        .fails(503, "SOURCE_UNAVAILABLE");
    let read = first.get("/count");
    assert_eq!(read.json()["n"], 1);
    assert!(private_server.control("start"));
    assert_eq!(one.bearer(&token).get("/up").status, 200);
    eventually("the read's record", || {
        one.journal(&[])
            .into_iter()
            .find(|record| record["id"].as_str() == read.header("x-request-id"))
    });

    state.run("UPDATE routegate_format SET version = 99");
    assert!(
        one.run(&["serve", "--listen", "127.0.0.1:0"])
            .stderr
            .contains("left untouched")
    );
}

#[test]
#[ignore = "needs PostgreSQL and Redis"]
fn replicas_survive_an_uncertain_write_and_a_stalled_redis() {
    static READS: AtomicUsize = AtomicUsize::new(0);
    let database = Database::new(Engine::Postgres, "");
    let redis = Daemon::redis(free_port());
    let mock = Mock::new(|request, socket| {
        respond(
            socket,
            if request.method == "POST" { 504 } else { 200 },
            "",
            READS.fetch_add(1, SeqCst).to_string(),
        )
    });
    let routes = "
  GET /v: { <<: *tool, http: {}, cache: 1h }
  POST /v: { <<: *tool, http: {} }
  GET /single: { <<: *tool, http: {}, limits: { concurrent: 1, timeout: 1h } }
state: { redis: '${REDIS}' }";
    let [one, two] = replicas_over(&mock, routes, &database, &redis);
    assert_eq!(two.0.get("/v").text, two.0.get("/v").text);
    one.0.post("/v", json!({})).fails(502, "UPSTREAM_ERROR");
    assert_ne!(two.0.get("/v").text, two.0.get("/v").text);

    assert_eq!(one.0.get("/single").status, 200);
    signal(&redis.process, "-STOP");
    assert_eq!(one.0.get("/single").status, 200);
    signal(&redis.process, "-CONT");
    eventually("the permit", || {
        (two.0.get("/single").status == 200).then_some(())
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_key_gets_its_response_once_the_store_is_back() {
    static STORE_IS_DOWN: Barrier = Barrier::new(2);
    let (private_server, state) = PrivateServer::new(Engine::Postgres, "");
    let mock = Mock::new(|_, socket| {
        STORE_IS_DOWN.wait();
        respond(socket, 200, "", "made")
    });
    let (_server, agent) = mock.serve(&format!(
        "\n  POST /v: {{ <<: *tool, http: {{}} }}\nstate: {{ postgres: '{}' }}",
        state.address()
    ));
    let write = || {
        agent
            .header("Idempotency-Key", "k")
            .post("/v", json!({}))
            .text
    };
    std::thread::scope(|threads| {
        threads.spawn(|| assert_eq!(write(), "made"));
        eventually("the write", || mock.take().pop());
        assert!(private_server.control("stop"));
        STORE_IS_DOWN.wait();
    });
    assert!(private_server.control("start"));
    eventually("the first response", || (write() == "made").then_some(()));
    assert!(mock.take().is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_can_store_every_record() {
    let state = Database::new(Engine::Postgres, "");
    let name: String = (0..1000u32)
        .filter_map(|n| char::from_u32(0x4e00 + n * n % 20_011))
        .collect();
    let map = format!(
        "version: 1\nusers:\n  ? {name}\n  : {{ token: long }}\nstate: {{ postgres: '${{STATE}}' }}"
    );
    let server = Project::new(&map).env("STATE", &state.address()).serve();
    server
        .bearer("long")
        .get("/metrics")
        .fails(403, "FORBIDDEN");
    assert!(name.starts_with(server.wait_for_journal(1)[0]["user"].as_str().unwrap()));

    let narrow = format!("narrow_{}", std::process::id());
    state.run(&format!(
        "CREATE DATABASE {narrow} ENCODING 'WIN1251' LOCALE 'C' TEMPLATE template0"
    ));
    let address = format!("{}/{narrow}", state.address().rsplit_once('/').unwrap().0);
    let refused = Project::new(&map).env("STATE", &address).run(&["journal"]);
    state.run(&format!("DROP DATABASE {narrow} WITH (FORCE)"));
    assert!(
        refused.stderr.contains("ENCODING 'UTF8'"),
        "{}",
        refused.stderr
    );
}
