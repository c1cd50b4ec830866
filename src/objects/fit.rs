//! Looks up the names of the `data` section in the tables of a store, and reports those that do not
//! fit.

use super::model::{Column, Entity, Kind, Relation};
use crate::call::Failure;
use crate::diagnostic::{Diagnostic, Report, Span, quoted_list};
use crate::dialect::Table;
use crate::plan::{HiddenColumn, Name, is_same_name};

pub struct Fit<'a> {
    report: &'a mut Report,
    /// This is false once an error has been reported.
    pub fits: bool,
}

/// Returns the item whose name is spelled exactly so, or else the only item whose name differs just
/// in case. `has_name` gets an item and the function with which to compare names.
pub fn find_named<T>(
    items: impl Iterator<Item = T> + Clone,
    has_name: impl Fn(&T, fn(&str, &str) -> bool) -> bool,
) -> Option<T> {
    let is_exact = |item: &T| has_name(item, |one, other| one == other);
    if let Some(item) = items.clone().find(is_exact) {
        return Some(item);
    }
    let mut similar = items.filter(|item| has_name(item, is_same_name));
    match (similar.next(), similar.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}

/// Returns the failure of every tool while `report` has names that do not fit. `noun` says what the
/// source is.
pub fn misfit(source: &str, noun: &str, report: &Report) -> Failure {
    let diagnostics = report.diagnostics();
    let messages: Vec<_> = diagnostics
        .iter()
        .map(|found| found.message.as_str())
        .collect();
    Failure::SourceUnavailable {
        source: source.into(),
        cause: format!("`data` does not fit the {noun}: {}", messages.join("; ")),
    }
}

impl<'a> Fit<'a> {
    pub fn new(report: &'a mut Report) -> Self {
        Self { report, fits: true }
    }

    pub fn error(&mut self, rule: &'static str, span: Span, message: String) -> &mut Diagnostic {
        self.fits = false;
        self.report.error(rule, span, message)
    }

    pub fn columns<'n>(
        &mut self,
        relation: &Relation,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> Vec<String> {
        names
            .into_iter()
            .filter_map(|name| self.column(relation, name))
            .collect()
    }

    pub fn column(&mut self, relation: &Relation, name: &Name) -> Option<String> {
        self.column_of(&relation.table, name)
    }

    /// Returns the database's spelling of a column's name. Reports an error if there is no such
    /// column.
    fn column_of(&mut self, table: &Table, name: &Name) -> Option<String> {
        let columns = table.columns.iter();
        let names = columns.map(|column| column.name.as_str());
        if let Some(found) = find_named(names.clone(), |column, is_same| is_same(column, name)) {
            return Some(found.to_owned());
        }
        let table = table.title();
        let message = format!("`{table}` has no column `{}`", name.value);
        let hint = format!("its columns are {}", quoted_list(names.clone()));
        self.error("unknown-column", name.span, message)
            .suggest(name, names, hint);
        None
    }

    pub fn flag_column(&mut self, relation: &Relation, name: Option<&Name>) -> Option<String> {
        let name = name?;
        let column = relation.column(&self.column(relation, name)?)?;
        let can_hold_a_flag = matches!(
            column.kind,
            Kind::Boolean | Kind::Integer | Kind::Untyped | Kind::Number | Kind::Decimal
        );
        if !can_hold_a_flag || column.is_generated() {
            let message = format!(
                "`{}` cannot be set to true and false: it is {}",
                column.name, column.declared
            );
            let hint = "name a boolean or integer column that is not generated";
            self.report_misfit(name.span, &message, hint);
        }
        Some(column.name.clone())
    }

    /// `is_section` returns true for a name that hides a whole section.
    pub fn check_hidden(&mut self, entity: &Entity, is_section: impl Fn(&str) -> bool) {
        for HiddenColumn { name, .. } in &entity.object.layout.hide {
            let has_name = |column: &String| is_same_name(column, name);
            let mut hidden = entity.relations().flat_map(|relation| &relation.hidden);
            if !hidden.any(has_name) && !is_section(name) {
                // No table of the object has this column, and the lookup reports that.
                self.column(&entity.head, name);
            } else if entity.key.iter().chain(&entity.constant).any(has_name) {
                let message = format!(
                    "`{}` cannot be hidden: callers name the object's rows by it",
                    name.value
                );
                let hint = "give the object another `key`, or leave the column in view";
                self.report_misfit(name.span, &message, hint);
            }
        }
    }

    /// Returns the column that `name` starts with, and what follows its dot. A column's own name may
    /// have dots, so the longest name wins.
    pub fn first_column(&mut self, table: &Table, name: &Name) -> Option<(Column, Option<Name>)> {
        let is_column = |name: &str| {
            find_named(table.columns.iter(), |column, is_same| {
                is_same(&column.name, name)
            })
            .is_some()
        };
        let dots = name.rmatch_indices('.').map(|(position, _)| position);
        let end = [name.len()]
            .into_iter()
            .chain(dots)
            .find(|end| is_column(&name[..*end]))
            .or(name.find('.'))
            .unwrap_or(name.len());
        let part = |text: &str| name.span.with_value(text.to_owned());
        let column = self.column_of(table, &part(&name[..end]))?;
        Some((
            table.column(&column)?.clone(),
            name.get(end + 1..).map(part),
        ))
    }

    pub fn report_misfit(&mut self, span: Span, message: &str, hint: &str) {
        self.error("data-misfit", span, message.into()).hint(hint);
    }
}
