//! Tests replicas whose Redis answers, but does not do all that an ordinary one does.

use std::process::Command;

use serde_json::json;

use crate::support::{Daemon, Project, Server, eventually, free_port};

const ALONE: &str = "this replica counts limits alone";

fn ask(redis: &Daemon, command: &str) -> String {
    let mut cli = Command::new("redis-cli");
    cli.args(["-p", &redis.port.to_string()]);
    String::from_utf8(cli.args(command.split(' ')).output().unwrap().stdout).unwrap()
}

fn replica(redis: &Daemon) -> Server {
    let map = "
version: 1
users: { agent: { token: agent } }
sources: { db: { sqlite: data.db, init: data.sql } }
state: { redis: '${REDIS}' }
x-any: &any { groups: [AUTHENTICATED] }
routes:
  GET /twice: { <<: *any, limits: { rate: 2/h, concurrent: 1 }, respond: { text: ok } }
  GET /many: { <<: *any, limits: { rate: 30/h }, respond: { text: ok } }
  GET /often: { <<: *any, limits: { rate: 9999/s }, respond: { text: ok } }
  GET /cached: { <<: *any, cache: 1h, sql: { query: SELECT random() AS n, result: row } }
  POST /write: { <<: *any, sql: { query: INSERT INTO notes VALUES (1) } }";
    Project::new(map)
        .with("data.sql", "CREATE TABLE notes (n)")
        .env("REDIS", &format!("redis://127.0.0.1:{}", redis.port))
        .serve()
}

fn passed_calls(replicas: &[Server]) -> usize {
    let calls = (0..3).flat_map(|_| replicas);
    calls
        .filter(|replica| replica.bearer("agent").get("/twice").status == 200)
        .count()
}

fn cluster_node() -> (Daemon, u16) {
    let (port, bus, folder) = (free_port(), free_port(), Project::empty());
    let mut command = Command::new("redis-server");
    command.current_dir(folder.path(""));
    command.args([
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        "--cluster-enabled",
        "yes",
    ]);
    command.args([
        "--port",
        &port.to_string(),
        "--cluster-port",
        &bus.to_string(),
    ]);
    (Daemon::start(&mut command, port, folder), bus)
}

#[test]
#[ignore = "needs Redis"]
fn replicas_share_a_count_without_scripts() {
    let redis = Daemon::redis(free_port());
    let replicas = [replica(&redis), replica(&redis)];
    ask(&redis, "ACL SETUSER default -@scripting");
    assert_eq!(passed_calls(&replicas), 2);
}

#[test]
#[ignore = "needs Redis"]
fn a_count_that_a_script_has_begun_goes_on_without_scripts() {
    let redis = Daemon::redis(free_port());
    let replicas = [replica(&redis), replica(&redis)];
    assert_eq!(replicas[0].bearer("agent").get("/twice").status, 200);
    // Replicas of earlier releases count under this name.
    let key = "routegate:1:rate:GET /twice\nuser agent\n";
    assert_eq!(ask(&redis, "KEYS *:rate:*agent"), key);
    ask(&redis, "ACL SETUSER default -@scripting");
    assert_eq!(passed_calls(&replicas), 1);
}

#[test]
#[ignore = "needs Redis"]
fn replicas_share_a_count_through_any_node_of_a_cluster() {
    let ((owner, bus), (other, _)) = (cluster_node(), cluster_node());
    ask(&owner, "CLUSTER ADDSLOTSRANGE 0 16383");
    ask(
        &other,
        &format!("CLUSTER MEET 127.0.0.1 {} {bus}", owner.port),
    );
    eventually("the cluster", || {
        let is_up = |node| ask(node, "CLUSTER INFO").contains("cluster_state:ok");
        (is_up(&owner) && is_up(&other)).then_some(())
    });
    let replicas = [replica(&owner), replica(&other)];
    assert_eq!(passed_calls(&replicas), 2);
    let key = "{routegate:1}:rate:GET /twice\nuser agent\n";
    assert_eq!(ask(&owner, "KEYS *:rate:*agent"), key);

    // Replicas of earlier releases learn of a write through this key.
    assert_eq!(ask(&owner, "SET routegate:1:generation:db x"), "OK\n");
    let written = replicas[1].bearer("agent").post("/write", json!({}));
    assert_eq!(written.status, 200);
    assert_eq!(ask(&owner, "EXISTS routegate:1:generation:db"), "0\n");
}

