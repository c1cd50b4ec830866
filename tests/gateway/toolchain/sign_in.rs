//! Tests the keys of `auth` in `lint`, `rights`, `test`, `extends` and the exports.

use serde_json::{Value, json};

use crate::support::{Mock, Project};

const MAP: &str = "version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups: { SUPPORT: {} }
auth:
  sign_in:
    url: https://gw.example/tea/
    token_lifetime: 10m
    refresh_grace: 10s
    client_documents: false
    provider:
      issuer: https://id.example
      client_id: '${ID}'
      client_secret: '${SECRET}'
      scopes: [openid, 'api://gateway/key=read']
      params: { access_type: offline, hd: '${DOMAIN:-shop.example}' }
      groups: { Support Team: [NATIVE_MCP_CLIENT, SUPPORT], Holders of a token: [SUPPORT] }
routes:
  GET /orders:
    type: mcp
    groups: [SUPPORT]
    mcp: { code: list_orders, description: The orders of the caller's region }
    respond: { text: '{{ caller.region }}' }
  POST /orders:
    type: mcp
    groups: [SUPPORT]
    mcp: { code: add_order, description: Adds an order }
    respond: { text: Added }
  GET /report: { groups: [SUPPORT], respond: { text: a } }
";

fn rules(map: &str) -> Vec<String> {
    let rule = |found: Value| found["rule"].as_str().unwrap().to_owned();
    let diagnostics = Project::new(map).diagnostics();
    diagnostics.into_iter().map(rule).collect()
}

fn merged(project: &Project) -> Value {
    serde_yaml::from_str(&project.run(&["export", "map"]).stdout).unwrap()
}

#[test]
fn a_map_whose_only_callers_come_from_the_provider_lints_clean() {
    assert_eq!(rules(MAP), [""; 0]);
}

#[test]
fn a_route_for_a_group_that_no_mapping_gives_is_unreachable() {
    let map = MAP
        .replace("SUPPORT: {}", "SUPPORT: {}, BOSSES: {}")
        .replace("report: { groups: [SUPPORT]", "report: { groups: [BOSSES]");
    assert_eq!(rules(&map), ["unreachable-route"]);
}

#[test]
fn a_user_without_credentials_makes_sign_in_usable_only_with_user_claim() {
    let map = MAP.replace("NATIVE_MCP_CLIENT, ", "")
        + "users: { anna@example.com: { groups: [NATIVE_MCP_CLIENT, SUPPORT] } }";
    assert_eq!(rules(&map), ["unusable-sign-in"]);
    let with_claim = map.replace("scopes:", "user_claim: email\n      scopes:");
    assert_eq!(rules(&with_claim), [""; 0]);
}

#[test]
fn a_parameter_that_protects_the_sign_in_cannot_be_set() {
    for name in [
        "state",
        "nonce",
        "redirect_uri",
        "code_challenge",
        "request_uri",
        "client_secret",
    ] {
        assert_eq!(
            rules(&MAP.replace("hd:", &format!("{name}:"))),
            ["invalid-value"],
            "{name}"
        );
    }
}

#[test]
fn an_editable_claim_is_reported_under_a_namespace_and_in_an_object() {
    for (claim, is_editable) in [
        ("https://app.example/nickname", true),
        ("ext.name", true),
        ("user_metadata.login", true),
        ("https://app.example/user_metadata.email", true),
        ("app_metadata.login", false),
        ("https://profile.example/email", false),
    ] {
        let map = MAP.replace("scopes:", &format!("user_claim: '{claim}'\n      scopes:"));
        assert_eq!(
            rules(&map),
            Vec::from_iter(is_editable.then_some("editable-claim")),
            "{claim}"
        );
    }
}

#[test]
fn an_address_without_https_is_an_error_unless_it_is_on_loopback() {
    for host in ["https://gw.example", "https://id.example"] {
        let with = |address| rules(&MAP.replace(host, address));
        assert_eq!(with("http://plain.example"), ["invalid-value"]);
        assert_eq!(with("http://127.0.0.1:8080"), [""; 0]);
        assert_eq!(with("${ADDRESS}"), [""; 0]);
    }
}

#[test]
fn a_written_client_secret_is_reported_and_never_shown() {
    let project = Project::new(&MAP.replace("${SECRET}", "hunter2"));
    let lint = project.run(&["lint"]);
    let report = lint.stdout + &lint.stderr;
    assert!(report.contains("literal-secret"), "{report}");
    assert!(!report.contains("hunter2"), "{report}");

    let mut expected: Value = serde_yaml::from_str(MAP).unwrap();
    expected["auth"]["sign_in"]["provider"]["client_secret"] =
        "${SECRET_SIGN_IN_PROVIDER_CLIENT_SECRET}".into();
    assert_eq!(merged(&project)["auth"], expected["auth"]);
}

#[test]
fn rights_lists_outsiders_by_the_names_that_the_mapping_knows() {
    let report = Project::new(MAP)
        .run(&["rights", "--format", "json"])
        .json();
    let allowed = |name: &str| {
        let mut entries = report["rights"].as_array().unwrap().iter();
        let entry = entries.find(|entry| entry["name"] == name).unwrap();
        let callers = entry["allowed"].as_array().unwrap().iter();
        Vec::from_iter(callers.map(|it| it["caller"].as_str().unwrap()))
    };
    let support = "a person from the provider with Support Team";
    let holder = "a person from the provider with Holders of a token";
    assert_eq!(allowed("POST /mcp"), [support]);
    assert_eq!(allowed("GET /orders"), [support, holder]);
    assert_eq!(
        allowed("GET /openapi.json"),
        ["any person from the provider"]
    );
}

fn provider_after_override(keys: &str) -> Value {
    let top = "version: 1\nextends: base.yaml\nauth: { sign_in: { provider: KEYS } }";
    let project = Project::new(&top.replace("KEYS", keys)).with("base.yaml", MAP);
    merged(&project)["auth"]["sign_in"]["provider"].take()
}

#[test]
fn an_override_merges_a_mapping_name_by_name() {
    let provider = provider_after_override("{ groups: { Support Team: [SUPPORT], New: SUPPORT } }");
    assert_eq!(
        provider["groups"],
        json!({ "Support Team": ["SUPPORT"], "Holders of a token": ["SUPPORT"], "New": "SUPPORT" })
    );
}

/// Without a mapping, every name of the map would count.
#[test]
fn an_override_that_removes_every_name_leaves_an_empty_mapping() {
    let provider =
        provider_after_override("{ groups: { Support Team: ~, Holders of a token: ~ } }");
    assert_eq!(provider["groups"], json!({}));
}

#[test]
fn the_tests_of_a_map_need_no_provider_and_no_variable() {
    let map =
        MAP.replace("https://gw.example/tea/", "${URL}") + "users: { anna: { groups: [SUPPORT] } }";
    let tests = "tests: { a report: { as: anna, call: GET /report, contains: a } }";
    let run = Project::new(&map)
        .with("routes.test.yaml", tests)
        .run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn openapi_offers_sign_in_only_where_a_grant_reaches() {
    let document = Project::new(MAP).run(&["export", "openapi"]).json();
    let scopes = |path: &str, method: &str| {
        document["paths"][path][method]["security"][2]["sign_in"].clone()
    };
    assert_eq!(scopes("/mcp", "post"), json!(["read"]));
    assert_eq!(scopes("/orders", "get"), json!(["read"]));
    assert_eq!(scopes("/orders", "post"), json!(["write"]));
    assert_eq!(scopes("/report", "get"), Value::Null);
}

#[test]
fn openapi_has_relative_addresses_if_the_url_is_a_variable() {
    let token_url = |map: &str| {
        let mut document = Project::new(map).run(&["export", "openapi"]).json();
        let scheme = &mut document["components"]["securitySchemes"]["sign_in"];
        scheme["flows"]["authorizationCode"]["tokenUrl"].take()
    };
    assert_eq!(token_url(MAP), "https://gw.example/tea/oauth/token");
    let map = MAP.replace("https://gw.example/tea/", "${URL:-https://gw.example}");
    assert_eq!(token_url(&map), "/oauth/token");
}

#[test]
fn the_server_says_which_address_to_register_at_the_provider() {
    let provider = Mock::always_ok();
    let map = MAP.replace(
        "https://id.example",
        &format!("http://{}", provider.address),
    );
    let server = Project::new(&map).env("ID", "a").env("SECRET", "b").serve();
    let line = server.wait_for_log("sign-in is on");
    let expected = "sign-in is on for https://gw.example/tea/api/mcp, \
        through a provider whose redirect address must be https://gw.example/tea/oauth/callback";
    assert!(line.contains(expected), "{line}");
}

#[test]
fn one_issuer_with_two_user_claims_can_confuse_callers() {
    let issuer = "issuer: 'https://id.example'";
    let rules = |claim: &str| {
        let map = format!(
            "version: 1
mcp: {{ enabled: true }}
auth:
  jwt: {{ {issuer}, audience: 'https://gw.example/api/mcp', jwks_file: k, user_claim: {claim} }}
  sign_in: {{ url: 'https://gw.example', provider: {{ {issuer}, client_id: a, user_claim: email }} }}"
        );
        let found = Project::new(&map).diagnostics();
        found
            .iter()
            .filter(|finding| finding["rule"] == "two-issuers")
            .count()
    };
    assert_eq!(["email", "sub"].map(rules), [0, 1]);
}
