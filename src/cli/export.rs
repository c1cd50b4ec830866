//! `routegate export`: prints the map's OpenAPI description, or the JSON Schema of a map.

use std::path::Path;

use super::{CommandResult, caller_named, compile_plan, print};
use crate::export;
use crate::runtime::gate_now;

/// Print a description of the map for other tools
#[derive(clap::Subcommand)]
pub enum Export {
    /// Print OpenAPI 3.1 of the routes, as JSON
    Openapi {
        /// Describe only what this user may call [default: every route that is switched on]
        #[arg(long = "as", value_name = "USER")]
        user: Option<String>,
    },
    /// Print the JSON Schema of a route map, for completion in editors
    Schema,
}

impl Export {
    pub fn run(self, map: &Path) -> CommandResult {
        let Self::Openapi { user } = self else {
            return print(&format!("{:#}\n", export::map_schema()));
        };
        let plan = compile_plan(map)?;
        let caller = user
            .as_deref()
            .map(|name| caller_named(&plan, name))
            .transpose()?;
        let rights = caller.as_ref().map(|caller| &caller.rights);
        let description = export::openapi(&plan, gate_now(&plan), rights);
        print(&format!("{description:#}\n"))
    }
}
