//! `routegate rights`: prints who may call what.

use std::path::Path;

use jiff::Timestamp;
use serde_json::json;

use super::{CommandResult, ReviewFormat, caller_named, compile_plan, print};
use crate::review::{Policy, RightsReport};

/// Show who may call what, and why
///
/// `+` marks a caller who may. `-` marks one who has the groups, and whom something else stops.
#[derive(clap::Args)]
pub struct Rights {
    /// How to print them
    #[arg(long, value_enum, default_value_t = ReviewFormat::Text)]
    format: ReviewFormat,
    /// Only this user's
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
}

impl Rights {
    pub fn run(self, map: &Path) -> CommandResult {
        let plan = compile_plan(map)?;
        let caller = self
            .user
            .as_deref()
            .map(|name| caller_named(&plan, name))
            .transpose()?;
        // A licence file is rarely present where maps are reviewed, so it is assumed to exist.
        let policy = Policy::new(&plan, plan.gate.state(Timestamp::now(), true));
        let report = RightsReport::of(&policy, caller.as_deref());
        print(&match self.format {
            ReviewFormat::Text => report.to_text(),
            ReviewFormat::Json => format!("{}\n", json!(report)),
            ReviewFormat::Markdown => report.to_markdown(),
        })
    }
}
