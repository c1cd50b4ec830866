//! Measures what a request costs in routegate, in MCP Toolbox, and in nginx sending the same bytes.

use serde_json::json;

use crate::load::{Cost, Load, compare, rpc, tool_call};
use crate::sample_map::{self, TOKEN};
use crate::support::{Daemon, Project};
use crate::toolbox;

const KEEP_ALIVE: &str = "keepalive_requests 100000000;";
const REMOTE_PRODUCT: &str =
    r#"{"id":42,"name":"Product 42","category":"Category 2","price":10.5,"stock":42}"#;

pub fn run() {
    println!(
        "| Workload | Server | CPU | routegate's share | Requests a second | p99 | Peak memory |"
    );
    println!("|---|---|---|---|---|---|---|");
    for tools in [50, 500, 5000] {
        let name = format!("`tools/list`, {tools} tools");
        let expected = format!("get_product_{}", tools - 1);
        let files = (sample_map::map(tools), toolbox::config(tools));
        side_by_side(
            &name,
            files,
            &rpc("tools/list", json!({})),
            &expected,
            file_server,
        );
    }
    let upstream = upstream();
    let files = || {
        (
            sample_map::mixed_map(50, upstream.port),
            toolbox::mixed_config(50, upstream.port),
        )
    };
    side_by_side(
        "One SQLite row",
        files(),
        &tool_call("get_product_7"),
        "Product 42",
        file_server,
    );
    side_by_side(
        "100 rows",
        files(),
        &tool_call("list_products"),
        "Product 142",
        file_server,
    );
    side_by_side(
        "An HTTP upstream",
        files(),
        &tool_call("fetch_product"),
        "Product 42",
        |_, _| proxy(upstream.port),
    );
}

fn side_by_side(
    name: &str,
    (map, config): (String, String),
    body: &str,
    expected: &str,
    start_nginx: impl Fn(&str, &str) -> Daemon,
) {
    let gateway = sample_map::project(&map).serve();
    let mut routegate = Load::on_gateway(&gateway, body, expected);
    let toolbox = toolbox::serve(toolbox::project(&config));
    let nginxes =
        ["", "sendfile on; tcp_nopush on;"].map(|tuning| start_nginx(&routegate.response, tuning));
    let url = |daemon: &Daemon, path| format!("http://127.0.0.1:{}{path}", daemon.port);
    let mut peer = Load::new(
        &toolbox.process,
        url(&toolbox, "/mcp"),
        &[(TOKEN, body)],
        expected,
    );
    let [mut copying, mut sending] = nginxes.each_ref().map(|nginx| {
        Load::new(
            &nginx.process,
            url(nginx, "/answer"),
            &[(TOKEN, "")],
            expected,
        )
    });

    let [ours, peers, copied, sent] =
        compare([&mut routegate, &mut peer, &mut copying, &mut sending]);
    // The size of the response decides which of the two ways costs nginx less.
    let costs = [
        ours,
        peers,
        if copied.micros < sent.micros {
            copied
        } else {
            sent
        },
    ];
    if body.contains("tools/call") {
        routegate.check_journal(&gateway);
    }
    let labels = [(name, "routegate"), ("", "Toolbox"), ("", "nginx")];
    for (
        (name, server),
        Cost {
            micros,
            per_second,
            p99_millis,
            peak_mib,
        },
    ) in labels.into_iter().zip(costs)
    {
        let share = match costs[0].micros / micros {
            _ if server == "routegate" => String::new(),
            share @ ..1.0 => format!("1/{:.1}", 1.0 / share),
            share => format!("x{share:.2}"),
        };
        println!(
            "| {name} | {server} | {micros:.1} µs | {share} | {per_second:.0} | {p99_millis:.1} ms | {peak_mib:.0} MiB |"
        );
    }
}

fn file_server(response: &str, tuning: &str) -> Daemon {
    let settings = format!("{KEEP_ALIVE} open_file_cache max=10; {tuning}");
    Daemon::nginx(
        Project::empty().with("answer", response),
        &settings,
        "root .;",
    )
}

/// Starts the service that `fetch_product` calls.
pub fn upstream() -> Daemon {
    Daemon::nginx(
        Project::empty(),
        KEEP_ALIVE,
        &format!("default_type application/json; return 200 '{REMOTE_PRODUCT}';"),
    )
}

fn proxy(upstream: u16) -> Daemon {
    let pool = format!(
        "{KEEP_ALIVE} upstream api {{ server 127.0.0.1:{upstream}; keepalive 64; {KEEP_ALIVE} }}"
    );
    let pass = "proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection '';";
    Daemon::nginx(Project::empty(), &pool, pass)
}
