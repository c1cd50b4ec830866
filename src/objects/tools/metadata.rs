//! The tools `listMetadata` and `getMetadata`, which show only what the caller may read.

use serde_json::{Value, json};

use crate::call::{Failure, Problem, Reply, Truncation};
use crate::compile::input_schema;
use crate::objects::model::{Column, Entity, Filler, Model, Relation, Section};
use crate::plan::{Data, DataTool, Export, MAX_ROWS, ObjectKind, Plan, Rights, is_same_name};

const FUNCTION: &str = "Function";
const PROCEDURE: &str = "Procedure";

/// Lists the objects, functions and procedures whose name or title contains `search`.
pub fn list(
    plan: &Plan,
    data: &Data,
    rights: &Rights,
    kind: Option<&str>,
    search: &str,
    limit: usize,
) -> Result<Reply, Failure> {
    let wanted_kind = match kind {
        None | Some("") => None,
        Some(kind) => Some(parse_kind(kind)?),
    };
    let search = search.trim().to_lowercase();
    let is_match = |text: &str| text.to_lowercase().contains(&search);
    let objects = data
        .objects
        .iter()
        .filter(|object| object.is_readable(rights))
        .map(|object| (&object.name.value, object.kind.name(), &object.title));
    let exports = data
        .exports
        .iter()
        .filter(|export| plan.route(export.route).allows(rights))
        .map(|export| (&export.name.value, kind_of(export), &export.description));
    let mut rows: Vec<_> = objects
        .chain(exports)
        .filter(|(_, kind, _)| wanted_kind.is_none_or(|wanted| wanted == *kind))
        .filter(|(name, _, title)| is_match(name) || is_match(title))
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

pub fn describe_object(model: &Model, entity: &Entity, rights: &Rights, may_write: bool) -> Value {
    let object = &entity.object;
    let head = &entity.head;
    let is_visible = |name: &&String| !head.hidden.contains(name);
    let visible =
        |names: &[String]| -> Value { names.iter().filter(is_visible).cloned().collect() };
    let name_if_readable = |other: &Entity| other.object.is_readable(rights).then(|| other.name());

    let attributes = head.visible().map(|column| {
        let is_filled = entity.is_flag(&column.name) || entity.is_scope_column(&column.name);
        let mut description = describe_column(model, head, column, is_filled, rights);
        if !is_filled && entity.required_links().any(|link| link.name == column.name) {
            description["required"] = true.into();
        }
        description
    });
    let sections = entity
        .sections
        .iter()
        .map(|section| describe_section(model, section, rights));
    let bases = object.based_on.iter().map(|index| &model.entities[*index]);
    let is_writable =
        may_write && !entity.is_written_by_posting() && model.write_obstacle(entity).is_none();
    let mut description = json!({
        "name": entity.name(),
        "kind": object.kind.name(),
        "title": object.title,
        "table": head.table.title(),
        "dialect": model.capabilities.query_dialect,
        "key": entity.key,
        "writable": is_writable,
        "attributes": attributes.collect::<Value>(),
        "sections": sections.collect::<Value>(),
        "dimensions": visible(&entity.dimensions),
        "resources": visible(&entity.resources),
        "movements": model.registers(entity).filter_map(name_if_readable).collect::<Value>(),
        "based_on": bases.filter_map(name_if_readable).collect::<Value>(),
    });
    for (role, column) in [
        ("deletion_mark", &entity.deletion_mark),
        ("posted", &entity.posted),
        ("period", &entity.period),
        ("recorder", &entity.recorder),
        ("recorder_type", &entity.recorder_type),
    ] {
        if let Some(column) = column.as_ref().filter(is_visible) {
            description[role] = column.as_str().into();
        }
    }
    if !model.sql_functions.is_empty() {
        let functions = model.sql_functions.iter();
        description["sql_functions"] = functions.map(|function| function.title()).collect();
    }
    description
}

fn describe_section(model: &Model, section: &Section, rights: &Rights) -> Value {
    let attributes = section
        .fields()
        .map(|column| describe_column(model, &section.lines, column, false, rights));
    json!({
        "name": section.name,
        "table": section.lines.table.title(),
        "owner": section.owner.join(", "),
        "attributes": attributes.collect::<Value>(),
    })
}

/// `is_filled` is true for a column that the gateway fills, which a caller therefore need not send.
fn describe_column(
    model: &Model,
    relation: &Relation,
    column: &Column,
    is_filled: bool,
    rights: &Rights,
) -> Value {
    let mut description = json!({
        "name": column.name,
        "type": column.declared,
        "length": column.length(),
        "required": column.is_required() && !is_filled,
    });
    let is_readable_target = |other: &&Entity| {
        let mut targets = relation.targets.iter();
        targets.any(|(name, table)| *name == column.name && *table == other.head.table.id)
            && other.object.is_readable(rights)
    };
    if let Some(target) = model.entities.iter().find(is_readable_target) {
        description["references"] = target.name().into();
    }
    if let Some(name) = relation.type_column(&column.name)
        && !relation.hidden.contains(&name)
    {
        description["type_field"] = name.into();
    }
    if matches!(column.filler, Some(Filler::Formula | Filler::StrictCounter)) {
        description["generated"] = true.into();
    }
    if let Some(comment) = &column.comment {
        description["description"] = comment.as_str().into();
    }
    description
}

fn kind_of(export: &Export) -> &'static str {
    if export.tool == DataTool::CallExportFunction {
        FUNCTION
    } else {
        PROCEDURE
    }
}

/// Returns the English name of the kind that a caller has named.
fn parse_kind(name: &str) -> Result<&'static str, Failure> {
    if let Some(kind) = ObjectKind::named(name) {
        return Ok(kind.name());
    }
    let object_kinds = ObjectKind::NAMED.into_iter().map(|(kind, _)| kind.name());
    let kinds = object_kinds.chain([FUNCTION, PROCEDURE]);
    let found = kinds.clone().find(|kind| is_same_name(kind, name));
    found.ok_or_else(|| {
        let allowed = kinds.collect::<Value>().to_string();
        Failure::invalid("kind", Problem::OneOf(allowed))
    })
}
