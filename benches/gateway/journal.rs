//! What the journal adds to a read, and how fast it is searched.

use std::time::Instant;

use serde_json::json;

use crate::catalogue::{self, TOKEN};
use crate::load::Load;
use crate::median;
use crate::support::Server;

const ROUNDS: usize = 5;

/// A million records of a hundred users, one every five seconds up to now.
pub const RECORDS: &str = "
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999999)
INSERT INTO routegate_journal (id, time, caller, event, route, writes, level, outcome, duration, arguments)
SELECT 'id-' || i, (unixepoch() - (999999 - i) * 5) * 1000000, 'user' || (i % 100), 'get_product', 'GET /products/{id}',
  0, 'info', 'ok', 50, json_object('id', i) FROM n";

pub fn run() {
    let [on, off] = [true, false].map(|enabled| {
        let map = format!("{}journal: {{ enabled: {enabled} }}\n", catalogue::map(50));
        Server::start(catalogue::project(50).with("routes.yaml", map), &["--workers", "1"])
    });
    let params = json!({ "name": "get_product_7", "arguments": { "id": 42 } });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
    let cost = |server: &Server| {
        assert!(server.bearer(TOKEN).send("POST", "/mcp", &body).text.contains("Product 42"));
        Load {
            process: server.process.id(),
            url: format!("{}/mcp", server.url),
            token: TOKEN,
            body: Some(body.clone()),
        }
        .micros_per_request()
    };
    let (with, without) = (0..ROUNDS).map(|_| (cost(&on), cost(&off))).unzip();
    let (with, without) = (median(with), median(without));
    let stored =
        || on.state().query_row("SELECT count(*) FROM routegate_journal", [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(stored(), on.log().matches("tool=get_product_7").count() as i64, "every call is in the journal");
    println!("| One-row read | CPU |\n|---|---|\n| journal off | {without:.1} µs |\n| journal on | {with:.1} µs |");
    println!("| ratio | {:.2} |", with / without);

    off.state().execute_batch(RECORDS).unwrap();
    let look_up = |_| {
        let started = Instant::now();
        let found = off.run(&["journal", "--json", "--user", "user7", "--since", "1d"]).stdout.lines().count();
        assert!((170..=173).contains(&found), "{found}");
        started.elapsed().as_secs_f64() * 1000.0
    };
    println!("\nOne user's day among a million records: {:.0} ms", median((0..ROUNDS).map(look_up).collect()));
}
