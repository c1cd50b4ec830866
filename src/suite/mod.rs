//! `routegate test`: calls through the real pipeline, on throwaway data and canned answers.

mod canned;
mod judge;
mod sandbox;
mod step;

use std::path::Path;

use self::sandbox::Sandbox;
use crate::diagnostic::Report;
use crate::files::Disk;
use crate::map::suite::{Suite, Test};

/// Runs one test on a new sandbox, and stops at the first step that fails. Failures go into `report`.
pub fn passes(
    test: &Test,
    suite: &Suite,
    map: &Path,
    disk: &mut Disk,
    report: &mut Report,
) -> bool {
    let Some(sandbox) = Sandbox::build(
        map,
        [&suite.stage, &test.stage],
        test.steps[0].span,
        disk,
        report,
    ) else {
        return false;
    };
    test.steps.iter().all(
        |step| match sandbox.runtime.block_on(step::run(step, &sandbox)) {
            Ok(()) => true,
            Err(mismatch) => {
                report
                    .error("test-failed", mismatch.span, mismatch.message)
                    .hint(mismatch.hint);
                false
            }
        },
    )
}
