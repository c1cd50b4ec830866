//! Tests both grants against oidc-provider, which `.ci/run` installs.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::{CLIENT, REFRESHING, read, read_at_once, with_source};
use crate::support::{Client, Daemon, Database, Engine, Project, free_port, required_env};

/// Each of its signs must be encoded in `Authorization`.
const SECRET: &str = "a+b/c=d:e%f g";
const SHORT_LIFE: Duration = Duration::from_secs(4);

struct OidcProvider {
    url: String,
    state: Database,
    _daemon: Daemon,
}

impl OidcProvider {
    fn start() -> Self {
        let port = free_port();
        let mut node = Command::new("node");
        node.args(["oidc-provider.mjs", &port.to_string(), SECRET])
            .current_dir(required_env("MCP_PROBES_DIR"));
        Self {
            url: format!("http://127.0.0.1:{port}"),
            state: Database::new(Engine::Postgres, ""),
            _daemon: Daemon::start(&mut node, port, Project::empty()),
        }
    }

    fn get(&self, path: &str) -> String {
        Client::new(&self.url).get(path).text
    }

    fn set_life(&self, life: Duration) {
        self.get(&format!("/life?{}", life.as_secs()));
    }

    fn counts(&self) -> Value {
        serde_json::from_str(&self.get("/counts")).unwrap()
    }

    fn project(&self, keys: &str, refresh_token: &str) -> Project {
        let keys = format!("{keys}, scopes: [items.read]");
        with_source(
            Project::empty(),
            &keys,
            &self.url,
            &format!("{}/token", self.url),
        )
        .env("SECRET", SECRET)
        .env("REFRESH", refresh_token)
        .env("STATE", &self.state.address())
    }
}

#[test]
#[ignore = "needs PostgreSQL and oidc-provider"]
fn two_replicas_renew_once_for_200_calls_across_an_expiry() {
    for keys in [CLIENT, REFRESHING] {
        let provider = OidcProvider::start();
        let refresh_token = provider.get("/grant");
        let servers = [(); 2].map(|()| provider.project(keys, &refresh_token).serve());
        provider.set_life(SHORT_LIFE);
        assert_eq!(servers.each_ref().map(read), [200, 200]);
        provider.set_life(Duration::from_hours(1));

        // Waves of calls go on from before the first token's end until after it.
        let started = std::time::Instant::now();
        while started.elapsed() < SHORT_LIFE {
            assert_eq!(read_at_once(&servers, 200), [200; 200]);
        }
        assert_eq!(read_at_once(&servers, 200), [200; 200]);
        assert_eq!(provider.counts(), json!({ "issued": 2, "refused": 0 }));
    }
}

#[test]
#[ignore = "needs PostgreSQL and oidc-provider"]
fn a_kill_after_a_rotation_loses_no_access() {
    let provider = OidcProvider::start();
    let project = provider.project(REFRESHING, &provider.get("/grant"));
    provider.set_life(SHORT_LIFE);
    assert_eq!(read(&project.clone().serve()), 200);
    sleep(SHORT_LIFE);
    assert_eq!(read(&project.serve()), 200);
    assert_eq!(provider.counts(), json!({ "issued": 2, "refused": 0 }));
}

/// This shows that the tests above would notice a refresh token that is sent twice.
#[test]
#[ignore = "needs PostgreSQL and oidc-provider"]
fn gateways_that_share_a_refresh_token_but_no_state_lose_the_grant() {
    let provider = OidcProvider::start();
    let refresh_token = provider.get("/grant");
    let alone = || {
        provider
            .project(REFRESHING, &refresh_token)
            .env("STATE", "")
    };
    let [one, two] = [alone().serve(), alone().serve()];
    assert_eq!([read(&one), read(&two), read(&one)], [200, 503, 503]);
}
