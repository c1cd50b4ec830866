//! The stored rows of a base.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::object::Object;
use super::values::{EMPTY_KEY, Property, Type, amount, collate, text};

/// A clone is cheap, so a write works on one and is rolled back by dropping it.
#[derive(Clone, Default)]
pub struct Data {
    tables: HashMap<String, Arc<BTreeMap<String, Value>>>,
    sequence: u64,
}

impl Data {
    /// Returns the rows of an object in the order of their keys. A register's rows are flat.
    pub fn rows<'a>(&'a self, object: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.tables
            .get(object)
            .into_iter()
            .flat_map(|table| table.values())
    }

    /// Finds a row by its [`identity`], which for a catalog or a document is its `Ref_Key`.
    pub fn get(&self, object: &str, identity: &str) -> Option<&Value> {
        self.tables.get(object)?.get(identity)
    }

    /// Sums a resource over the movements that have all the values of `dimensions`.
    pub fn total(&self, register: &str, dimensions: &Value, resource: &str) -> f64 {
        (self.rows(register))
            .filter(|record| record["Active"] == true && has_values(record, dimensions))
            .map(|record| signed(record, resource))
            .sum()
    }

    pub fn presentation(&self, object: &str, key: &str) -> String {
        let Some(row) = self.get(object, key) else {
            return match key {
                EMPTY_KEY => String::new(),
                _ => format!("<Объект не найден> (1:{})", key.replace('-', "")),
            };
        };
        let Some(name) = object.strip_prefix("Document_") else {
            return text(&row["Description"]).to_owned();
        };
        let (day, time) = text(&row["Date"]).split_once('T').unwrap_or_default();
        let day = day.rsplit('-').collect::<Vec<_>>().join(".");
        format!("{name} {} от {day} {time}", text(&row["Number"]))
    }

    /// Stores a row over any with the same key, and gives an object its next version.
    pub fn insert(&mut self, object: &Object, mut row: Value) -> Value {
        if object.is_referable() {
            row["DataVersion"] = BASE64_STANDARD.encode(self.next().to_be_bytes()).into();
        }
        self.table(object)
            .insert(identity(&object.key(), &row), row.clone());
        row
    }

    pub fn remove(&mut self, object: &Object, unwanted: impl Fn(&Value) -> bool) {
        self.table(object).retain(|_, row| !unwanted(row));
    }

    /// Keys do not grow with time, so nothing can rely on their order.
    pub fn new_key(&mut self) -> String {
        let scattered = (self.next() as u32).wrapping_mul(0x9e37_79b1);
        format!("{scattered:08x}-5c1e-11f0-8d2a-00155d0a1c01")
    }

    fn next(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }

    fn table(&mut self, object: &Object) -> &mut BTreeMap<String, Value> {
        Arc::make_mut(self.tables.entry(object.name.clone()).or_default())
    }
}

/// Returns a text that is the same for rows whose keys the base takes as equal.
pub fn identity(key: &[Property], row: &Value) -> String {
    let part = |property: &Property| match (&property.kind, &row[&property.name]) {
        (Type::Int64, value) => format!("{:>20}", text(value)),
        (_, Value::String(value)) => collate(value),
        (_, value) => value.to_string(),
    };
    key.iter().map(part).collect::<Vec<_>>().join("\0")
}

pub fn has_values(row: &Value, values: &Value) -> bool {
    (values.as_object().into_iter().flatten()).all(|(name, value)| row[name] == *value)
}

pub fn signed(record: &Value, resource: &str) -> f64 {
    match record["RecordType"] == "Expense" {
        true => -amount(&record[resource]),
        false => amount(&record[resource]),
    }
}
