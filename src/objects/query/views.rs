//! The tables that one caller may name, and the SQL that replaces each name.

use std::collections::HashMap;
use std::sync::Arc;

use super::{RESERVED, clause, truncate_for_message};
use crate::call::Problem;
use crate::diagnostic::nearest;
use crate::dialect::{Column, Filler, Kind, Table, all_of, full_name, quoted};
use crate::objects::fit::find_named;
use crate::objects::model::{Entity, Model, NeutralOrder, Relation, Section};
use crate::objects::rules::scope::Scope;
use crate::objects::sql::statement::Binder;
use crate::plan::{Caller, is_same_name, with_translated_kind};
use crate::sources::sql::MayRead;

pub const COMMON_TABLE: &str = "routegate_with_";

pub struct Views<'a> {
    model: &'a Model,
    /// An object's own table comes before any section's.
    all: Vec<View<'a>>,
    /// Those that are named after the table of their object, as in `Stock.Balance`. This is `None`
    /// if the store computes no tables.
    computed: Option<Vec<View<'a>>>,
}

/// A table that the store computes from the rows of an object.
pub struct ComputedTable {
    /// The position of the object in the model.
    pub entity: usize,
    /// Its name, and then others that mean the same.
    pub names: Vec<&'static str>,
    pub relation: Relation,
}

/// Which table of an object a view shows.
#[derive(Clone, PartialEq, Eq)]
pub enum Part {
    Head,
    Section(String),
    Computed(&'static str),
}

#[derive(Clone)]
pub struct View<'a> {
    model: &'a Model,
    entity: &'a Entity,
    section: Option<&'a Section>,
    computed: Option<&'a ComputedTable>,
    scope: Scope,
}

/// A visible column that may be tested on rows outside the scope.
#[derive(Clone, Copy)]
pub struct SafeColumn<'a> {
    pub name: &'a str,
    /// The column itself, or the one that a view of the database copies.
    pub stored: &'a Column,
    pub is_whole_key: bool,
}

