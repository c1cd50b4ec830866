//! Measures starting with 5,000 tools and reloading them, beside MCP Toolbox.

use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::sample_map::{self, TOKEN};
use crate::support::{Client, Usage, eventually};
use crate::{median, toolbox};

const TOOLS: usize = 5000;
const ROUNDS: usize = 7;

pub fn run() {
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| [measure_routegate(), measure_toolbox()])
        .collect();
    println!("| With {TOOLS} tools | routegate | Toolbox | Share |\n|---|---|---|---|");
    let figures = [
        ("Start", "ms"),
        ("Peak memory of the start", "MiB"),
        ("Reload", "ms"),
    ];
    for (index, (name, unit)) in figures.into_iter().enumerate() {
        let [routegate, peer] =
            [0, 1].map(|server| median(rounds.iter().map(|round| round[server][index]).collect()));
        println!(
            "| {name} | {routegate:.0} {unit} | {peer:.0} {unit} | 1/{:.1} |",
            peer / routegate
        );
    }
}

fn measure_routegate() -> [f64; 3] {
    let project = sample_map::project(&sample_map::map(TOOLS));
    let edited = sample_map::map(TOOLS + 1);
    project
        .database()
        .execute_batch(sample_map::PRODUCTS)
        .unwrap();
    let started = Instant::now();
    let server = project.serve();
    measure(started, &server.process, &server.bearer(TOKEN), || {
        server.write("routes.yaml", edited)
    })
}

fn measure_toolbox() -> [f64; 3] {
    let project = toolbox::project(&toolbox::config(TOOLS));
    let edited = toolbox::config(TOOLS + 1);
    let started = Instant::now();
    let server = toolbox::serve(project);
    measure(started, &server.process, &toolbox::client(&server), || {
        server.folder.write("tools.yaml", edited)
    })
}

/// Each measured time ends with the first correct response of the last tool. `save` adds one tool.
fn measure(started: Instant, process: &Child, client: &Client, save: impl FnOnce()) -> [f64; 3] {
    let millis_until = |since: Instant, tool| {
        let call = json!({ "name": format!("get_product_{tool}"), "arguments": { "id": 42 } });
        eventually("the tool", || {
            client
                .rpc("tools/call", call.clone())
                .text
                .contains("Product 42")
                .then_some(())
        });
        since.elapsed().as_secs_f64() * 1000.0
    };
    let start = millis_until(started, TOOLS - 1);
    let peak = process.peak_mib();
    // Toolbox begins to watch its file a moment after it listens.
    std::thread::sleep(Duration::from_millis(500));
    let saved = Instant::now();
    save();
    [start, peak, millis_until(saved, TOOLS)]
}
