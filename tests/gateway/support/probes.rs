//! Runs the official MCP clients, which `.ci/run` installs.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{Server, ToolResult, required_env};

/// Checks that each client, in each of its modes, lists this many tools and can call one.
pub fn probe_with_official_clients(
    server: &Server,
    token: &str,
    tool: &str,
    arguments: &Value,
    tools: usize,
) {
    let probes = PathBuf::from(required_env("MCP_PROBES_DIR"));
    for (program, script, modes) in [
        ("node".into(), "probe.mjs", 4),
        (probes.join(".venv/bin/python"), "probe.py", 3),
    ] {
        let arguments = [
            script,
            &format!("{}/mcp", server.url),
            token,
            tool,
            &arguments.to_string(),
        ];
        let output = Command::new::<PathBuf>(program)
            .args(arguments)
            .current_dir(&probes)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success(),
            "{report}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let has_passed =
            |line: &&str| line.starts_with("PASS") && line.contains(&format!(" {tools} tools"));
        assert_eq!(report.lines().filter(has_passed).count(), modes, "{report}");
    }
}

/// Runs one of the scripts in `tests/clients` with Node, and checks that it succeeds.
pub fn run_script(arguments: &[&str]) {
    let output = Command::new("node")
        .args(arguments)
        .current_dir(required_env("MCP_PROBES_DIR"))
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
}

/// A running script of `tests/clients` that reads lines, and prints lines of JSON.
pub struct Script {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Script {
    /// The first argument is the script's file, for Node or Python.
    pub fn start(arguments: &[&str]) -> Self {
        let probes = PathBuf::from(required_env("MCP_PROBES_DIR"));
        let program = if arguments[0].ends_with(".py") {
            probes.join(".venv/bin/python")
        } else {
            "node".into()
        };
        let mut process = Command::new(program)
            .args(arguments)
            .current_dir(probes)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    /// Sends a line, and returns the next line that the script prints.
    pub fn ask(&mut self, line: &str) -> Value {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.next_line()
    }

    pub fn next_line(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the script prints JSON")
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The official TypeScript client, connected and waiting for calls.
pub struct OfficialClient(Script);

impl OfficialClient {
    pub fn connect(server: &Server, token: &str) -> Self {
        let url = format!("{}/mcp", server.url);
        Self(Script::start(&["relay.mjs", &url, token]))
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> ToolResult {
        let request = json!(["callTool", { "name": name, "arguments": arguments }]);
        ToolResult(self.0.ask(&request.to_string()))
    }
}
