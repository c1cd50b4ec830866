//! Where a process keeps its state. This is settled when it starts.

use std::path::Path;

use super::sources::Binding;
use super::variable;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Setting, StateSettings};
use crate::store::{Redis, Store};

const DEFAULT_FOLDER: &str = ".routegate";

pub struct Stores {
    pub store: Store,
    pub redis: Option<Redis>,
    addresses: [Option<String>; 2],
}

impl Stores {
    /// `folder` is what `--state` gives. An address that is empty counts as not given.
    pub fn bind(settings: &StateSettings, folder: Option<&Path>, report: &mut Report) -> Option<Self> {
        let mut binding = Binding { name: "state", report };
        let addresses = addresses(settings, &mut binding)?;
        let span =
            |setting: &Option<Spanned<Setting>>| setting.as_ref().map(|setting| setting.span).unwrap_or_default();
        let store = match &addresses[0] {
            Some(url) => Store::on_postgres(url, &settings.folder),
            None => Store::in_folder(folder.unwrap_or(&settings.folder.join(DEFAULT_FOLDER))),
        };
        let store = binding.usable(span(&settings.postgres), store)?;
        let redis = binding.usable(span(&settings.redis), addresses[1].as_deref().map(Redis::new).transpose())?;
        Some(Self { store, redis, addresses })
    }

    /// Moving would refill every limit, and could bring a revoked token back.
    pub(super) fn warn_if_moved(&self, settings: &StateSettings, report: &mut Report) {
        if addresses(settings, &mut Binding { name: "state", report: &mut Report::default() }).as_ref()
            != Some(&self.addresses)
        {
            let span = settings.postgres.as_ref().or(settings.redis.as_ref()).map(|setting| setting.span);
            let moved = report.warning(
                "restart-needed",
                span.unwrap_or_default(),
                "`state` has changed, and the old one is still in use",
            );
            moved.hint("restart the gateway to move to the new one");
        }
    }
}

fn addresses(settings: &StateSettings, binding: &mut Binding) -> Option<[Option<String>; 2]> {
    let mut address = |setting: &Option<Spanned<Setting>>| match setting {
        Some(setting) => {
            binding.expanded(setting, setting.expand_url(variable)).map(|url| Some(url).filter(|url| !url.is_empty()))
        }
        None => Some(None),
    };
    Some([address(&settings.postgres)?, address(&settings.redis)?])
}
