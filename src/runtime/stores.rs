//! Opens the stores in which a process keeps its state. They cannot change while it runs.

use std::path::Path;

use crate::diagnostic::{Report, Spanned};
use crate::plan::{Setting, StateSettings};
use crate::sources::{Binding, variable};
use crate::store::folder::{self, StateFolder};
use crate::store::{Redis, Store};

/// Where the state folder is. It is not used if the map has `state.postgres`.
#[derive(Clone, Copy)]
pub enum StateLocation<'a> {
    Folder(&'a Path),
    BesideMap(&'a Path),
}

/// The state database and, if the map names one, Redis.
pub struct Stores {
    pub store: Store,
    pub redis: Option<Redis>,
    /// A warning about where the store was found, for the command to print.
    pub warning: Option<String>,
    addresses: Addresses,
}

/// The URLs of the `state` section, with their variables expanded.
#[derive(PartialEq)]
struct Addresses {
    database: Option<String>,
    redis: Option<String>,
}

impl Stores {
    /// An empty address counts as absent.
    pub fn bind(
        settings: &StateSettings,
        location: StateLocation,
        report: &mut Report,
    ) -> Option<Self> {
        let mut binding = Binding {
            name: "state",
            report,
        };
        let addresses = expand_addresses(settings, &mut binding)?;
        let span = |setting: &Option<Spanned<Setting>>| {
            setting
                .as_ref()
                .map(|setting| setting.span)
                .unwrap_or_default()
        };
        let (store, warning) = match (&addresses.database, location) {
            (Some(url), _) => (Store::on_server(url, &settings.folder), None),
            (None, StateLocation::Folder(folder)) => (Store::in_folder(folder), None),
            (None, StateLocation::BesideMap(map)) => {
                let StateFolder { path, warning } = folder::find(map, settings);
                (Store::in_folder(&path), warning)
            }
        };
        let store = binding.usable(span(&settings.database), store)?;
        let redis = binding.usable(
            span(&settings.redis),
            addresses.redis.as_deref().map(Redis::new).transpose(),
        )?;
        Some(Self {
            store,
            redis,
            warning,
            addresses,
        })
    }

    /// Warns if a reload changes `state`. The change is not applied, because it would reset every
    /// limit and could bring a revoked token back.
    pub(super) fn warn_if_moved(&self, settings: &StateSettings, report: &mut Report) {
        let mut binding = Binding {
            name: "state",
            report: &mut Report::default(),
        };
        if expand_addresses(settings, &mut binding).as_ref() != Some(&self.addresses) {
            let span = settings
                .database
                .as_ref()
                .or(settings.redis.as_ref())
                .map(|setting| setting.span);
            let moved = report.warning(
                "restart-needed",
                span.unwrap_or_default(),
                "`state` has changed, and the old one is still in use",
            );
            moved.hint("restart the gateway to move to the new one");
        }
    }
}

/// Returns `None` if a variable cannot be expanded.
fn expand_addresses(settings: &StateSettings, binding: &mut Binding) -> Option<Addresses> {
    let mut expand = |setting: &Option<Spanned<Setting>>| {
        let Some(setting) = setting else {
            return Some(None);
        };
        let url = binding.expanded(setting, setting.expand_url(variable))?;
        Some((!url.is_empty()).then_some(url))
    };
    Some(Addresses {
        database: expand(&settings.database)?,
        redis: expand(&settings.redis)?,
    })
}
