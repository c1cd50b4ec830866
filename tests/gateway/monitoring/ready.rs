//! Tests `GET /ready`.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{NOTE, PING, project};
use crate::support::{
    Client, Engine, PrivateServer, Project, Server, eventually, free_port, signal,
};

const READY: &str = r#"{"status":"ready"}"#;
const UNAVAILABLE: &str = r#"{"status":"unavailable"}"#;

fn answer(client: &Client) -> (u16, String) {
    let response = client.get("/ready");
    (response.status, response.text)
}

fn wait_for(client: &Client, status: u16, body: &str) {
    let expected = (status, body.to_owned());
    eventually(body, || (answer(client) == expected).then_some(()));
}

fn with_state(state: &str) -> Project {
    project("", &format!("{NOTE}\nstate: {{ {state} }}"))
}

#[test]
fn anyone_but_an_admin_learns_only_the_status() {
    let server = project("", NOTE).serve();
    for client in [
        server.anonymous(),
        server.bearer("agent"),
        server.bearer("wrong"),
        server.bearer("rg_wrong"),
        server.basic("olga", "wrong"),
        server.anonymous().header("Authorization", "nonsense"),
    ] {
        assert_eq!(answer(&client), (200, READY.into()));
    }
}

#[test]
fn an_admin_is_told_what_is_down_and_the_replica_stays_ready() {
    let source = format!("crm: {{ http: 'http://127.0.0.1:{}' }}", free_port());
    let redis = format!("state: {{ redis: 'redis://127.0.0.1:{}' }}", free_port());
    let server = project(&source, &format!("{PING}\n{redis}")).serve();
    let sources = json!({ "db": "up", "crm": "down" });
    assert_eq!(
        server.bearer("olga").get("/ready").json(),
        json!({ "status": "ready", "state": "up", "redis": "down", "sources": sources })
    );
}

#[test]
fn only_a_probe_with_wrong_credentials_is_journalled() {
    let server = project("", NOTE).serve();
    server.anonymous().get("/ready");
    server.bearer("olga").get("/ready");
    server.bearer("wrong").get("/ready");
    let records = server.wait_for_journal(1);
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| &record["outcome"])),
        ["UNAUTHORIZED"]
    );
}

#[test]
fn a_store_that_hangs_gives_503_to_a_flood_of_probes() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let url = format!("postgres: 'postgres://x@{address}/x?connect_timeout=1'");
    let server = with_state(&url).serve();
    std::thread::scope(|threads| {
        for client in [server.anonymous(), server.bearer("rg_stored")] {
            threads.spawn(move || assert_eq!(answer(&client), (503, UNAVAILABLE.into())));
        }
        for _ in 0..200 {
            assert_eq!(answer(&server.anonymous()), (503, UNAVAILABLE.into()));
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn readiness_follows_the_state_store() {
    let (store, database) = PrivateServer::new(Engine::Postgres, "");
    let server = with_state(&format!("postgres: '{}'", database.address())).serve();
    let probe = server.anonymous();
    wait_for(&probe, 200, READY);
    assert!(store.control("stop"));
    wait_for(&probe, 503, UNAVAILABLE);
    assert!(store.control("start"));
    wait_for(&probe, 200, READY);
}

#[test]
fn a_draining_server_is_not_ready_and_serves_until_a_second_signal() {
    let mut server = Server::start(project("", NOTE), &["--drain", "1h"]);
    signal(&server.process, "-TERM");
    wait_for(&server.anonymous(), 503, r#"{"status":"stopping"}"#);
    assert_eq!(server.bearer("agent").get("/notes/1").status, 200);
    signal(&server.process, "-TERM");
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn by_default_a_server_drains_only_if_it_has_been_probed() {
    let drains = |flags: &[&str], path| {
        let mut server = Server::start(project("", NOTE), flags);
        server.anonymous().get(path);
        super::collector::stop(&mut server);
        server.log().contains("stopping in 2s")
    };
    assert_eq!(
        [
            drains(&[], "/ready"),
            drains(&[], "/up"),
            drains(&["--drain", "0"], "/ready")
        ],
        [true, false, false]
    );
}

#[test]
fn a_route_of_the_map_keeps_the_path() {
    for (route, status) in [
        (
            "GET /ready: { public: true, respond: { status: 201, json: {} } }",
            201,
        ),
        (
            "GET /ready: { groups: [ADMINS], respond: { json: {} } }",
            401,
        ),
        (
            "GET /{name}: { public: true, respond: { status: 201, json: '{{ args.name }}' } }",
            201,
        ),
        (
            "GET /ready: { enabled: false, public: true, respond: { json: {} } }",
            404,
        ),
    ] {
        let server = project("", &format!("  {route}")).serve();
        assert_eq!(answer(&server.anonymous()).0, status, "{route}");
    }
}

#[test]
fn a_map_can_close_the_route_or_switch_it_off() {
    for (change, status) in [
        ("{ groups: [ADMINS] }", 401),
        ("{ enabled: false }", 404),
        ("null", 404),
    ] {
        let top = format!("version: 1\nextends: [base.yaml]\nroutes: {{ GET /ready: {change} }}");
        let project = project("", NOTE);
        project.write("base.yaml", project.read("routes.yaml"));
        let server = project.with("routes.yaml", top).serve();
        assert_eq!(answer(&server.anonymous()).0, status, "{change}");
    }
}

#[test]
fn the_route_is_no_permission_in_a_review() {
    let rights = project("", NOTE)
        .run(&["rights", "--format", "json"])
        .json();
    let has = |path| Value::to_string(&rights).contains(path);
    assert_eq!([has("/notes"), has("/ready")], [true, false]);
}

#[test]
fn diff_reports_only_the_maps_own_route_at_the_path() {
    for route in ["GET /ready", "GET /{name}"] {
        let own =
            format!("version: 1\nroutes:\n  {route}: {{ public: true, respond: {{ json: 1 }} }}");
        let project = Project::new(&own).with("empty.yaml", "version: 1");
        let summary = |old, new| {
            let report = project.run(&["diff", old, new]).stdout;
            report.lines().last().unwrap().to_owned()
        };
        assert_eq!(
            [
                summary("empty.yaml", "routes.yaml"),
                summary("routes.yaml", "empty.yaml")
            ],
            ["1 widened.", "1 breaking."],
            "{route}"
        );
    }
}

#[test]
fn diff_reports_that_the_path_moves_between_a_placeholder_and_the_built_in_route() {
    let map = "version: 1\nroutes:\n  GET /{name}: { public: true, respond: { json: 1 } }";
    let both = format!("{map}\n  GET /ready: {{ public: true }}");
    let project = Project::new(map).with("both.yaml", both);
    for (old, new) in [("routes.yaml", "both.yaml"), ("both.yaml", "routes.yaml")] {
        let report = project.run(&["diff", old, new]).stdout;
        assert_eq!(report.lines().last(), Some("1 breaking."), "{report}");
    }
}
