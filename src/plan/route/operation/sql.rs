//! The operation of a route with `sql`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{DryRun, Operation, ResultKind, UndoMethod, WriteEffect};
use crate::dialect::Dialect;
use crate::dialect::lex::words_of;
use crate::plan::in_list_analysis::use_of_list;
use crate::plan::{
    DataTool, Destination, Flow, Forward, Input, Plan, Route, Shape, Slot, SlotKind, SourceId, Sql,
    Statement, Step, Upstream, ValueUse, fingerprint,
};

impl Operation for Arc<Sql> {
    fn sources(&self, _: &Plan) -> Vec<SourceId> {
        vec![SourceId::Database(self.database)]
    }

    fn written_sources(&self, plan: &Plan) -> Vec<SourceId> {
        self.sources(plan)
    }

    fn write_effect(&self, plan: &Plan) -> WriteEffect {
        let dialect = plan.databases[self.database].engine.dialect();
        if self.may_commit() && dialect.procedures_may_commit() {
            WriteEffect::MayCommitEarly
        } else {
            WriteEffect::Transactional
        }
    }

    fn dry_run(&self, _: &Plan) -> DryRun<'_> {
        DryRun::RunAndRollBack
    }

    fn undo_method(&self, route: &Route, plan: &Plan) -> UndoMethod {
        // A SELECT can call a database function that writes. That is rare when the map publishes
        // the SELECT as an export function, as opposed to a procedure.
        if !self.changes_data() && is_export_function(route, plan) {
            UndoMethod::NotNeeded
        } else {
            UndoMethod::Manual
        }
    }

    fn result(&self) -> ResultKind {
        ResultKind::Sql(self.shape)
    }

    fn flows<'a>(&'a self, route: &'a Route) -> Vec<Flow<'a>> {
        let flow = |statement| Flow {
            destination: Destination::Statement(self, statement),
            inputs: statement_inputs(statement, route),
        };
        self.statements.iter().map(flow).collect()
    }

    fn uses_argument(&self, index: usize) -> bool {
        let is_row_limit = self.shape == Shape::Rows { limit: Some(index) };
        let mut slots = self
            .statements
            .iter()
            .flat_map(|statement| &statement.slots);
        is_row_limit || slots.any(|slot| slot.argument() == Some(index))
    }

    fn fingerprint(&self, route: &Route, plan: &Plan) -> Value {
        let Sql {
            database,
            statements,
            shape,
            max_affected,
        } = &**self;
        let dialect = plan.databases[*database].engine.dialect();
        let statements: Value = statements
            .iter()
            .map(|statement| statement_fingerprint(statement, route, dialect))
            .collect();
        let shape = match shape {
            Shape::Rows { limit } => json!(["rows", limit.is_some()]),
            Shape::Row => "row".into(),
            Shape::Affected => "affected".into(),
        };
        json!([statements, shape, max_affected])
    }

    fn sql(&self) -> Vec<&Arc<Sql>> {
        vec![self]
    }

    fn requests(&self) -> Vec<&Upstream> {
        Vec::new()
    }

    fn forwards(&self) -> Vec<&Forward> {
        Vec::new()
    }

    fn steps(&self) -> &[Step] {
        &[]
    }
}

fn is_export_function(route: &Route, plan: &Plan) -> bool {
    let mut exports = plan.data.iter().flat_map(|data| &data.exports);
    exports.any(|export| export.route == route.id && export.tool == DataTool::CallExportFunction)
}

fn statement_inputs<'a>(statement: &Statement, route: &'a Route) -> Vec<Input<'a>> {
    let input = |slot: &Slot| {
        let usage = match slot.kind {
            SlotKind::List => use_of_list(&statement.text, slot.at),
            SlotKind::Value => ValueUse::Written,
            // `:region IS NULL` does not compare the value with any data.
            SlotKind::NullTest => return None,
        };
        Some(Input::of(&route.params[slot.argument()?], usage))
    };
    statement.slots.iter().filter_map(input).collect()
}

fn statement_fingerprint(statement: &Statement, route: &Route, dialect: &dyn Dialect) -> Value {
    let Statement {
        span: _,
        // These follow from the text.
        after_writing_tables: _,
        optional_filters: _,
        target: _,
        only_queries: _,
        may_write_uncounted: _,
        changes_every_row: _,
        changes_schema: _,
        json_columns: _,
        position_columns: _,
        // This follows from the kind of handler.
        is_step: _,
        text,
        slots,
        must_affect,
        max_affected,
    } = statement;
    let slot = |slot: &Slot| {
        let Slot {
            name,
            // These follow from the text and from the argument's schema.
            param: _,
            at: _,
            kind: _,
            declared: _,
        } = slot;
        match slot.argument() {
            Some(index) => fingerprint::argument(&route.params[index], route),
            None => json!(["step", name]),
        }
    };
    let slots: Value = slots.iter().map(slot).collect();
    json!([words_of(text, dialect), slots, must_affect, max_affected])
}
