//! The tables that one caller may name, and the SQL that replaces each name.

use std::collections::HashMap;
use std::sync::Arc;

use super::{RESERVED, clause, truncate_for_message};
use crate::call::Problem;
use crate::diagnostic::nearest;
use crate::dialect::{Column, DataDialect, Kind, all_of, full_name, quoted};
use crate::objects::model::{Entity, Model, NeutralOrder, Relation, Section};
use crate::objects::rules::scope::Scope;
use crate::objects::sql::resolve::find_named;
use crate::objects::sql::statement::Binder;
use crate::plan::{Caller, is_same_name};
use crate::sources::sql::MayRead;

pub const COMMON_TABLE: &str = "routegate_with_";

pub struct Views<'a> {
    model: &'a Model,
    /// An object's own table comes before any section's.
    all: Vec<View<'a>>,
}

struct View<'a> {
    entity: &'a Entity,
    section: Option<&'a Section>,
    scope: Scope,
}

impl<'a> Views<'a> {
    pub fn of(model: &'a Model, caller: &Caller) -> Self {
        let readable = || {
            model
                .entities
                .iter()
                .filter(|entity| entity.object.is_readable(&caller.rights))
        };
        let sections = readable().flat_map(|entity| {
            entity
                .sections
                .iter()
                .map(move |section| (entity, Some(section)))
        });
        let view = |(entity, section)| {
            Some(View {
                entity,
                section,
                scope: Scope::of(entity, caller, model.capabilities).ok()?,
            })
        };
        Self {
            model,
            all: readable()
                .map(|entity| (entity, None))
                .chain(sections)
                .filter_map(view)
                .collect(),
        }
    }

    /// The SQL that replaces the name of a table or an object in FROM. `name` is split at its dots.
    pub fn sql(&self, name: &[String], binder: &mut Binder) -> Result<String, Problem> {
        let view = self.named(name).ok_or_else(|| {
            let name = name.join(".");
            let titles = self
                .all
                .iter()
                .map(|view| view.relation().table.title())
                .collect::<Vec<_>>();
            let nearest = nearest(&name, titles.iter().map(String::as_str)).map(str::to_owned);
            Problem::NoSuchTable {
                name: truncate_for_message(&name),
                nearest,
            }
        })?;
        let relation = view.relation();
        let table = full_name(&relation.table);
        if relation.hidden.is_empty() && !view.scope.is_limited() && view.entity.constant.is_none()
        {
            return Ok(table);
        }
        let rows = format!("SELECT {} FROM {table} {RESERVED}row", self.columns(view));
        let dialect = self.model.dialect;
        let sorted_by = view.sorted_by(dialect);
        let order = clause("ORDER BY", sorted_by.clone());
        if !view.scope.is_limited() {
            return Ok(match relation.neutral_order() {
                NeutralOrder::Unindexed if let Some(hint) = dialect.no_index_hint() => {
                    format!("({rows} {hint})")
                }
                // This engine ignores the ORDER BY of a subquery, but keeps the order of a window.
                // A fenced subquery would also keep the order, but could then use no index.
                NeutralOrder::Sorted
                    if !dialect.keeps_subquery_order() && !sorted_by.is_empty() =>
                {
                    let columns = self.columns(view);
                    let window =
                        format!("row_number() OVER (PARTITION BY {sorted_by}) AS {RESERVED}place");
                    format!(
                        "(SELECT {columns} FROM \
                         (SELECT {columns}, {window} FROM {table} {RESERVED}row) {RESERVED}row)"
                    )
                }
                _ => format!("({rows}{order})"),
            });
        }
        let condition = view.condition(self.model, binder);
        // Without the fence, the planner could test the caller's conditions first, and an error in
        // one of them would reveal a row that is out of scope.
        Ok(dialect.fenced_subquery(&rows, &condition, &order))
    }

    /// The rule for SQLite's authorizer. It allows only the columns that these views read, and
    /// those that the database's own views read for them.
    pub fn authorizer_rule(&self) -> Arc<MayRead> {
        let mut needed: HashMap<String, Vec<String>> = HashMap::new();
        for view in &self.all {
            let filtered_by = view.section.map_or_else(
                || {
                    view.entity
                        .scope
                        .iter()
                        .map(|rule| rule.column.clone())
                        .collect()
                },
                |section| section.owner.clone(),
            );
            let columns = view
                .relation()
                .visible()
                .map(|column| column.name.clone())
                .chain(filtered_by);
            needed
                .entry(view.relation().table.name.clone())
                .or_default()
                .extend(columns);
            for hop in view.entity.scope.iter().flat_map(|rule| rule.path.iter()) {
                let of_parent = needed.entry(hop.table.name.clone()).or_default();
                of_parent.extend([hop.key.clone(), hop.column.name.clone()]);
            }
        }
        Arc::new(move |table, column, asked_by| {
            // Counting rows reads no column, and the authorizer is then not given the view's name.
            column.is_empty()
                || needed
                    .get(table)
                    .is_some_and(|columns| columns.iter().any(|name| name == column))
                || asked_by.is_some_and(|view| !view.starts_with(COMMON_TABLE))
        })
    }

