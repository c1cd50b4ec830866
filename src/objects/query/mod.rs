//! The query guard, which checks and reprints the SELECT of the `query` tool.
//!
//! A caller's text never reaches the database. It is parsed, and a new statement is printed from
//! the tree. The printer handles only the allowed forms, quotes every name and string itself, and
//! takes each table from `views`. So it does not matter if the parser and the database would read a
//! text differently. The database's read-only mode and SQLite's authorizer are a second defence.

mod aliases;
mod allowed;
mod call;
mod clauses;
mod expression;
mod filter;
mod from;
mod grouping;
mod literals;
pub mod outline;
mod parse;
mod pushdown;
mod select;
mod tables;
#[cfg(test)]
mod tests;
mod views;
mod words;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use self::aliases::Aliases;
use self::literals::BoundValues;
use self::outline::Notes;
use self::pushdown::Filtered;
use self::views::Views;
use super::model::{Model, Row};
use super::sql::statement::Binder;
use crate::call::{Failure, Problem};
use crate::plan::{Caller, Deadline, Shape};
use crate::sources::sql::{Job, MayRead, Role, SqlAuthor};

/// The maximum depth of the tree. Each operator in a chain adds a level.
const MAX_DEPTH: usize = 200;
const STACK_BYTES: usize = 16 << 20;
/// A token adds at most one level to the tree. This is enough for a level even in a debug build.
const STACK_BYTES_PER_TOKEN: usize = 32 << 10;
const MAX_PRINTED_BYTES: usize = 1 << 20;
/// The maximum size of the values that are copied into fences.
const MAX_COPIED_BYTES: usize = 256 << 10;
/// The names that the printer creates start with this. A caller's names may not.
const RESERVED: &str = "routegate_";

type PrintResult = Result<String, Problem>;

struct Printer<'a> {
    model: &'a Model,
    views: &'a Views<'a>,
    binder: Binder,
    params: &'a Row,
    /// The common tables that can be named here, the innermost last.
    common_tables: Vec<CommonTable>,
    /// How many common tables have been renamed. It makes each printed name unique.
    name_count: usize,
    depth: usize,
    /// How many more bytes parameters and tables may add to the printed statement.
    remaining_bytes: usize,
    remaining_copied_bytes: usize,
    /// The SELECT whose columns a subquery here would see first, after its own. It has no tables
    /// where that is not certain.
    outer: Arc<Filtered<'a>>,
    aliases: Aliases,
    bound: BoundValues,
    /// Every word of the query, in lower case.
    words: HashSet<String>,
    /// If the rows are fetched before the query runs, what it needs of each table.
    notes: Option<Notes>,
}

#[derive(Clone)]
struct CommonTable {
    written: String,
    printed: String,
    /// The columns that it certainly has.
    columns: Vec<String>,
}

pub fn job(
    model: &Model,
    caller: &Caller,
    text: &str,
    params: &Row,
    deadline: Deadline,
) -> Result<Job, Failure> {
    let views = Views::of(model, caller);
    let mut printer = Printer::new(model, &views, params);
    let printed = printer.statement(text)?;
    Ok(printer.into_job(printed, views.authorizer_rule(), deadline))
}

/// Walking a tree, or even dropping it, uses stack for each level, and a worker's stack is small.
/// A short query stays on it, because a new stack costs about as much as a lookup by key.
fn with_enough_stack<T>(tokens: usize, work: impl FnOnce() -> T) -> Result<T, Failure> {
    let needed = STACK_BYTES.min(tokens * STACK_BYTES_PER_TOKEN);
    catch_unwind(AssertUnwindSafe(|| {
        stacker::maybe_grow(needed, STACK_BYTES, work)
    }))
    .map_err(|_| Failure::internal("the SQL parser failed"))
}

impl<'a> Printer<'a> {
    fn new(model: &'a Model, views: &'a Views<'a>, params: &'a Row) -> Self {
        Self {
            model,
            views,
            binder: Binder::new(model.dialect),
            params,
            common_tables: Vec::new(),
            name_count: 0,
            depth: 0,
            remaining_bytes: MAX_PRINTED_BYTES,
            remaining_copied_bytes: MAX_COPIED_BYTES,
            outer: Arc::default(),
            aliases: Aliases::default(),
            bound: BoundValues::default(),
            words: HashSet::new(),
            notes: None,
        }
    }

    fn statement(&mut self, text: &str) -> Result<String, Failure> {
        let invalid = |problem| Failure::invalid("text", problem);
        let tokens = parse::tokens(text, self.model.dialect).map_err(invalid)?;
        self.words = parse::words(&tokens);
        let printed = with_enough_stack(parse::count(&tokens), || {
            let query = parse::query(tokens, self.model.dialect)?;
            let printed = self.query(&query)?;
            self.aliases.check()?;
            self.note_statement(&query);
            Ok(printed)
        })?;
        printed.map_err(invalid)
    }

    fn into_job(self, printed: String, may_read: Arc<MayRead>, deadline: Deadline) -> Job {
        let shape = Shape::Rows { limit: None };
        Job {
            author: SqlAuthor::Caller(may_read),
            ..self.binder.job(printed, shape, Role::Reader, deadline)
        }
    }

    fn descend(&mut self, print: impl FnOnce(&mut Self) -> PrintResult) -> PrintResult {
        if self.depth == MAX_DEPTH {
            return Err(Problem::TooComplex);
        }
        self.depth += 1;
        let printed = print(self);
        self.depth -= 1;
        printed
    }

    /// Counts text against the limit of the printed statement. It is for text whose size does not
    /// depend on the length of the query.
    fn count_bytes(&mut self, text: String) -> PrintResult {
        self.remaining_bytes = self
            .remaining_bytes
            .checked_sub(text.len())
            .ok_or(Problem::TooComplex)?;
        Ok(text)
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> PrintResult,
    ) -> PrintResult {
        Ok(items
            .into_iter()
            .map(|item| print(self, item))
            .collect::<Result<Vec<_>, _>>()?
            .join(", "))
    }
}

fn refuse_unlisted<T>(what: impl ToString) -> Result<T, Problem> {
    Err(Problem::Unlisted(truncate_for_message(&what.to_string())))
}

fn refuse_with_alternative<T>(what: &'static str, alternative: &'static str) -> Result<T, Problem> {
    Err(Problem::OtherDialect { what, alternative })
}

fn truncate_for_message(text: &str) -> String {
    text[..text.floor_char_boundary(200)].into()
}

/// Returns the keyword and the body, or an empty string if the body is empty.
fn clause(keyword: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!(" {keyword} {body}")
    }
}