impl SafeColumn<'_> {
    pub fn is_indexed(self) -> bool {
        self.stored.is_indexed || self.stored.key > 0
    }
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
                model,
                entity,
                section,
                computed: None,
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
            computed: None,
        }
    }

    /// A caller may name a computed table only if they may name its object.
    pub fn with_computed(mut self, tables: &'a [ComputedTable]) -> Self {
        let view = |table: &'a ComputedTable| {
            let entity = &self.model.entities[table.entity];
            let own = self
                .all
                .iter()
                .find(|view| std::ptr::eq(view.entity, entity))?;
            Some(View {
                computed: Some(table),
                ..own.clone()
            })
        };
        self.computed = Some(tables.iter().filter_map(view).collect());
        self
    }

    /// Whether a name with so many parts stands for a table even if arguments follow it.
    pub fn takes_arguments(&self, parts: usize) -> bool {
        self.computed.is_some() && parts > 1
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Finds a table or an object. `name` is split at its dots.
    pub fn find(&self, name: &[String]) -> Result<&View<'a>, Problem> {
        self.named(name).ok_or_else(|| {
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
        })
    }

    /// The SQL that replaces the view's name in FROM.
    pub fn sql(&self, view: &View, binder: &mut Binder) -> String {
        let relation = view.relation();
        let table = full_name(&relation.table);
        if view.is_whole_table() {
            return table;
        }
        let rows = self.rows(view);
        let dialect = self.model.dialect;
        let sorted_by = view.sorted_by();
        let order = clause("ORDER BY", sorted_by.clone());
        if view.scope.is_limited() {
            // Without the fence, the planner could test the caller's conditions first, and an error
            // in one of them would reveal a row that is out of scope.
            return dialect.fenced_subquery(&rows, &view.in_scope(binder), &order);
        }
        if let Some(hint) = view.no_index_hint() {
            return format!("({rows} {hint})");
        }
        // This engine ignores the ORDER BY of a subquery, but keeps the order of a window. A fenced
        // subquery would also keep the order, but could then use no index.
        if relation.neutral_order() == NeutralOrder::Sorted
            && !dialect.keeps_subquery_order()
            && !sorted_by.is_empty()
        {
            let columns = self.columns(view);
            let window = format!("row_number() OVER (PARTITION BY {sorted_by}) AS {RESERVED}place");
            return format!(
                "(SELECT {columns} FROM \
                 (SELECT {columns}, {window} FROM {table} {RESERVED}row) {RESERVED}row)"
            );
        }
        format!("({rows}{order})")
    }

    /// Like [`Self::sql`], for the rows that meet `condition`, which must include the scope.
    ///
    /// Which index finds them depends on the rows outside the scope, and it may have columns that
    /// the caller cannot see. So they are sorted, by `first` if it is given.
    pub fn filtered_sql(&self, view: &View, condition: &str, first: Option<&str>) -> String {
        let first = first
            .map(|column| format!("{column}, "))
            .unwrap_or_default();
        let order = clause("ORDER BY", first + &view.total_order());
        self.model
            .dialect
            .fenced_subquery(&self.rows(view), condition, &order)
    }

    fn rows(&self, view: &View) -> String {
        format!("SELECT {} FROM {}", self.columns(view), view.table())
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
        let table_functions = self.model.dialect.table_functions();
        Arc::new(move |table, column, asked_by| {
            // Counting rows reads no column, and the authorizer is then not given the view's name.
            column.is_empty()
                || needed
                    .get(table)
                    .is_some_and(|columns| columns.iter().any(|name| name == column))
                || table_functions.iter().any(|(name, _)| *name == table)
                || asked_by.is_some_and(|view| !view.starts_with(COMMON_TABLE))
        })
    }

    pub fn named(&self, name: &[String]) -> Option<&View<'a>> {
        self.stored_named(name).or_else(|| {
            let (last, object) = name.split_last()?;
            let entity = self.stored_named(object)?.entity;
            self.computed.iter().flatten().find(|view| {
                let mut names = view.computed.iter().flat_map(|table| &table.names);
                std::ptr::eq(view.entity, entity) && names.any(|name| is_same_name(name, last))
            })
        })
    }

    fn stored_named(&self, name: &[String]) -> Option<&View<'a>> {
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
        // An object that the caller may not read must not turn into another one.
        let is_taken = || {
            let object = name[..name.len().min(2)].join(".");
            let mut entities = self.model.entities.iter();
            entities.any(|entity| is_same_name(&entity.object.name, &object))
        };
        let titled = |title: &str| {
            self.all
                .iter()
                .find(|view| is_same_name(&view.title(), title))
        };
        find_named(self.all.iter(), as_table)
            .or_else(|| titled(&dotted))
            .or_else(|| titled(&with_translated_kind(&dotted).filter(|_| !is_taken())?))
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

