//! Measures how long `lint` takes, and how that grows with the map.

use std::time::Instant;

use crate::{median, sample_map};

const ROUNDS: usize = 7;

pub fn run() {
    println!("| Routes | Time | Against a tenth as many |\n|---|---|---|");
    let mut previous = None;
    for routes in [500, 5_000, 50_000] {
        let project = sample_map::project(&sample_map::map(routes));
        let lint = |_| {
            let started = Instant::now();
            assert!(
                project
                    .run(&["lint"])
                    .stdout
                    .ends_with("0 errors, 1 warning.\n"),
                "the only warning is that the tool list is large"
            );
            started.elapsed().as_secs_f64() * 1000.0
        };
        let millis = median((0..ROUNDS).map(lint).collect());
        let growth = previous
            .replace(millis)
            .map(|previous| format!("{:.1}", millis / previous));
        println!(
            "| {routes} | {millis:.0} ms | {} |",
            growth.unwrap_or_default()
        );
    }
}