    fn named(&self, name: &[String]) -> Option<&View<'a>> {
        let first_of_its_table = |view: &&View| {
            self.all
                .iter()
                .find(|other| other.relation().table.id == view.relation().table.id)
                .is_some_and(|first| std::ptr::eq(first, *view))
        };
        let as_table = |view: &&View, is_same: fn(&str, &str) -> bool| {
            let table = &view.relation().table;
            let is_named = match name {
                [unqualified] => table.is_visible && is_same(&table.name, unqualified),
                [schema, unqualified] => {
                    is_same(&table.schema, schema) && is_same(&table.name, unqualified)
                }
                _ => false,
            };
            is_named && first_of_its_table(view)
        };
        let dotted = name.join(".");
        find_named(self.all.iter(), as_table).or_else(|| {
            self.all
                .iter()
                .find(|view| is_same_name(&view.title(), &dotted))
        })
    }

    /// The view's select list. Constants that have the same table and scope share one view.
    fn columns(&self, view: &View) -> String {
        let shares_view = |other: &&View| {
            let [entity, other_entity] = [view, other].map(|view| view.entity);
            entity.constant.is_some()
                && other_entity.constant.is_some()
                && entity.head.table.id == other_entity.head.table.id
                && entity.scope == other_entity.scope
        };
        let mut names = Vec::new();
        for column in self
            .all
            .iter()
            .filter(shares_view)
            .chain([view])
            .flat_map(|view| view.relation().visible())
        {
            let name = format!("{RESERVED}row.{0} AS {0}", quoted(&column.name));
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }
}

impl View<'_> {
    fn relation(&self) -> &Relation {
        self.section
            .map_or(&self.entity.head, |section| &section.lines)
    }

    fn title(&self) -> String {
        self.section.map_or_else(
            || self.entity.name(),
            |section| format!("{}.{}", self.entity.name(), section.name),
        )
    }

    /// The columns to sort by, starting with the key, if the order of the rows could otherwise
    /// reveal a hidden column.
    fn sorted_by(&self, dialect: &dyn DataDialect) -> String {
        let relation = self.relation();
        if relation.neutral_order() == NeutralOrder::Any {
            return String::new();
        }
        let key = self
            .section
            .map_or(&self.entity.key, |section| &section.owner);
        let mut columns: Vec<_> = relation.visible().collect();
        columns.sort_by_key(|column| (column.key.wrapping_sub(1), !key.contains(&column.name)));
        let term = |column: &&Column| {
            format!(
                "{RESERVED}row.{}{}",
                quoted(&column.name),
                dialect.sorting_cast(column.kind)
            )
        };
        columns.iter().map(term).collect::<Vec<_>>().join(", ")
    }

    /// A line is in scope when its owner is.
    fn condition(&self, model: &Model, binder: &mut Binder) -> String {
        let Some(section) = self.section else {
            return binder.in_scope(&format!("{RESERVED}row."), &self.scope);
        };
        let pairs = self.entity.key.iter().zip(&section.owner);
        let owns = all_of(pairs.map(|(key, owner)| {
            format!(
                "{RESERVED}owner.{} = {RESERVED}row.{}",
                quoted(key),
                quoted(owner)
            )
        }));
        let owners = full_name(&self.entity.head.table);
        let scope = binder.in_scope(&format!("{RESERVED}owner."), &self.scope);
        let owner = format!("EXISTS (SELECT 1 FROM {owners} {RESERVED}owner WHERE {owns} AND");
        // If a key may repeat across scopes, a line that matches two owners belongs to neither.
        let is_sole = format!("{owner} {scope}) AND NOT {owner} ({scope}) IS NOT TRUE)");
        match model
            .link(self.entity, &section.lines, &section.owner)
            .loose_pair()
        {
            _ if self.entity.identity != self.entity.key => is_sole,
            None => format!("{owner} {scope})"),
            // If a loose column matches several owners, the line belongs to the owner whose key it
            // spells exactly.
            Some(_) => {
                let exactly = model.dialect.exact_collation();
                let spells = all_of(self.entity.key.iter().zip(&section.owner).map(
                    |(key, owner)| {
                        let key = quoted(key);
                        let owner = quoted(owner);
                        format!(
                            "CAST({RESERVED}owner.{key} AS TEXT) = \
                         CAST({RESERVED}row.{owner} AS TEXT) COLLATE {exactly}"
                        )
                    },
                ));
                let is_typed = |name: &String| {
                    self.entity
                        .head
                        .column(name)
                        .is_some_and(|key| key.kind != Kind::Untyped)
                };
                if self.entity.key.iter().all(is_typed) {
                    format!("({owner} {scope} AND {spells}) OR {is_sole})")
                } else {
                    is_sole
                }
            }
        }
    }
}
