//! Fits the filters of a source into URLs. A filter that does not fit is left out, which only lets
//! more rows in. This file does no I/O.
//!
//! A caller's conditions are sent only together with the whole scope. Otherwise the number of rows
//! that come would tell which rows outside the scope meet them.

use serde_json::Value;

use super::source::{Filtering, Rule, Shape, Source};
use super::translate::{MAX_OPTIONS, Translator, Wanted};
use crate::call::url_encoded;
use crate::objects::query::outline::Predicate;
use crate::sources::odata::{Address, Filter, Property, Schema};

/// IIS refuses a query of more than 2,048 bytes. This leaves room for the options of every list.
const MAX_QUERY_BYTES: usize = 1900;
/// What `$filter=`, brackets and `and` add for one part of a filter, at most.
const JOINT_BYTES: usize = 16;
/// What a scope leaves for the conditions, at least.
const SPARE_BYTES: usize = 400;
/// No URL holds this many comparisons, so further conditions are not even translated.
const MAX_COMPARISONS: usize = 512;

pub struct Requests<'s> {
    source: &'s Source<'s>,
    schema: &'s Schema,
    /// The address with no `$filter`.
    address: Address,
    /// The filters that are not in the address, from the most important one.
    filters: Vec<Filter>,
    scope_bytes: usize,
    has_whole_scope: bool,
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
            scope_bytes: 0,
            has_whole_scope: source.filtering != Filtering::None,
        };
        if let Some(order) = order {
            requests.address = requests.address.option("$orderby", order);
        }
        for rule in &source.scope {
            let wanted = requests.of_rule(rule);
            requests.has_whole_scope &= wanted != Wanted::Everything;
            requests.add(wanted)?;
        }
        requests.scope_bytes = requests.filters.iter().map(bytes).sum();
        requests.has_whole_scope &= requests.scope_bytes + SPARE_BYTES <= requests.room();
        if requests.has_whole_scope {
            requests.add_conditions()?;
        } else if source.filtering == Filtering::None {
            requests.filters.clear();
        }
        if matches!(source.shape, Shape::Virtual { .. }) {
            requests.move_to_condition();
        }
        Some(requests)
    }

    fn add_conditions(&mut self) -> Option<()> {
        let (source, scope) = (self.source, self.filters.len());
        let mut remaining = MAX_COMPARISONS;
        let mut is_affordable = |condition: &&Predicate| {
            let left = remaining.checked_sub(comparisons_in(condition));
            left.map(|left| remaining = left).is_some()
        };
        for condition in source.conditions.iter().filter(&mut is_affordable) {
            self.add(self.of_rows(|translator| translator.translate(condition)))?;
        }
        for condition in source.owner_conditions.iter().filter(is_affordable) {
            let property = |name: &str| source.set.row.property(name).cloned();
            let translator = self.translator(&property, &source.owner_conditions);
            self.add(translator.translate(condition))?;
        }
        self.filters[scope..].sort_by_key(|filter| filter.text().len());
        Some(())
    }

    /// If the scope is not sent whole, returns the position of a rule whose values could be shared
    /// among several requests.
    pub fn long_rule(&self) -> Option<usize> {
        let can_be_sent = |rule: &Rule| {
            let first = rule.allowed.get(..1).unwrap_or_default();
            self.of_rule(&Rule {
                allowed: first,
                ..*rule
            }) != Wanted::Everything
        };
        let scope = &self.source.scope;
        let is_too_long = !self.has_whole_scope
            && self.source.filtering != Filtering::None
            && scope.iter().all(can_be_sent);
        let longest = (0..scope.len()).max_by_key(|at| scope[*at].allowed.len());
        longest.filter(|at| is_too_long && scope[*at].allowed.len() > 1)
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
        if !self.has_whole_scope {
            return None;
        }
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
        let common = self.fitting(self.scope_bytes.max(self.room() / 2).min(self.room()));
        let room = self.room() - common.iter().map(bytes).sum::<usize>();
        let mut shares = Vec::new();
        for _ in 0..max {
            let fitting = |count: usize| match self.of_list(column, &values[..count]) {
                Wanted::Matching(filter) if bytes(&filter) <= room => Some(Some(filter)),
                Wanted::Nothing => Some(None),
                _ => None,
            };
            let counts = Vec::from_iter(1..=values.len().min(MAX_OPTIONS));
            let count = counts.partition_point(|count| fitting(*count).is_some());
            let Some(filter) = fitting(count).filter(|_| count > 0) else {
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
        let allowed = rule.allowed;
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
        let translator = Translator {
            sends_strings: true,
            ..self.translator(&property, &[])
        };
        translator.among(column, allowed)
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
            sends_strings: self.source.filtering == Filtering::Full,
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

/// A list that is too long to be translated costs nothing.
fn comparisons_in(condition: &Predicate) -> usize {
    match condition {
        Predicate::Among(_, values) if values.len() <= MAX_OPTIONS => values.len(),
        Predicate::All(parts) | Predicate::Any(parts) => parts.iter().map(comparisons_in).sum(),
        Predicate::Among(..) | Predicate::Compare(..) | Predicate::Like(..) => 1,
    }
}
