//! Signs the official clients in through Chromium, on three replicas behind one address.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    CompanyProvider, Daemon, Database, Engine, Project, Script, Server, free_port, required_env,
    run_script,
};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { SUPPORT: {} }
users:
  anna@example.com: { groups: [NATIVE_MCP_CLIENT, SUPPORT], password: '${PASSWORD}' }
auth:
  sign_in: { url: '${URL}', token_lifetime: 3s }
state: { postgres: '${STATE}' }
routes:
  GET /me:
    type: mcp
    groups: [SUPPORT]
    mcp: { code: who_am_i, description: The name of the caller }
    respond: { text: '{{ caller.name }}' }
  POST /notes:
    type: mcp
    groups: [SUPPORT]
    mcp: { code: add_note, description: Adds a note about a customer }
    respond: { text: Added }
";
const ANNA: &str = "anna@example.com";
const PASSWORD: &str = "correct horse";
const TOKEN_LIFETIME: Duration = Duration::from_secs(3);
const CALL: &str = "POST /api/mcp 200";

/// Three gateways with one state, and the proxy whose address is `sign_in.url`.
struct Replicas {
    proxy: Daemon,
    servers: [Server; 3],
    _state: Database,
}

impl Replicas {
    fn start(map: &str, port: u16) -> Self {
        let state = Database::new(Engine::Postgres, "");
        let servers = [(); 3].map(|()| project(map, port).env("STATE", &state.address()).serve());
        Self {
            proxy: proxy(port, &servers),
            servers,
            _state: state,
        }
    }

    /// Returns what the proxy has printed about each step so far.
    fn steps(&self) -> Vec<Value> {
        let log = self.proxy.folder.read("stdout.log");
        let parse = |line| serde_json::from_str(line).unwrap();
        log.lines().map(parse).collect()
    }

    /// Runs `action`, and checks that its requests included these, in this order.
    #[track_caller]
    fn expect_steps(&self, expected: &[&str], action: impl FnOnce()) {
        let start = self.steps().len();
        action();
        let steps = self.steps();
        let taken: Vec<_> = steps[start..].iter().map(|step| &step["step"]).collect();
        let mut rest = taken.iter();
        for step in expected {
            assert!(rest.any(|it| *it == step), "no `{step}` in {taken:#?}");
        }
    }

    /// Returns the status with which each replica answers the token of this call.
    fn statuses_of(&self, call: &Value) -> [u16; 3] {
        let authorization = call["authorization"].as_str().unwrap();
        self.servers.each_ref().map(|server| {
            let client = server.anonymous().header("Authorization", authorization);
            client.rpc("tools/list", json!({})).status
        })
    }

    fn revoke_every_grant(&self, expected: usize) {
        let list = self.servers[0].run(&["token", "list", "--json"]).json();
        let grants = list.as_array().unwrap();
        assert_eq!(grants.len(), expected, "{list}");
        for grant in grants {
            let run = self.servers[0].run(&["token", "revoke", grant["id"].as_str().unwrap()]);
            assert_eq!(run.status, 0, "{}", run.stderr);
        }
    }
}

