//! Reads one business object of the `data` section.

use crate::diagnostic::{Report, Spanned, quoted_list};
use crate::map::param::read_caller_attribute;
use crate::map::scalar::FromNode;
use crate::map::section::{Definition, Section, SectionKeys, entries_without_extensions};
use crate::map::yaml::{MapEntry, Node, NodeKind};
use crate::plan::{HiddenColumn, Layout, Name, ObjectKind, SectionLayout, is_same_name};

const SECTION: SectionKeys = SectionKeys {
    label: "a section of an object",
    known: &["table", "owner"],
};
const HIDDEN_COLUMN: SectionKeys = SectionKeys {
    label: "a hidden column",
    known: &["except"],
};

macro_rules! object_keys {
    ($label:literal, $($extra:literal),*) => {
        SectionKeys { label: $label, known: &["table", "title", "read", "write", "hide", "scope", $($extra),*] }
    };
}

pub(super) fn keys_of(kind: ObjectKind) -> SectionKeys {
    match kind {
        ObjectKind::Catalog => {
            object_keys!("a catalog", "key", "deletion_mark", "based_on", "sections")
        }
        ObjectKind::Document => {
            object_keys!(
                "a document",
                "key",
                "deletion_mark",
                "based_on",
                "sections",
                "posted",
                "movements"
            )
        }
        ObjectKind::AccumulationRegister | ObjectKind::InformationRegister => {
            object_keys!(
                "a register",
                "key",
                "recorder",
                "recorder_type",
                "dimensions",
                "period",
                "resources"
            )
        }
        ObjectKind::Constant => object_keys!("a constant", "column"),
    }
}

/// One business object, as it is written.
pub struct Object {
    pub kind: ObjectKind,
    pub title: Option<String>,
    pub read: Option<Vec<Name>>,
    pub write: Option<Vec<Name>>,
    pub layout: Layout,
    pub based_on: Vec<Name>,
    /// Each register's name, with the query that produces its movements. An OData service computes
    /// them itself, so there a register has no query.
    pub movements: Vec<Definition<Name>>,
}

impl Object {
    pub(super) fn read(name: &Name, node: &Node, report: &mut Report) -> Option<Self> {
        let kind = read_kind(name, report)?;
        let mut section = Section::open(node, &keys_of(kind), report)?;
        let title = section.get("title");
        let read = section.get("read");
        let write = section.get("write");
        let based_on = section.get_or_default("based_on");
        let movements = section.definitions("movements");
        for (key, needed, hint) in [
            (
                "movements",
                "posted",
                "name the column that says whether the document is posted",
            ),
            (
                "recorder_type",
                "recorder",
                "name the column that holds the document's id",
            ),
        ] {
            if section.has(key) {
                section.require::<Node>(needed, hint);
            }
        }
        Some(Self {
            kind,
            title,
            read,
            write,
            based_on,
            movements,
            layout: read_layout(kind, &mut section)?,
        })
    }
}

/// Reads the kind from an object's name, such as `Catalog.Customers`.
pub(super) fn read_kind(name: &Name, report: &mut Report) -> Option<ObjectKind> {
    let (prefix, short_name) = name.split_once('.').unwrap_or_default();
    let kind = ObjectKind::named(prefix).filter(|_| !short_name.trim().is_empty());
    if kind.is_none() {
        let english = quoted_list(ObjectKind::NAMED.map(|(kind, _)| kind.name()));
        report
            .error(
                "invalid-value",
                name.span,
                "an object's name is its kind, a dot and a name of its own",
            )
            .suggest(
                prefix,
                ObjectKind::NAMED.into_iter().flat_map(|(_, names)| names),
                format!("write it as `Catalog.Customers`; the kinds are {english}"),
            );
    }
    kind
}

fn read_layout(kind: ObjectKind, object: &mut Section) -> Option<Layout> {
    let section_layout = |Definition { name, body }: Definition<SectionTable>| {
        let SectionTable { table, owner } = body?;
        Some(SectionLayout { name, table, owner })
    };
    Some(Layout {
        key: object.get_or_default("key"),
        hide: read_hide(object),
        scope: read_scope(object),
        deletion_mark: object.get("deletion_mark"),
        posted: object.get("posted"),
        sections: object
            .definitions("sections")
            .into_iter()
            .filter_map(section_layout)
            .collect(),
        recorder: object.get("recorder"),
        recorder_type: object.get("recorder_type"),
        dimensions: object.get_or_default("dimensions"),
        period: object.get("period"),
        resources: object.get_or_default("resources"),
        column: match kind {
            ObjectKind::Constant => object.require("column", "name the column that holds it"),
            _ => None,
        },
        table: object.require("table", "name the table or view that holds it")?,
    })
}

/// Reads `hide`, which is a list of columns, or a mapping from each column to its exceptions.
pub(super) fn read_hide(object: &mut Section) -> Vec<HiddenColumn> {
    let Some(NodeKind::Map(entries)) = object.node("hide").map(|node| &node.kind) else {
        let names: Vec<Name> = object.get_or_default("hide");
        let from_everyone = |name| HiddenColumn {
            name,
            except: Vec::new(),
        };
        return names.into_iter().map(from_everyone).collect();
    };
    let mut hide: Vec<HiddenColumn> = Vec::new();
    // A key that starts with `x-` is a column too. To skip it would leave that column visible.
    for entry in entries.iter() {
        let name = entry.span.with_value(entry.key.to_string());
        if let Some(first) = hide.iter().find(|first| is_same_name(&first.name, &name)) {
            let message = format!("`{}` is hidden twice", name.value);
            object
                .report
                .error("duplicate", name.span, message)
                .related(first.name.span, "first hidden here")
                .hint("keep one: `hide` ignores the case of a name");
        }
        let except = Section::open(&entry.value, &HIDDEN_COLUMN, object.report)
            .map(|mut column| column.get_or_default("except"))
            .unwrap_or_default();
        hide.push(HiddenColumn { name, except });
    }
    hide
}

/// Returns each column of `scope`, with the caller's attribute that it must match.
pub(super) fn read_scope(object: &mut Section) -> Vec<(Name, String)> {
    let Some(node) = object.node("scope") else {
        return Vec::new();
    };
    let entries: Vec<_> = entries_without_extensions(node, object.report)
        .into_iter()
        .flatten()
        .collect();
    if entries.is_empty() && matches!(node.kind, NodeKind::Null | NodeKind::Map(_)) {
        let hint = "write `column: caller.ATTRIBUTE` below it, indented, or remove it";
        object
            .report
            .error(
                "invalid-value",
                node.span,
                "this `scope` names no column, so it would hide no row",
            )
            .hint(hint);
    }
    let read = |entry: &MapEntry| {
        Some((
            entry.span.with_value(entry.key.to_string()),
            read_caller_attribute(&entry.value, object.report)?.value,
        ))
    };
    entries.into_iter().filter_map(read).collect()
}

/// The table of an object's section, and its columns that refer to the object.
struct SectionTable {
    table: Name,
    owner: Vec<Spanned<String>>,
}

impl FromNode for SectionTable {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SECTION, report)?;
        let table = section.require("table", "name the table that holds its lines");
        let owner = section.require("owner", "name the column that holds the object's id");
        Some(Self {
            table: table?,
            owner: owner?,
        })
    }
}
