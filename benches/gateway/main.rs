//! Measures the release binary from outside. `cargo bench --bench gateway -- NAME` runs one part.
//!
//! The benchmarks need Linux, and `wrk`, `nginx` and `python3` with pip on the PATH. All load goes
//! to loopback.

#[path = "../../tests/gateway/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;
mod traces;

mod console;
mod cost;
mod data;
mod earlier;
mod forward;
mod import;
mod indexes;
mod journal;
mod lint;
mod listeners;
mod lists;
mod load;
mod odata;
mod postgres;
mod pressure;
mod reload;
mod round_trips;
mod sample_map;
mod scale;
mod sign_in;
mod soak;
mod start;
mod state;
mod toolbox;
mod undo;
mod undo_tables;

/// These run when no part is named.
const SIDE_BY_SIDE: [(&str, fn()); 3] = [
    ("cost", cost::run),
    ("postgres", postgres::run),
    ("start", start::run),
];
const OTHERS: &[(&str, fn())] = &[
    ("earlier", earlier::run),
    ("forward", forward::run),
    ("sign_in", sign_in::run),
    ("traces", traces::run),
    ("round_trips", round_trips::run),
    ("scale", scale::run),
    ("soak", soak::run),
    ("pressure", pressure::run),
    ("journal", journal::run),
    ("state", state::run),
    ("reload", reload::run),
    ("lint", lint::run),
    ("import", import::run),
    ("odata", odata::run),
    ("listeners", listeners::run),
    ("data", data::run),
    ("indexes", indexes::run),
    ("lists", lists::run),
    ("console", console::run),
    ("undo", undo::run),
    ("undo_tables", undo_tables::run),
];

fn main() {
    let all = || SIDE_BY_SIDE.into_iter().chain(OTHERS.iter().copied());
    let named = |wanted: String| {
        let names = || all().map(|(name, _)| name).collect::<Vec<_>>();
        all()
            .find(|(name, _)| *name == wanted)
            .unwrap_or_else(|| panic!("the parts are {:?}", names()))
    };
    let parts: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .map(named)
        .collect();
    for (name, run) in if parts.is_empty() {
        &SIDE_BY_SIDE[..]
    } else {
        &parts
    } {
        println!("\n## {name}\n");
        run();
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
