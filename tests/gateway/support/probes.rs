//! The official MCP clients, which `.ci/run` installs.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{Server, required};

/// Each client, in each of its modes, must list this many tools and call one.
pub fn probe_with_official_clients(server: &Server, token: &str, tool: &str, arguments: &Value, tools: usize) {
    let probes = PathBuf::from(required("MCP_PROBES_DIR"));
    for (program, script, modes) in [("node".into(), "probe.mjs", 4), (probes.join(".venv/bin/python"), "probe.py", 3)]
    {
        let arguments = [script, &format!("{}/mcp", server.url), token, tool, &arguments.to_string()];
        let output = Command::new::<PathBuf>(program).args(arguments).current_dir(&probes).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
        let has_passed = |line: &&str| line.starts_with("PASS") && line.contains(&format!(" {tools} tools"));
        assert_eq!(report.lines().filter(has_passed).count(), modes, "{report}");
    }
}
