//! Where a process keeps its state. This is settled when it starts.

use std::path::Path;

use crate::diagnostic::{Report, Spanned};
use crate::plan::{Setting, StateSettings};
use crate::sources::{Binding, variable};
use crate::store::folder::{self, StateFolder};
use crate::store::{Redis, Store};

/// Where the state is, unless the map has `state.postgres`.
#[derive(Clone, Copy)]
pub enum StateLocation<'a> {
    Folder(&'a Path),
    BesideMap(&'a Path),
}

pub struct Stores {
    pub store: Store,
    pub redis: Option<Redis>,
    /// About where the store was found, for the command to show.
    pub warning: Option<String>,
    addresses: [Option<String>; 2],
}

impl Stores {
    /// An address that is empty counts as not given.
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
        let (store, warning) = match (&addresses[0], location) {
            (Some(url), _) => (Store::on_postgres(url, &settings.folder), None),
            (None, StateLocation::Folder(folder)) => (Store::in_folder(folder), None),
            (None, StateLocation::BesideMap(map)) => {
                let StateFolder { path, warning } = folder::find(map, settings);
                (Store::in_folder(&path), warning)
            }
        };
        let store = binding.usable(span(&settings.postgres), store)?;
        let redis = binding.usable(
            span(&settings.redis),
            addresses[1].as_deref().map(Redis::new).transpose(),
        )?;
        Some(Self {
            store,
            redis,
            warning,
            addresses,
        })
    }

    /// Moving would refill every limit, and could bring a revoked token back.
    pub(super) fn warn_if_moved(&self, settings: &StateSettings, report: &mut Report) {
        if expand_addresses(
            settings,
            &mut Binding {
                name: "state",
                report: &mut Report::default(),
            },
        )
        .as_ref()
            != Some(&self.addresses)
        {
            let span = settings
                .postgres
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

fn expand_addresses(
    settings: &StateSettings,
    binding: &mut Binding,
) -> Option<[Option<String>; 2]> {
    let mut address = |setting: &Option<Spanned<Setting>>| match setting {
        Some(setting) => binding
            .expanded(setting, setting.expand_url(variable))
            .map(|url| Some(url).filter(|url| !url.is_empty())),
        None => Some(None),
    };
    Some([address(&settings.postgres)?, address(&settings.redis)?])
}
