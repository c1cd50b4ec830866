//! Compares this build with the one that `EARLIER_BUILD` names, on calls that use no new feature.

use crate::cost;
use crate::load::{Load, compare, tool_call};
use crate::sample_map;
use crate::support::required_env;

/// Two builds differ less than two servers do, so their median needs more rounds.
const COMPARISONS: usize = 3;

pub fn run() {
    let upstream = cost::upstream();
    let map = sample_map::mixed_map(50, upstream.port);
    let earlier = required_env("EARLIER_BUILD");
    // Each server runs a fresh copy, so that all programs lie in memory in the same way.
    let serve = |program: &str| {
        let project = sample_map::project(&map);
        let copy = project.path("routegate");
        std::fs::copy(program, &copy).expect("the program can be copied");
        project.with_program(copy.display().to_string()).serve()
    };
    println!("| Workload | Earlier build | This build | Ratio | Earlier build against itself |");
    println!("|---|---|---|---|---|");
    for (name, tool) in [
        ("An HTTP upstream", "fetch_product"),
        ("One SQLite row", "get_product_7"),
    ] {
        let body = tool_call(tool);
        let measure = |_| {
            let servers = [&earlier, env!("CARGO_BIN_EXE_routegate"), &earlier].map(serve);
            let mut loads = servers
                .each_ref()
                .map(|server| Load::on_gateway(server, &body, "Product 42"));
            compare(loads.each_mut()).map(|cost| cost.micros)
        };
        let costs: Vec<_> = (0..COMPARISONS).map(measure).collect();
        let median =
            |figure: fn(&[f64; 3]) -> f64| crate::median(costs.iter().map(figure).collect());
        println!(
            "| {name} | {:.1} µs | {:.1} µs | x{:.2} | x{:.2} |",
            median(|cost| cost[0]),
            median(|cost| cost[1]),
            median(|cost| cost[1] / cost[0]),
            median(|cost| cost[2] / cost[0]),
        );
    }
}
