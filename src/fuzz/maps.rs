//! The targets for a map and its files.

use std::path::Path;

use bytes::Bytes;
use serde_json::json;
use serde_yaml::Value as Yaml;

use super::files::{ROOT, TwoFiles, compile_checked};
use crate::compile::compile_document;
use crate::diagnostic::Report;
use crate::export::{self, MergedMap};
use crate::map::{Inputs, MapEntry, Node, NodeKind, parse_yaml};
use crate::plan::GateState;
use crate::review::{self, Policy};

/// Checks that a map either compiles or has an error, and that a plan can be exported and compared.
pub fn map(input: &[u8]) {
    if let Some(plan) = compile_checked(TwoFiles::split(input)) {
        export::openapi(&plan, GateState::Active, None);
        let policy = Policy::new(&plan, GateState::Active);
        review::diff(&policy, &policy);
    }
}

/// Checks that a map with a base means the same as the one map that `export map` makes of them.
pub fn extends(input: &[u8]) -> bool {
    let mut files = TwoFiles::split(input);
    let (compiled, report) = compile_document(Path::new(ROOT), &mut files);
    let Some((document, plan)) = compiled else {
        return false;
    };
    let merged = MergedMap::new(&document, &mut files, &report);
    merged.to_yaml();
    let text = merged.to_yaml_with_secrets();
    files.root = text.clone().into();
    let copy = compile_checked(files).unwrap_or_else(|| panic!("{text}"));
    let [before, after] = [&plan, &copy].map(|plan| Policy::new(plan, GateState::Active));
    assert!(review::diff(&before, &after).changes.is_empty(), "{text}");
    true
}

/// Checks that serde_yaml finds the same values in any file that it can read too.
pub fn yaml(input: &[u8]) {
    let mut report = Report::default();
    let Some(file) =
        Inputs::new(&mut TwoFiles::split(input)).text(Path::new(ROOT), None, &mut report)
    else {
        return;
    };
    let ours = parse_yaml(file, &mut report);
    let text = &report.file(file).text;
    report.to_plain_text();
    if !report.has_errors()
        && !serde_yaml_may_differ(text)
        && let Some(ours) = ours
        && !ours.entries().is_empty()
        && let Ok(theirs) = serde_yaml::from_str(text)
    {
        assert!(
            is_same(&ours, &theirs),
            "{:?} is not {theirs:?}",
            ours.to_json()
        );
    }
}

/// Detects syntax that serde_yaml reads differently, because it follows YAML 1.1 and does not apply
/// `<<` by itself.
fn serde_yaml_may_differ(text: &str) -> bool {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let odd_anchor = |rest: &str| {
        rest.trim_start_matches(is_name)
            .starts_with(['?', ':', '%', '@', '`'])
    };
    text.contains("<<")
        || text.contains(['\u{85}', '\u{2028}', '\u{2029}'])
        || text.split(['&', '*']).skip(1).any(odd_anchor)
        || text
            .split('?')
            .skip(1)
            .any(|rest| !rest.starts_with(char::is_whitespace))
}

fn is_same(ours: &Node, theirs: &Yaml) -> bool {
    let is_same_entry = |(ours, (key, value)): (&MapEntry, (&Yaml, _))| {
        key.as_str().is_none_or(|key| *ours.key == *key) && is_same(&ours.value, value)
    };
    match (&ours.kind, theirs) {
        (NodeKind::Map(ours), Yaml::Mapping(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same_entry)
        }
        (NodeKind::List(ours), Yaml::Sequence(theirs)) => {
            ours.len() == theirs.len()
                && ours
                    .iter()
                    .zip(theirs)
                    .all(|(ours, theirs)| is_same(ours, theirs))
        }
        (NodeKind::Text(_), Yaml::Number(number)) => !number.is_finite(),
        _ => serde_json::to_value(theirs).is_ok_and(|theirs| ours.to_json() == theirs),
    }
}

/// Checks, in each dialect, that every parameter's marker is where the plan says it is.
pub fn sql(input: &[u8]) {
    let Some((engine, text)) = input.split_first() else {
        return;
    };
    let engine =
        ["sqlite: db", "postgres: postgres://db", "mysql: mysql://db"][usize::from(*engine) % 3];
    let route = "{ public: true, params: { a: string, b: array }, sql: { file: query.sql } }";
    let map =
        format!("version: 1\nsources: {{ db: {{ {engine} }} }}\nroutes: {{ POST /x: {route} }}");
    let plan = compile_checked(TwoFiles {
        root: map.into(),
        other: Bytes::copy_from_slice(text),
    });
    let Some((plan, route)) = plan
        .as_ref()
        .and_then(|plan| Some((plan, plan.routes.last()?)))
    else {
        return;
    };
    let mut forms = Vec::new();
    for sql in route.operation().sql() {
        let dialect = plan.databases[sql.database].engine.dialect();
        forms.push(sql.clone());
        for value in [None, Some(json!("given"))] {
            let args = route.params.iter().map(|_| value.clone()).collect();
            forms.push(sql.with_filters_decided(&args, dialect));
        }
    }
    for statement in forms.iter().flat_map(|sql| &sql.statements) {
        let is_marker = |text: &str| {
            ["?", " $", " = ANY($", " <> ALL($"]
                .iter()
                .any(|marker| text.starts_with(marker))
        };
        assert!(
            statement
                .slots
                .iter()
                .all(|slot| is_marker(&statement.text[slot.at..]))
        );
    }
}
