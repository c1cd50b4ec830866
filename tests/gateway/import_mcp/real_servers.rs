//! The five official servers, imported and then used through the official clients.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use super::Import;
use crate::support::{Daemon, OfficialClient, Project, Server, free_port, required_env};

pub fn program(name: &str) -> String {
    let folder = match name {
        "git" | "time" => ".venv/bin",
        _ => "node_modules/.bin",
    };
    format!(
        "{}/{folder}/mcp-server-{name}",
        required_env("MCP_SERVERS_DIR")
    )
}

fn import_all() -> Import {
    let project = Project::empty().with("files/a.txt", "Tea");
    let git = Command::new("git")
        .args(["init", "--quiet"])
        .arg(project.path("files"))
        .status();
    assert!(git.unwrap().success());
    let memory = project.path("memory.jsonl");
    let servers = json!({
        "everything": { "command": program("everything") },
        "files": { "command": program("filesystem"), "args": ["./files"] },
        "memory": { "command": program("memory"), "env": { "MEMORY_FILE_PATH": memory } },
        "time": { "command": program("time"), "args": ["--local-timezone", "UTC"] },
        "git": { "command": program("git"), "args": ["--repository", "./files"] },
    });
    Import::of_file(project, servers)
}

#[test]
#[ignore = "needs the official MCP servers and clients"]
fn five_servers_are_imported_from_one_file_and_answer() {
    let import = import_all();
    let mut tools = BTreeMap::<&str, usize>::new();
    let map = import.map();
    for route in map["routes"].as_object().unwrap().values() {
        let count = tools.entry(route["forward"]["source"].as_str().unwrap());
        *count.or_default() += usize::from(route["forward"]["tool"].is_string());
    }
    assert_eq!(
        json!(tools),
        json!({ "everything": 13, "files": 14, "memory": 9, "time": 2, "git": 12 })
    );
    assert!(
        !import.run.stderr.contains("skipped"),
        "{}",
        import.run.stderr
    );
    import.says("only on their server's word: 31.");
    import.has_no_drift();

    let repository = import.project.path("files");
    let (server, _) = import.serve();
    let mut client = OfficialClient::connect(&server, "agent");
    let file = client.call("files_read_text_file", json!({ "path": "a.txt" }));
    assert_eq!(file.0["structuredContent"], json!({ "content": "Tea" }));
    let graph = client.call("memory_read_graph", json!({}));
    assert_eq!(
        graph.0["structuredContent"],
        json!({ "entities": [], "relations": [] })
    );
    let noon =
        json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
    let converted = client.call("time_convert_time", noon);
    assert_eq!(converted.0["structuredContent"]["time_difference"], "+9.0h");
    let status = client.call("git_git_status", json!({ "repo_path": repository }));
    assert!(status.text().contains("a.txt"), "{}", status.0);
}

fn use_everything_with_both_clients(server: &Server) {
    let folder = required_env("MCP_PROBES_DIR");
    let python = format!("{folder}/.venv/bin/python");
    for (program, script) in [("node", "forward.mjs"), (&python, "forward.py")] {
        let mut command = Command::new(program);
        command.args([script, &format!("{}/mcp", server.url), "agent"]);
        let output = command.current_dir(&folder).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        assert_eq!(
            serde_json::from_slice::<Value>(&output.stdout).unwrap(),
            json!({
                "picture": ["image/png", "PNG"],
                "weather": ["temperature", "conditions", "humidity"],
                "progress": [1, 2],
                "page": "text/markdown",
                "blob": "Resource 7",
                "prompt": "What's weather in Oslo?",
            }),
            "{script}"
        );
    }
}

#[test]
#[ignore = "needs the official MCP servers and clients"]
fn the_official_clients_use_everything_as_a_program() {
    let (server, _) = Import::run(Project::empty(), &["--", &program("everything")]).serve();
    use_everything_with_both_clients(&server);
}

#[test]
#[ignore = "needs the official MCP servers and clients"]
fn the_official_clients_use_everything_over_http() {
    let port = free_port();
    let mut command = Command::new(program("everything"));
    command.arg("streamableHttp").env("PORT", port.to_string());
    let _daemon = Daemon::start(&mut command, port, Project::empty());
    let url = format!("http://127.0.0.1:{port}/mcp");
    let import = Import::run(Project::empty(), &["--name", "everything", &url]);
    import.has_no_drift();
    use_everything_with_both_clients(&import.serve().0);
}

#[test]
#[ignore = "needs the official MCP servers"]
fn a_program_sees_its_own_variables_and_no_secret_of_the_gateway() {
    let project = Project::empty().env("DATABASE_PASSWORD", "hunter2");
    let flags = ["--env", "LOG_LEVEL=debug", "--", &program("everything")];
    let (_server, agent) = Import::run(project, &flags).serve();
    let seen = agent.call("everything_get-env", json!({})).json();
    assert_eq!(
        json!([
            seen["LOG_LEVEL"],
            seen["DATABASE_PASSWORD"],
            seen["AGENT_TOKEN"]
        ]),
        json!(["debug", null, null])
    );
}
