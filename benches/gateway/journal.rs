//! Measures what the journal adds to a read, and how fast it is searched.

use std::time::Instant;

use crate::load::{Load, compare, tool_call};
use crate::{median, sample_map};

const ROUNDS: usize = 5;

/// Returns SQL that inserts journal records of users who take turns, one every five seconds up to
/// now.
pub fn records(count: usize, users: usize) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
INSERT INTO routegate_journal (id, time, caller, event, route, writes, level, outcome, duration, arguments)
SELECT 'id-' || i, (unixepoch() - ({count} - i) * 5) * 1000000, 'user' || (i % {users}), 'get_product',
  'GET /products/{{id}}', 0, 'info', 'ok', 50, json_object('id', i) FROM n"
    )
}

pub fn run() {
    let [on, off] = [true, false].map(|enabled| {
        sample_map::project(&format!(
            "{}journal: {{ enabled: {enabled} }}\n",
            sample_map::map(50)
        ))
        .serve()
    });
    let [mut with, mut without] = [&on, &off]
        .map(|server| Load::on_gateway(server, &tool_call("get_product_7"), "Product 42"));
    let [cost_with, cost_without] = compare([&mut with, &mut without]).map(|cost| cost.micros);
    with.check_journal(&on);
    println!("| Journal off | Journal on | Ratio |\n|---|---|---|");
    println!(
        "| {cost_without:.1} µs | {cost_with:.1} µs | {:.2} |",
        cost_with / cost_without
    );

    off.state().execute_batch(&records(1_000_000, 100)).unwrap();
    let look_up = |_| {
        let started = Instant::now();
        let found = off
            .run(&["journal", "--json", "--user", "user7", "--since", "1d"])
            .stdout
            .lines()
            .count();
        assert!((170..=173).contains(&found), "{found}");
        started.elapsed().as_secs_f64() * 1000.0
    };
    println!(
        "\nOne user's day among a million records: {:.0} ms",
        median((0..ROUNDS).map(look_up).collect())
    );
}
