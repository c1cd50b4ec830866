//! Measures what reading one PostgreSQL row costs in routegate and in MCP Toolbox.

use crate::load::{Load, compare, tool_call};
use crate::sample_map::{self, PRODUCTS, TOKEN};
use crate::support::{Database, Engine, PrivateServer};
use crate::toolbox;

const TOOLS: usize = 50;

pub fn run() {
    let (_server, database) = PrivateServer::new(Engine::Postgres, &format!("{PRODUCTS} ANALYZE;"));
    println!("| Link | Server | CPU | Requests a second | p99 | Peak memory |");
    println!("|---|---|---|---|---|---|");
    for (link, sslmode) in [("Plain", "disable"), ("TLS", "require")] {
        side_by_side(link, sslmode, &database);
    }
}

fn side_by_side(link: &str, sslmode: &str, database: &Database) {
    let Database { name, port, .. } = database;
    let source = format!("postgres: '{}?sslmode={sslmode}'", database.address());
    let map = sample_map::map(TOOLS).replace("sqlite: data.db, init: data.sql", &source);
    let source = format!(
        "kind: postgres, host: 127.0.0.1, port: {port}, database: {name}, user: tester, \
        password: secret, queryParams: {{ sslmode: {sslmode} }}"
    );
    let config = toolbox::config(TOOLS)
        .replace("kind: sqlite, database: data.db", &source)
        .replace("sqlite-sql", "postgres-sql")
        .replace("id = ?", "id = $1");

    let body = tool_call("get_product_7");
    let gateway = sample_map::project(&map).serve();
    let toolbox = toolbox::serve(toolbox::project(&config));
    let url = format!("http://127.0.0.1:{}/mcp", toolbox.port);
    let mut our_load = Load::on_gateway(&gateway, &body, "Product 42");
    let mut peer_load = Load::new(&toolbox.process, url, &[(TOKEN, &body)], "Product 42");
    let [ours, peers] = compare([&mut our_load, &mut peer_load]);
    our_load.check_journal(&gateway);

    for (link, server, cost) in [(link, "routegate", ours), ("", "Toolbox", peers)] {
        println!(
            "| {link} | {server} | {:.1} µs | {:.0} | {:.1} ms | {:.0} MiB |",
            cost.micros, cost.per_second, cost.p99_millis, cost.peak_mib
        );
    }
    println!(
        "| | Ratio | 1/{:.1} | x{:.2} | | |",
        peers.micros / ours.micros,
        ours.per_second / peers.per_second
    );
}
