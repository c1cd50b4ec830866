//! Checks a caller's `id`, `data` and `record` against an object, and reports all errors at once.

use std::collections::HashMap;

use serde_json::Value;

use super::scope::Scope;
use super::value::{to_boolean, to_presented, to_stored};
use crate::call::{ArgumentError, DataError, Failure, Problem};
use crate::diagnostic::{nearest, quoted_list};
use crate::objects::model::{
    Capabilities, Column, Entity, Filler, ObjectState, Row, Section, is_flag_set,
};
use crate::plan::DataTool;

/// The fields and the sections that a caller has sent, in the form that the store holds.
pub struct ObjectInput<'e> {
    pub row: Row,
    pub sections: Vec<(&'e Section, Vec<Row>)>,
}

/// Converts input and collects argument errors. What it returns is valid only if
/// [`InputChecker::finish`] then succeeds.
pub struct InputChecker {
    capabilities: Capabilities,
    errors: Vec<ArgumentError>,
}

/// The values that the object holds now, by column name and by the JSON that a caller sees. A
/// caller may always send such a value back.
type CurrentValues<'a> = HashMap<(&'a str, String), &'a Value>;

impl InputChecker {
    pub fn new(capabilities: Capabilities) -> Self {
        Self {
            capabilities,
            errors: Vec::new(),
        }
    }

    pub fn finish(self) -> Result<(), Failure> {
        Failure::from_argument_errors(self.errors)
    }

    /// Returns the values that find one object. `argument` names the argument that held `id`.
    pub fn check_key(
        mut self,
        entity: &Entity,
        argument: &str,
        id: &Value,
        scope: &Scope,
    ) -> Result<Row, Failure> {
        let mut key = Row::new();
        if entity.constant.is_some() {
            return Ok(key);
        }
        // A key of several columns may also be sent as the text of a JSON object.
        let parsed_text: Option<Row> = match id.as_str() {
            Some(text) if entity.key.len() > 1 => serde_json::from_str(text).ok(),
            _ => None,
        };
        match (&entity.key[..], id.as_object().or(parsed_text.as_ref())) {
            ([], _) => return Err(DataError::Keyless(entity.name()).into()),
            (_, Some(fields)) => key = self.check_key_fields(entity, argument, fields, scope),
            ([_], None) if id.is_null() => self.add_error(argument, Problem::Missing),
            ([only], None) => {
                if let Some(column) = entity.head.column(only) {
                    key.insert(only.clone(), self.check_value(argument, id, column));
                }
            }
            (several, None) => {
                let names = quoted_list(several.iter().map(String::as_str));
                self.add_error(argument, Problem::Key(names));
            }
        }
        self.finish()?;
        Ok(key)
    }

