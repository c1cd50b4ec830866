//! Guesses the `data` section from tables, keys and foreign keys. The result allows no writes.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::dialect::{Column, Kind, Reference, Table};
use crate::import::secrets;
use crate::plan::ObjectKind;

const DELETION_MARK_NAMES: [&str; 6] = [
    "deleted",
    "isdeleted",
    "deletionmark",
    "marked",
    "удален",
    "пометкаудаления",
];
const POSTED_FLAG_NAMES: [&str; 4] = ["posted", "isposted", "проведен", "проведён"];

struct Guesser<'a> {
    tables: &'a [Table],
    references: &'a [Reference],
}

/// Returns each object's name with its settings.
pub fn guess(tables: &[Table], references: &[Reference]) -> Map<String, Value> {
    let guesser = Guesser { tables, references };
    let mut taken = HashSet::new();
    let mut name = |table: &Table| {
        let wanted = format!(
            "{}.{}",
            guesser.kind(table).name(),
            pascal_case(&table.title())
        );
        let mut candidates =
            std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}{number}")));
        candidates
            .find(|name| taken.insert(name.to_lowercase()))
            .unwrap_or_default()
    };
    let objects: Vec<_> = tables
        .iter()
        .filter(|table| guesser.owner(table).is_none())
        .map(|table| (table, name(table)))
        .collect();
    objects
        .iter()
        .map(|(table, name)| (name.clone(), guesser.object(table, &objects)))
        .collect()
}

impl Guesser<'_> {
    fn kind(&self, table: &Table) -> ObjectKind {
        if flag(table, &POSTED_FLAG_NAMES).is_some()
            || self.sections(table).next().is_some() && table.columns.iter().any(is_time)
        {
            ObjectKind::Document
        } else if table.key().len() > 1 && self.sections(table).next().is_none() {
            ObjectKind::InformationRegister
        } else {
            ObjectKind::Catalog
        }
    }

    fn object(&self, table: &Table, all: &[(&Table, String)]) -> Value {
        let kind = self.kind(table);
        let mut object = json!({ "table": table.title() });
        let mut set = |key: &str, value: Value| {
            if ![Value::Null, json!([]), json!({})].contains(&value) {
                object[key] = value;
            }
        };
        let names = |columns: Vec<&Column>| {
            columns
                .into_iter()
                .map(|column| column.name.as_str())
                .collect::<Value>()
        };
        let comment = table.comment.as_deref().unwrap_or_default();
        set("title", json!(comment.trim().lines().next()));
        let lines = self.sections(table).map(|(lines, _)| lines);
        let mut hidden: Vec<_> = std::iter::once(table)
            .chain(lines)
            .flat_map(secrets::of)
            .collect();
        hidden.sort_by_key(|column| &column.name);
        hidden.dedup_by_key(|column| &column.name);
        set("hide", names(hidden));
        if kind == ObjectKind::InformationRegister {
            let period = table
                .key()
                .into_iter()
                .find(|column| is_time(column))
                .map(|column| &column.name);
            let mut dimensions = table.key();
            dimensions.retain(|column| Some(&column.name) != period);
            let resources = table
                .columns
                .iter()
                .filter(|column| column.key == 0 && !secrets::is_secret(table, column));
            set("dimensions", names(dimensions));
            set("period", json!(period));
            set("resources", names(resources.collect()));
            return object;
        }
        set("deletion_mark", json!(flag(table, &DELETION_MARK_NAMES)));
        if kind == ObjectKind::Document {
            set("posted", json!(flag(table, &POSTED_FLAG_NAMES)));
            let is_basis = |other: &Table| {
                other.id != table.id
                    && self.kind(other) == kind
                    && self
                        .outgoing(table)
                        .any(|reference| reference.to == other.id)
            };
            set(
                "based_on",
                all.iter()
                    .filter(|(other, _)| is_basis(other))
                    .map(|(_, name)| name.as_str())
                    .collect(),
            );
        }
        let section = |(lines, owner): (&Table, &Reference)| {
            let owner = |key: &Column| {
                owner
                    .columns
                    .iter()
                    .find(|(_, to)| *to == key.name)
                    .map(|(from, _)| from.clone())
            };
            let owner: Vec<_> = table.key().into_iter().filter_map(owner).collect();
            let name = pascal_case(&lines.title());
            let is_taken = table.columns.iter().any(|column| column.name == name);
            let owner = if let [only] = &owner[..] {
                json!(only)
            } else {
                json!(owner)
            };
            (
                if is_taken { name + "Lines" } else { name },
                json!({ "table": lines.title(), "owner": owner }),
            )
        };
        set("sections", self.sections(table).map(section).collect());
        object
    }

    fn sections<'t>(
        &'t self,
        table: &'t Table,
    ) -> impl Iterator<Item = (&'t Table, &'t Reference)> {
        let owned = self
            .tables
            .iter()
            .filter_map(|lines| Some((lines, self.owner(lines)?)));
        owned.filter(|(_, owner)| owner.to == table.id)
    }

    /// The foreign key that makes this table a section of another. That is the case if no table
    /// refers to this one, and if it is named after the other table or its rows are deleted with
    /// the other's.
    fn owner<'t>(&'t self, table: &'t Table) -> Option<&'t Reference> {
        if self
            .references
            .iter()
            .any(|reference| reference.to == table.id)
            || flag(table, &POSTED_FLAG_NAMES).is_some()
        {
            return None;
        }
        let parent = |reference: &Reference| {
            let parent = self
                .tables
                .iter()
                .find(|parent| parent.id == reference.to)?;
            let is_to_key =
                |column: &&Column| reference.columns.iter().any(|(_, to)| *to == column.name);
            (parent.key().len() == reference.columns.len() && parent.key().iter().all(is_to_key))
                .then_some(parent)
        };
        let is_named_after = |reference: &&Reference| {
            parent(reference).is_some_and(|parent| {
                normalize(&table.name)
                    .starts_with(normalize(&parent.name).trim_end_matches(['s', 'ы', 'и']))
            })
        };
        let is_deleted_with =
            |reference: &&Reference| reference.cascades && parent(reference).is_some();
        self.outgoing(table)
            .find(is_named_after)
            .or_else(|| self.outgoing(table).find(is_deleted_with))
    }

    fn outgoing<'t>(&'t self, table: &'t Table) -> impl Iterator<Item = &'t Reference> {
        self.references
            .iter()
            .filter(|reference| reference.from == table.id)
    }
}

fn flag<'t>(table: &'t Table, names: &[&str]) -> Option<&'t str> {
    let is_flag = |column: &&Column| {
        matches!(column.kind, Kind::Boolean | Kind::Integer)
            && column.filler.is_none()
            && names.contains(&normalize(&column.name).as_str())
    };
    table
        .columns
        .iter()
        .find(is_flag)
        .map(|column| column.name.as_str())
}

fn is_time(column: &Column) -> bool {
    matches!(
        column.kind,
        Kind::Date | Kind::LocalDateTime | Kind::ZonedDateTime
    )
}

fn normalize(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

/// Turns `order_lines` into `OrderLines`.
fn pascal_case(name: &str) -> String {
    let word = |word: &str| {
        word.chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(word.chars().skip(1))
            .collect::<String>()
    };
    let joined: String = name
        .split(|c: char| !c.is_alphanumeric())
        .map(word)
        .collect();
    if joined.is_empty() {
        "Table".into()
    } else {
        joined
    }
}
