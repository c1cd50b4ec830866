//! Measures the release binary from outside. `cargo bench -- NAME` runs one part.
//!
//! Needs Linux, and `wrk` and `nginx` on the PATH. All load goes to loopback.

#[path = "../../tests/gateway/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

mod catalogue;
mod console;
mod cost;
mod data;
mod import;
mod journal;
mod lint;
mod listeners;
mod load;
mod reload;
mod start;
mod toolbox;

const PARTS: [(&str, fn()); 9] = [
    ("cost", cost::run),
    ("start", start::run),
    ("journal", journal::run),
    ("import", import::run),
    ("data", data::run),
    ("lint", lint::run),
    ("listeners", listeners::run),
    ("reload", reload::run),
    ("console", console::run),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            run();
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
