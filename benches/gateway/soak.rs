//! Makes mixed calls for twenty minutes, with a reload every few seconds. Each response is checked.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::cost::upstream;
use crate::median;
use crate::sample_map::{self, TOKEN};
use crate::support::{Client, Server, Usage, eventually};

const MINUTES: u32 = 20;
const RELOAD_EVERY: Duration = Duration::from_secs(3);
const CALLERS: u64 = 8;
const TOOLS: usize = 500;
/// This pause leaves the machine time for the reloads, and keeps the log and the journal to a few
/// hundred megabytes.
const PAUSE: Duration = Duration::from_millis(4);

const MORE_ROUTES: &str = "  POST /sales:
    groups: [NATIVE_MCP_CLIENT]
    params: { id: integer }
    sql: { query: 'INSERT INTO sales VALUES (:id)' }
  GET /card/{id}:
    groups: [NATIVE_MCP_CLIENT]
    cache: 2s
    params: { id: integer }
    sql: { query: 'SELECT name FROM products WHERE id = :id', result: row }
    respond: { text: '# {{ result.name }}' }
";

pub fn run() {
    let upstream = upstream();
    let map = |edit: u32| {
        let edit_route =
            format!("  GET /edit{edit}: {{ public: true, respond: {{ json: {edit} }} }}\n");
        sample_map::mixed_map(TOOLS, upstream.port) + MORE_ROUTES + &edit_route
    };
    let tables = format!("{} CREATE TABLE sales (id INTEGER);", sample_map::PRODUCTS);
    let server = sample_map::project(&map(0))
        .with("data.sql", tables)
        .serve();
    let is_over = AtomicBool::new(false);
    let calls = AtomicU64::new(0);
    let sales = AtomicU64::new(0);

    let samples = std::thread::scope(|threads| {
        for _ in 0..CALLERS {
            threads.spawn(|| {
                let agent = server.bearer(TOKEN);
                while !is_over.load(Relaxed) {
                    call(calls.fetch_add(1, Relaxed), &agent, &server, &sales);
                    std::thread::sleep(PAUSE);
                }
            });
        }
        let watching = threads.spawn(|| reload_and_watch(&server, map)).join();
        is_over.store(true, Relaxed);
        watching.unwrap()
    });
    assert_eq!(
        server.count("sales") as u64,
        sales.into_inner(),
        "each write was made once"
    );
    println!(
        "{} calls and {} reloads, and none failed.\n",
        calls.into_inner(),
        samples.len()
    );
    report(&samples);
}

/// Returns the resident memory and the number of open files before each reload.
fn reload_and_watch(server: &Server, map: impl Fn(u32) -> String) -> Vec<[f64; 2]> {
    let started = Instant::now();
    let client = server.anonymous();
    let reload = |edit| {
        std::thread::sleep(RELOAD_EVERY);
        let sample = [
            server.process.resident_mib(),
            server.process.open_files() as f64,
        ];
        server.write("routes.yaml", map(edit));
        eventually("the edit", || {
            (client.get(&format!("/edit{edit}")).status == 200).then_some(())
        });
        sample
    };
    (1..)
        .take_while(|_| started.elapsed() < Duration::from_secs(60) * MINUTES)
        .map(reload)
        .collect()
}

fn call(turn: u64, agent: &Client, server: &Server, sales: &AtomicU64) {
    let id = turn % 9000 + 1;
    let arguments = json!({ "id": id });
    let name = format!("Product {id}");
    match turn % 20 {
        0 => assert_eq!(agent.tools().len(), TOOLS + 2),
        1 => {
            let keyed = agent.header("Idempotency-Key", &turn.to_string());
            for _ in 0..2 {
                assert_eq!(
                    keyed.post("/sales", arguments.clone()).json(),
                    json!({ "affected": 1 })
                );
            }
            sales.fetch_add(1, Relaxed);
        }
        2 => agent
            .call("get_product_1", json!({ "id": "x" }))
            .fails_with("INVALID_ARGUMENT"),
        3 => assert_eq!(server.bearer("wrong").get("/card/1").status, 401),
        4 => assert_eq!(
            server.bearer(TOKEN).get(&format!("/products7/{id}")).json()["name"],
            name
        ),
        5..8 => assert_eq!(agent.get(&format!("/card/{id}")).text, format!("# {name}")),
        8..10 => assert_eq!(
            agent.call("list_products", arguments).json()["rows"][99]["id"],
            id + 100
        ),
        10..14 => assert_eq!(agent.call("fetch_product", arguments).json()["id"], 42),
        _ => assert_eq!(
            agent
                .call(&format!("get_product_{}", turn % TOOLS as u64), arguments)
                .json()["name"],
            name
        ),
    }
}

fn report(samples: &[[f64; 2]]) {
    println!("| Quarter | Resident memory | Open files |\n|---|---|---|");
    let medians = |quarter: &[[f64; 2]]| {
        [0, 1].map(|figure| median(quarter.iter().map(|sample| sample[figure]).collect()))
    };
    let quarters: Vec<_> = samples
        .chunks(samples.len().div_ceil(4))
        .map(medians)
        .collect();
    for (number, [mib, files]) in (1..).zip(&quarters) {
        println!("| {number} | {mib:.1} MiB | {files:.0} |");
    }
    // The first quarter fills the caches.
    assert!(
        (0..2).all(|figure| quarters[3][figure] < quarters[1][figure] * 1.1),
        "both stay flat"
    );
}
