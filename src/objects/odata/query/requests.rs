//! Fits the filters of a source into URLs. A filter that does not fit is left out, which only lets
//! more rows in. This file does no I/O.

use serde_json::Value;

use super::source::{Rule, Shape, Source};
use super::translate::{Translator, Wanted};
use crate::call::url_encoded;
use crate::objects::query::outline::Predicate;
use crate::sources::odata::{Address, Filter, Property, Schema};

/// IIS refuses a query of more than 2,048 bytes. This leaves room for the options of every list.
const MAX_QUERY_BYTES: usize = 1900;
/// What `$filter=`, brackets and `and` add for one part of a filter, at most.
const JOINT_BYTES: usize = 16;

pub struct Requests<'s> {
    source: &'s Source<'s>,
    schema: &'s Schema,
    /// The address with no `$filter`.
    address: Address,
    /// The filters that are not in the address, from the most important one.
    filters: Vec<Filter>,
}

/// One of the requests among which a long list is shared.
pub struct Share<'s> {
    pub address: Address,
    pub column: &'s str,
    pub values: &'s [Value],
}

impl<'s> Requests<'s> {
    /// Returns `None` if no row can be wanted.
    pub fn new(source: &'s Source<'s>, schema: &'s Schema, order: Option<&str>) -> Option<Self> {
        let mut requests = Self {
            source,
            schema,
            address: source.address(None, schema.protocol),
            filters: Vec::new(),
        };
        for rule in &source.scope {
            requests.add(requests.of_rule(rule))?;
        }
        let scope = requests.filters.len();
        for condition in &source.conditions {
            requests.add(requests.of_rows(|translator| translator.translate(condition)))?;
        }
        for condition in &source.owner_conditions {
            let property = |name: &str| source.set.row.property(name).cloned();
            let translator = requests.translator(&property, &source.owner_conditions);
            requests.add(translator.translate(condition))?;
        }
        requests.filters[scope..].sort_by_key(|filter| filter.text().len());
        if matches!(source.shape, Shape::Virtual { .. }) {
            requests.move_to_condition();
        }
        if let Some(order) = order {
            requests.address = requests.address.option("$orderby", order);
        }
        Some(requests)
    }

    /// Returns the one request for all the wanted rows.
    pub fn whole(&self) -> Address {
        self.with(self.fitting(self.room()))
    }

    pub fn has_same_filters(&self, other: &Self) -> bool {
        self.filters == other.filters && self.address == other.address
    }

