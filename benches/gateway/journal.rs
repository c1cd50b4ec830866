//! What the journal adds to a read, and how fast it is searched.

use std::time::Instant;

use crate::load::{Load, compare, tool_call};
use crate::{catalogue, median};

const ROUNDS: usize = 5;

/// A million records of a hundred users, one every five seconds up to now.
pub const RECORDS: &str = "
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999999)
INSERT INTO routegate_journal (id, time, caller, event, route, writes, level, outcome, duration, arguments)
SELECT 'id-' || i, (unixepoch() - (999999 - i) * 5) * 1000000, 'user' || (i % 100), 'get_product', 'GET /products/{id}',
  0, 'info', 'ok', 50, json_object('id', i) FROM n";

pub fn run() {
    let [on, off] = [true, false].map(|enabled| {
        catalogue::project(&format!("{}journal: {{ enabled: {enabled} }}\n", catalogue::map(50))).serve()
    });
    let [mut with, mut without] =
        [&on, &off].map(|server| Load::on_gateway(server, &tool_call("get_product_7"), "Product 42"));
    let [dear, cheap] = compare([&mut with, &mut without]).map(|cost| cost.micros);
    with.check_journal(&on, 0);
    println!("| Journal off | Journal on | Ratio |\n|---|---|---|");
    println!("| {cheap:.1} µs | {dear:.1} µs | {:.2} |", dear / cheap);

    off.state().execute_batch(RECORDS).unwrap();
    let look_up = |_| {
        let started = Instant::now();
        let found = off.run(&["journal", "--json", "--user", "user7", "--since", "1d"]).stdout.lines().count();
        assert!((170..=173).contains(&found), "{found}");
        started.elapsed().as_secs_f64() * 1000.0
    };
    println!("\nOne user's day among a million records: {:.0} ms", median((0..ROUNDS).map(look_up).collect()));
}