#[test]
#[ignore = "needs Redis"]
fn a_refusal_is_logged_once_and_is_not_retried_at_each_call() {
    let read_only = format!("REPLICAOF 127.0.0.1 {}", free_port());
    for (fault, repair, code) in [
        (&*read_only, "REPLICAOF NO ONE", "READONLY"),
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "OOM"),
    ] {
        let redis = Daemon::redis(free_port());
        let server = replica(&redis);
        let agent = server.bearer("agent");
        ask(&redis, fault);
        let started = std::time::Instant::now();
        for _ in 0..200 {
            assert_eq!(agent.get("/often").status, 200);
        }
        let stats = ask(&redis, "INFO stats");
        let (_, rest) = stats.split_once("total_connections_received:").unwrap();
        let connections: u64 = rest.lines().next().unwrap().parse().unwrap();
        let allowed = 8 + 2 * started.elapsed().as_secs();
        assert!(connections <= allowed, "{code}: {connections} connections");

        assert!(server.wait_for_log(ALONE).contains(code), "{code}");
        ask(&redis, repair);
        server.wait_for_log("Redis is back");
        assert_eq!(server.log().matches(ALONE).count(), 1, "{code}");
    }
}

#[test]
#[ignore = "needs Redis"]
fn no_cached_response_outlives_a_write_that_redis_has_refused() {
    let redis = Daemon::redis(free_port());
    let [reader, writer] = [replica(&redis), replica(&redis)];
    let read = || reader.bearer("agent").get("/cached").text;
    let cached = read();
    assert_eq!(read(), cached);
    ask(&redis, &format!("REPLICAOF 127.0.0.1 {}", free_port()));
    assert_eq!(writer.bearer("agent").post("/write", json!({})).status, 200);
    assert_ne!(read(), cached);
    ask(&redis, "REPLICAOF NO ONE");
    let later = eventually("the cache", || {
        Some(read()).filter(|first| *first == read())
    });
    assert_ne!(later, cached);
}

#[test]
#[ignore = "needs Redis"]
fn a_write_is_announced_through_a_redis_that_can_count_nothing() {
    let redis = Daemon::redis(free_port());
    ask(&redis, "ACL SETUSER default -@scripting -watch");
    let server = replica(&redis);
    server.wait_for_log(ALONE);
    let agent = server.bearer("agent");
    for _ in 0..5 {
        assert_eq!(ask(&redis, "SET routegate:1:generation:db x"), "OK\n");
        assert_eq!(agent.get("/often").status, 200);
        assert_eq!(agent.post("/write", json!({})).status, 200);
        assert_eq!(ask(&redis, "EXISTS routegate:1:generation:db"), "0\n");
    }
}

#[test]
#[ignore = "needs Redis"]
fn a_queue_for_a_redis_without_scripts_gives_no_second_allowance() {
    let redis = Daemon::redis(free_port());
    ask(&redis, "ACL SETUSER default -@scripting");
    let server = replica(&redis);
    let passed: usize = std::thread::scope(|threads| {
        let call = || usize::from(server.bearer("agent").get("/many").status == 200);
        let callers = (0..200).map(|_| threads.spawn(move || call() + call()));
        let callers = Vec::from_iter(callers);
        // Each pause is too short for an outage, and together they make the queue long.
        for _ in 0..8 {
            ask(&redis, "CLIENT PAUSE 100");
        }
        callers.into_iter().map(|it| it.join().unwrap()).sum()
    });
    assert_eq!(passed, 30);
}
