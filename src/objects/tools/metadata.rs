//! `listMetadata` and `getMetadata`: what one caller may know of the objects.

use serde_json::{Value, json};

use crate::call::{Failure, Problem, Reply, Truncation};
use crate::compile::input_schema;
use crate::objects::model::relation::Relation;
use crate::objects::model::{Entity, Model};
use crate::plan::{Data, DataTool, Export, MAX_ROWS, ObjectKind, Plan, Rights, is_same_name};
use crate::sources::sql::schema::{Column, Filler};

const FUNCTION: &str = "Function";
const PROCEDURE: &str = "Procedure";

/// `part` is a part of a name or title.
pub fn list_metadata(
    plan: &Plan,
    data: &Data,
    rights: &Rights,
    kind: Option<&str>,
    part: &str,
    limit: usize,
) -> Result<Reply, Failure> {
    let (kind, part) = (
        kind.filter(|kind| !kind.is_empty())
            .map(kind_named)
            .transpose()?,
        part.trim().to_lowercase(),
    );
    let objects = data
        .objects
        .iter()
        .filter(|object| object.is_readable(rights));
    let exports = data
        .exports
        .iter()
        .filter(|export| plan.route(export.route).allows(rights));
    let mut rows: Vec<_> = objects
        .map(|object| (&object.name.value, object.kind.name(), &object.title))
        .chain(exports.map(|export| (&export.name.value, kind_of(export), &export.description)))
        .filter(|(_, own, _)| kind.is_none_or(|kind| kind == *own))
        .filter(|(name, _, title)| {
            [name, title]
                .iter()
                .any(|text| text.to_lowercase().contains(&part))
        })
        .map(|(name, kind, title)| json!({ "name": name, "kind": kind, "title": title }))
        .take(limit + 1)
        .collect();
    let truncation = (rows.len() > limit).then_some(Truncation::First {
        rows: limit,
        can_raise: limit < MAX_ROWS,
    });
    rows.truncate(limit);
    Ok(Reply::rows(rows, truncation))
}

pub fn describe_export(plan: &Plan, export: &Export) -> Value {
    json!({
        "name": export.name.value,
        "kind": kind_of(export),
        "title": export.description,
        "tool": export.tool.name(),
        "args": input_schema(plan.route(export.route)),
    })
}

impl Model {
    pub fn describe(&self, entity: &Entity, rights: &Rights, may_write: bool) -> Value {
        let (object, head) = (&entity.object, &entity.head);
        let visible = |names: &[String]| {
            names
                .iter()
                .filter(|name| !head.hidden.contains(name))
                .cloned()
                .collect::<Vec<_>>()
        };
        let readable = |indices: Vec<usize>| {
            let others = indices.into_iter().map(|index| &self.entities[index]);
            others
                .filter(|other| other.object.is_readable(rights))
                .map(Entity::name)
                .collect::<Vec<_>>()
        };
        let is_filled =
            |name: &str| entity.is_flag(name) || entity.scope.iter().any(|(own, _)| own == name);
        let attributes = head
            .visible()
            .map(|column| self.attribute(head, column, is_filled(&column.name), rights));
        let sections = entity.sections.iter().map(|section| {
            let attributes = section
                .fields()
                .map(|column| self.attribute(&section.lines, column, false, rights));
            json!({
                "name": section.name,
                "table": section.lines.table.title(),
                "owner": section.owner.join(", "),
                "attributes": attributes.collect::<Value>(),
            })
        });
        let mut described = json!({
            "name": entity.name(),
            "kind": object.kind.name(),
            "title": object.title,
            "table": head.table.title(),
            "dialect": self.dialect.display_name(),
            "key": entity.key,
            "writable": may_write && !entity.is_written_by_posting() && self.write_obstacle(entity).is_none(),
            "attributes": attributes.collect::<Value>(),
            "sections": sections.collect::<Value>(),
            "dimensions": visible(&entity.dimensions),
            "resources": visible(&entity.resources),
            "movements": readable(object.movements.iter().map(|movement| movement.register).collect()),
            "based_on": readable(object.based_on.clone()),
        });
        for (role, column) in [
            ("deletion_mark", &entity.deletion_mark),
            ("posted", &entity.posted),
            ("period", &entity.period),
            ("recorder", &entity.recorder),
            ("recorder_type", &entity.recorder_type),
        ] {
            visible(column.as_slice())
                .into_iter()
                .for_each(|column| described[role] = column.into());
        }
        described
    }

    fn attribute(
        &self,
        relation: &Relation,
        column: &Column,
        is_filled: bool,
        rights: &Rights,
    ) -> Value {
        let mut attribute = json!({
            "name": column.name,
            "type": column.declared,
            "length": column.length(),
            "required": column.is_required() && !is_filled,
        });
        let is_target = |other: &&Entity| {
            relation
                .targets
                .iter()
                .any(|(own, table)| *own == column.name && *table == other.head.table.id)
                && other.object.is_readable(rights)
        };
        if let Some(other) = self.entities.iter().find(is_target) {
            attribute["references"] = other.name().into();
        }
        if matches!(column.filler, Some(Filler::Formula | Filler::StrictCounter)) {
            attribute["generated"] = true.into();
        }
        if let Some(comment) = &column.comment {
            attribute["description"] = comment.as_str().into();
        }
        attribute
    }
}

fn kind_of(export: &Export) -> &'static str {
    if export.tool == DataTool::CallExportFunction {
        FUNCTION
    } else {
        PROCEDURE
    }
}

fn kind_named(name: &str) -> Result<&'static str, Failure> {
    let all = || {
        ObjectKind::NAMED
            .into_iter()
            .map(|(kind, _)| kind.name())
            .chain([FUNCTION, PROCEDURE])
    };
    let found = ObjectKind::named(name)
        .map(ObjectKind::name)
        .or_else(|| all().find(|kind| is_same_name(kind, name)));
    found.ok_or_else(|| {
        Failure::invalid("kind", Problem::OneOf(all().collect::<Value>().to_string()))
    })
}
