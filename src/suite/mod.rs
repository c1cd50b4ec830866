//! `routegate test`: runs calls through the real pipeline, with temporary data and mock upstreams.

mod compare;
mod mocks;
mod sandbox;
mod server_mocks;
mod step;
mod undo;

use std::path::Path;

use self::sandbox::Sandbox;
use crate::diagnostic::Report;
use crate::disk::Disk;
use crate::map::suite::{Suite, Test};

/// Runs one test in a new sandbox, and stops at the first step that fails. Failures are added to
/// `report`.
pub fn run_test(
    test: &Test,
    suite: &Suite,
    map: &Path,
    disk: &mut Disk,
    report: &mut Report,
) -> bool {
    let Some(sandbox) = Sandbox::build(
        map,
        [&suite.setup, &test.setup],
        test.steps[0].span,
        disk,
        report,
    ) else {
        return false;
    };
    let mut latest_request = None;
    for step in &test.steps {
        if let Err(mismatch) =
            sandbox
                .runtime
                .block_on(step::run(step, &sandbox, &mut latest_request))
        {
            report
                .error("test-failed", mismatch.span, mismatch.message)
                .hint(mismatch.hint);
            return false;
        }
    }
    true
}
