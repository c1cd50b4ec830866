//! Makes mixed calls for twenty minutes, with a reload every few seconds. Each response is checked.
//!
//! `SOAK_SECONDS` sets another length.

mod calls;

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use self::calls::Gateway;
use crate::median;
use crate::support::{Usage, eventually};

const SECONDS: u64 = 20 * 60;
const RELOAD_EVERY: Duration = Duration::from_secs(3);
const CALLERS: usize = 8;
/// This pause leaves the machine time for the reloads, and keeps the log and the journal to a few
/// hundred megabytes.
const PAUSE: Duration = Duration::from_millis(4);
/// One address may begin 300 sign-ins in a minute.
const SIGN_IN_PAUSE: Duration = Duration::from_millis(500);

const FIGURES: [&str; 3] = ["Resident memory, MiB", "Open files", "Child processes"];
type Sample = [f64; FIGURES.len()];

pub fn run() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(SECONDS, |text| {
        text.parse().expect("SOAK_SECONDS is a whole number")
    });
    let gateway = Gateway::start();
    let is_over = AtomicBool::new(false);
    let repeat = |pause, work: &dyn Fn()| {
        let _ending = EndsTheRun(&is_over);
        while !is_over.load(Relaxed) {
            work();
            std::thread::sleep(pause);
        }
    };
    let samples = std::thread::scope(|threads| {
        for _ in 0..CALLERS {
            threads.spawn(|| {
                let agent = gateway.agent();
                repeat(PAUSE, &|| gateway.call(&agent));
            });
        }
        threads.spawn(|| repeat(SIGN_IN_PAUSE, &|| gateway.sign_in()));
        let _ending = EndsTheRun(&is_over);
        reload_and_watch(&gateway, Duration::from_secs(seconds), &is_over)
    });
    gateway.check_and_print_totals();
    println!("{} reloads, and no call failed.\n", samples.len());
    report(&samples);
}

/// A thread that fails stops the others at once.
struct EndsTheRun<'a>(&'a AtomicBool);

impl Drop for EndsTheRun<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Returns a sample from before each reload.
fn reload_and_watch(gateway: &Gateway, length: Duration, is_over: &AtomicBool) -> Vec<Sample> {
    let started = Instant::now();
    let (server, client) = (&gateway.server, gateway.server.anonymous());
    let reload = |edit| {
        std::thread::sleep(RELOAD_EVERY);
        let sample = [
            server.process.resident_mib(),
            server.process.open_files() as f64,
            children(server.process.id()) as f64,
        ];
        server.write("routes.yaml", gateway.map(edit));
        eventually("the edit", || {
            (client.get(&format!("/edit{edit}")).status == 200).then_some(())
        });
        sample
    };
    // Each quarter needs a sample.
    let goes_on = |edit: &u32| (started.elapsed() < length || *edit <= 4) && !is_over.load(Relaxed);
    (1..).take_while(goes_on).map(reload).collect()
}

/// Counts the children of a process, with those that have ended and are not yet reaped.
fn children(parent: u32) -> usize {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let statuses = entries.flat_map(|entry| fs::read_to_string(entry.path().join("status")));
    let line = format!("\nPPid:\t{parent}\n");
    statuses.filter(|status| status.contains(&line)).count()
}

fn report(samples: &[Sample]) {
    println!("| Median | First quarter | Second | Third | Last |\n|---|---|---|---|---|");
    let mut growing = Vec::new();
    for (figure, name) in FIGURES.into_iter().enumerate() {
        let quarters = [0, 1, 2, 3].map(|number| {
            let quarter = &samples[samples.len() * number / 4..samples.len() * (number + 1) / 4];
            median(quarter.iter().map(|sample| sample[figure]).collect())
        });
        println!(
            "| {name} | {} |",
            quarters.map(|it| format!("{it:.0}")).join(" | ")
        );
        // The first quarter fills the caches.
        if quarters[3] >= quarters[1] * 1.1 {
            growing.push(name);
        }
    }
    assert_eq!(growing, [""; 0], "each figure stays flat");
}
