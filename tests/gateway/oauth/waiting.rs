//! Tests the token of a request that waits for its source's `rate`.

use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use serde_json::json;

use super::provider::Provider;
use super::{CLIENT, agent, item, map, read};
use crate::support::Server;

fn serve_at(rate: &str, provider: &Provider) -> Server {
    let map = map(CLIENT).replace("    oauth:", &format!("    rate: {rate}\n    oauth:"));
    provider.project(CLIENT).with("routes.yaml", map).serve()
}

#[test]
fn a_token_that_expires_during_the_wait_is_not_sent() {
    let provider = Provider::start();
    provider.state().fields = json!({ "expires_in": 1 });
    let server = serve_at("1/1200ms", &provider);
    read(&server);
    provider.api.take();
    assert_eq!(agent(&server).post("/items", item()).status, 200);
    assert_eq!(
        provider.api.take_one().header("authorization"),
        Some("Bearer access-token-2")
    );
}

#[test]
fn a_token_that_is_replaced_during_the_wait_is_not_sent() {
    let provider = Provider::start();
    let server = serve_at("1/s", &provider);
    read(&server);
    provider.expire_token();
    // Only the first write needs to find out that the token has ended.
    let mut statuses = scope(|threads| {
        let write = || agent(&server).post("/items", item()).status;
        let calls = [(); 3].map(|()| threads.spawn(write));
        calls.map(|call| call.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 502]);
}

#[test]
fn a_slow_renewal_does_not_let_requests_pile_up_past_the_rate() {
    let provider = Provider::start();
    provider.state().is_stalled = true;
    let server = serve_at("1/s", &provider);
    let released = scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| assert_eq!(read(&server), 200));
        }
        provider.wait_for_token_requests(1);
        // By then the first call has lost its slot, and the second call has got one.
        sleep(Duration::from_secs(12));
        let released = Instant::now();
        provider.state().is_stalled = false;
        released
    });
    assert!(released.elapsed() >= Duration::from_secs(1));
}
