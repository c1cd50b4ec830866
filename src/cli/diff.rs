//! `routegate diff`: compares what two maps allow.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::{CommandResult, Exit, ReviewFormat, compile_plan, print};
use crate::plan::{KeySet, Plan};
use crate::review::{self, DiskContext, Impact, Policy};
use crate::runtime::has_license_file;

/// Compare two maps by meaning: who gains or loses what, and what breaks callers
///
/// Each map is read with its own bases, includes and templates. Exits with 1 if either has an error.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git worktree add /tmp/base main\n  routegate diff /tmp/base/routes.yaml routes.yaml --fail-on widened,review"
)]
pub struct Diff {
    old: PathBuf,
    new: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value_t = ReviewFormat::Text)]
    format: ReviewFormat,
    /// Exit with 1 if there is such a change; may be repeated
    #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',')]
    fail_on: Vec<ChangeKind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ChangeKind {
    /// Somebody may do what was refused
    Widened,
    /// A call that worked would fail
    Breaking,
    /// A change that only a person can judge
    Review,
}

impl Diff {
    pub fn run(self) -> CommandResult {
        let old = compile_plan(&self.old)?;
        let new = compile_plan(&self.new)?;
        // A licence file that is missing here may exist in production, and its absence must not
        // hide new rights. So the new map always counts as licensed. If its file is missing, the
        // old map counts as licensed too.
        let new_lacks_file = new.gate.license_file().is_some() && !has_license_file(&new);
        let before = policy(&self.old, &old, new_lacks_file || has_license_file(&old));
        let diff = review::diff(&before, &policy(&self.new, &new, true));
        print(&match self.format {
            ReviewFormat::Text => diff.to_text(),
            ReviewFormat::Json => format!("{}\n", diff.to_json()),
            ReviewFormat::Markdown => diff.to_markdown(),
        })?;
        let impact = |kind: &ChangeKind| match kind {
            ChangeKind::Widened => Impact::Widened,
            ChangeKind::Breaking => Impact::Breaking,
            ChangeKind::Review => Impact::Review,
        };
        if self.fail_on.iter().any(|kind| diff.count(impact(kind)) > 0) {
            Err(Exit::Findings)
        } else {
            Ok(())
        }
    }
}

pub(super) fn policy<'a>(map: &Path, plan: &'a Plan, has_license_file: bool) -> Policy<'a> {
    let mut policy = Policy::new(plan, plan.gate.state(Timestamp::now(), has_license_file));
    let folder = map.parent().map(Path::to_owned).unwrap_or_default();
    policy.disk = DiskContext {
        folder,
        signing_keys: signing_keys(plan).unwrap_or_default(),
    };
    policy
}

/// Returns the keys in `auth.jwt.jwks_file`, if its path has no variable and it can be read.
fn signing_keys(plan: &Plan) -> Option<Vec<Value>> {
    let jwt = plan.jwt.as_ref()?;
    let KeySet::File(folder) = &jwt.keys else {
        return None;
    };
    let text = std::fs::read_to_string(folder.join(jwt.keys_location.literal()?)).ok()?;
    serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()?["keys"]
        .as_array()
        .cloned()
}
