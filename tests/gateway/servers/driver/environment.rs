//! Tests what a server gets of the gateway's secrets, and what it can give away.

use super::*;

#[test]
fn a_process_gets_only_the_variables_of_the_map_and_a_few_basic_ones() {
    let mock = MockServer::stdio(json!({}));
    let project = Project::new(&map(&mock, "env: { GREETING: 'hi ${WHO}' }"));
    let server = project.env("WHO", "all").env("HOME", "/nowhere").serve();
    let mut whoami = read(&server.bearer("anna"), "whoami");
    let env = whoami["env"].as_object_mut().unwrap();
    let basic = "PATH USER LOGNAME TMPDIR LANG LC_ALL LC_CTYPE TZ TEMP TMP";
    env.retain(|name, _| !basic.split(' ').any(|basic| basic == name));
    assert_eq!(
        json!(env),
        json!({ "HOME": "/nowhere", "GREETING": "hi all" })
    );
}

#[test]
fn a_relative_program_is_found_beside_its_map_and_runs_there() {
    let mock = MockServer::stdio(json!({}));
    let [program, folder] = mock.command().try_into().unwrap();
    let base = map_of(&[("s", format!("mcp: [./server, '{folder}']"))]);
    let project = Project::new("version: 1\nextends: sub/base.yaml").with("sub/base.yaml", base);
    std::os::unix::fs::symlink(program, project.path("sub/server")).unwrap();
    let server = project.serve();
    let expected = server.path("sub").canonicalize().unwrap();
    assert_eq!(
        read(&server.bearer("anna"), "whoami")["cwd"],
        json!(expected)
    );
}

#[test]
fn credentials_are_masked_in_a_result_and_other_values_are_not() {
    let mock = MockServer::stdio(json!({}));
    let [program, folder] = mock.command().try_into().unwrap();
    let keys = format!(
        "mcp: ['{program}', '{folder}', --token, '${{A}}', '--api-key=${{B}}', '${{DIR}}'], env: \
         {{ OWN: '${{secret:key}}', API_KEY: '${{C}}', DB: '${{URL}}', ROOT: '${{DIR}}' }}"
    );
    let server = Project::new(&map_of(&[("s", keys)]))
        .env("A", "first-value")
        .env("B", "second-value")
        .env("C", "third\"val\\ue")
        .env("URL", "postgres://me:fourth-value@db/shop")
        .env("DIR", "/srv/manuals")
        .serve();
    let whoami = read(&server.bearer("anna"), "whoami");
    assert_eq!(
        whoami["args"],
        json!(["--token", "***", "--api-key=***", "/srv/manuals"])
    );
    assert_eq!(
        ["OWN", "API_KEY", "DB", "ROOT"].map(|name| &whoami["env"][name]),
        ["***", "***", "postgres://me:***@db/shop", "/srv/manuals"]
    );
}

#[test]
fn a_credential_is_known_by_the_name_before_its_colon_or_by_its_variable() {
    let mock = MockServer::stdio(json!({}));
    let [program, folder] = mock.command().try_into().unwrap();
    let keys = format!(
        "mcp: ['{program}', '{folder}', --header, 'Authorization: Bearer ${{A:-first-value}}', \
         '${{API_TOKEN:-second-value}}', '${{DESIGN_DIR:-/srv/manuals}}']"
    );
    let (_server, anna) = serve_map(&map_of(&[("s", keys)]));
    assert_eq!(
        read(&anna, "whoami")["args"],
        json!([
            "--header",
            "Authorization: Bearer ***",
            "***",
            "/srv/manuals"
        ])
    );
}

#[test]
fn every_variable_is_masked_in_an_error() {
    let mock = MockServer::stdio(json!({ "behaviours": { "echo": "fail" } }));
    let (_server, anna) = serve(&mock, "env: { PLAIN: '${A:-first-value}' }");
    let response = anna.post("/s/read/echo", json!({ "text": "Bad first-value" }));
    let message = response.fails(502, "UPSTREAM_ERROR");
    assert!(message.contains("Bad ***"), "{message}");
}

#[test]
fn a_password_that_its_url_shows_openly_is_masked_only_in_errors() {
    let url = "postgres://postgres:postgres@db/shop";
    let env = format!("env: {{ DB: '{url}' }}");
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, &env);
    let echoed = anna.post(
        "/s/read/echo",
        json!({ "text": format!("postgres at {url}") }),
    );
    assert_eq!(echoed.json(), json!({ "text": "postgres at ***" }));
    let error = json!({ "code": -32603, "message": "Wrong password postgres" });
    mock.edit(|script| script["errors"] = json!({ "tools/call": error }));
    let failed = post(&anna, "read/echo").text;
    assert!(failed.contains("Wrong password ***"), "{failed}");
}

#[test]
fn a_header_credential_is_masked_in_a_result() {
    let mock = MockServer::http(json!({}));
    let (_server, anna) = serve(&mock, "headers: { Authorization: 'Bearer ${secret:key}' }");
    let echoed = anna.post("/s/read/echo", json!({ "text": "is anna-s3cret" }));
    assert_eq!(echoed.json(), json!({ "text": "is ***" }));
}

#[test]
fn the_token_of_the_caller_reaches_no_server() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (_server, anna) = serve(&mock, "per_caller: true");
        let whoami = read(&anna, "whoami");
        let seen = json!([mock.log(), whoami["args"]]).to_string();
        assert!(!seen.contains("anna"), "{seen}");
    }
}

#[test]
fn why_a_start_failed_is_in_the_log_with_its_secrets_masked() {
    let mock = MockServer::stdio(json!({ "fail_start": "Starting\nBad key anna-s3cret" }));
    let (server, anna) = serve(&mock, "env: { KEY: '${secret:key}' }");
    let response = post(&anna, "write/echo");
    response.fails(503, "SOURCE_UNAVAILABLE");
    assert!(!response.text.contains("Bad key"), "{}", response.text);
    server
        .wait_for_log("it has ended with exit status: 3; its last errors: Starting | Bad key ***");
}
