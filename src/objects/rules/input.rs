//! Checks a caller's `id`, `data` and `record` against an object, and names every fault at once.

use std::collections::HashMap;

use serde_json::Value;

use crate::call::{ArgumentError, DataError, Failure, Problem};
use crate::diagnostic::{nearest, quoted_list};
use crate::dialect::DataDialect;
use crate::objects::model::Row;
use crate::objects::model::state::ObjectState;
use crate::objects::model::{Entity, Section};
use crate::objects::rules::scope::Scope;
use crate::objects::rules::value::{boolean, is_flag_set, shown, to_stored};
use crate::plan::DataTool;
use crate::sources::sql::schema::{Column, Filler};

/// The fields and the sections that a caller has given.
pub struct ObjectInput<'e> {
    pub row: Row,
    pub sections: Vec<(&'e Section, Vec<Row>)>,
}

pub struct InputChecker {
    dialect: &'static dyn DataDialect,
    faults: Vec<ArgumentError>,
}

/// What the object holds now, by column and by how a caller is shown it. Such a value may always be sent back.
type CurrentValues<'a> = HashMap<(&'a str, String), &'a Value>;

impl InputChecker {
    pub fn new(dialect: &'static dyn DataDialect) -> Self {
        Self {
            dialect,
            faults: Vec::new(),
        }
    }

    pub fn finish<T>(self, read: T) -> Result<T, Failure> {
        Failure::from_argument_errors(self.faults).map(|()| read)
    }

    /// The values that find one object. `argument` is where they were sent.
    pub fn key(
        mut self,
        entity: &Entity,
        argument: &str,
        id: &Value,
        scope: &Scope,
    ) -> Result<Row, Failure> {
        let sent_as_text = id
            .as_str()
            .and_then(|text| serde_json::from_str::<Row>(text).ok());
        let mut key = Row::new();
        match (
            &entity.key[..],
            id.as_object()
                .or(sent_as_text.as_ref().filter(|_| entity.key.len() > 1)),
        ) {
            _ if entity.constant.is_some() => {}
            ([], _) => return Err(DataError::Keyless(entity.name()).into()),
            (_, Some(fields)) => {
                for column in entity
                    .head
                    .visible()
                    .filter(|column| entity.identity.contains(&column.name))
                {
                    if let Some(value) = fields.get(&column.name) {
                        key.insert(
                            column.name.clone(),
                            self.value(&format!("{argument}.{}", column.name), value, column),
                        );
                    }
                }
                let mut filled = key.clone();
                scope.fill(&mut filled);
                let missing = entity.key.iter().filter(|name| !filled.contains_key(*name));
                self.faults.extend(missing.map(|name| {
                    ArgumentError::new(&format!("{argument}.{name}"), Problem::Missing)
                }));
            }
            ([_], None) if id.is_null() => self.fault(argument, Problem::Missing),
            ([only], None) => key.extend(
                entity
                    .head
                    .column(only)
                    .map(|column| (only.clone(), self.value(argument, id, column))),
            ),
            (several, None) => self.fault(
                argument,
                Problem::Key(quoted_list(several.iter().map(String::as_str))),
            ),
        }
        self.finish(key)
    }

