//! How a route's calls are undone.

use crate::diagnostic::{Span, Spanned};
use crate::plan::{Plan, Route, Steps, Template, UndoMethod, is_same_name};

/// The names of the gateway's own tables start with this.
pub const OWN_TABLE_PREFIX: &str = "routegate_";

/// The compiled `undo` section of a route.
pub enum Undo {
    /// Each call records the rows that it changes, and undo puts them back.
    Tables(UndoTables),
    /// Undo runs these steps, which see the call's `args`, `caller`, `result` and `steps`.
    Handler(Steps),
}

/// The tables whose changed rows a route records.
pub struct UndoTables {
    /// An index into the plan's databases.
    pub database: usize,
    /// There is at least one. Each is a name, or a schema and a name with a dot between them.
    pub tables: Vec<Spanned<String>>,
}

impl UndoTables {
    pub fn names(&self) -> Vec<String> {
        self.tables
            .iter()
            .map(|table| table.value.clone())
            .collect()
    }
}

impl Route {
    /// Returns how a write through this route can be undone.
    pub fn undo_method(&self, plan: &Plan) -> UndoMethod {
        match self.undo.as_deref() {
            Some(Undo::Tables(_)) => UndoMethod::Tables,
            Some(Undo::Handler(_)) => UndoMethod::Handler,
            None => self.operation().undo_method(self, plan),
        }
    }

    pub fn undo_tables(&self) -> Option<&UndoTables> {
        match self.undo.as_deref()? {
            Undo::Tables(tables) => Some(tables),
            Undo::Handler(_) => None,
        }
    }

    /// Returns the place and the target of each statement whose target `undo.tables` lacks.
    pub fn unrecorded_writes(&self) -> impl Iterator<Item = (Span, &str)> {
        self.undo_tables()
            .into_iter()
            .flat_map(|undo| self.writes_outside(undo.tables.iter().map(|table| table.as_str())))
    }

    /// Returns the place and the target of each statement whose target is not one of these tables.
    pub fn writes_outside<'t>(&self, tables: impl Iterator<Item = &'t str>) -> Vec<(Span, &str)> {
        let names = Vec::from_iter(tables.filter_map(|table| table.rsplit('.').next()));
        let statements = self.sql().flat_map(|sql| &sql.statements);
        statements
            .filter_map(|statement| Some((statement.span, statement.target.as_deref()?)))
            .filter(|(_, target)| !names.iter().any(|name| is_same_name(name, target)))
            .collect()
    }

    /// Returns the templates of the `undo` handler that see the values of the call.
    pub fn undo_templates(&self) -> impl Iterator<Item = &Template> {
        let steps = self.undo_handler().into_iter().flat_map(|undo| &undo.all);
        steps.flat_map(|step| step.templates())
    }

    pub fn undo_handler(&self) -> Option<&Steps> {
        match self.undo.as_deref()? {
            Undo::Handler(steps) => Some(steps),
            Undo::Tables(_) => None,
        }
    }
}

impl Plan {
    pub fn has_route_with_undo(&self) -> bool {
        self.routes.iter().any(|route| route.undo.is_some())
    }

    /// Returns each table that some route records in the database with this index. A table is
    /// repeated if several routes list it.
    pub fn recorded_tables(&self, database: usize) -> impl Iterator<Item = &Spanned<String>> {
        self.routes
            .iter()
            .filter_map(Route::undo_tables)
            .filter(move |undo| undo.database == database)
            .flat_map(|undo| &undo.tables)
    }
}
