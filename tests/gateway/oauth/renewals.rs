//! Tests when a token is renewed, and when it is not.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use super::provider::Provider;
use super::{CLIENT, REFRESHING, agent, item, map, read, read_at_once};
use crate::support::{Database, Engine, eventually, free_port};

on_both_engines!(replicas_share_one_renewal);

fn replicas_share_one_renewal(engine: Engine) {
    for keys in [CLIENT, REFRESHING] {
        let provider = Provider::start();
        let state = (engine == Engine::Postgres).then(|| Database::new(engine, ""));
        let address = state.as_ref().map(Database::address).unwrap_or_default();
        let project = provider.project(keys).env("STATE", &address);
        let servers = [project.clone().serve(), project.serve()];
        assert_eq!(read_at_once(&servers, 30), [200; 30]);
        assert_eq!(provider.token_requests(), 1);
        provider.expire_token();
        assert_eq!(read_at_once(&servers, 30), [200; 30]);
        assert_eq!(provider.token_requests(), 2);
    }
}

#[test]
fn a_token_is_used_again_whatever_its_life_is() {
    let lives = json!([3600, "3600", 59.5, null, 0, -1, "soon", 1e300, [1]]);
    for life in lives.as_array().unwrap() {
        let provider = Provider::start();
        provider.state().fields = json!({ "expires_in": life });
        let server = provider.project(CLIENT).serve();
        assert_eq!([(); 3].map(|()| read(&server)), [200; 3], "{life}");
        assert_eq!(provider.token_requests(), 1, "{life}");
    }
}

#[test]
fn a_token_with_a_tiny_life_is_not_renewed_for_each_call() {
    let provider = Provider::start();
    provider.state().fields = json!({ "expires_in": 0.001 });
    let server = provider.project(CLIENT).serve();
    let started = std::time::Instant::now();
    assert_eq!([(); 20].map(|()| read(&server)), [200; 20]);
    assert!(provider.token_requests() as u64 <= 1 + started.elapsed().as_secs());
}

#[test]
fn an_expired_token_is_renewed_by_the_next_call_and_no_sooner() {
    let provider = Provider::start();
    provider.state().fields = json!({ "expires_in": "1" });
    let server = provider.project(CLIENT).serve();
    read(&server);
    sleep(Duration::from_millis(1200));
    assert_eq!(provider.token_requests(), 1);
    provider.api.take();
    read(&server);
    let request = provider.api.take_one();
    assert_eq!(
        request.header("authorization"),
        Some("Bearer access-token-2")
    );
}

#[test]
fn a_token_survives_a_reload_and_a_restart() {
    let provider = Provider::start();
    let project = provider.project(CLIENT);
    let server = project.clone().serve();
    read(&server);
    server.reload_map(&map(CLIENT).replace("200ms", "300ms"));
    assert_eq!(read(&server), 200);
    drop(server);
    assert_eq!(read(&project.serve()), 200);
    assert_eq!(provider.token_requests(), 1);
}

#[test]
fn other_scopes_get_another_token() {
    for keys in [CLIENT, REFRESHING] {
        let provider = Provider::start();
        let server = provider.project(keys).serve();
        read(&server);
        server.reload_map(&map(&format!("{keys}, scopes: [less]")));
        assert_eq!(read(&server), 200);
        assert_eq!(provider.token_requests(), 2);
    }
}

#[test]
fn a_failing_endpoint_is_not_asked_for_each_call() {
    let provider = Provider::start();
    provider.state().failure = Some((500, "", String::new()));
    let server = provider.project(CLIENT).serve();
    assert_eq!([(); 40].map(|()| read(&server)), [503; 40]);
    assert!(provider.token_requests() <= 4);
}

#[test]
fn an_endpoint_that_has_failed_is_asked_again_later() {
    let provider = Provider::start();
    provider.state().failure = Some((500, "", String::new()));
    let server = provider.project(REFRESHING).serve();
    assert_eq!(read(&server), 503);
    provider.state().failure = None;
    eventually("a token", || (read(&server) == 200).then_some(()));
}

#[test]
fn a_call_that_times_out_waiting_for_a_token_has_sent_nothing() {
    let provider = Provider::start();
    provider.state().is_stalled = true;
    let server = provider.project(CLIENT).serve();
    let message = agent(&server)
        .get("/hasty")
        .fails(503, "SOURCE_UNAVAILABLE");
    provider.state().is_stalled = false;
    assert!(message.contains("so nothing was sent"), "{message}");
    assert_eq!(provider.api.take().len(), 0);
}

#[test]
fn client_credentials_need_no_state_store() {
    let provider = Provider::start();
    let state = format!("postgres://tester@127.0.0.1:{}/none", free_port());
    let server = provider.project(CLIENT).env("STATE", &state).serve();
    assert_eq!([read(&server), read(&server)], [200, 200]);
    assert_eq!(provider.token_requests(), 1);
}

#[test]
fn a_command_uses_the_token_of_the_server() {
    let provider = Provider::start();
    let server = provider.project(REFRESHING).serve();
    read(&server);
    let run = server.run(&["call", "add_item", &item().to_string(), "--as", "agent"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert_eq!(provider.token_requests(), 1);
}

#[test]
fn callers_with_different_secrets_share_no_client_token() {
    let provider = Provider::start();
    let users = "users:
  anna: { token: anna, secrets: { team: '${TEA}' } }
  boris: { token: boris, secrets: { team: '${TEA}' } }
  vera: { token: vera, secrets: { team: '${COFFEE}' } }";
    let headers = "    headers: { X-Team: '${secret:team}' }\n    oauth:";
    let map = map(CLIENT)
        .replace("users:", users)
        .replace("    oauth:", headers);
    let project = provider.project(CLIENT).with("routes.yaml", map);
    let server = project.env("TEA", "tea").env("COFFEE", "coffee").serve();
    let tokens = ["anna", "boris", "vera"].map(|user| {
        server.bearer(user).get("/items");
        let request = provider.api.take_one();
        request.header("authorization").unwrap().to_owned()
    });
    assert_eq!(
        tokens,
        [1, 1, 2].map(|n| format!("Bearer access-token-{n}"))
    );
}
