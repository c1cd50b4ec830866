//! Follows the guide with the real filesystem server.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::real_servers::program;
use crate::support::{OfficialClient, Project, own_file};

const NPX: &str = "npx -y @modelcontextprotocol/server-filesystem@2026.8.31";

fn first_block(language: &str) -> String {
    let guide = own_file("docs/guides/put-mcp-servers-behind.md");
    let (_, rest) = guide.split_once(&format!("```{language}\n")).unwrap();
    rest.split("```").next().unwrap().into()
}

/// Runs the guide's import with the installed server, and writes the guide's edits.
fn project() -> Project {
    let project = Project::new(&first_block("yml"));
    let script = first_block("sh");
    assert!(script.contains(NPX));
    let folder = Path::new(env!("CARGO_BIN_EXE_routegate")).parent().unwrap();
    let script = format!("PATH={}:$PATH\n{script}", folder.display());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script.replace(NPX, &program("filesystem"))]);
    let output = shell.current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let project = project
        .env("ANNA_TOKEN", "anna")
        .env("BORIS_TOKEN", "boris");
    project.env("MARIA_PASSWORD", "maria")
}

#[test]
#[ignore = "needs the official MCP servers and clients"]
fn one_user_reads_the_folder_and_another_does_not() {
    let server = project().serve();
    let hours = json!({ "path": "public/hours.md" });
    let mut client = OfficialClient::connect(&server, "anna");
    assert_eq!(
        client.call("docs_read_text_file", hours.clone()).text(),
        "Open from 9 to 5\n"
    );

    let [anna, boris] = ["anna", "boris"].map(|token| server.bearer(token));
    assert_eq!(
        anna.tool_names(),
        ["docs_read_text_file", "docs_write_file", "request_status"]
    );
    assert_eq!(boris.post("/docs/read_text_file", hours).status, 403);
    let absolute = server.path("files/private/pay.md");
    for path in [
        "private/pay.md",
        "public/../private/pay.md",
        "public/./../private/pay.md",
        "public/a\n/../../private/pay.md",
        "public\\..\\private\\pay.md",
        absolute.to_str().unwrap(),
    ] {
        let read = anna.post("/docs/read_text_file", json!({ "path": path }));
        read.fails(400, "INVALID_ARGUMENT");
    }
}

#[test]
#[ignore = "needs the official MCP servers and clients"]
fn a_write_waits_for_approval() {
    let server = project().serve();
    let write = json!({ "path": "public/hours.md", "content": "Closed" });
    let pending = OfficialClient::connect(&server, "anna").call("docs_write_file", write);
    assert_eq!(server.read("files/public/hours.md"), "Open from 9 to 5\n");
    let request = pending.0["structuredContent"]["request"].as_str().unwrap();
    let maria = server.basic("maria", "maria");
    let approved = maria.post(&format!("/requests/{request}/approve"), json!({}));
    assert_eq!(approved.json()["status"], "done");
    assert_eq!(server.read("files/public/hours.md"), "Closed");
}

#[test]
#[ignore = "needs the official MCP servers"]
fn the_edited_map_passes_lint_with_a_connection() {
    let run = project().run(&["lint", "--connect"]);
    assert_eq!(run.status, 0, "{}", run.stdout);
}
