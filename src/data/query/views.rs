//! The tables that one caller may name, and what each stands for.

use std::collections::HashMap;
use std::sync::Arc;

use super::{OWN, clause, shortened};
use crate::backends::MayRead;
use crate::call::Problem;
use crate::catalogue::Kind;
use crate::data::model::{Entity, Model, Relation, Section};
use crate::data::resolve::find_named;
use crate::data::scope::Scope;
use crate::data::sql::{Binder, all_of, full_name, quoted};
use crate::diagnostic::nearest;
use crate::plan::{Caller, Engine, is_same_name};

pub const COMMON_TABLE: &str = "routegate_with_";

pub struct Views<'a> {
    engine: Engine,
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
        let readable = || model.entities.iter().filter(|entity| entity.object.is_readable(&caller.rights));
        let sections = readable().flat_map(|entity| entity.sections.iter().map(move |section| (entity, Some(section))));
        let view =
            |(entity, section)| Some(View { entity, section, scope: Scope::of(entity, caller, model.engine).ok()? });
        Self {
            engine: model.engine,
            all: readable().map(|entity| (entity, None)).chain(sections).filter_map(view).collect(),
        }
    }

    /// What stands in FROM for a table's name, or an object's, split at its dots.
    pub fn sql(&self, name: &[String], binder: &mut Binder) -> Result<String, Problem> {
        let view = self.named(name).ok_or_else(|| {
            let (name, titles) =
                (name.join("."), self.all.iter().map(|view| view.relation().table.title()).collect::<Vec<_>>());
            let nearest = nearest(&name, titles.iter().map(String::as_str)).map(str::to_owned);
            Problem::NoSuchTable { name: shortened(&name), nearest }
        })?;
        let (relation, table) = (view.relation(), full_name(&view.relation().table));
        if relation.hidden.is_empty() && !view.scope.is_limited() && view.entity.constant.is_none() {
            return Ok(table);
        }
        let rows = format!("SELECT {} FROM {table} {OWN}row", self.columns(view));
        let order = neutral_order(relation);
        if !view.scope.is_limited() {
            // SQLite drops the order of a subquery, unless a fence costs it every index.
            let ignores_indexes = self.engine == Engine::Sqlite && !order.is_empty();
            return Ok(format!("({rows}{})", if ignores_indexes { " NOT INDEXED" } else { &order }));
        }
        // A planner may test the caller's conditions first, and an error in one would tell of a row out
        // of scope. OFFSET forbids that. The union keeps PostgreSQL from trying them on its statistics.
        let condition = view.condition(binder);
        Ok(match self.engine {
            Engine::Postgres => format!("(({rows} WHERE {condition}{order}) UNION ALL {rows} WHERE false OFFSET 0)"),
            _ => format!("({rows} WHERE {condition}{order} LIMIT -1 OFFSET 0)"),
        })
    }

    /// For SQLite's authorizer: only what some view reads, or what a view of the database's own reads for it.
    pub fn backstop(&self) -> Arc<MayRead> {
        let mut needed: HashMap<String, Vec<String>> = HashMap::new();
        for view in &self.all {
            let filtered_by = view.section.map_or_else(
                || view.entity.scope.iter().map(|(name, _)| name.clone()).collect(),
                |section| section.owner.clone(),
            );
            let columns = view.relation().visible().map(|column| column.name.clone()).chain(filtered_by);
            needed.entry(view.relation().table.name.clone()).or_default().extend(columns);
        }
        Arc::new(move |table, column, asked_by| {
            // Counting rows asks for no column, and names no view even where there is one.
            column.is_empty()
                || needed.get(table).is_some_and(|columns| columns.iter().any(|own| own == column))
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
                [own] => table.is_visible && is_same(&table.name, own),
                [schema, own] => is_same(&table.schema, schema) && is_same(&table.name, own),
                _ => false,
            };
            is_named && first_of_its_table(view)
        };
        let dotted = name.join(".");
        find_named(self.all.iter(), as_table)
            .or_else(|| self.all.iter().find(|view| is_same_name(&view.title(), &dotted)))
    }

    /// The constants of one table and scope are the columns of one view.
    fn columns(&self, view: &View) -> String {
        let is_beside = |other: &&View| {
            let [own, others] = [view, other].map(|view| view.entity);
            own.constant.is_some()
                && others.constant.is_some()
                && own.head.table.id == others.head.table.id
                && own.scope == others.scope
        };
        let mut names = Vec::new();
        for column in self.all.iter().filter(is_beside).chain([view]).flat_map(|view| view.relation().visible()) {
            let name = format!("{OWN}row.{0} AS {0}", quoted(&column.name));
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }
}

impl View<'_> {
    fn relation(&self) -> &Relation {
        self.section.map_or(&self.entity.head, |section| &section.lines)
    }

    fn title(&self) -> String {
        self.section.map_or_else(|| self.entity.name(), |section| format!("{}.{}", self.entity.name(), section.name))
    }

    /// A line is in scope when its owner is.
    fn condition(&self, binder: &mut Binder) -> String {
        let Some(section) = self.section else { return self.scope.condition(&format!("{OWN}row."), binder) };
        let pairs = self.entity.key.iter().zip(&section.owner);
        let owns = all_of(pairs.map(|(key, owner)| format!("{OWN}owner.{} = {OWN}row.{}", quoted(key), quoted(owner))));
        let (owners, scope) =
            (full_name(&self.entity.head.table), self.scope.condition(&format!("{OWN}owner."), binder));
        let owner = format!("EXISTS (SELECT 1 FROM {owners} {OWN}owner WHERE {owns} AND");
        // Where a key may repeat across scopes, a line of two owners is neither's.
        match self.entity.identity == self.entity.key {
            true => format!("{owner} {scope})"),
            false => format!("{owner} {scope}) AND NOT {owner} ({scope}) IS NOT TRUE)"),
        }
    }
}

/// Rows that are read through an index on a hidden column would come ranked by it.
fn neutral_order(relation: &Relation) -> String {
    if !relation.table.columns.iter().any(|column| column.is_indexed && relation.hidden.contains(&column.name)) {
        return String::new();
    }
    let sortable = relation.visible().filter(|column| !matches!(column.kind, Kind::Json | Kind::Other));
    let mut columns: Vec<_> = sortable.collect();
    columns.sort_by_key(|column| column.key.wrapping_sub(1));
    clause(
        "ORDER BY",
        columns.iter().map(|column| format!("{OWN}row.{}", quoted(&column.name))).collect::<Vec<_>>().join(", "),
    )
}
