//! Helpers for the commands that use the state database.

use std::path::{Path, PathBuf};

use super::{CommandResult, Exit, or_print_errors, print_to_stderr};
use crate::call::Failure;
use crate::compile::state_settings;
use crate::disk::Disk;
use crate::plan::JournalSettings;
use crate::runtime::{StateLocation, Stores};
use crate::sources::{BACKGROUND, Environment};
use crate::store::Store;

#[derive(clap::Args)]
pub struct StateFolder {
    /// The folder for tokens and the journal, unless the map has `state.postgres` [default: .routegate beside the map]
    #[arg(id = "state", long = "state", value_name = "DIR", global = true)]
    path: Option<PathBuf>,
}

impl StateFolder {
    pub fn location<'a>(&'a self, map: &'a Path) -> StateLocation<'a> {
        self.path
            .as_deref()
            .map_or(StateLocation::BesideMap(map), StateLocation::Folder)
    }
}

/// Opens the map's state database, runs `work` on it and closes it.
pub fn with_store(
    map: &Path,
    folder: &StateFolder,
    work: impl AsyncFnOnce(&Store, JournalSettings) -> CommandResult,
) -> CommandResult {
    let (settings, mut report) = state_settings(map, &mut Disk::default());
    let (state, journal) = or_print_errors(settings, &report)?;
    let stores = Stores::bind(
        &state,
        folder.location(map),
        &mut Environment::default(),
        &mut report,
    );
    let Stores { store, warning, .. } = or_print_errors(stores, &report)?;
    if let Some(warning) = warning {
        print_to_stderr(&format!("warning: {warning}\n"));
    }
    let outcome = BACKGROUND.block_on(work(&store, journal));
    store.close();
    outcome
}

/// Fails if the store's file does not exist. An empty result from a new store would hide that the
/// server keeps its state elsewhere.
pub fn require_existing(store: &Store) -> CommandResult {
    let Some(file) = store.missing_file() else {
        return Ok(());
    };
    Err(Exit::Failure(format!(
        "there is no state at `{}`; give the `-c` and `--state` that `serve` has",
        file.display()
    )))
}

impl From<Failure> for Exit {
    fn from(failure: Failure) -> Self {
        Self::Failure(format!(
            "the state store cannot be used: {}",
            failure.for_operator()
        ))
    }
}
