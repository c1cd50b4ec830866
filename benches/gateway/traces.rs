//! Compares a call without traces to one whose spans go to a collector, or to none.

use std::net::TcpListener;

use crate::load::{Load, compare, tool_call};
use crate::sample_map;
use crate::support::{Daemon, Project, free_port};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

pub fn run() {
    let live = Daemon::nginx(Project::empty(), "", "return 200;");
    let never_reading = TcpListener::bind("127.0.0.1:0").unwrap();
    let collectors = [
        ("No endpoint", None),
        ("No endpoint, again", None),
        ("A live collector", Some(live.port)),
        ("A closed port", Some(free_port())),
        (
            "A collector that never reads",
            Some(never_reading.local_addr().unwrap().port()),
        ),
    ];
    let servers = collectors.map(|(_, port)| {
        let url = port.map(|port| format!("http://127.0.0.1:{port}"));
        let project = sample_map::project(&sample_map::map(50));
        project.env(ENDPOINT, &url.unwrap_or_default()).serve()
    });
    let body = tool_call("get_product_7");
    let mut loads = servers
        .each_ref()
        .map(|server| Load::on_gateway(server, &body, "Product 42"));
    let costs = compare(loads.each_mut());

    println!("| Traces | CPU | Ratio | p99 | Ratio | Peak memory | Spans were lost |");
    println!("|---|---|---|---|---|---|---|");
    for (((name, _), cost), server) in collectors.iter().zip(&costs).zip(&servers) {
        println!(
            "| {name} | {:.1} µs | x{:.2} | {:.1} ms | x{:.2} | {:.0} MiB | {} |",
            cost.micros,
            cost.micros / costs[0].micros,
            cost.p99_millis,
            cost.p99_millis / costs[0].p99_millis,
            cost.peak_mib,
            if server.log().contains("spans are being lost") {
                "Yes"
            } else {
                "No"
            },
        );
    }
}
