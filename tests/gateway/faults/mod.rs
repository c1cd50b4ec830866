//! Injects faults into callers, sources and stores. Each fault must end soon in a clear error,
//! while the gateway uses little memory and keeps serving.

mod busy_files;
mod callers;
mod heap;
mod maps;
mod neighbours;
mod passwords;
mod queries;
mod redis;
mod silence;
mod stores;
mod upstreams;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::support::{Server, Usage, eventually};

/// This is far more than any of these tests needs. It is less than the default timeout, which must
/// not be what ends them.
const MAX_DURATION: Duration = Duration::from_secs(20);
const MAX_MIB: f64 = 50.0;

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
const LOOP: &str = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";

/// Runs `fault` and checks its time and memory, while the map is saved again and again.
#[track_caller]
fn assert_withstands(server: &Server, fault: impl FnOnce() + Send) {
    let map = server.read("routes.yaml");
    let is_over = AtomicBool::new(false);
    std::thread::scope(|threads| {
        let reloading = threads.spawn(|| {
            for save in (0..).take_while(|save| *save == 0 || !is_over.load(SeqCst)) {
                server.reload_map(&format!("{map}\n# {save}"));
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        let ended = threads.spawn(|| assert_within_limits(server, fault)).join();
        is_over.store(true, SeqCst);
        reloading.join().and(ended).unwrap();
    });
}

#[track_caller]
fn assert_within_limits(server: &Server, fault: impl FnOnce()) {
    let started = Instant::now();
    fault();
    assert!(
        started.elapsed() < MAX_DURATION,
        "it took {:?}",
        started.elapsed()
    );
    assert!(
        server.process.peak_data_mib() < MAX_MIB,
        "it took {} MiB",
        server.process.peak_data_mib()
    );
    assert_eq!(server.anonymous().get("/up").status, 200);
}

fn is_busy(server: &Server) -> bool {
    (0..10).all(|_| {
        std::thread::sleep(Duration::from_millis(10));
        server.process.is_running()
    })
}

fn wait_until_idle(server: &Server) {
    eventually("the work to stop", || (!is_busy(server)).then_some(()));
}
