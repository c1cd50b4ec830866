//! Remembers what each server of the serving gateway offered when it was last asked.
//!
//! The offers are kept, and not the findings, so an edited map is compared at once even while its
//! server is not running.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::wording::Wording;
use super::{NO_SECRETS, Offer};
use crate::call::Failure;
use crate::plan::{Plan, SourceId};
use crate::review::source_meaning;
use crate::sources::mcp::Server;
use crate::store::now;

/// What is known of each server, by its source's name. It lasts across reloads.
#[derive(Default)]
pub struct Comparisons(Mutex<HashMap<String, Entry>>);

#[derive(Default)]
struct Entry {
    /// Which server the name stood for.
    meaning: Value,
    latest: Latest,
}

#[derive(Clone, Default)]
pub struct Latest {
    /// The last offer, with its time.
    pub offer: Option<(i64, Arc<Offer>)>,
    /// The time and cause of a failure that came after the last offer.
    pub failure: Option<(i64, String)>,
    /// Whether an admin has asked for a comparison that has not ended yet.
    pub is_requested: bool,
}

impl Comparisons {
    /// Returns what is known of the plan's server at `index`.
    pub fn latest(&self, plan: &Plan, index: usize) -> Latest {
        let meaning = source_meaning(SourceId::Server(index), plan);
        let entries = self.0.lock();
        let Some(entry) = entries.get(&plan.servers[index].name) else {
            return Latest::default();
        };
        let mut latest = entry.latest.clone();
        if entry.meaning != meaning {
            (latest.offer, latest.failure) = (None, None);
        }
        latest
            .offer
            .take_if(|(_, offer)| !offer.is_enough_for(plan, index));
        latest
    }

    /// Asks for a comparison of every server, for which a server may be started.
    pub fn request_all(&self, plan: &Plan) {
        let mut entries = self.0.lock();
        for source in &plan.servers {
            entries
                .entry(source.name.clone())
                .or_default()
                .latest
                .is_requested = true;
        }
    }

    pub fn is_requested(&self, source: &str) -> bool {
        self.0
            .lock()
            .get(source)
            .is_some_and(|entry| entry.latest.is_requested)
    }

    pub fn forget_removed_sources(&self, plan: &Plan) {
        self.0
            .lock()
            .retain(|name, _| plan.servers.iter().any(|source| source.name == *name));
    }

    /// Asks the server over an open session. Without one, it opens one only if that was requested.
    /// Returns whether the server was asked.
    pub async fn refresh(&self, plan: &Plan, index: usize, servers: &[Server]) -> bool {
        let name = &plan.servers[index].name;
        let was_requested = self.is_requested(name);
        let Some(fetched) = fetch(plan, index, servers, was_requested).await else {
            return false;
        };
        let meaning = source_meaning(SourceId::Server(index), plan);
        let mut entries = self.0.lock();
        let entry = entries.entry(name.clone()).or_default();
        if entry.meaning != meaning {
            (entry.meaning, entry.latest.offer) = (meaning, None);
        }
        entry.latest.is_requested &= !was_requested;
        entry.latest.failure = None;
        match fetched {
            Ok(offer) => entry.latest.offer = Some((now(), offer.into())),
            Err(cause) => entry.latest.failure = Some((now(), cause)),
        }
        true
    }
}

async fn fetch(
    plan: &Plan,
    index: usize,
    servers: &[Server],
    may_start: bool,
) -> Option<Result<Offer, String>> {
    let describe = |failure: Failure| Wording(servers).text(&failure.for_operator());
    for server in servers {
        if let Some(fetched) = Offer::fetch_if_open(plan, index, server).await {
            return Some(fetched.map_err(describe));
        }
    }
    match servers.first() {
        _ if !may_start => None,
        Some(server) => Some(Offer::fetch(plan, index, server).await.map_err(describe)),
        None => Some(Err(NO_SECRETS.into())),
    }
}
