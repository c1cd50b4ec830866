use std::path::Path;

use super::{Outcome, caller_named, print, usable};
use crate::compile::compile;
use crate::export;
use crate::runtime::{Disk, gate_now};

/// Print a description of the map for other tools
#[derive(clap::Subcommand)]
pub enum Export {
    /// Print OpenAPI 3.1 of the routes, as JSON
    Openapi {
        /// Describe only what this user may call [default: every route that is switched on]
        #[arg(long = "as", value_name = "USER")]
        user: Option<String>,
    },
}

impl Export {
    pub fn run(self, map: &Path) -> Outcome {
        let Self::Openapi { user } = self;
        let (plan, report) = compile(map, &mut Disk::default());
        let plan = usable(plan, &report)?;
        let caller = user.as_deref().map(|name| caller_named(&plan, name)).transpose()?;
        print(&format!("{:#}\n", export::openapi(&plan, gate_now(&plan), caller.as_ref().map(|caller| &caller.rights))))
    }
}
