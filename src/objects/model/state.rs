//! All that the database holds of one object at one moment.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{DataError, Failure};
use crate::objects::model::Row;
use crate::objects::model::relation::NeutralOrder;
use crate::objects::model::{Entity, Section};
use crate::objects::rules::scope::Scope;
use crate::objects::rules::value::{pick_columns, shown_row};
use crate::objects::sql::Session;
use crate::objects::sql::rows::counter;
use crate::objects::sql::statement::{Binder, all_of, quoted};
use crate::sources::sql::Role;
use crate::sources::sql::schema::Kind;

/// This is also the stored form of a version, so a change to it needs a new format.
#[derive(Clone, Serialize, Deserialize)]
pub struct ObjectState {
    pub row: Row,
    pub sections: RowsByName,
    /// By the register's name. A reader leaves them unread.
    pub movements: RowsByName,
    /// The columns of the row and the lines that were hidden at that moment. Format 1 does not have it.
    pub hidden: Option<Vec<String>>,
}

type RowsByName = BTreeMap<String, Vec<Row>>;

impl Session<'_> {
    /// The object whose row has these values, and is in `scope`. A writer locks it.
    pub async fn find(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<ObjectState>, Failure> {
        let mut binder = self.binder();
        let condition = format!(
            "{} AND {}",
            self.has_key(entity, key, &mut binder),
            scope.condition("", &mut binder)
        );
        let mut rows = self
            .read_where(&entity.head, &condition, " LIMIT 2", binder)
            .await?;
        let Some(row) = rows.pop() else {
            return Ok(None);
        };
        if !rows.is_empty() || self.shares_its_key(entity, &row).await? {
            return Err(DataError::Ambiguous(entity.name()).into());
        }
        let hidden: BTreeSet<_> = entity
            .relations()
            .flat_map(|relation| relation.hidden.clone())
            .collect();
        let hidden = Some(hidden.into_iter().collect());
        let mut state = ObjectState {
            row,
            sections: RowsByName::new(),
            movements: RowsByName::new(),
            hidden,
        };
        for section in &entity.sections {
            let lines = self
                .read_rows(&section.lines, &section.owner_values(entity, &state.row))
                .await?;
            let link = self.model.link(entity, &section.lines, &section.owner);
            self.require_sole_owner(entity, &link, &state.row, &lines)
                .await?;
            state.sections.insert(section.name.clone(), lines);
        }
        if self.role == Role::Writer {
            self.require_fitting_key(entity, &state.row).await?;
            for register in self.model.registers(entity) {
                let rows = self
                    .read_rows(
                        &register.head,
                        &register.recorder_values(entity, &state.row),
                    )
                    .await?;
                let link = self
                    .model
                    .link(entity, &register.head, register.recorder.as_slice());
                self.require_sole_owner(entity, &link, &state.row, &rows)
                    .await?;
                state.movements.insert(register.name(), rows);
            }
        }
        Ok(Some(state))
    }

    /// SQLite holds a time as text, in any of several spellings.
    fn has_key(&self, entity: &Entity, key: &Row, binder: &mut Binder) -> String {
        let is_time = |name: &str| {
            entity
                .head
                .column(name)
                .is_some_and(|column| matches!(column.kind, Kind::Date | Kind::Moment))
        };
        all_of(key.iter().map(|(name, value)| {
            let same = binder.equal_to(&Row::from_iter([(name.clone(), value.clone())]));
            match self.model.dialect.time_normalizer() {
                Some(normalize)
                    if entity.is_keyed_by_fields() && is_time(name) && value.is_string() =>
                {
                    format!(
                        "({same} OR {normalize}({}) = {normalize}({}))",
                        quoted(name),
                        binder.value(name, value)
                    )
                }
                _ => same,
            }
        }))
    }

    /// Where no unique key would stop two writers from both creating an object, they take turns.
    pub async fn take_turn_at(&mut self, entity: &Entity) -> Result<(), Failure> {
        let is_unique = entity.period.is_none()
            && entity.dimensions.is_empty()
            && entity.key == entity.head.primary_key();
        let has_namesakes = self
            .model
            .links(entity)
            .iter()
            .any(|link| link.loose_pair().is_some());
        if is_unique && !has_namesakes && entity.constant.is_none() {
            Ok(())
        } else {
            self.lock_name(&entity.head.table.id).await
        }
    }
}