    /// Returns what `data` changes. `old` is the current object, or `None` if it is being created.
    pub fn check_data<'e>(
        &mut self,
        entity: &'e Entity,
        argument: &str,
        data: &Row,
        old: Option<&ObjectState>,
    ) -> ObjectInput<'e> {
        let columns: Vec<_> = entity.head.visible().collect();
        let old_rows = old.map(|old| std::slice::from_ref(&old.row));
        let current = current_values(&columns, old_rows.unwrap_or_default());
        let mut input = ObjectInput {
            row: Row::new(),
            sections: Vec::new(),
        };
        for (name, sent) in data {
            let path = format!("{argument}.{name}");
            if let Some(section) = entity.sections.iter().find(|section| section.name == *name) {
                let old_lines = old.map(|old| old.lines(section)).unwrap_or_default();
                let lines = self.check_lines(section, &path, sent, old_lines);
                input.sections.push((section, lines));
                continue;
            }
            let Some(column) = columns.iter().find(|column| column.name == *name) else {
                let column_names = columns.iter().map(|column| column.name.as_str());
                let section_names = entity.sections.iter().map(|section| section.name.as_str());
                self.add_unknown_field(&path, name, column_names.chain(section_names));
                continue;
            };
            if current.contains_key(&(name.as_str(), sent.to_string())) {
                continue;
            }
            if entity.is_flag(name) {
                self.check_flag(entity, &path, name, sent, old);
                continue;
            }
            if old.is_none() && asks_for_automatic_value(sent, column) {
                continue;
            }
            let value = self.check_value(&path, sent, column);
            let is_key = old.is_some() && (entity.identity.contains(name) || column.key > 0);
            let is_unchanged = old.is_some_and(|old| old.row.get(name) == Some(&value));
            if is_unchanged || is_key && entity.is_keyed_by_fields() {
                continue;
            }
            if is_key || matches!(column.filler, Some(Filler::Formula | Filler::StrictCounter)) {
                self.add_error(&path, Problem::Unchangeable);
            }
            input.row.insert(name.clone(), value);
        }
        input
    }

    /// Checks that a row that is written whole has each required column.
    pub fn require_columns<'c>(
        &mut self,
        path: &str,
        columns: impl Iterator<Item = &'c Column>,
        is_present: impl Fn(&str) -> bool,
    ) {
        for column in columns {
            if column.is_required() && !is_present(&column.name) {
                self.add_error(&format!("{path}.{}", column.name), Problem::Missing);
            }
        }
    }

    /// Checks that a new row has each scope column. A caller whose attribute is a list must choose
    /// one of its items. Required columns are left to [`Self::require_columns`].
    pub fn require_scope_columns(&mut self, path: &str, entity: &Entity, row: &Row) {
        for column in entity.head.visible() {
            let name = &column.name;
            if entity.is_scope_column(name) && !column.is_required() && !row.contains_key(name) {
                self.add_error(&format!("{path}.{name}"), Problem::Missing);
            }
        }
    }

    /// Checks that a new row names its parents. Required columns are left to
    /// [`Self::require_columns`].
    pub fn require_links(&mut self, path: &str, entity: &Entity, row: &Row) {
        for link in entity.required_links() {
            let name = &link.name;
            if !link.is_required() && !entity.head.hidden.contains(name) && !row.contains_key(name)
            {
                self.add_error(&format!("{path}.{name}"), Problem::Missing);
            }
        }
    }

    pub fn check_value(&mut self, path: &str, sent: &Value, column: &Column) -> Value {
        to_stored(sent, column, self.capabilities).unwrap_or_else(|problem| {
            self.add_error(path, problem);
            Value::Null
        })
    }

    fn check_key_fields(
        &mut self,
        entity: &Entity,
        argument: &str,
        fields: &Row,
        scope: &Scope,
    ) -> Row {
        let mut key = Row::new();
        for column in entity.head.visible() {
            let name = &column.name;
            if entity.identity.contains(name)
                && let Some(sent) = fields.get(name)
            {
                let value = self.check_value(&format!("{argument}.{name}"), sent, column);
                key.insert(name.clone(), value);
            }
        }
        // The caller may leave out a column for which the scope has only one value.
        let mut filled = key.clone();
        scope.fill(&mut filled);
        for name in entity.key.iter().filter(|name| !filled.contains_key(*name)) {
            let path = format!("{argument}.{name}");
            self.errors
                .push(ArgumentError::new(&path, Problem::Missing));
        }
        key
    }

    fn check_lines(
        &mut self,
        section: &Section,
        path: &str,
        sent: &Value,
        old: &[Row],
    ) -> Vec<Row> {
        let Some(sent_lines) = sent.as_array() else {
            self.add_error(path, Problem::Type(vec!["array"]));
            return Vec::new();
        };
        let columns: Vec<_> = section.fields().collect();
        let current = current_values(&columns, old);
        let mut lines = Vec::with_capacity(sent_lines.len());
        for (index, line) in sent_lines.iter().enumerate() {
            let path = format!("{path}[{index}]");
            lines.push(self.check_line(section, &path, line, &columns, &current));
        }
        lines
    }

    fn check_line(
        &mut self,
        section: &Section,
        path: &str,
        sent: &Value,
        columns: &[&Column],
        current: &CurrentValues,
    ) -> Row {
        let Some(fields) = sent.as_object() else {
            self.add_error(path, Problem::NotAnObject);
            return Row::new();
        };
        // An owner column is accepted and ignored: a line belongs to the object that it is sent
        // with.
        let is_known = |name: &String| {
            columns.iter().any(|column| column.name == *name)
                || section.owner.contains(name) && !section.lines.hidden.contains(name)
        };
        for name in fields.keys().filter(|name| !is_known(name)) {
            let known = columns.iter().map(|column| column.name.as_str());
            self.add_unknown_field(&format!("{path}.{name}"), name, known);
        }
        let is_present = |name: &str| fields.contains_key(name);
        self.require_columns(path, columns.iter().copied(), is_present);

        let mut row = Row::new();
        for column in columns.iter().filter(|column| !column.is_generated()) {
            let name = &column.name;
            let Some(sent) = fields.get(name) else {
                continue;
            };
            if asks_for_automatic_value(sent, column) {
                continue;
            }
            let value = match current.get(&(name.as_str(), sent.to_string())) {
                Some(stored) => (*stored).clone(),
                None => self.check_value(&format!("{path}.{name}"), sent, column),
            };
            row.insert(name.clone(), value);
        }
        row
    }

    /// A flag cannot be changed as a field, because posting and marking do more than set a column.
    fn check_flag(
        &mut self,
        entity: &Entity,
        path: &str,
        name: &String,
        sent: &Value,
        old: Option<&ObjectState>,
    ) {
        let is_set = old.is_some_and(|old| is_flag_set(Some(name), &old.row));
        if to_boolean(sent) == Some(is_set) {
            return;
        }
        let tool = if entity.posted.as_ref() == Some(name) {
            DataTool::SetDocumentPosted
        } else {
            DataTool::SetDeletionMark
        };
        self.add_error(path, Problem::ChangedBy(tool.name()));
    }

    /// A hidden column gets the same error as a column that does not exist.
    fn add_unknown_field<'n>(
        &mut self,
        path: &str,
        name: &str,
        known: impl Iterator<Item = &'n str>,
    ) {
        // The search for the nearest name is slow, so it is skipped once the list is full.
        if self.errors.len() < Failure::MAX_ARGUMENT_ERRORS {
            let nearest = nearest(name, known).map(str::to_owned);
            self.add_error(path, Problem::NoSuchField { nearest });
        }
    }

    fn add_error(&mut self, path: &str, problem: Problem) {
        if self.errors.len() < Failure::MAX_ARGUMENT_ERRORS {
            self.errors.push(ArgumentError::new(path, problem));
        }
    }
}

/// In a new row, `"id": null` asks the store for a new id.
fn asks_for_automatic_value(sent: &Value, column: &Column) -> bool {
    sent.is_null() && column.is_automatic() && (column.key > 0 || column.filler.is_some())
}

fn current_values<'a>(columns: &[&'a Column], rows: &'a [Row]) -> CurrentValues<'a> {
    let mut values = CurrentValues::new();
    for row in rows {
        for column in columns {
            if let Some(stored) = row.get(&column.name) {
                let presented = to_presented(stored, column.kind).to_string();
                values.insert((column.name.as_str(), presented), stored);
            }
        }
    }
    values
}
