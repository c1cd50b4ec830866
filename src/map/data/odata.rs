//! Reads a business object of an OData service. The service's metadata says most of what the map
//! has to say about a table.

use super::object::{Object, keys_of, read_hide, read_kind, read_scope};
use crate::diagnostic::Report;
use crate::map::section::{Definition, Section};
use crate::map::service::ODATA_KEY;
use crate::map::yaml::{MapEntry, Node, NodeKind};
use crate::plan::{DELETION_MARK, Layout, Name, ObjectKind, POSTED};

const FROM_METADATA: [&str; 8] = [
    "key",
    "posted",
    "sections",
    "recorder",
    "recorder_type",
    "dimensions",
    "period",
    "resources",
];

/// Whether `data` is on an OData service. `named` is its `source`.
pub fn is_source(named: Option<&Name>, sources: &[MapEntry]) -> bool {
    sources.iter().any(|source| {
        named.is_none_or(|named| named.value == *source.key)
            && source.value.get(ODATA_KEY).is_some()
    })
}

pub fn refuse_sql_functions(data: &mut Section) {
    if let Some(span) = data.key("sql_functions") {
        let message = "an OData service has no SQL functions";
        data.report
            .error("conflicting-keys", span, message)
            .hint("remove it");
    }
}

pub fn read_object(name: &Name, node: &Node, report: &mut Report) -> Option<Object> {
    let kind = read_kind(name, report)?;
    let mut section = Section::open(node, &keys_of(kind), report)?;
    for key in FROM_METADATA {
        if let Some(span) = section.key(key) {
            let message = format!("on an OData service, `{key}` comes from the metadata");
            section
                .report
                .error("conflicting-keys", span, message)
                .hint("remove it");
        }
    }
    Some(Object {
        kind,
        title: section.get("title"),
        read: section.get("read"),
        write: section.get("write"),
        based_on: section.get_or_default("based_on"),
        movements: read_movements(&mut section),
        layout: read_layout(name, kind, &mut section),
    })
}

/// The flags are assumed here, so that `rights` and `diff` count on each tool that the object may
/// have. The metadata can only take a tool away.
fn read_layout(name: &Name, kind: ObjectKind, object: &mut Section) -> Layout {
    let implied = |text: &str| name.span.with_value(text.to_owned());
    let (_, short_name) = name.split_once('.').unwrap_or_default();
    let is_markable = matches!(kind, ObjectKind::Catalog | ObjectKind::Document);
    Layout {
        table: object.get_or("table", implied(&kind.default_set(short_name))),
        hide: read_hide(object),
        scope: read_scope(object),
        deletion_mark: object
            .get("deletion_mark")
            .or(is_markable.then(|| implied(DELETION_MARK))),
        posted: (kind == ObjectKind::Document).then(|| implied(POSTED)),
        column: object.get("column"),
        key: Vec::new(),
        sections: Vec::new(),
        recorder: None,
        recorder_type: None,
        dimensions: Vec::new(),
        period: None,
        resources: Vec::new(),
    }
}

fn read_movements(object: &mut Section) -> Vec<Definition<Name>> {
    if let Some(node) = object.node("movements")
        && matches!(node.kind, NodeKind::Map(_))
    {
        let message = "an OData service computes the movements itself";
        object
            .report
            .error("invalid-value", node.span, message)
            .hint("list only the registers: `movements: [AccumulationRegister.Stock]`");
        return Vec::new();
    }
    let registers: Vec<Name> = object.get_or_default("movements");
    let without_query = |name| Definition { name, body: None };
    registers.into_iter().map(without_query).collect()
}
