use std::path::Path;

use jiff::Timestamp;
use serde_json::json;

use super::{Format, Outcome, caller_named, plan_of, print};
use crate::review::{Matrix, Policy};

/// Show who may call what, and why
///
/// `+` marks a caller who may. `-` marks one who has the groups, and whom something else stops.
#[derive(clap::Args)]
pub struct Rights {
    /// How to print them
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Only this user's
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
}

impl Rights {
    pub fn run(self, map: &Path) -> Outcome {
        let plan = plan_of(map)?;
        let caller = self
            .user
            .as_deref()
            .map(|name| caller_named(&plan, name))
            .transpose()?;
        // A licence file is seldom where maps are reviewed, so it is taken to be there.
        let policy = Policy::new(&plan, plan.gate.state(Timestamp::now(), true));
        let matrix = Matrix::of(&policy, caller.as_deref());
        print(&match self.format {
            Format::Text => matrix.to_text(),
            Format::Json => format!("{}\n", json!(matrix)),
            Format::Markdown => matrix.to_markdown(),
        })
    }
}
