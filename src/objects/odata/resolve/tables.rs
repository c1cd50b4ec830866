//! Describes the rows of a service as the tables of a model.

use serde_json::Value;

use crate::call::Problem;
use crate::dialect::Table;
use crate::objects::model::{Column, Filler, Kind, Relation};
use crate::objects::odata::{DATA_VERSION, LINE_NUMBER};
use crate::plan::Layout;
use crate::sources::odata::{Edm, Property, Protocol, RowType};

const REF_KEY: &str = "Ref_Key";

/// The id of a table is its name, which is that of its set.
pub fn table(name: &str, row: &RowType, protocol: Protocol) -> Table {
    let is_content =
        |property: &&Property| protocol != Protocol::OneC || property.name != DATA_VERSION;
    let properties = row.properties.iter().filter(is_content);
    Table {
        id: name.into(),
        name: name.into(),
        is_visible: true,
        takes_inserts: true,
        takes_updates: true,
        takes_deletes: true,
        columns: properties
            .map(|property| column(name, row, property, protocol))
            .collect(),
        ..Table::default()
    }
}

pub fn relation(name: &str, row: &RowType, layout: &Layout, protocol: Protocol) -> Relation {
    let target = |property: &Property| {
        let reference = property.reference.as_ref()?;
        Some((property.name.clone(), reference.set.to_string()))
    };
    let composite = |property: &Property| property.is_composite.then(|| property.name.clone());
    let mut relation = Relation {
        table: table(name, row, protocol),
        targets: row.properties.iter().filter_map(target).collect(),
        composites: row.properties.iter().filter_map(composite).collect(),
        ..Relation::default()
    };
    let names = relation.table.columns.iter().map(|column| &column.name);
    let hidden = names.filter(|name| relation.hiding(layout, name).is_some());
    relation.hidden = hidden.cloned().collect();
    relation
}

pub fn narrow(protocol: Protocol, value: &Value, column: &Column) -> Result<Value, Problem> {
    protocol.normalize(value, Edm::titled(column.base_type()))
}

fn column(table: &str, row: &RowType, property: &Property, protocol: Protocol) -> Column {
    let key = row.key.iter().position(|name| *name == property.name);
    // A GUID in a key is made up for a new row, unless it refers to another row. A dimension of 1C
    // may do that with no navigation.
    let is_own = match protocol {
        Protocol::OneC => property.name == REF_KEY,
        Protocol::V4 => property.reference.is_none(),
    };
    let is_new_guid = key.is_some() && property.edm == Edm::Guid && is_own;
    let is_position = protocol == Protocol::OneC && property.name == LINE_NUMBER;
    let filler = if property.is_computed && key.is_none() {
        Some(Filler::Formula)
    } else {
        let is_filled = is_new_guid && row.key.len() == 1 || is_position || property.is_computed;
        is_filled.then_some(Filler::Counter)
    };
    let title = property.edm.title();
    Column {
        table: table.into(),
        name: property.name.clone(),
        declared: match property.max_length {
            Some(length) => format!("{title}({length})"),
            None => title.into(),
        },
        kind: kind(property.edm),
        key: key.map_or(0, |position| position as u32 + 1),
        is_not_null: property.is_required,
        default: property.default.as_deref().map(str::to_owned),
        filler,
        refuses_updates: property.is_computed,
        ..Column::default()
    }
}

fn kind(edm: Edm) -> Kind {
    match edm {
        Edm::String => Kind::Text,
        Edm::Guid | Edm::Binary | Edm::Other => Kind::TextForm,
        Edm::Boolean => Kind::Boolean,
        Edm::Integer | Edm::Int64 => Kind::Integer,
        Edm::Double => Kind::Number,
        Edm::Decimal => Kind::Decimal,
        Edm::Date => Kind::Date,
        Edm::DateTime => Kind::LocalDateTime,
        Edm::DateTimeOffset => Kind::ZonedDateTime,
    }
}
