//! Tests the console's pages in Chromium.

use std::process::Command;

use super::shop;
use crate::support::required_env;

#[test]
#[ignore = "needs Chromium and Playwright"]
fn an_owner_goes_through_every_page() {
    let server = shop().serve();
    let mut node = Command::new("node");
    node.args(["console.mjs", &server.url])
        .arg(server.path("routes.yaml"))
        .current_dir(required_env("MCP_PROBES_DIR"));
    let output = node.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let texts: String = server
        .database()
        .query_row("SELECT group_concat(text) FROM notes", [], |row| row.get(0))
        .unwrap();
    assert_eq!(texts, "<img src=x onerror=alert(1)>");
}
