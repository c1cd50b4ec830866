//! Measures what idle `subscriptions/listen` streams cost, and whether a stream that is never read
//! delays the others.

use std::time::Instant;

use serde_json::json;

use crate::support::{EventStream, Server, Usage};
use crate::{median, sample_map};

const LISTENERS: usize = 1000;
const SAVES: usize = 15;

pub fn run() {
    let server = sample_map::project(&sample_map::map(50)).serve();
    server.bearer(sample_map::TOKEN).tools();
    let before = server.process.resident_mib();
    let mut listeners: Vec<_> = (0..LISTENERS).map(|_| listen(&server, json!(5))).collect();
    println!(
        "{LISTENERS} idle listeners: {:.1} MiB more than none\n",
        server.process.resident_mib() - before
    );

    println!("| Beside them | From a save until all have heard | Memory |\n|---|---|---|");
    let mut measure = |beside: &str| {
        let millis = median(
            (0..SAVES)
                .map(|save| {
                    millis_until_all_notified(&server, &mut listeners, &format!("{beside} {save}"))
                })
                .collect(),
        );
        println!(
            "| {beside} | {millis:.0} ms | {:.1} MiB |",
            server.process.resident_mib()
        );
    };
    measure("Nobody");
    // Each event repeats the id, so this listener's socket is soon full.
    let _unread = listen(&server, json!("x".repeat(2 << 20)));
    measure("One that never reads");
}

fn listen(server: &Server, id: serde_json::Value) -> EventStream {
    let mut events = EventStream::open_with_id(
        server,
        sample_map::TOKEN,
        "",
        json!({ "toolsListChanged": true }),
        id,
    );
    assert_eq!(
        events.next_method(),
        "notifications/subscriptions/acknowledged"
    );
    events
}

fn millis_until_all_notified(server: &Server, listeners: &mut [EventStream], wording: &str) -> f64 {
    let started = Instant::now();
    server.write(
        "routes.yaml",
        sample_map::map(50).replacen("One product", wording, 1),
    );
    for events in listeners.iter_mut() {
        assert_eq!(events.next_method(), "notifications/tools/list_changed");
    }
    started.elapsed().as_secs_f64() * 1000.0
}