impl ObjectState {
    pub fn identity(&self, entity: &Entity) -> Row {
        pick_columns(&self.row, &entity.identity)
    }

    pub fn lines(&self, section: &Section) -> &[Row] {
        self.sections.get(&section.name).map_or(&[], Vec::as_slice)
    }

    pub fn movements_in(&self, register: &Entity) -> &[Row] {
        self.movements
            .get(&register.name())
            .map_or(&[], Vec::as_slice)
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        self.row == other.row && self.has_same_lines(other)
    }

    pub fn has_same_lines(&self, other: &Self) -> bool {
        are_same(&self.sections, &other.sections)
    }

    pub fn has_movements(&self) -> bool {
        self.movements.values().any(|rows| !rows.is_empty())
    }

    pub fn has_same_movements(&self, other: &Self) -> bool {
        are_same(&self.movements, &other.movements)
    }

    /// The `data` of an answer. It goes by today's columns, so an old version shows none that is hidden now.
    pub fn shown(&self, entity: &Entity) -> Value {
        let mut data = shown_row(&self.row, entity.head.visible());
        for section in &entity.sections {
            let mut lines: Vec<_> = self
                .lines(section)
                .iter()
                .map(|line| shown_row(line, section.fields()))
                .collect();
            if section.may_be_ranked() {
                lines.sort_by_cached_key(|line| line.values().map(sort_key).collect::<Vec<_>>());
            }
            data.insert(section.name.clone(), lines.into());
        }
        data.into()
    }
}

pub fn is_same_state(one: Option<&ObjectState>, other: Option<&ObjectState>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.has_same_content(other) && one.has_same_movements(other),
        _ => one.is_none() && other.is_none(),
    }
}

/// Whole numbers go by their size, and all else by its text.
fn sort_key(value: &Value) -> (Option<i64>, String) {
    (value.as_i64(), value.to_string())
}

/// A table with no key gives its rows in any order.
fn are_same(one: &RowsByName, other: &RowsByName) -> bool {
    let sorted = |rows: &Vec<Row>| {
        let mut texts: Vec<_> = rows
            .iter()
            .map(|row| serde_json::to_string(row).unwrap_or_default())
            .collect();
        texts.sort_unstable();
        texts
    };
    one == other
        || one.keys().eq(other.keys()) && one.values().map(sorted).eq(other.values().map(sorted))
}

impl Entity {
    /// The `id` of an answer.
    pub fn shown_id(&self, row: &Row) -> Value {
        let key = shown_row(
            row,
            self.key.iter().filter_map(|name| self.head.column(name)),
        );
        if key.len() > 1 {
            key.into()
        } else {
            key.into_values().next().unwrap_or_default()
        }
    }

    /// What a register's rows have, if they are the movements of the document with this row.
    pub fn recorder_values(&self, document: &Self, row: &Row) -> Row {
        let id = self
            .recorder
            .iter()
            .cloned()
            .zip(pick_columns(row, &document.key).into_values());
        id.chain(
            self.recorder_type
                .clone()
                .map(|column| (column, document.name().into())),
        )
        .collect()
    }
}

impl Section {
    /// Lines are read in the order of their key. A counter tells only which was added first.
    fn may_be_ranked(&self) -> bool {
        let lines = &self.lines;
        let is_secret = |name: &String| lines.hidden.contains(name) && !self.owner.contains(name);
        match &lines.primary_key()[..] {
            [] => lines.hidden.iter().any(is_secret) && lines.neutral_order() != NeutralOrder::Any,
            key => counter(lines).is_none() && key.iter().any(is_secret),
        }
    }

    /// What the lines of the object with this row have.
    pub fn owner_values(&self, entity: &Entity, row: &Row) -> Row {
        self.owner
            .iter()
            .cloned()
            .zip(pick_columns(row, &entity.key).into_values())
            .collect()
    }
}
