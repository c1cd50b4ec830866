//! What a query needs from each of its tables, for a store whose rows are fetched before it runs.
//!
//! Each mention of a table is printed as a table of its own, which the store fills with visible
//! columns of rows in scope. The caller's conditions stay in the statement. So the store may always
//! fetch more than an outline asks for, and a mistake here gives wrong rows but reveals none.

mod first_rows;
mod needs;
mod predicate;
mod terms;

pub use self::first_rows::{FirstRows, Order};
pub use self::predicate::{Operand, Predicate};
pub use super::views::{ComputedTable, Part};

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value as Json;
use sqlparser::ast::{FunctionArg, FunctionArgExpr, TableFactor};

use super::literals::address;
use super::views::{View, Views};
use super::{PrintResult, Printer, RESERVED, refuse_unlisted};
use crate::call::{Failure, Problem};
use crate::objects::model::{Model, Row};
use crate::objects::rules::scope::Scope;
use crate::plan::{Caller, Deadline};
use crate::sources::sql::Job;

/// Each mention of a table costs requests.
const MAX_TABLES: usize = 32;

pub struct Outline {
    pub job: Job,
    pub tables: Vec<Need>,
    pub first_rows: Option<FirstRows>,
    /// Every name in the query, in lower case.
    names: HashSet<String>,
}

/// What the query needs from one mention of a table.
pub struct Need {
    /// The name under which the statement reads it.
    pub name: String,
    /// The name by which the caller knows it.
    pub title: String,
    /// The position of its object in the model.
    pub entity: usize,
    pub part: Part,
    pub scope: Scope,
    /// The arguments of a computed table. One that is not a literal or a parameter is `None`.
    pub arguments: Vec<Option<Json>>,
    pub uses_all_columns: bool,
    /// A row that fails one of these cannot change the result.
    pub conditions: Vec<Predicate>,
    pub links: Vec<Link>,
}

/// A row matters only if its `column` equals `source_column` in some row of another table.
pub struct Link {
    pub column: String,
    /// The position of the other table in the outline.
    pub source: usize,
    pub source_column: String,
}

/// The outline while the query is printed.
#[derive(Default)]
pub(super) struct Notes {
    tables: Vec<Need>,
    /// The position in `tables` for each address in the tree.
    positions: HashMap<usize, usize>,
    first_rows: Option<FirstRows>,
    names: RefCell<HashSet<String>>,
    /// Whether some function computes its value from several rows.
    combines_rows: bool,
}

impl Outline {
    pub fn of(
        model: &Model,
        computed: &[ComputedTable],
        caller: &Caller,
        text: &str,
        params: &Row,
        deadline: Deadline,
    ) -> Result<Self, Failure> {
        let views = Views::of(model, caller).with_computed(computed);
        let mut printer = Printer::new(model, &views, params);
        printer.notes = Some(Notes::default());
        let printed = printer.statement(text)?;
        let notes = printer.notes.take().unwrap_or_default();
        let functions = model.dialect.table_functions();
        // A fetched row has no number that means anything. SQLite reads it for a join in brackets.
        let names = notes.names.into_inner();
        let asks_for_rowid = ["rowid", "oid", "_rowid_"]
            .iter()
            .any(|name| names.contains(*name));
        let may_read = Arc::new(move |table: &str, column: &str, _: Option<&str>| {
            column.is_empty()
                || table.starts_with(RESERVED) && !(column == "ROWID" && asks_for_rowid)
                || functions.iter().any(|(name, _)| *name == table)
        });
        Ok(Self {
            job: printer.into_job(printed, may_read, deadline),
            tables: notes.tables,
            first_rows: notes.first_rows,
            names,
        })
    }

    /// Whether the query has this name anywhere, and so may mean a column by it.
    pub fn mentions(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }
}

impl Notes {
    /// Returns the position of the table at this address in the tree. A new one is needed whole.
    fn position(&mut self, address: usize, view: &View) -> usize {
        *self.positions.entry(address).or_insert_with(|| {
            let (position, (entity, part)) = (self.tables.len(), view.origin());
            self.tables.push(Need {
                name: format!("{RESERVED}table_{position}"),
                title: view.title(),
                entity,
                part,
                scope: view.scope().clone(),
                arguments: Vec::new(),
                uses_all_columns: true,
                conditions: Vec::new(),
                links: Vec::new(),
            });
            position
        })
    }
}

impl Printer<'_> {
    /// Returns the name of the table that will hold the rows for this mention of `view`.
    pub(super) fn fetched_table(&mut self, table: &TableFactor, view: &View) -> PrintResult {
        let written = match table {
            TableFactor::Table {
                args: Some(list), ..
            } => &list.args[..],
            _ => &[],
        };
        let mut arguments = Vec::new();
        for argument in written {
            // Printing it refuses what no query may have, such as a parameter with no value.
            self.argument(argument)?;
            arguments.push(match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.constant(expr),
                _ => None,
            });
        }
        let notes = self.notes.get_or_insert_default();
        let position = notes.position(address(table), view);
        if position >= MAX_TABLES {
            return Err(Problem::TooComplex);
        }
        let need = &mut notes.tables[position];
        if !arguments.is_empty() && !matches!(need.part, Part::Computed(_)) {
            return refuse_unlisted(format!("{}(…)", need.title));
        }
        need.arguments = arguments;
        Ok(need.name.clone())
    }

    pub(super) fn note_name(&self, name: &str) {
        if let Some(notes) = &self.notes {
            notes.names.borrow_mut().insert(name.to_ascii_lowercase());
        }
    }
}
