//! Tests the gate: the on/off and licence switch of the MCP gateway.

use std::fs;

use serde_json::json;

use crate::support::{Project, Response, Server, eventually};

fn map(head: &str) -> String {
    format!(
        "version: 1\n{head}
users: {{ agent: {{ groups: [NATIVE_MCP_CLIENT], token: agent }} }}
routes:
  GET /plain: {{ public: true, respond: {{ text: plain }} }}
  GET /gated: {{ type: mcp, public: true, respond: {{ text: gated }} }}"
    )
}

fn repeatable_part(mut response: Response) -> String {
    response.headers.remove("date");
    response.headers.remove("x-request-id");
    let mut headers: Vec<_> = response
        .headers
        .iter()
        .map(|header| format!("{header:?}"))
        .collect();
    headers.sort();
    format!("{} {headers:?} {}", response.status, response.text)
}

#[track_caller]
fn assert_state(server: &Server, state: &str) {
    let agent = server.bearer("agent");
    let probe = server.anonymous().get("/up/mcp");
    let status = if state == "active" { 200 } else { 503 };
    assert_eq!(probe.status, status);
    assert_eq!(probe.json(), json!({ "status": state }));
    assert_eq!(agent.get("/plain").text, "plain");
    if state == "active" {
        assert_eq!(agent.get("/gated").text, "gated");
        assert_eq!(agent.tool_names(), ["project_info", "module_info"]);
        return;
    }
    let page = server
        .anonymous()
        .header("Origin", "https://app.example")
        .header("Access-Control-Request-Method", "POST");
    for caller in [agent, server.anonymous(), server.bearer("wrong"), page] {
        for method in ["GET", "POST", "DELETE", "OPTIONS"] {
            for path in ["/mcp", "/mcp/project", "/gated"] {
                let response = caller.send(method, path, "");
                if state == "unlicensed" {
                    response.fails(503, "MODULE_UNAVAILABLE");
                } else {
                    response.fails(404, "NOT_FOUND");
                    assert_eq!(
                        repeatable_part(response),
                        repeatable_part(caller.send(method, "/never-existed", ""))
                    );
                }
            }
        }
    }
}

#[test]
fn a_reload_moves_the_gate_between_any_two_states() {
    let rows = [
        ("", "not_installed"),
        ("mcp:", "disabled"),
        (
            "mcp: { enabled: false, license: { active: false } }",
            "disabled",
        ),
        (
            "mcp: { enabled: true, license: { active: false } }",
            "unlicensed",
        ),
        (
            "mcp: { enabled: true, license: { expires: 2020-01-01 } }",
            "unlicensed",
        ),
        (
            "mcp: { enabled: true, license: { expires: 2999-12-31 } }",
            "active",
        ),
        ("mcp: { enabled: true }", "active"),
    ];
    let server = Project::new(&map("")).serve();
    for (from, before) in rows.iter().enumerate() {
        for (to, after) in rows
            .iter()
            .enumerate()
            .filter(|(_, after)| after.1 != before.1)
        {
            for (step, (section, state)) in [before, after].into_iter().enumerate() {
                let cors = "api: { cors: { origins: https://app.example } }";
                server.reload_map(&map(&format!("{cors}\n{section} # {from} {to} {step}")));
                assert_state(&server, state);
            }
        }
    }
}

#[test]
fn the_licence_file_takes_effect_without_a_reload() {
    let server = Project::new(&map(
        "mcp: { enabled: true, license: { file: keys/license.key } }",
    ))
    .serve();
    let becomes = |state: &str| {
        eventually(state, || {
            (server.anonymous().get("/up/mcp").json()["status"] == state).then_some(())
        });
        assert_state(&server, state);
    };
    becomes("unlicensed");
    server.write("keys/license.key", "paid");
    becomes("active");
    server.write("keys/license.key", " \n");
    becomes("unlicensed");
    server.refuse_reload(|project| project.write("routes.yaml", "version: ["));
    server.write("keys/license.key", "paid");
    becomes("active");
    fs::remove_file(server.path("keys/license.key")).unwrap();
    becomes("unlicensed");
}

#[test]
fn the_api_switches_remove_service_routes_or_everything() {
    let server = Project::new(&map(
        "mcp: { enabled: true }\napi: { service_routes: false }",
    ))
    .serve();
    let statuses =
        || ["/up", "/up/mcp", "/plain", "/gated"].map(|path| server.anonymous().get(path).status);
    assert_eq!(statuses(), [404, 404, 200, 200]);
    server.reload_map(&map("mcp: { enabled: true }\napi: { enabled: false }"));
    assert_eq!(statuses(), [404; 4]);
    server
        .bearer("agent")
        .rpc("ping", json!({}))
        .fails(404, "NOT_FOUND");
}