fn origin(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

fn project(map: &str, port: u16) -> Project {
    Project::new(map)
        .env("URL", &origin(port))
        .env("PASSWORD", PASSWORD)
}

fn proxy(port: u16, servers: &[Server]) -> Daemon {
    let ports = servers.iter().flat_map(|it| it.address.rsplit(':').next());
    let mut node = Command::new("node");
    node.args(["round-robin.mjs", &port.to_string()])
        .args(ports)
        .current_dir(required_env("MCP_PROBES_DIR"));
    Daemon::start(&mut node, port, Project::empty())
}

/// Who signs in with a client, and the name that the gateway must then give to its calls.
struct Person {
    login: &'static str,
    password: &'static str,
    caller: &'static str,
}

/// Takes each client through signing in, a call, a refresh and a revocation. `first_steps` are
/// the requests of the browser before it consents.
fn sign_in_refresh_and_revoke(map: &str, port: u16, first_steps: &[&str], people: [Person; 3]) {
    let replicas = Replicas::start(map, port);
    let endpoint = format!("{}/api/mcp", origin(port));
    let clients = [
        Script::start(&["sign-in-client.mjs", &endpoint, "current"]),
        Script::start(&["sign_in_client.py", &endpoint]),
        Script::start(&["sign-in-client.mjs", &endpoint, "old"]),
    ];
    let mut clients: Vec<_> = clients.into_iter().zip(people).collect();

    let last_steps = [
        "POST /oauth/consent 303",
        "POST /oauth/token authorization_code 200",
        CALL,
    ];
    let sign_in = [&["POST /oauth/register 201"], first_steps, &last_steps].concat();
    for (client, person) in &mut clients {
        replicas.expect_steps(&sign_in, || {
            let request = client.ask("who_am_i");
            let address = request["open"].as_str().unwrap();
            let script = "sign-in-person.mjs";
            run_script(&[script, address, person.login, person.password, "read"]);
            assert_eq!(client.next_line(), json!({ "text": person.caller }));
        });
    }

    // The next tokens live long, so that only the revocation can be why they are refused.
    for server in &replicas.servers {
        server.reload_map(&map.replace("token_lifetime: 3s", "token_lifetime: 1h"));
    }
    sleep(TOKEN_LIFETIME);
    let mut calls = Vec::new();
    for (client, person) in &mut clients {
        replicas.expect_steps(&["POST /oauth/token refresh_token 200", CALL], || {
            assert_eq!(client.ask("who_am_i"), json!({ "text": person.caller }));
        });
        calls.extend(replicas.steps().pop());
    }

    // Each replica has just accepted each token, so one that remembers it for too long shows.
    for call in &calls {
        assert_eq!(replicas.statuses_of(call), [200; 3]);
    }
    replicas.revoke_every_grant(clients.len());
    sleep(Duration::from_secs(1));
    for call in &calls {
        assert_eq!(replicas.statuses_of(call), [401; 3]);
    }
    for (client, _) in &mut clients {
        let refusals = ["POST /api/mcp 401", "POST /oauth/token refresh_token 400"];
        replicas.expect_steps(&refusals, || {
            let answer = client.ask("who_am_i");
            assert!(answer["open"].is_string(), "not a new sign-in: {answer}");
        });
    }

    for pair in replicas.steps().windows(2) {
        assert_ne!(pair[0]["replica"], pair[1]["replica"], "{pair:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL, Chromium and the official clients"]
fn the_official_clients_sign_in_with_a_password() {
    let anna = || Person {
        login: ANNA,
        password: PASSWORD,
        caller: ANNA,
    };
    let steps = ["GET /oauth/authorize 200", "POST /oauth/sign-in 200"];
    sign_in_refresh_and_revoke(MAP, free_port(), &steps, [anna(), anna(), anna()]);
}

fn map_with(provider: &CompanyProvider) -> String {
    let claims = "user_claim: email, groups: { Support Team: [NATIVE_MCP_CLIENT, SUPPORT] }";
    let keys = format!("sign_in: {{ provider: {{ {}, {claims} }},", provider.keys());
    MAP.replace("sign_in: {", &keys)
}

#[test]
#[ignore = "needs PostgreSQL, Chromium, oidc-provider and the official clients"]
fn the_official_clients_sign_in_through_a_provider() {
    let port = free_port();
    let provider = CompanyProvider::start(&origin(port));
    let person = |login, caller| Person {
        login,
        password: login,
        caller,
    };
    let people = [
        person("anna", ANNA),
        person("boris", "jwt:boris@example.com"),
        person("anna", ANNA),
    ];
    let steps = ["GET /oauth/authorize 303", "GET /oauth/callback 200"];
    sign_in_refresh_and_revoke(&map_with(&provider), port, &steps, people);
}

#[test]
#[ignore = "needs Chromium, Playwright and oidc-provider"]
fn another_site_can_neither_frame_nor_submit_the_consent_page() {
    let port = free_port();
    let provider = CompanyProvider::start(&origin(port));
    let map = map_with(&provider).replace("state: { postgres: '${STATE}' }", "");
    let servers = [project(&map, port).serve()];
    let _proxy = proxy(port, &servers);
    run_script(&["sign-in-other-site.mjs", &origin(port), "anna", "anna"]);
}
