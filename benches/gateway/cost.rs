//! Server CPU for each request, beside nginx sending the same bytes.

use serde_json::json;

use crate::catalogue::{self, TOKEN};
use crate::load::Load;
use crate::median;
use crate::support::{Client, Daemon, Project, Server};

const ROUNDS: usize = 3;

pub fn run() {
    let server = Server::start(catalogue::project(50), &["--workers", "1"]);
    let workloads = [
        ("`tools/list`, 50 tools", "tools/list", json!({}), "get_product_49"),
        (
            "`tools/call`, one SQLite row",
            "tools/call",
            json!({ "name": "get_product_7", "arguments": { "id": 42 } }),
            "Product 42",
        ),
    ];
    println!("| Workload | Bytes | routegate | nginx | Ratio |\n|---|---|---|---|---|");
    for (name, method, params, expected) in workloads {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let answer = server.bearer(TOKEN).post("/mcp", request.clone()).text;
        assert!(answer.contains(expected), "{answer}");
        let settings = "keepalive_requests 100000000; open_file_cache max=10;";
        let nginx = Daemon::nginx(Project::empty().with("answer", &answer), settings, "root .;");
        let file = format!("http://127.0.0.1:{}/answer", nginx.port);
        assert_eq!(Client::new(&file).get("").text, answer);

        let url = format!("{}/mcp", server.url);
        let gateway = Load { process: server.process.id(), url, token: TOKEN, body: Some(request.to_string()) };
        let floor = Load { process: nginx.process.id(), url: file, token: TOKEN, body: None };
        let (own, least) = (0..ROUNDS).map(|_| (gateway.micros_per_request(), floor.micros_per_request())).unzip();
        let (own, least) = (median(own), median(least));
        println!("| {name} | {} | {own:.1} µs | {least:.1} µs | {:.2} |", answer.len(), own / least);
    }
}
