//! Measures how soon each page of the console is usable, with 5,000 routes and a million records.

use std::process::Command;

use crate::journal::records;
use crate::sample_map::{self, TOKEN};
use crate::support::required_env;

pub fn run() {
    let sections = "groups: { OWNERS: { profiles: [admin] } }
data: { read: [OWNERS], objects: { Catalog.Products: { table: products } } }
";
    let map =
        sample_map::map(5000).replacen("[NATIVE_MCP_CLIENT]", "[NATIVE_MCP_CLIENT, OWNERS]", 1)
            + sections;
    let server = sample_map::project(&map).serve();
    // The records come twenty a second, so that all of them fall in the day that the pages show
    // first.
    server
        .state()
        .execute_batch(&records(1_000_000, 100).replace("* 5)", "/ 20)"))
        .unwrap();
    server.reload_map(&map.replace("groups: [NATIVE_MCP_CLIENT]\n", "groups: [AUTHENTICATED]\n"));
    let mut node = Command::new("node");
    node.args(["console-times.mjs", &server.url, TOKEN])
        .current_dir(required_env("MCP_PROBES_DIR"));
    assert!(node.status().unwrap().success());
}
