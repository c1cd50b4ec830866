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

/// The official TypeScript client, connected and waiting for calls.
pub struct OfficialClient {
    process: Child,
    results: BufReader<ChildStdout>,
}

impl OfficialClient {
    pub fn connect(server: &Server, token: &str) -> Self {
        let mut node = Command::new("node");
        node.args(["relay.mjs", &format!("{}/mcp", server.url), token])
            .current_dir(required_env("MCP_PROBES_DIR"));
        let mut process = node
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            results: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> ToolResult {
        let request = json!(["callTool", { "name": name, "arguments": arguments }]);
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        self.results.read_line(&mut line).unwrap();
        ToolResult(serde_json::from_str(&line).unwrap())
    }
}

impl Drop for OfficialClient {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
