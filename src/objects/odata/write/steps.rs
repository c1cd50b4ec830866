//! Works out the requests that turn one state of an object into another. This file is pure.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{Failure, StepKind};
use crate::objects::model::{Column, Entity, ObjectState, Relation, Row, Section};
use crate::plan::{Method, TYPE_SUFFIX};
use crate::sources::odata::{Address, Edm, EntitySet, Protocol, Write};

/// One request of a write. This is also a part of the stored form of an open write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    /// The fields and the whole sections that it sends.
    pub fields: Row,
    /// The object after the step, unless the service changes more than it is told to.
    pub expected: Option<ObjectState>,
}

/// 1C refuses to mark a posted document and to post a marked one, so unposting comes first and
/// posting last. `reposts` asks to post a posted document again even if nothing else changes.
pub fn plan(
    entity: &Entity,
    before: Option<&ObjectState>,
    target: Option<&ObjectState>,
    reposts: bool,
) -> Vec<Step> {
    let Some(target) = target else {
        return vec![Step::bare(StepKind::Delete, None)];
    };
    let was_posted = before.is_some_and(|before| before.is_posted(entity));
    let is_posted = target.is_posted(entity);

    let mut steps = Vec::new();
    if let Some(before) = before.filter(|_| was_posted && !is_posted) {
        steps.push(Step::bare(
            StepKind::Unpost,
            Some(with_posted(entity, before, false)),
        ));
    }
    let fields = changed_fields(entity, before, target);
    let has_changes = before.is_none() || !fields.is_empty();
    if has_changes {
        let only_marks = target.is_marked(entity) && fields.keys().eq(&entity.deletion_mark);
        steps.push(Step {
            kind: match before {
                None => StepKind::Create,
                Some(_) if only_marks => StepKind::Mark,
                Some(_) => StepKind::Update,
            },
            fields,
            expected: Some(with_posted(entity, target, was_posted && is_posted)),
        });
    }
    if is_posted && !was_posted {
        steps.push(Step::bare(StepKind::Post, Some(target.clone())));
    } else if is_posted && (reposts || has_changes) {
        steps.push(Step::bare(StepKind::Repost, Some(target.clone())));
    }
    steps
}

pub fn with_posted(entity: &Entity, state: &ObjectState, is_posted: bool) -> ObjectState {
    let mut state = state.clone();
    let flag = entity.posted.iter().cloned();
    state.row.extend(flag.map(|name| (name, is_posted.into())));
    state
}

/// The flag `Posted` is never among them, because it would change without the movements.
fn changed_fields(entity: &Entity, before: Option<&ObjectState>, target: &ObjectState) -> Row {
    let has_changed =
        |name: &str| before.is_none_or(|before| before.row.get(name) != target.row.get(name));
    let mut fields = target.row.clone();
    fields.retain(|name, _| {
        // The value and the type of a composite field mean something only together.
        let partner = match name.strip_suffix(TYPE_SUFFIX) {
            Some(field) => field.to_owned(),
            None => format!("{name}{TYPE_SUFFIX}"),
        };
        let is_sent_with_partner = target.row.contains_key(&partner) && has_changed(&partner);
        (has_changed(name) || is_sent_with_partner) && entity.posted.as_ref() != Some(name)
    });
    for section in &entity.sections {
        let lines = target.lines(section);
        if before.map_or(&[][..], |before| before.lines(section)) != lines {
            let lines = lines.iter().map(|line| line_fields(section, line));
            fields.insert(section.name.clone(), lines.collect());
        }
    }
    fields
}

fn line_fields(section: &Section, line: &Row) -> Value {
    let mut line = line.clone();
    line.retain(|name, _| {
        let column = section.lines.column(name);
        !column.is_some_and(Column::is_generated) && !section.owner.contains(name)
    });
    line.into()
}

impl Step {
    /// A step that sends no field.
    pub fn bare(kind: StepKind, expected: Option<ObjectState>) -> Self {
        Self {
            kind,
            fields: Row::new(),
            expected,
        }
    }

    /// Returns the lines that it sends for this section.
    pub fn lines(&self, section: &Section) -> Option<impl Iterator<Item = &Row>> {
        let lines = self.fields.get(&section.name)?.as_array()?;
        Some(lines.iter().filter_map(Value::as_object))
    }

    /// `key` has at least the object's key, unless the step creates the object. `tag` is the
    /// service's mark of the state that the step expects to find.
    pub fn request(
        &self,
        entity: &Entity,
        set: &EntitySet,
        key: &Row,
        tag: Option<&str>,
        protocol: Protocol,
    ) -> Result<Write, Failure> {
        let own = || Address::of_entity(set, key, protocol);
        let (method, address) = match self.kind {
            StepKind::Create => (Method::Post, Address::of_set(&set.name)),
            StepKind::Update | StepKind::Mark => (Method::Patch, own()?),
            StepKind::Delete => (Method::Delete, own()?),
            StepKind::Unpost => (Method::Post, own()?.action("Unpost")),
            StepKind::Post | StepKind::Repost if protocol == Protocol::OneC => {
                // In operational mode, 1C would move the document to the current time.
                let address = own()?.action("Post");
                (
                    Method::Post,
                    address.option("PostingModeOperational", "false"),
                )
            }
            StepKind::Post | StepKind::Repost => (Method::Post, own()?.action("Post")),
        };
        let is_action = method == Method::Post && self.kind != StepKind::Create;
        // An action of 1C takes neither a body nor a condition.
        let is_bare = is_action && protocol == Protocol::OneC;
        let has_body = !is_bare && method != Method::Delete;
        Ok(Write {
            method,
            address,
            body: has_body.then(|| self.body(entity, protocol)),
            if_match: tag.filter(|_| !is_bare).map(str::to_owned),
        })
    }

    fn body(&self, entity: &Entity, protocol: Protocol) -> Row {
        let mut body = to_json(&entity.head, &self.fields, protocol);
        for section in &entity.sections {
            if let Some(lines) = self.lines(section) {
                let line = |line| Value::from(to_json(&section.lines, line, protocol));
                body.insert(section.name.clone(), lines.map(line).collect());
            }
        }
        body
    }
}

/// 1C has no NULL, and gives a field that is left out of a new row its empty value.
fn to_json(relation: &Relation, row: &Row, protocol: Protocol) -> Row {
    let field = |(name, value): (&String, &Value)| {
        let json = match relation.column(name) {
            Some(column) => protocol.to_json(value, Edm::titled(column.base_type())),
            None => value.clone(),
        };
        (!value.is_null() || protocol == Protocol::V4).then(|| (name.clone(), json))
    };
    row.iter().filter_map(field).collect()
}
