//! Fetches a server's lists, and finds in them what a `forward` names.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::call::Failure;
use crate::import::mcp::Definition;
use crate::memory::Account;
use crate::plan::{Deadline, Plan, PublicationKind, Target};
use crate::sources::mcp::{ListKind, Server, Terms};

/// This leaves time for a launcher such as `npx` to download the server.
const TIMEOUT: Duration = Duration::from_secs(120);
const TIMEOUT_IF_OPEN: Duration = Duration::from_secs(20);
const MAX_PAGE_BYTES: usize = 32 << 20;
/// The name under which a comparison has a session of its own, if each caller has one.
const CALLER: &str = "\0server-drift";

/// A server may list several entries under one name.
type Entries = BTreeMap<String, Vec<Value>>;

/// The entries of a server's lists. It has only the kinds that a plan needed.
pub struct Offer(Vec<(PublicationKind, Entries)>);

impl Offer {
    /// Asks the server for what the plan's source at `index` needs, and starts it if necessary.
    pub async fn fetch(plan: &Plan, index: usize, server: &Server) -> Result<Self, Failure> {
        let terms = terms(TIMEOUT);
        let mut offer = Self(Vec::new());
        for (kind, list) in needed_lists(plan, index) {
            offer.add(kind, server.list(list, terms).await?);
        }
        Ok(offer)
    }

    /// Like `fetch`, but returns `None` if no session is open, and keeps none open.
    pub async fn fetch_if_open(
        plan: &Plan,
        index: usize,
        server: &Server,
    ) -> Option<Result<Self, Failure>> {
        let terms = terms(TIMEOUT_IF_OPEN);
        let mut offer = Self(Vec::new());
        for (kind, list) in needed_lists(plan, index) {
            match server.list_if_open(list, terms).await? {
                Ok(entries) => offer.add(kind, entries),
                Err(failure) => return Some(Err(failure)),
            }
        }
        Some(Ok(offer))
    }

    /// Whether it has each kind that this plan needs. It may have been fetched for an earlier one.
    pub fn is_enough_for(&self, plan: &Plan, index: usize) -> bool {
        needed_lists(plan, index)
            .iter()
            .all(|(kind, _)| self.entries(*kind).is_some())
    }

    fn add(&mut self, kind: PublicationKind, list: Vec<Value>) {
        // The two lists of resources come one after the other.
        let mut entries = self
            .0
            .pop_if(|(last, _)| *last == kind)
            .map_or_else(Entries::new, |(_, it)| it);
        for entry in list {
            if let Some(target) = Definition::target_of(kind, &entry) {
                entries.entry(target.into()).or_default().push(entry);
            }
        }
        self.0.push((kind, entries));
    }

    fn entries(&self, kind: PublicationKind) -> Option<&Entries> {
        let mut lists = self.0.iter();
        lists.find_map(|(listed, entries)| (*listed == kind).then_some(entries))
    }

    /// Returns each entry of a kind, with its name or URI.
    pub(super) fn all(&self, kind: PublicationKind) -> impl Iterator<Item = (&str, &Value)> {
        let named = self.entries(kind).into_iter().flatten();
        named.flat_map(|(name, entries)| entries.iter().map(|entry| (name.as_str(), entry)))
    }

    /// Returns the entries that have exactly the target's name or URI.
    pub(super) fn named(&self, target: &Target) -> Vec<&Value> {
        let entries = self.entries(target.kind());
        entries
            .and_then(|it| it.get(target.name()))
            .into_iter()
            .flatten()
            .collect()
    }

    /// A route may forward one URI of a server's template, or a template for URIs that the server
    /// lists one by one. Returns the entries that a resource is related to in either way.
    pub(super) fn related(&self, target: &Target) -> Vec<&Value> {
        let Target::Resource(uri) = target else {
            return Vec::new();
        };
        let is_related = |listed: &str| fits(&uri.text, listed) || fits(listed, &uri.text);
        let all = self.all(target.kind());
        all.filter(|(listed, _)| is_related(listed))
            .map(|(_, entry)| entry)
            .collect()
    }
}

fn terms(timeout: Duration) -> Terms<'static> {
    Terms {
        memory: Account::UNCOUNTED,
        caller: CALLER,
        writes: false,
        max_bytes: MAX_PAGE_BYTES,
        deadline: Deadline::after(timeout),
        progress: None,
    }
}

/// The tools are always needed, to find those that no route forwards.
fn needed_lists(plan: &Plan, index: usize) -> Vec<(PublicationKind, ListKind)> {
    let mut lists = vec![
        (PublicationKind::Tool, ListKind::Tools),
        (PublicationKind::Prompt, ListKind::Prompts),
        (PublicationKind::Resource, ListKind::Resources),
        (PublicationKind::Resource, ListKind::ResourceTemplates),
    ];
    lists.retain(|(kind, _)| {
        *kind == PublicationKind::Tool
            || plan.forwards_to(index).any(|it| it.target.kind() == *kind)
    });
    lists
}

/// Whether the text fits a template in which each `{…}` stands for any text.
fn fits(text: &str, template: &str) -> bool {
    let mut literals = template.split(['{', '}']).step_by(2);
    let Some(rest) = text.strip_prefix(literals.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = literals.clone().last() else {
        return rest.is_empty();
    };
    let after = |rest: &'_ str, literal: &str| rest.find(literal).map(|at| at + literal.len());
    let end = literals.try_fold(0, |start, literal| {
        Some(start + after(&rest[start..], literal)?)
    });
    end.is_some() && rest.ends_with(last)
}
