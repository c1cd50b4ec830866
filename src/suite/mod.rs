//! `routegate test`: runs calls through the real pipeline, with temporary data and mock upstreams.

mod compare;
mod data;
mod mocks;
mod sandbox;
mod server_mocks;
mod servers;
mod step;
mod undo;

pub use servers::{Failed, Servers};

use std::path::Path;

use self::sandbox::Sandbox;
use crate::diagnostic::Report;
use crate::disk::Disk;
use crate::map::suite::{Suite, Test};

/// Runs one test in a new sandbox, and stops at the first step that fails.
pub fn run_test(
    test: &Test,
    suite: &Suite,
    map: &Path,
    servers: &Servers,
    disk: &mut Disk,
    report: &mut Report,
) -> Result<(), Failed> {
    let setups = [&suite.setup, &test.setup];
    let sandbox = Sandbox::build(map, setups, servers, test.steps[0].span, disk, report)?;
    let mut latest_request = None;
    for step in &test.steps {
        let running = servers.until_stopped(step::run(step, &sandbox, &mut latest_request));
        if let Err(mut mismatch) = sandbox.runtime.block_on(running)? {
            for (_, data) in &sandbox.on_servers {
                if let Some(problem) = &data.trigger_problem {
                    mismatch.hint += &format!("\nthe triggers for undo are missing: {problem}");
                }
                for object in data.isolation.left_out() {
                    mismatch.hint += &format!(
                        "\nthe test lacks {object}, because the account may not read its definition"
                    );
                }
            }
            report
                .error("test-failed", mismatch.span, mismatch.message)
                .hint(mismatch.hint);
            return Err(Failed::Reported);
        }
    }
    Ok(())
}
