//! Where some rows come from, and which of them are wanted. This file does no I/O.

use serde_json::Value;

use crate::call::url_encoded;
use crate::objects::model::{Hop, Row};
use crate::objects::odata::presentation::SUFFIX;
use crate::objects::query::outline::Predicate;
use crate::plan::TYPE_SUFFIX;
use crate::sources::odata::{
    Address, Edm, EntitySet, Filter, Property, Protocol, RowType, SectionType, VirtualTable,
};

pub const CONDITION: &str = "Condition";
/// A longer `$select` would leave too little room for a filter.
const MAX_SELECT_BYTES: usize = 900;

#[derive(Clone)]
pub struct Source<'a> {
    pub set: &'a EntitySet,
    pub shape: Shape<'a>,
    /// The columns that are kept of each row.
    pub columns: Vec<String>,
    pub scope: Vec<Rule<'a>>,
    pub conditions: Vec<Predicate>,
    /// For lines, the conditions that their owner meets.
    pub owner_conditions: Vec<Predicate>,
    pub filtering: Filtering,
}

/// How much the service is asked to filter. Each asks less than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filtering {
    Full,
    /// Only the scope may test a string.
    WithoutStrings,
    None,
}

#[derive(Clone)]
pub enum Shape<'a> {
    Entities,
    /// Lines are read inside their owners, which bring the values for the scope with them.
    Lines(&'a SectionType),
    Virtual {
        table: &'a VirtualTable,
        /// The name and the literal of each period.
        periods: Vec<(&'static str, String)>,
        dimensions: &'a [String],
    },
}

/// What remains of one rule of a scope at an entity on its path.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub column: &'a str,
    pub path: &'a [Hop],
    pub allowed: &'a [Value],
}

impl<'a> Source<'a> {
    /// The type of the items in an answer.
    pub fn entity_type(&self) -> &'a RowType {
        match self.shape {
            Shape::Entities | Shape::Lines(_) => &self.set.row,
            Shape::Virtual { table, .. } => &table.row,
        }
    }

    /// The type of the rows that are kept.
    pub fn row_type(&self) -> &'a RowType {
        match self.shape {
            Shape::Lines(section) => &section.row,
            Shape::Entities | Shape::Virtual { .. } => self.entity_type(),
        }
    }

    /// For a line's column that holds the key of its owner, returns the owner's own property.
    pub fn owner_key(&self, column: &str) -> Option<&'a Property> {
        let Shape::Lines(section) = self.shape else {
            return None;
        };
        let position = section.owner.iter().position(|name| name == column)?;
        self.set.row.property(self.set.row.key.get(position)?)
    }

    /// Returns a column that a condition may test before the query runs. A virtual table's other
    /// columns depend on which records it is computed from.
    pub fn testable(&self, column: &str) -> Option<&'a Property> {
        let property = self.row_type().property(column);
        property.filter(|_| match self.shape {
            Shape::Virtual { dimensions, .. } => dimensions.iter().any(|name| name == column),
            Shape::Entities | Shape::Lines(_) => true,
        })
    }

    /// Returns each column that must have one of some values, if SQL compares those as they are.
    pub fn lists(&self) -> impl Iterator<Item = (&str, &[Value])> {
        self.conditions.iter().filter_map(|condition| {
            let Predicate::Among(column, values) = condition else {
                return None;
            };
            let is_exact: fn(&Value) -> bool = match self.testable(column)?.edm {
                Edm::String | Edm::Guid => Value::is_string,
                Edm::Integer | Edm::Int64 => Value::is_i64,
                _ => return None,
            };
            values
                .iter()
                .all(is_exact)
                .then_some((column.as_str(), &values[..]))
        })
    }

    /// The type of a composite field sorts with its value, and cannot be named by itself.
    pub fn sortable_key(&self) -> Vec<&'a str> {
        let row = &self.set.row;
        let key = row.key.iter().map(String::as_str);
        key.filter(|name| composite_typed_by(name, |field| row.property(field).cloned()).is_none())
            .collect()
    }

    /// `condition` is for a virtual table.
    pub fn address(&self, condition: Option<&Filter>, protocol: Protocol) -> Address {
        let address = match &self.shape {
            Shape::Entities | Shape::Lines(_) => Address::of_set(&self.set.name),
            Shape::Virtual { table, periods, .. } => {
                let text = condition
                    .and_then(|filter| protocol.literal(&filter.text().into(), Edm::String));
                let mut arguments = periods.clone();
                arguments.extend(text.map(|text| (CONDITION, text)));
                Address::of_set(&table.set).function(&table.name, &arguments)
            }
        };
        self.with_selection(address, protocol)
    }

    fn with_selection(&self, address: Address, protocol: Protocol) -> Address {
        let columns = self.columns.iter().map(String::as_str);
        let scope = self.scope.iter().map(|rule| rule.column);
        let Shape::Lines(section) = self.shape else {
            let everything = match protocol {
                Protocol::OneC if !self.set.sections.is_empty() => "**",
                _ => "*",
            };
            // 1C may add up a virtual table over the dimensions that are not selected.
            let dimensions = match self.shape {
                Shape::Virtual { dimensions, .. } => dimensions,
                _ => &[],
            };
            let dimensions = dimensions.iter().map(String::as_str);
            let dimensions = dimensions.filter(|name| self.testable(name).is_some());
            let names = columns.chain(scope).chain(dimensions);
            return address.option("$select", &select_list("", names, everything));
        };
        let key = self.set.row.key.iter().map(String::as_str);
        let of_owner = select_list("", key.chain(scope), "*");
        let mut of_line: Vec<_> = columns
            .filter(|name| self.owner_key(name).is_none())
            .collect();
        if of_line.is_empty() {
            of_line.extend(section.row.key.last().map(String::as_str));
        }
        let name = &section.name;
        match protocol {
            Protocol::OneC => {
                let of_line = select_list(&format!("{name}/"), of_line, name);
                address.option("$select", &format!("{of_owner},{of_line}"))
            }
            Protocol::V4 => {
                let lines = format!("{name}($select={})", select_list("", of_line, "*"));
                address
                    .option("$select", &of_owner)
                    .option("$expand", &lines)
            }
        }
    }
}

/// If the column holds the type of a composite field, returns that field.
pub fn composite_typed_by(
    column: &str,
    property: impl Fn(&str) -> Option<Property>,
) -> Option<Property> {
    property(column.strip_suffix(TYPE_SUFFIX)?).filter(|field| field.is_composite)
}

/// Returns a field of an answer in the form that it has in a row.
pub fn value_of(answer: &Row, name: &str, row_type: &RowType, protocol: Protocol) -> Value {
    let sent = answer.get(name).unwrap_or(&Value::Null);
    let edm = row_type
        .property(name)
        .map_or(Edm::String, |property| property.edm);
    protocol
        .normalize(sent, edm)
        .unwrap_or_else(|_| sent.clone())
}

/// A list that is too long becomes `everything`, which includes no presentation.
fn select_list<'n>(
    prefix: &str,
    names: impl IntoIterator<Item = &'n str>,
    everything: &str,
) -> String {
    let mut paths = Vec::new();
    for path in names.into_iter().map(|name| format!("{prefix}{name}")) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    if paths.is_empty() || url_encoded(&paths.join(",")).len() > MAX_SELECT_BYTES {
        paths.retain(|path| path.ends_with(SUFFIX));
        paths.insert(0, everything.into());
    }
    paths.join(",")
}
