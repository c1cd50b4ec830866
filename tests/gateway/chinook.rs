//! A real database and the official MCP clients. `.ci/run` provides both.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Answer, Client, Project, Server, ToolAnswer};

fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

fn serve() -> Server {
    let input = |name| fs::read(folder("INPUTS_DIR").join(name)).unwrap();
    let project = Project::empty()
        .with("routes.yaml", input("examples/chinook/routes.yaml"))
        .with("templates/invoice.md.j2", input("examples/chinook/templates/invoice.md.j2"))
        .with("chinook.sqlite", input("data/chinook.sqlite"));
    project.env("SUPPORT_TOKEN", "support").env("ANALYST_TOKEN", "analyst").env("ANALYST_PASSWORD", "word").serve()
}

/// A reading call made both ways, which must agree.
fn both(client: &Client, tool: &str, arguments: Value, path: &str) -> ToolAnswer {
    let (called, Answer { status, text, .. }) = (client.call(tool, arguments), client.get(path));
    assert_eq!((status, text.as_str()), (200, called.text()));
    called
}

fn row_count(answer: &Value) -> usize {
    answer["rows"].as_array().unwrap().len()
}

#[test]
#[ignore = "needs the Chinook database and its map in INPUTS_DIR"]
fn chinook_gives_its_known_answers_over_rest_and_as_tools() {
    let server = serve();
    let (support, analyst) = (server.bearer("support"), server.basic("analyst", "word"));
    assert_eq!(row_count(&server.anonymous().get("/genres").json()), 25);
    assert_eq!(
        support.tool_names(),
        ["project_info", "module_info", "find_tracks", "my_customers", "invoice_summary", "create_playlist"]
    );
    assert_eq!(analyst.tool_names(), ["project_info", "module_info", "orders_list", "find_tracks", "invoice_summary"]);

    let tracks = |arguments, query| both(&support, "find_tracks", arguments, &format!("/tracks?{query}"));
    let love = tracks(json!({ "name": "love" }), "name=love");
    assert!(row_count(&love.json()) == 100 && love.json()["truncated"] == true && love.warning().is_some());
    assert_eq!(row_count(&tracks(json!({ "name": "love", "limit": 1000 }), "name=love&limit=1000").json()), 114);
    assert_eq!(
        row_count(&tracks(json!({ "name": "love", "genres": [1, 3] }), "name=love&genres=1&genres=3").json()),
        74
    );
    let one = tracks(json!({ "name": "Don't Stop" }), "name=Don%27t+Stop").json();
    assert!(row_count(&one) == 1 && one["rows"][0]["id"] == 2260);

    assert_eq!(row_count(&both(&support, "my_customers", json!({}), "/my/customers").json()), 21);
    support.call("my_customers", json!({ "employee": 4 })).fails_with("INVALID_ARGUMENT");
    support.get("/my/customers?employee=4").fails(400, "INVALID_ARGUMENT");
    analyst.call("my_customers", json!({})).fails_with("employee_id");
    analyst.get("/my/customers").fails(403, "FORBIDDEN");

    let summary = both(&analyst, "invoice_summary", json!({ "id": "25" }), "/invoices/25");
    assert_eq!(summary.text(), "Invoice 25 of 2021-04-09, billed in São Paulo: 8.91");
    analyst.call("invoice_summary", json!({ "id": 9999 })).fails_with("NOT_FOUND");
    analyst.get("/invoices/9999").fails(404, "NOT_FOUND");
    assert_eq!(both(&analyst, "orders_list", json!({}), "/mcp/orders").json()["count"], 412);
    let year = json!({ "date_from": "2023-01-01", "date_to": "2023-12-31" });
    assert_eq!(
        both(&analyst, "orders_list", year, "/mcp/orders?date_from=2023-01-01&date_to=2023-12-31").json()["count"],
        83
    );

    let playlist = |track| json!({ "name": "Road", "track": track });
    support.call("create_playlist", playlist(999_999)).fails_with("CONFLICT");
    support.post("/playlists", playlist(999_999)).fails(409, "CONFLICT");
    analyst.call("create_playlist", playlist(1)).fails_with("read-only mode");
    analyst.post("/playlists", playlist(1)).fails(403, "READ_ONLY");
    assert_eq!(support.call("create_playlist", playlist(1)).json()["id"], 19);
    let created = support.post("/playlists", playlist(1));
    assert_eq!((created.status, &created.json()["id"]), (201, &json!(20)));
}

#[test]
#[ignore = "needs Chinook in INPUTS_DIR, and the official MCP clients with their probes in MCP_PROBES_DIR"]
fn the_official_clients_list_and_call_in_all_seven_modes() {
    let server = serve();
    let probes = folder("MCP_PROBES_DIR");
    for (program, script, modes) in [("node".into(), "probe.mjs", 4), (probes.join(".venv/bin/python"), "probe.py", 3)]
    {
        let arguments = [script, &format!("{}/mcp", server.url), "support", "find_tracks", r#"{"name":"love"}"#];
        let output = Command::new::<PathBuf>(program).args(arguments).current_dir(&probes).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(
            report.lines().filter(|line| line.starts_with("PASS") && line.contains("6 tools")).count(),
            modes,
            "{report}"
        );
    }
}
