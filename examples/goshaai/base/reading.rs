//! Reads the rows of a set under a user's rights, and filters and orders them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Value, json};

use super::address::Options;
use super::configuration::{Configuration, Role, Set};
use super::data::{Data, identity};
use super::filter;
use super::refusal::{Outcome, Refusal};
use super::terms::Term;
use super::tokens::Sort;
use super::users::User;
use super::values::{Property, Type, compare, text};

/// What one request sees.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub configuration: &'a Configuration,
    pub data: &'a Data,
    pub user: &'a User,
    pub ignores_filters: bool,
    pub ignores_order: bool,
    /// Differs between requests, and decides the order that `$orderby` leaves open.
    pub shuffle: usize,
}

pub type Row<'a> = Cow<'a, Value>;

impl<'a> View<'a> {
    /// Returns each row of a set, and whether the user may see it.
    fn rows(self, set: &Set) -> Vec<(Row<'a>, bool)> {
        let object = &set.object;
        let stored =
            (self.data.rows(&object.name)).map(|row| (row, self.user.may_see(&object.name, row)));
        match &set.role {
            Role::Stored | Role::Records => stored
                .map(|(row, allowed)| (Cow::Borrowed(row), allowed))
                .collect(),
            Role::Section(name) => stored
                .flat_map(|(owner, allowed)| {
                    let lines = owner[name].as_array().into_iter().flatten();
                    lines.map(move |line| (Cow::Borrowed(line), allowed))
                })
                .collect(),
            Role::RecordSets => {
                let mut groups = BTreeMap::<_, Vec<_>>::new();
                for (record, allowed) in stored {
                    groups
                        .entry(identity(&set.key, record))
                        .or_default()
                        .push((record, allowed));
                }
                let record_set = |records: Vec<(&Value, bool)>| {
                    let mut row = pick(&set.key, records[0].0);
                    row["RecordSet"] = records
                        .iter()
                        .map(|(record, _)| (*record).clone())
                        .collect();
                    (Cow::Owned(row), records.iter().all(|(_, allowed)| *allowed))
                };
                groups.into_values().map(record_set).collect()
            }
        }
    }

    pub fn one(self, set: &Set, key: &Value) -> Outcome<Row<'a>> {
        let wanted = identity(&set.key, key);
        let found = match set.role {
            Role::Stored => (self.data.get(&set.name, &wanted))
                .map(|row| (Cow::Borrowed(row), self.user.may_see(&set.name, row))),
            _ => self
                .rows(set)
                .into_iter()
                .find(|(row, _)| identity(&set.key, row) == wanted),
        };
        let (row, allowed) = found.ok_or_else(Refusal::no_entity)?;
        allowed.then_some(row).ok_or_else(Refusal::rights)
    }

    /// One forbidden row among those that match fails the whole read, unless `allowedOnly` is set.
    pub fn matching(
        self,
        set: &Set,
        condition: Option<Term>,
        options: &Options,
    ) -> Outcome<Vec<Row<'a>>> {
        let mut rows = self.rows(set);
        rows.retain(|(row, _)| condition.as_ref().is_none_or(|term| term.holds(row)));
        if options.parsed("allowedOnly")? == Some(true) {
            rows.retain(|(_, allowed)| *allowed);
        }
        rows.into_iter()
            .map(|(row, allowed)| allowed.then_some(row).ok_or_else(Refusal::rights))
            .collect()
    }

    pub fn condition(
        self,
        properties: &[Property],
        source: Option<&str>,
    ) -> Outcome<Option<Term<'a>>> {
        (source.filter(|_| !self.ignores_filters))
            .map(|source| filter::condition(self, properties, source))
            .transpose()
    }

    pub fn order(
        self,
        properties: &[Property],
        rows: Vec<Row<'a>>,
        options: &Options,
    ) -> Outcome<Vec<Row<'a>>> {
        let mut order = Vec::new();
        for item in options.list("$orderby") {
            let (path, direction) = item.split_once(' ').unwrap_or((item, "asc"));
            let term = filter::path(self, properties, path)?;
            if term.sort == Sort::Rows || !["asc", "desc"].contains(&direction) {
                return Err(Refusal::option(item));
            }
            order.push((term, direction == "desc"));
        }
        if self.ignores_order {
            order.clear();
        }
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut keyed: Vec<_> = (rows.into_iter().enumerate())
            .map(|(position, row)| {
                let values: Vec<_> = order.iter().map(|(term, _)| (term.value)(&row)).collect();
                (values, hasher.hash_one((self.shuffle, position)), row)
            })
            .collect();
        keyed.sort_by(|left, right| {
            (left.0.iter().zip(&right.0).zip(&order))
                .map(|((left, right), (_, descending))| match descending {
                    true => compare(right, left),
                    false => compare(left, right),
                })
                .fold(Ordering::Equal, Ordering::then)
                .then(left.1.cmp(&right.1))
        });
        Ok(keyed.into_iter().map(|(_, _, row)| row).collect())
    }
}

pub fn pick(properties: &[Property], row: &Value) -> Value {
    let mut picked = json!({});
    for Property { name, .. } in properties {
        picked[name] = row[name].clone();
    }
    picked
}

/// Returns the address of a row below the root, without percent-encoding.
pub fn address_of(set: &Set, row: &Value) -> String {
    let literal = |Property { name, kind }: &Property| match (kind, &row[name]) {
        (Type::Guid | Type::Reference(_), value) => format!("guid'{}'", text(value)),
        (Type::Date, value) => format!("datetime'{}'", text(value)),
        (Type::Int64, value) => text(value).to_owned(),
        (_, Value::String(value)) => format!("'{}'", value.replace('\'', "''")),
        (_, value) => value.to_string(),
    };
    let parts: Vec<_> = match &set.key[..] {
        [only] => vec![literal(only)],
        parts => parts
            .iter()
            .map(|part| format!("{}={}", part.name, literal(part)))
            .collect(),
    };
    format!("{}({})", set.name, parts.join(","))
}
