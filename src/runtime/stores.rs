//! Opens the stores in which a process keeps its state. Only their passwords can change while
//! it runs.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use crate::diagnostic::{Report, Spanned};
use crate::plan::{Expanded, Setting, StateSettings};
use crate::sources::{Binding, Environment};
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
    pub store: Arc<Store>,
    pub redis: Option<Redis>,
    /// A warning about where the store was found, for the command to print.
    pub warning: Option<String>,
    addresses: Mutex<Addresses>,
}

/// The settings of the `state` section, with their variables expanded.
struct Addresses {
    database: Option<String>,
    redis: Option<String>,
    key: Option<String>,
}

impl Stores {
    /// An empty address counts as absent.
    pub fn bind(
        settings: &StateSettings,
        location: StateLocation,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Option<Self> {
        let mut binding = Binding {
            name: "state",
            environment,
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
        let store = match &addresses.key {
            Some(key) => binding.usable(span(&settings.key), store.with_key(key))?,
            None => store,
        };
        let redis = binding.usable(
            span(&settings.redis),
            addresses.redis.as_deref().map(Redis::new).transpose(),
        )?;
        Some(Self {
            store: Arc::new(store),
            redis,
            warning,
            addresses: Mutex::new(addresses),
        })
    }

    /// Takes up a changed password, and warns of any other change of `state`. Such a change is not
    /// applied, because it would reset every limit and could bring a revoked token back.
    pub(super) fn follow(
        &self,
        settings: &StateSettings,
        environment: &mut Environment,
        report: &mut Report,
    ) {
        let mut binding = Binding {
            name: "state",
            environment,
            report: &mut Report::default(),
        };
        let wanted = expand_addresses(settings, &mut binding);
        if !wanted.is_some_and(|wanted| self.rotate_passwords(wanted, &settings.folder)) {
            let span = settings
                .database
                .as_ref()
                .or(settings.redis.as_ref())
                .or(settings.key.as_ref())
                .map(|setting| setting.span);
            let moved = report.warning(
                "restart-needed",
                span.unwrap_or_default(),
                "`state` has changed, and the old one is still in use",
            );
            moved.hint("restart the gateway to move to the new one");
        }
    }

    /// Returns whether the stores now have the `wanted` addresses.
    fn rotate_passwords(&self, wanted: Addresses, folder: &Path) -> bool {
        let Addresses {
            database,
            redis,
            key,
        } = &mut *self.addresses.lock();
        let has_database = rotate(database, wanted.database, |url| {
            self.store.use_url(url, folder)
        });
        let has_redis = rotate(redis, wanted.redis, |url| {
            self.redis.iter().try_for_each(|redis| redis.use_url(url))
        });
        has_database && has_redis && *key == wanted.key
    }
}

/// Moves to the `wanted` URL if only its password is new. Returns whether that URL is now in use.
fn rotate(
    current: &mut Option<String>,
    wanted: Option<String>,
    use_url: impl FnOnce(&str) -> Result<(), String>,
) -> bool {
    if let (Some(old), Some(new)) = (&*current, &wanted)
        && old != new
        && without_password(old).is_some_and(|old| Some(old) == without_password(new))
        && use_url(new).is_ok()
    {
        current.clone_from(&wanted);
    }
    *current == wanted
}

fn without_password(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok()?;
    // This fails only for the URL of a socket, which has its password in the query.
    let _ = url.set_password(None);
    let mut options: Vec<_> = url.query_pairs().into_owned().collect();
    options.retain(|(name, _)| !matches!(name.as_str(), "password" | "pass"));
    url.query_pairs_mut().clear().extend_pairs(options);
    Some(url)
}

/// Returns `None` if a variable cannot be expanded.
fn expand_addresses(settings: &StateSettings, binding: &mut Binding) -> Option<Addresses> {
    let mut expand = |setting: &Option<Spanned<Setting>>, write: fn(&Expanded) -> String| {
        let Some(setting) = setting else {
            return Some(None);
        };
        let text = write(&binding.expand(setting)?);
        Some((!text.is_empty()).then_some(text))
    };
    Some(Addresses {
        database: expand(&settings.database, Expanded::url)?,
        redis: expand(&settings.redis, Expanded::url)?,
        key: expand(&settings.key, |key| key.text().trim().into())?,
    })
}