impl<'a> View<'a> {
    pub fn relation(&self) -> &'a Relation {
        match (self.computed, self.section) {
            (Some(table), _) => &table.relation,
            (_, Some(section)) => &section.lines,
            _ => &self.entity.head,
        }
    }

    /// Returns the position of its object in the model, and which of that object's tables it is.
    pub fn origin(&self) -> (usize, Part) {
        let mut entities = self.model.entities.iter();
        let entity = entities.position(|entity| std::ptr::eq(entity, self.entity));
        let part = match (self.computed, self.section) {
            (Some(table), _) => Part::Computed(table.names[0]),
            (_, Some(section)) => Part::Section(section.name.clone()),
            _ => Part::Head,
        };
        (entity.expect("a view shows an entity of its model"), part)
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn title(&self) -> String {
        let section = self.section.map(|section| section.name.as_str());
        match section.or(self.computed.map(|table| table.names[0])) {
            Some(part) => format!("{}.{part}", self.entity.name()),
            None => self.entity.name(),
        }
    }

    /// Whether the database's own table stands for it, with all its rows, columns and keys.
    pub fn is_whole_table(&self) -> bool {
        self.relation().hidden.is_empty() && !self.scope.is_limited() && !self.is_constant()
    }

    pub fn is_constant(&self) -> bool {
        self.entity.constant.is_some()
    }

    /// Its table in a FROM clause, under the name that its conditions use.
    pub fn table(&self) -> String {
        format!("{} {RESERVED}row", full_name(&self.relation().table))
    }

    /// Finds a visible column, as the database would.
    pub fn column(&self, name: &str) -> Option<&'a Column> {
        let mut columns = self.relation().visible();
        columns.find(|column| self.model.dialect.is_same_name(&column.name, name))
    }

    /// Returns `None` unless reading and comparing this column cannot fail on any row of the table.
    pub fn safe_column(&self, name: &str) -> Option<SafeColumn<'a>> {
        let column = self.column(name)?;
        let (table, stored) = stored(self.relation(), column);
        (stored.is_safe_to_compare && !self.has_computed_scope()).then(|| SafeColumn {
            name: &column.name,
            stored,
            is_whole_key: stored.key > 0 && table.key().len() == 1,
        })
    }

    /// If the scope's own condition could fail, a filter would choose the rows that it fails on.
    fn has_computed_scope(&self) -> bool {
        let head = &self.entity.head;
        self.entity.scope.iter().any(|rule| {
            let own = head.column(&rule.column).map(|column| stored(head, column));
            let of_parents = rule.path.iter().map(|hop| (&hop.table, &hop.column));
            own.into_iter().chain(of_parents).any(|(table, column)| {
                (table.is_view || column.is_generated()) && !column.is_safe_to_compare
            })
        })
    }

    /// This is empty if the connection may be unable to read a part of the key, or if a child table
    /// may repeat a key of its parent.
    pub fn primary_key(&self) -> Vec<&'a Column> {
        let relation = self.relation();
        if relation.unreadable.is_empty() && !relation.table.is_spread && !self.is_constant() {
            relation.table.key()
        } else {
            Vec::new()
        }
    }

    pub fn has_scope(&self) -> bool {
        self.scope.is_limited()
    }

    /// The words that keep an index on a hidden column from ordering the rows, if they are enough.
    pub fn no_index_hint(&self) -> Option<&'static str> {
        let hint = self.model.dialect.no_index_hint();
        hint.filter(|_| self.relation().neutral_order() == NeutralOrder::Unindexed)
    }

    /// The columns to sort by if the order of the rows could otherwise reveal a hidden column.
    fn sorted_by(&self) -> String {
        if self.relation().neutral_order() == NeutralOrder::Any && !self.may_follow_other_table() {
            String::new()
        } else {
            self.total_order()
        }
    }

    /// A scope that reads a parent or an owner is a join, which may start from that table. The rows
    /// would then come in the order of its columns, which the caller may be unable to see.
    fn may_follow_other_table(&self) -> bool {
        let has_parents = self.entity.scope.iter().any(|rule| rule.has_path());
        let has_telling_owner =
            self.section.is_some() && self.entity.head.neutral_order() != NeutralOrder::Any;
        self.has_scope() && (has_parents || has_telling_owner)
    }

    /// The visible columns to sort by, so that only rows that look the same can tie.
    fn total_order(&self) -> String {
        let relation = self.relation();
        let dialect = self.model.dialect;
        let key = self
            .section
            .map_or(&self.entity.key, |section| &section.owner);
        let mut columns: Vec<_> = relation.visible().collect();
        columns.sort_by_key(|column| (column.key.wrapping_sub(1), !key.contains(&column.name)));
        let primary_key = self.primary_key();
        let tells_rows_apart = |column: &&Column| {
            !relation.hidden.contains(&column.name)
                && (column.is_not_null || column.filler == Some(Filler::Counter))
        };
        if !primary_key.is_empty() && primary_key.iter().all(tells_rows_apart) {
            columns = primary_key;
        }
        let term = |column: &&Column| {
            format!(
                "{RESERVED}row.{}{}",
                quoted(&column.name),
                dialect.sorting_cast(column.kind)
            )
        };
        columns.iter().map(term).collect::<Vec<_>>().join(", ")
    }

    /// The condition that a row is in scope. A line is in scope when its owner is.
    pub fn in_scope(&self, binder: &mut Binder) -> String {
        let model = self.model;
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

/// Returns the column of a real table if the relation only copies it, and otherwise `column`.
fn stored<'a>(relation: &'a Relation, column: &'a Column) -> (&'a Table, &'a Column) {
    match relation.original(&column.name) {
        Some(original) if relation.lineage.only_copies => original,
        _ => (&relation.table, column),
    }
}
