//! Follows the guide with the real filesystem server.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::Import;
use super::real_servers::program;
use crate::servers::mock::MockServer;
use crate::support::{OfficialClient, Project, own_file};

const NPX: &str = "npx -y @modelcontextprotocol/server-filesystem@2026.8.31";

/// Returns the guide's first block in this language that has the text.
fn block(language: &str, text: &str) -> String {
    let guide = own_file("docs/guides/put-mcp-servers-behind.md");
    let fence = format!("```{language}\n");
    let mut blocks = guide
        .split(&fence)
        .skip(1)
        .flat_map(|it| it.split("```").next());
    blocks.find(|it| it.contains(text)).unwrap().into()
}

/// Runs commands of the guide with the installed server, and returns what they print.
fn run(project: &Project, script: &str) -> String {
    let folder = Path::new(env!("CARGO_BIN_EXE_routegate")).parent().unwrap();
    let script = format!("PATH={}:$PATH\n{script}", folder.display());
    let script = script.replace("@NEW", "@2026.8.31");
    assert!(script.contains(NPX));
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script.replace(NPX, &program("filesystem"))]);
    let output = shell.current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs the guide's import, and writes the guide's edits.
fn project() -> Project {
    let project = Project::new(&block("yml", "extends"));
    run(&project, &block("sh", "mkdir"));
    let project = project
        .env("ANNA_TOKEN", "anna")
        .env("BORIS_TOKEN", "boris");
    project.env("MARIA_PASSWORD", "maria")
}

/// A text of the excerpt may be cut short with `…`.
fn assert_is_excerpt(excerpt: &Value, whole: &Value) {
    if let Some(members) = excerpt.as_object() {
        for (key, member) in members {
            assert_is_excerpt(member, &whole[key]);
        }
    } else if let Some(start) = excerpt.as_str().and_then(|it| it.strip_suffix('…')) {
        assert_eq!(&whole.as_str().unwrap()[..start.len()], start);
    } else {
        assert_eq!(excerpt, whole);
    }
}

#[test]
fn the_edits_lint_clean_on_top_of_the_route_that_the_guide_shows() {
    let path = json!({ "properties": { "path": { "type": "string" } } });
    let tool = json!({ "name": "write_file", "description": "Write a file", "inputSchema": path });
    let import = Import::of(&MockServer::stdio(json!({ "tools": [tool] })));
    let base = import.run.stdout + &block("text", "forward:");
    let project = Project::new(&block("yml", "extends")).with("docs.yaml", base);
    assert_eq!(project.diagnostics(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs the official MCP servers"]
fn the_route_that_the_guide_shows_is_the_imported_one() {
    let imported: Value = serde_yaml::from_str(&project().read("docs.yaml")).unwrap();
    let shown = serde_yaml::from_str(&block("text", "forward:")).unwrap();
    assert_is_excerpt(&shown, &imported["routes"]);
}

#[test]
#[ignore = "needs the official MCP servers"]
fn importing_the_same_version_again_changes_nothing() {
    let printed = run(&project(), &block("text", "routegate diff"));
    assert!(printed.starts_with("No "), "{printed}");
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
