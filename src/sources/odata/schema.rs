//! What a service's `$metadata` says, as plain data that is the same for each protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Schema {
    pub protocol: Protocol,
    /// The entity sets, by their names.
    pub sets: BTreeMap<String, EntitySet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Version 3, as the standard interface of 1C speaks it.
    OneC,
    V4,
}

pub struct EntitySet {
    pub name: String,
    pub row: RowType,
    pub sections: Vec<SectionType>,
    /// Whether it holds only the lines of another set's section, or a register's flat rows.
    pub is_part: bool,
    /// For a register with a recorder, the name of the set that has one entity for each of its rows.
    pub records: Option<String>,
    /// The virtual tables of a register. Those that 1C binds to `records` are listed here too.
    pub virtual_tables: Vec<VirtualTable>,
    /// Whether it has the actions `Post` and `Unpost`.
    pub is_postable: bool,
}

/// The fields of an entity, of a line or of a virtual table's row.
#[derive(Default)]
pub struct RowType {
    /// The names of the key's properties, in order.
    pub key: Vec<String>,
    /// The properties that hold one plain value. Streams and structures are left out.
    pub properties: Vec<Property>,
}

#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub edm: Edm,
    /// Whether a new row needs a value for it. 1C never says so.
    pub is_required: bool,
    /// Whether the service fills it, and takes no value for it.
    pub is_computed: bool,
    pub max_length: Option<u32>,
    /// The text of its default value. 1C states none.
    pub default: Option<Arc<str>>,
    /// Whether it is a composite field of 1C, whose type is in the property `NAME_Type`.
    pub is_composite: bool,
    pub reference: Option<Reference>,
}

/// Where a property leads, if it holds the whole key of an entity.
#[derive(Clone)]
pub struct Reference {
    /// The name of the navigation property, such as `Контрагент` for `Контрагент_Key`.
    pub navigation: String,
    pub set: Arc<str>,
}

/// The lines that belong to an entity, and that are written with it.
pub struct SectionType {
    pub name: String,
    pub row: RowType,
    /// The line's properties that hold the key of its owner, in the order of that key.
    pub owner: Vec<String>,
    /// The set from which the lines of all entities can be read, if there is one.
    pub set: Option<String>,
}

/// A function that computes rows from a register, such as `Balance`.
pub struct VirtualTable {
    pub name: String,
    /// The set that it is called on.
    pub set: String,
    /// The names of its arguments, without the binding.
    pub parameters: Vec<String>,
    pub row: RowType,
}

/// The types of values. `Integer` stands for all that are narrower than `Int64`, and `Double` for
/// `Single` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edm {
    String,
    Guid,
    Boolean,
    Integer,
    Int64,
    Double,
    Decimal,
    Date,
    /// The base's wall-clock time, with no zone.
    DateTime,
    DateTimeOffset,
    /// Base64 text.
    Binary,
    /// A value that is written as text in JSON, such as a time of day or a member of an enumeration.
    Other,
}

impl RowType {
    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|known| known.name == name)
    }
}

impl EntitySet {
    pub fn section(&self, name: &str) -> Option<&SectionType> {
        self.sections.iter().find(|section| section.name == name)
    }
}

impl Schema {
    /// Returns the set that has one entity for each row of `set`.
    pub fn rows_of<'s>(&'s self, set: &'s EntitySet) -> &'s EntitySet {
        let records = set.records.as_ref().and_then(|name| self.sets.get(name));
        records.unwrap_or(set)
    }
}
