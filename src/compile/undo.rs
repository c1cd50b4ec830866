//! Compiles the `undo` section of a route.

use super::Compiler;
use super::earlier_steps::Earlier;
use crate::diagnostic::{Span, Spanned};
use crate::map::{self, UndoForm};
use crate::plan::{OWN_TABLE_PREFIX, Param, Route, Steps, Undo, UndoTables};

/// The most tables that one route may record.
const MAX_TABLES: usize = 100;

impl Compiler<'_> {
    /// Compiles the handler of `undo`, if it has one. `earlier` has the route's own steps.
    pub(super) fn undo_handler(
        &mut self,
        route: &map::Route,
        params: &mut Vec<Param>,
        mut earlier: Earlier,
    ) -> Option<Steps> {
        let written = route.undo.as_ref()?.handler()?;
        earlier.add_result_of_call();
        let steps = self.steps(written, route, params, true, &mut earlier)?;
        if steps.only_read() {
            let hint = "give its `http` a `method`, such as DELETE; \
                        a step whose GET writes needs `read_only: false`";
            return self.invalid_undo(written.span, "this undo changes nothing", hint);
        }
        Some(steps)
    }

    pub(super) fn undo(
        &mut self,
        written: &map::Route,
        route: &Route,
        handler: Option<Steps>,
    ) -> Option<Undo> {
        let undo = written.undo.as_ref()?;
        if written.is_builtin() {
            let hint = "remove it; the business-data tools are undone from their versions";
            return self.invalid_undo(undo.span, "a built-in route takes no `undo`", hint);
        }
        if !route.writes {
            let message = "a reading route has nothing to undo";
            return self.invalid_undo(undo.span, message, "remove `undo`");
        }
        if route.handler.steps().is_some_and(Steps::only_read) {
            let hint = "remove `undo`, or give a step whose GET writes `read_only: false`";
            return self.invalid_undo(undo.span, "no step of this route writes", hint);
        }
        // A handler that did not compile has been reported already.
        if written.has_handler() && route.handler.is_respond_only() {
            return None;
        }
        match &undo.form {
            UndoForm::Tables(tables) => {
                self.undo_tables(undo.span, tables, route).map(Undo::Tables)
            }
            UndoForm::Handler(_) => handler.map(Undo::Handler),
        }
    }

    fn undo_tables(
        &mut self,
        span: Span,
        tables: &[Spanned<String>],
        route: &Route,
    ) -> Option<UndoTables> {
        let Some(database) = written_database(route) else {
            let message = "`tables` needs a route that writes to one database";
            return self.invalid_undo(span, message, "undo this route with a handler");
        };
        if self.dialect_of(database)?.recording().is_none() {
            let message = "`tables` works only on SQLite and PostgreSQL";
            return self.invalid_undo(span, message, "undo this route with a handler");
        }
        let all = route.operation().sql();
        let mut statements = all.iter().flat_map(|sql| &sql.statements);
        if let Some(statement) = statements.find(|statement| statement.changes_schema) {
            let message = "`undo` cannot record a change of the schema";
            return self.invalid_undo(statement.span, message, "move it to a route of its own");
        }
        if tables.is_empty() || tables.len() > MAX_TABLES {
            let message = format!("`tables` must name from 1 to {MAX_TABLES} tables");
            return self.invalid_undo(span, &message, "list the tables that the route changes");
        }
        for (index, table) in tables.iter().enumerate() {
            let name = table.rsplit('.').next().unwrap_or_default();
            if name.is_empty() || table.chars().any(char::is_control) {
                let hint = "write `orders`, or `sales.orders` for a table in another schema";
                return self.invalid_undo(table.span, "this cannot be a table's name", hint);
            }
            if name.to_lowercase().starts_with(OWN_TABLE_PREFIX) {
                let message = "the gateway does not record its own tables";
                return self.invalid_undo(table.span, message, "remove it from the list");
            }
            if tables[..index].iter().any(|other| **other == **table) {
                return self.invalid_undo(table.span, "this table is listed twice", "keep one");
            }
        }
        Some(UndoTables {
            database,
            tables: tables.to_vec(),
        })
    }

    pub(super) fn invalid_undo<T>(&mut self, span: Span, message: &str, hint: &str) -> Option<T> {
        self.report.error("invalid-undo", span, message).hint(hint);
        None
    }
}

fn written_database(route: &Route) -> Option<usize> {
    match route.handler.steps() {
        Some(steps) => steps.written_database,
        None => Some(route.operation().sql().first()?.database),
    }
}
