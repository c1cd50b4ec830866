use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::{Exit, Format, Outcome, plan_of, print};
use crate::plan::{KeySet, Plan};
use crate::review::{self, Impact, Policy, Surroundings};
use crate::runtime::has_license_file;

/// Compare two maps by meaning: who gains or loses what, and what breaks callers
///
/// Each map is read with its own includes and templates. Exits with 1 if either has an error.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git worktree add /tmp/base main\n  routegate diff /tmp/base/routes.yaml routes.yaml --fail-on widened,review"
)]
pub struct Diff {
    old: PathBuf,
    new: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with 1 if there is such a change; may be repeated
    #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',')]
    fail_on: Vec<Alarm>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Alarm {
    /// Somebody may do what was refused
    Widened,
    /// A call that worked would fail
    Breaking,
    /// A change that only a person can judge
    Review,
}

impl Diff {
    pub fn run(self) -> Outcome {
        let (old, new) = (plan_of(&self.old)?, plan_of(&self.new)?);
        // A licence file that is missing here may be there in production, and must hide no gain.
        let both_lack_it = new.gate.license_file().is_some() && !has_license_file(&new);
        let before = policy(&self.old, &old, both_lack_it || has_license_file(&old));
        let diff = review::diff(&before, &policy(&self.new, &new, true));
        print(&match self.format {
            Format::Text => diff.to_text(),
            Format::Json => format!("{}\n", diff.to_json()),
            Format::Markdown => diff.to_markdown(),
        })?;
        let impact = |alarm: &Alarm| match alarm {
            Alarm::Widened => Impact::Widened,
            Alarm::Breaking => Impact::Breaking,
            Alarm::Review => Impact::Review,
        };
        if self
            .fail_on
            .iter()
            .any(|alarm| diff.count(impact(alarm)) > 0)
        {
            Err(Exit::Findings)
        } else {
            Ok(())
        }
    }
}

fn policy<'a>(map: &Path, plan: &'a Plan, has_license_file: bool) -> Policy<'a> {
    let mut policy = Policy::new(plan, plan.gate.state(Timestamp::now(), has_license_file));
    let folder = map.parent().map(Path::to_owned).unwrap_or_default();
    policy.surroundings = Surroundings {
        folder,
        signing_keys: signing_keys(plan).unwrap_or_default(),
    };
    policy
}

fn signing_keys(plan: &Plan) -> Option<Vec<Value>> {
    let jwt = plan.jwt.as_ref()?;
    let KeySet::File(folder) = &jwt.keys else {
        return None;
    };
    let text = std::fs::read_to_string(folder.join(jwt.keys_at.literal()?)).ok()?;
    serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()?["keys"]
        .as_array()
        .cloned()
}
