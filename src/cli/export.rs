//! `routegate export`: prints the merged map, its OpenAPI description, its triggers, or the JSON
//! Schema of a map.

use std::path::Path;

use super::diff::policy;
use super::{
    CommandResult, Exit, caller_named, compile_plan, or_print_errors, print, print_to_stderr,
};
use crate::compile::{compile, compile_document};
use crate::diagnostic::quoted_list;
use crate::disk::Disk;
use crate::export::{self, MergedMap};
use crate::review;
use crate::runtime::gate_now;

/// Print a description of the map for other tools
#[derive(clap::Subcommand)]
pub enum Export {
    /// Print the map as one file, merged with the maps that it extends and the files that it includes
    ///
    /// Variables are left as they are written. A secret that is written in the map is not printed.
    Map,
    /// Print OpenAPI 3.1 of the routes, as JSON
    Openapi {
        /// Describe only what this user may call [default: every route that is switched on]
        #[arg(long = "as", value_name = "USER")]
        user: Option<String>,
    },
    /// Print the JSON Schema of a route map, for completion in editors
    Schema,
    /// Print the SQL script that lets PostgreSQL record rows for `undo: { tables }`
    ///
    /// Run it as the owner of the tables. Running it again is safe.
    Triggers {
        /// The source to print the script for [default: the only one that needs it]
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
    },
}

impl Export {
    pub fn run(self, map: &Path) -> CommandResult {
        match self {
            Self::Map => print_map(map),
            Self::Openapi { user } => print_openapi(map, user.as_deref()),
            Self::Schema => print(&format!("{:#}\n", export::map_schema())),
            Self::Triggers { source } => print_triggers(map, source.as_deref()),
        }
    }
}

fn print_map(path: &Path) -> CommandResult {
    let mut disk = Disk::default();
    let (compiled, report) = compile_document(path, &mut disk);
    let (document, plan) = or_print_errors(compiled, &report)?;
    let merged = MergedMap::new(&document, &mut disk, &report);
    let (text, mut notes) = merged.to_yaml();

    // A few paths cannot be written from another folder, so the merged map is compared with the
    // real one. Its diagnostics are not printed, because their excerpts could show a secret.
    disk.substitute(path, merged.to_yaml_with_secrets().into());
    match compile(path, &mut disk) {
        (Some(copy), _) => {
            let diff = review::diff(&policy(path, &plan, true), &policy(path, &copy, true));
            notes.extend(diff.changes.iter().map(|change| {
                let subject = &change.subject;
                format!("check the paths of `{subject}`: they now start from the root map's folder")
            }));
        }
        (None, _) => notes.push("the printed map lacks a file: `routegate lint` names it".into()),
    }
    for note in notes {
        print_to_stderr(&format!("warning: {note}\n"));
    }
    print(&text)
}

fn print_openapi(map: &Path, user: Option<&str>) -> CommandResult {
    let plan = compile_plan(map)?;
    let caller = user.map(|name| caller_named(&plan, name)).transpose()?;
    let rights = caller.as_ref().map(|caller| &caller.rights);
    let description = export::openapi(&plan, gate_now(&plan), rights);
    print(&format!("{description:#}\n"))
}

fn print_triggers(map: &Path, source: Option<&str>) -> CommandResult {
    let plan = compile_plan(map)?;
    if let Some(name) = source
        && plan.databases.iter().all(|database| database.name != name)
    {
        return Err(Exit::Usage(format!("the map has no database `{name}`")));
    }
    let mut scripts = export::trigger_scripts(&plan);
    scripts.retain(|(name, _)| source.is_none_or(|source| source == *name));
    match &scripts[..] {
        [] => print("-- No triggers are needed.\n"),
        [(_, script)] => print(script),
        several => {
            let names = quoted_list(several.iter().map(|(name, _)| *name));
            Err(Exit::Usage(format!(
                "each of {names} has a script of its own; choose one with --source"
            )))
        }
    }
}
