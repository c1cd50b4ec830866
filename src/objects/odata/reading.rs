//! Reads objects from the service, and follows the paths of a scope.
//!
//! Nothing here trusts the service to apply a filter. Each row is tested again when it arrives.

use serde_json::Value;

use super::{Base, DATA_VERSION};
use crate::call::{DataError, Failure};
use crate::objects::model::{Entity, Hop, ObjectState, Relation, Row, Section, to_text};
use crate::objects::rules::scope::{Restriction, Scope};
use crate::sources::odata::{Address, EMPTY_REFERENCE, Filter, Protocol, RowType};

/// A document with more movements than this in one register cannot be checked against a scope.
const MAX_MOVEMENTS: usize = 100_000;

/// An object as the service has reported it.
#[derive(Clone)]
pub struct Found {
    pub state: ObjectState,
    /// The service's own mark of this state, which every write changes.
    pub tag: Option<String>,
}

impl Base<'_> {
    /// Reads the object with this key in one request, and one more for each step of a scope's path.
    pub(super) async fn find(self, entity: &Entity, key: &Row) -> Result<Option<Found>, Failure> {
        let Some(answer) = self.get_entity(entity, key).await? else {
            return Ok(None);
        };
        let mut found = self.found_in(entity, &answer)?;
        found.state.scope = self.follow_paths(entity, &found.state.row).await?;
        Ok(Some(found))
    }

    async fn get_entity(self, entity: &Entity, key: &Row) -> Result<Option<Row>, Failure> {
        let set = self.set_of(entity);
        if entity.constant.is_some() {
            let mut rows = self.client.list(Address::of_set(&set.name), 2).await?;
            return match rows.len() {
                0 | 1 => Ok(rows.pop()),
                _ => Err(DataError::Ambiguous(entity.name()).into()),
            };
        }
        let mut address = Address::of_entity(set, key, self.schema.protocol)?;
        // 1C sends the lines without being asked.
        if self.schema.protocol == Protocol::V4 && !entity.sections.is_empty() {
            let names: Vec<_> = entity.sections.iter().map(|own| &*own.name).collect();
            address = address.option("$expand", &names.join(","));
        }
        self.client.get(address).await
    }

    /// Reads an object from an answer, without the values of its scope's paths. Fails if the answer
    /// lacks the key or a section, because a write would then take the section to be empty.
    pub(super) fn found_in(self, entity: &Entity, answer: &Row) -> Result<Found, Failure> {
        let set = self.set_of(entity);
        let lacks = |name: &str| {
            Failure::no_answer(
                self.client.service.name(),
                format!("an entity of `{}` came without `{name}`", set.name),
            )
        };
        if let Some(name) = set.row.key.iter().find(|name| !answer.contains_key(*name)) {
            return Err(lacks(name));
        }
        let row = self.row_of(&entity.head, &set.row, answer);
        let mut state = ObjectState::of_row(entity, row);
        for section in &entity.sections {
            let name = &section.name;
            // 1C always sends the lines that there are.
            let none = Some(&Value::Null).filter(|_| self.schema.protocol == Protocol::OneC);
            let (Some(of), Some(lines)) = (set.section(name), answer.get(name).or(none)) else {
                return Err(lacks(name));
            };
            let lines = lines.as_array().into_iter().flatten();
            let lines = lines.filter_map(Value::as_object);
            let mut lines: Vec<_> = lines
                .map(|line| self.line_of(section, &of.row, line))
                .collect();
            // A service promises no order.
            lines.sort_by_cached_key(|line| sort_key(line, &of.row.key));
            state.sections.insert(name.clone(), lines);
        }
        let tag = match self.schema.protocol {
            Protocol::OneC => answer.get(DATA_VERSION),
            Protocol::V4 => answer.get("@odata.etag"),
        };
        Ok(Found {
            state,
            tag: tag.and_then(Value::as_str).map(str::to_owned),
        })
    }

    /// 1C replaces a section whole, so a line keeps even the fields that the metadata lacks. They are
    /// never shown, and are sent back as they came.
    fn line_of(self, section: &Section, row_type: &RowType, answer: &Row) -> Row {
        let mut line = self.row_of(&section.lines, row_type, answer);
        if self.schema.protocol == Protocol::OneC {
            for (name, value) in answer.iter().filter(|(name, _)| !name.contains(['@', '.'])) {
                line.entry(name).or_insert_with(|| value.clone());
            }
        }
        line
    }

    fn row_of(self, relation: &Relation, row_type: &RowType, answer: &Row) -> Row {
        let mut row = self.schema.protocol.read_row(row_type, answer);
        row.retain(|name, _| relation.column(name).is_some());
        row
    }

    /// Returns the value at the end of each path of the object's scope, by the name of the path.
    pub(super) async fn follow_paths(self, entity: &Entity, row: &Row) -> Result<Row, Failure> {
        let mut values = Row::new();
        for rule in entity.scope.iter().filter(|rule| rule.has_path()) {
            let link = row.get(&rule.column).cloned().unwrap_or_default();
            values.insert(rule.name(), self.follow(&rule.path, link).await?);
        }
        Ok(values)
    }

    /// Returns null if the path meets an empty reference or a missing parent.
    async fn follow(self, path: &[Hop], link: Value) -> Result<Value, Failure> {
        let protocol = self.schema.protocol;
        let mut value = link;
        for hop in path {
            if value.is_null() || value == EMPTY_REFERENCE {
                return Ok(Value::Null);
            }
            let set = &self.schema.sets[&hop.table.id];
            let key = Row::from_iter([(hop.key.clone(), value)]);
            let address = Address::of_entity(set, &key, protocol)?;
            let address = address.option("$select", &hop.column.name);
            let parent = self.client.get(address).await?.unwrap_or_default();
            let mut parent = protocol.read_row(&set.row, &parent);
            value = parent.remove(&hop.column.name).unwrap_or_default();
        }
        Ok(value)
    }

    pub(super) async fn links_in_scope(
        self,
        restriction: &Restriction,
        links: &[Value],
    ) -> Result<Vec<Value>, Failure> {
        let mut in_scope = Vec::new();
        for link in links {
            if restriction.allows(&self.follow(&restriction.rule.path, link.clone()).await?) {
                in_scope.push(link.clone());
            }
        }
        Ok(in_scope)
    }

    /// Returns the scope, able to judge these rows.
    pub(super) async fn with_links_of<'r>(
        self,
        scope: &Scope,
        rows: impl IntoIterator<Item = &'r Row> + Clone,
    ) -> Result<Scope, Failure> {
        let mut scope = scope.clone();
        for restriction in scope.restrictions_mut() {
            let links = restriction.unknown_links(rows.clone());
            let in_scope = self.links_in_scope(restriction, &links).await?;
            restriction.links.extend(in_scope);
        }
        Ok(scope)
    }

    pub(super) async fn has_movements_outside(
        self,
        document: &Entity,
        identity: &Row,
        register: &Entity,
        scope: &Scope,
    ) -> Result<bool, Failure> {
        let protocol = self.schema.protocol;
        let set = self.set_of(register);
        let recorder = register.recorder.as_deref().unwrap_or_default();
        let id = identity.values().next().unwrap_or(&Value::Null);
        let property = set.row.property(recorder);
        let owner = &document.head.table.id;
        let filter = property.and_then(|property| Filter::refers_to(property, owner, id, protocol));
        let address = Address::of_set(&set.name).filter(filter.as_ref());
        let answer = self.client.list(address, MAX_MOVEMENTS + 1).await?;
        if answer.len() > MAX_MOVEMENTS {
            return Ok(true);
        }
        let rows = answer.iter().map(|row| protocol.read_row(&set.row, row));
        let rows: Vec<_> = rows.filter(|row| row.get(recorder) == Some(id)).collect();
        let scope = self.with_links_of(scope, &rows).await?;
        Ok(!rows.iter().all(|row| scope.admits(row)))
    }
}

fn sort_key(line: &Row, key: &[String]) -> Vec<(Option<i64>, String)> {
    let values = key.iter().filter_map(|name| line.get(name));
    values
        .map(|value| (value.as_i64(), to_text(value)))
        .collect()
}