    /// If a list of values had to be left out of [`Self::whole`], returns at most `max` requests
    /// that have a part of it each.
    pub fn shares(&self, max: usize) -> Option<Vec<Share<'s>>> {
        let sent = self.fitting(self.room());
        let is_left_out = |(column, values): &(&str, &[Value])| match self.of_list(column, values) {
            Wanted::Matching(filter) => self.filters.contains(&filter) && !sent.contains(&filter),
            wanted => wanted == Wanted::Everything,
        };
        let mut lists: Vec<_> = self.source.lists().filter(is_left_out).collect();
        lists.sort_by_key(|(_, values)| values.len());
        lists
            .into_iter()
            .find_map(|(column, values)| self.share(column, values, max))
    }

    fn share(
        &self,
        column: &'s str,
        mut values: &'s [Value],
        max: usize,
    ) -> Option<Vec<Share<'s>>> {
        let common = self.fitting(self.room() / 2);
        let room = self.room() - common.iter().map(bytes).sum::<usize>();
        let mut shares = Vec::new();
        for _ in 0..max {
            let fitting = (1..=values.len()).map_while(|count| {
                match self.of_list(column, &values[..count]) {
                    Wanted::Matching(filter) if bytes(&filter) <= room => {
                        Some((count, Some(filter)))
                    }
                    Wanted::Nothing => Some((count, None)),
                    _ => None,
                }
            });
            let Some((count, filter)) = fitting.last() else {
                break;
            };
            let own = values.split_off(..count)?;
            shares.extend(filter.map(|filter| Share {
                address: self.with(common.iter().cloned().chain([filter])),
                column,
                values: own,
            }));
        }
        values.is_empty().then_some(shares)
    }

    fn add(&mut self, wanted: Wanted) -> Option<()> {
        match wanted {
            Wanted::Matching(filter) if !self.filters.contains(&filter) => {
                self.filters.push(filter)
            }
            Wanted::Nothing => return None,
            _ => {}
        }
        Some(())
    }

    /// 1C applies `Condition` before it computes a virtual table, and `$filter` only afterwards.
    fn move_to_condition(&mut self) {
        let mut moved = Vec::new();
        self.filters.retain(|filter| {
            let condition = Filter::all(moved.iter().chain([filter]).cloned());
            let address = self
                .source
                .address(condition.as_ref(), self.schema.protocol);
            let fits = address.has_safe_path();
            if fits {
                self.address = address;
                moved.push(filter.clone());
            }
            !fits
        });
    }

    fn of_rule(&self, rule: &Rule) -> Wanted {
        let allowed = &rule.restriction.allowed;
        if allowed.is_empty() {
            return Wanted::Nothing;
        }
        let (mut row_type, mut column) = (self.source.entity_type(), rule.column);
        let mut navigations = Vec::new();
        for hop in rule.path {
            let Some(reference) = row_type
                .property(column)
                .and_then(|link| link.reference.as_ref())
            else {
                return Wanted::Everything;
            };
            navigations.push(&reference.navigation);
            (row_type, column) = (&self.schema.sets[&hop.table.id].row, &hop.column.name);
        }
        let property = |name: &str| {
            let steps = navigations.iter().rev();
            Some(
                steps.fold(row_type.property(name)?.clone(), |property, step| {
                    property.behind(step)
                }),
            )
        };
        self.translator(&property, &[]).among(column, allowed)
    }

    fn of_list(&self, column: &str, values: &[Value]) -> Wanted {
        self.of_rows(|translator| translator.among(column, values))
    }

    /// For lines, the filter is about their owners: it tests an owner's key, and asks for an owner
    /// that has a matching line.
    fn of_rows(&self, translate: impl Fn(&Translator) -> Wanted) -> Wanted {
        let source = self.source;
        let with = |property: &dyn Fn(&str) -> Option<Property>| {
            translate(&self.translator(property, &source.conditions))
        };
        let Shape::Lines(section) = source.shape else {
            return with(&|name| source.testable(name).cloned());
        };
        let of_line = |name: &str| {
            let property = source
                .testable(name)
                .filter(|_| source.owner_key(name).is_none());
            property.map(Property::of_line)
        };
        Wanted::all([
            with(&|name| source.owner_key(name).cloned()),
            with(&of_line).map(|filter| filter.for_any_line(&section.name)),
        ])
    }

    fn translator<'t>(
        &'t self,
        property: &'t dyn Fn(&str) -> Option<Property>,
        known: &'t [Predicate],
    ) -> Translator<'t> {
        Translator {
            schema: self.schema,
            property,
            known,
            sends_strings: self.source.sends_strings,
        }
    }

    fn room(&self) -> usize {
        MAX_QUERY_BYTES.saturating_sub(self.address.query_bytes())
    }

    fn fitting(&self, mut room: usize) -> Vec<Filter> {
        let fits = |filter: &&Filter| {
            room.checked_sub(bytes(filter))
                .map(|left| room = left)
                .is_some()
        };
        self.filters.iter().filter(fits).cloned().collect()
    }

    fn with(&self, filters: impl IntoIterator<Item = Filter>) -> Address {
        self.address.clone().filter(Filter::all(filters).as_ref())
    }
}

fn bytes(filter: &Filter) -> usize {
    url_encoded(filter.text()).len() + JOINT_BYTES
}