    /// `old` is the object as it is, unless it is being created.
    pub fn data<'e>(
        &mut self,
        entity: &'e Entity,
        argument: &str,
        data: &Row,
        old: Option<&ObjectState>,
    ) -> ObjectInput<'e> {
        let columns: Vec<_> = entity.head.visible().collect();
        let echoes = echoes(
            &columns,
            old.map(|old| std::slice::from_ref(&old.row))
                .unwrap_or_default(),
        );
        let mut given = ObjectInput {
            row: Row::new(),
            sections: Vec::new(),
        };
        for (name, value) in data {
            let path = format!("{argument}.{name}");
            if let Some(section) = entity.sections.iter().find(|section| section.name == *name) {
                given.sections.push((
                    section,
                    self.lines(
                        section,
                        &path,
                        value,
                        old.map_or(&[], |old| old.lines(section)),
                    ),
                ));
                continue;
            }
            let Some(column) = columns.iter().find(|column| column.name == *name) else {
                let sections = entity.sections.iter().map(|section| section.name.as_str());
                self.unknown(
                    &path,
                    name,
                    columns
                        .iter()
                        .map(|column| column.name.as_str())
                        .chain(sections),
                );
                continue;
            };
            let is_unchanged = echoes.contains_key(&(name.as_str(), value.to_string()));
            if entity.is_flag(name) && !is_unchanged {
                self.flag(entity, &path, name, value, old);
            } else if !is_unchanged && !is_left_to_the_database(value, column, old.is_none()) {
                let value = self.value(&path, value, column);
                let is_fixed = (entity.identity.contains(name) || column.key > 0) && old.is_some();
                if is_fixed && entity.is_keyed_by_fields()
                    || old.is_some_and(|old| old.row.get(name) == Some(&value))
                {
                    continue;
                }
                if is_fixed
                    || matches!(column.filler, Some(Filler::Formula | Filler::StrictCounter))
                {
                    self.fault(&path, Problem::Unchangeable);
                }
                given.row.insert(name.clone(), value);
            }
        }
        given
    }

    /// For a row that is written whole.
    pub fn require<'c>(
        &mut self,
        path: &str,
        columns: impl Iterator<Item = &'c Column>,
        is_given: impl Fn(&str) -> bool,
    ) {
        for column in columns.filter(|column| column.is_required() && !is_given(&column.name)) {
            self.fault(&format!("{path}.{}", column.name), Problem::Missing);
        }
    }

    /// A caller whose attribute is a list must say which of its items a new row has.
    pub fn require_scope(&mut self, path: &str, entity: &Entity, row: &Row) {
        let is_unsaid = |column: &&Column| !column.is_required() && !row.contains_key(&column.name);
        for column in entity
            .head
            .visible()
            .filter(is_unsaid)
            .filter(|column| entity.scope.iter().any(|(own, _)| *own == column.name))
        {
            self.fault(&format!("{path}.{}", column.name), Problem::Missing);
        }
    }

    pub fn value(&mut self, path: &str, given: &Value, column: &Column) -> Value {
        to_stored(given, column, self.dialect).unwrap_or_else(|problem| {
            self.fault(path, problem);
            Value::Null
        })
    }

    fn lines(&mut self, section: &Section, path: &str, given: &Value, old: &[Row]) -> Vec<Row> {
        let Some(lines) = given.as_array() else {
            self.fault(path, Problem::Type(vec!["array"]));
            return Vec::new();
        };
        let columns: Vec<_> = section.fields().collect();
        let echoes = echoes(&columns, old);
        let line = |(index, line): (usize, &Value)| {
            self.line(
                section,
                &format!("{path}[{index}]"),
                line,
                &columns,
                &echoes,
            )
        };
        lines.iter().enumerate().map(line).collect()
    }

    fn line(
        &mut self,
        section: &Section,
        path: &str,
        given: &Value,
        columns: &[&Column],
        echoes: &CurrentValues,
    ) -> Row {
        let Some(fields) = given.as_object() else {
            self.fault(path, Problem::NotAnObject);
            return Row::new();
        };
        // A line belongs to the object that it is sent with, whatever owner it names.
        let is_known = |name: &String| {
            columns.iter().any(|column| column.name == *name)
                || section.owner.contains(name) && !section.lines.hidden.contains(name)
        };
        for name in fields.keys().filter(|name| !is_known(name)) {
            self.unknown(
                &format!("{path}.{name}"),
                name,
                columns.iter().map(|column| column.name.as_str()),
            );
        }
        self.require(path, columns.iter().copied(), |name| {
            fields.contains_key(name)
        });
        let mut row = Row::new();
        for column in columns
            .iter()
            .filter(|column| column.filler != Some(Filler::Formula))
        {
            let name = &column.name;
            if let Some(value) = fields
                .get(name)
                .filter(|value| !is_left_to_the_database(value, column, true))
            {
                let echo = echoes
                    .get(&(name.as_str(), value.to_string()))
                    .map(|held| (*held).clone());
                row.insert(
                    name.clone(),
                    echo.unwrap_or_else(|| self.value(&format!("{path}.{name}"), value, column)),
                );
            }
        }
        row
    }

    /// Posting and marking do more than set a column.
    fn flag(
        &mut self,
        entity: &Entity,
        path: &str,
        name: &String,
        given: &Value,
        old: Option<&ObjectState>,
    ) {
        if boolean(given) != Some(old.is_some_and(|old| is_flag_set(Some(name), &old.row))) {
            let is_posting = entity.posted.as_ref() == Some(name);
            let tool = if is_posting {
                DataTool::SetDocumentPosted
            } else {
                DataTool::SetDeletionMark
            };
            self.fault(path, Problem::ChangedBy(tool.name()));
        }
    }

    /// A hidden column gets the same answer as one that does not exist.
    fn unknown<'n>(&mut self, path: &str, name: &str, known: impl Iterator<Item = &'n str>) {
        if self.faults.len() < Failure::MAX_ARGUMENT_ERRORS {
            self.fault(
                path,
                Problem::NoSuchField {
                    nearest: nearest(name, known).map(str::to_owned),
                },
            );
        }
    }

    fn fault(&mut self, path: &str, problem: Problem) {
        if self.faults.len() < Failure::MAX_ARGUMENT_ERRORS {
            self.faults.push(ArgumentError::new(path, problem));
        }
    }
}

/// `"id": null` in a new row asks for a new id.
fn is_left_to_the_database(given: &Value, column: &Column, is_new: bool) -> bool {
    is_new
        && given.is_null()
        && column.is_automatic()
        && (column.key > 0 || column.filler.is_some())
}

fn echoes<'a>(columns: &[&'a Column], rows: &'a [Row]) -> CurrentValues<'a> {
    let cells = rows.iter().flat_map(|row| {
        columns
            .iter()
            .filter_map(|column| Some((*column, row.get(&column.name)?)))
    });
    cells
        .map(|(column, held)| {
            (
                (column.name.as_str(), shown(held, column.kind).to_string()),
                held,
            )
        })
        .collect()
}
