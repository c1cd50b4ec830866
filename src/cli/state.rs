//! What the commands that use stored state share.

use std::path::{Path, PathBuf};

use super::{Exit, Outcome, remark, usable};
use crate::call::Failure;
use crate::compile::state_settings;
use crate::files::Disk;
use crate::plan::JournalSettings;
use crate::runtime::{StatePlace, Stores};
use crate::sources::BACKGROUND;
use crate::store::Store;

#[derive(clap::Args)]
pub struct StateFolder {
    /// The folder for tokens and the journal, unless the map has `state.postgres` [default: .routegate beside the map]
    #[arg(id = "state", long = "state", value_name = "DIR", global = true)]
    path: Option<PathBuf>,
}

impl StateFolder {
    pub fn place<'a>(&'a self, map: &'a Path) -> StatePlace<'a> {
        self.path
            .as_deref()
            .map_or(StatePlace::BesideMap(map), StatePlace::Folder)
    }
}

pub fn with_store(
    map: &Path,
    folder: &StateFolder,
    work: impl AsyncFnOnce(&Store, JournalSettings) -> Outcome,
) -> Outcome {
    let (settings, mut report) = state_settings(map, &mut Disk::default());
    let (state, journal) = usable(settings, &report)?;
    let Stores { store, warning, .. } = usable(
        Stores::bind(&state, folder.place(map), &mut report),
        &report,
    )?;
    if let Some(warning) = warning {
        remark(&format!("warning: {warning}\n"));
    }
    let outcome = BACKGROUND.block_on(work(&store, journal));
    store.close();
    outcome
}

/// An empty answer from a new store would hide that the server keeps its state elsewhere.
pub fn require_existing(store: &Store) -> Outcome {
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
