//! A route's `sql` section: its statements, their bound arguments and the shape of the result.

mod optional_filters;
mod ordering;
mod parameters;
mod scan;
mod statement;

use serde_json::json;

use self::scan::ScannedStatement;
use super::Compiler;
use super::earlier_steps::Earlier;
use super::sources::DATABASE;
use crate::diagnostic::{Span, Spanned};
use crate::dialect::{Dialect, Engine, lex};
use crate::map::{self, QueryText, ResultShape, Source};
use crate::plan::{Param, Shape, Sql};

/// One entry of `query`, read and split.
struct Script<'a> {
    query: &'a map::Query,
    dialect: &'static dyn Dialect,
    text: Spanned<String>,
    statements: Vec<ScannedStatement>,
}

/// How a route uses an `sql` section.
#[derive(Clone, Copy)]
pub(super) struct SqlUse<'a> {
    pub writes: bool,
    /// Whether nothing runs after it, so that the caller may limit its rows.
    pub is_result: bool,
    /// For a step, the results that it can read.
    pub earlier: Option<&'a Earlier>,
}

impl Compiler<'_> {
    /// Adds to `params` the pinned arguments that are not declared, and `limit` if the route gains it.
    pub(super) fn sql(
        &mut self,
        written: &map::Sql,
        route: &map::Route,
        params: &mut Vec<Param>,
        usage: SqlUse,
    ) -> Option<Sql> {
        let writes = usage.writes;
        let source = self.source_of(written.source.as_ref(), written.span, &DATABASE);
        let dialect = match source {
            Some((_, Source::Database { engine, .. })) => engine.dialect(),
            // The missing source is already reported. The SQL is still checked, to report its
            // errors too.
            _ => Engine::EMBEDDED.dialect(),
        };
        if written.queries.is_empty() {
            self.invalid_sql(written.span, "`query` lists no statement", "write one");
        }
        let mut scripts: Vec<_> = written
            .queries
            .iter()
            .map(|query| self.script(query, dialect, usage.earlier.is_some()))
            .collect();
        for script in scripts.iter().flatten() {
            let parameters = script
                .statements
                .iter()
                .flat_map(|scanned| &scanned.parameters);
            let names = parameters.map(|parameter| &script.text[parameter.range.clone()][1..]);
            self.declare_pinned(names, route, params);
        }
        if dialect.binds_untyped_attributes_as_text() {
            for param in params
                .iter_mut()
                .filter(|param| param.attribute().is_some() && is_untyped(param))
            {
                param.schema = self
                    .internal_schema(json!({ "type": ["string", "boolean", "array", "object"] }));
            }
        }
        if let (Some(page), Some(Some(script))) = (&route.page, scripts.last_mut()) {
            self.remove_final_order(script, page);
        }
        let last = scripts
            .last()
            .and_then(|script| script.as_ref()?.statements.last());
        // Only `result` can say that a procedure returns rows.
        let returns_rows = |last: &ScannedStatement| {
            dialect.procedures_return_rows() && last.verb == "CALL" && written.result.is_some()
        };
        let shape = self.shape(
            written,
            last.is_none_or(|last| last.returns_columns || returns_rows(last)),
            params,
            usage,
        );

        let mut references = Vec::new();
        let mut statements = Vec::with_capacity(scripts.len());
        for script in scripts.iter().flatten() {
            self.check_guards(script, written.max_affected.as_ref(), writes);
            statements.extend(
                script
                    .statements
                    .iter()
                    .map(|scanned| self.statement(script, scanned, params, usage, &mut references)),
            );
        }
        if let Some(limit) = written.max_affected.as_ref().filter(|_| !writes) {
            self.invalid_sql(
                limit.span,
                "`max_affected` guards a write, and this route reads",
                "remove it",
            );
        }
        scripts.iter().all(Option::is_some).then_some(Sql {
            database: source?.0,
            statements,
            shape,
            max_affected: written.max_affected.as_deref().copied(),
        })
    }

    /// Checks a document's query of movements, and returns its text split at each `:id`.
    pub(super) fn movement_query(
        &mut self,
        text: &Spanned<String>,
        dialect: &'static dyn Dialect,
    ) -> Option<Vec<String>> {
        let query = map::Query {
            text: QueryText::Inline(text.clone()),
            must_affect: None,
            max_affected: None,
        };
        let select = match &self.script(&query, dialect, false)?.statements[..] {
            [only] if only.verb == "SELECT" && only.after_writing_tables.is_none() => only.clone(),
            _ => {
                let hint = "select the register's columns for the document `:id`; \
                            the gateway inserts the rows";
                self.invalid_sql(text.span, "movements are the rows of one SELECT", hint);
                return None;
            }
        };
        let named = select
            .parameters
            .iter()
            .map(|parameter| parameter.range.clone());
        for range in named
            .clone()
            .chain(select.native_parameters)
            .filter(|range| text[range.clone()] != *":id")
        {
            self.report
                .error(
                    "unknown-parameter",
                    self.locate(text, range),
                    "nothing would be bound to this parameter",
                )
                .hint("movements know only `:id`, the document's key");
        }
        if select.parameters.is_empty() {
            let hint = "add a condition such as `WHERE order_id = :id`";
            self.invalid_sql(
                text.span,
                "with no `:id`, every document would get the same movements",
                hint,
            );
        }
        let starts =
            std::iter::once(select.range.start).chain(named.clone().map(|range| range.end));
        let ends = named.map(|range| range.start).chain([select.range.end]);
        Some(
            starts
                .zip(ends)
                .map(|(start, end)| text[start..end].to_owned())
                .collect(),
        )
    }

    fn script<'q>(
        &mut self,
        query: &'q map::Query,
        dialect: &'static dyn Dialect,
        is_step: bool,
    ) -> Option<Script<'q>> {
        let text = match &query.text {
            QueryText::Inline(text) => text.clone(),
            QueryText::File(name) => {
                let path = self.report.folder_of(name.span).join(&name.value);
                let file = self.inputs.text(&path, Some(name.span), self.report)?;
                let text = self.report.file(file).text.to_string();
                file.span(0..text.len()).with_value(text)
            }
        };
        let lexed = match lex::lex(&text, dialect) {
            Ok(lexed) => lexed,
            Err(error) => {
                let span = self.locate(&text, error.at..error.at);
                let message = format!("this SQL cannot be read: {}", error.problem);
                let hint = "close the quote or comment; \
                            in a value without quotes, YAML drops all that follows ` #`";
                self.invalid_sql(span, &message, hint);
                return None;
            }
        };
        if let QueryText::Inline(_) = query.text {
            for comment in lexed.line_comments {
                self.check_comment(self.locate(&text, comment), text.span);
            }
        }
        let lexemes = if is_step {
            parameters::join_references(lexed.lexemes)
        } else {
            lexed.lexemes
        };
        let statements = scan::statements(&lexemes, dialect);
        if statements.is_empty() {
            self.invalid_sql(text.span, "there is no statement here", "write one");
            return None;
        }
        Some(Script {
            query,
            dialect,
            text,
            statements,
        })
    }

    /// Pages have an order of their own. The database would otherwise sort all the rows for each.
    fn remove_final_order(&mut self, script: &mut Script, page: &map::Page) {
        let Some(last) = script.statements.last_mut() else {
            return;
        };
        let Some(order) = last.final_order.take() else {
            return;
        };
        last.range.end = order.statement_end;
        last.parameters
            .retain(|parameter| parameter.range.end <= order.statement_end);
        let is_key = |(column, key): (&Option<String>, &Spanned<String>)| {
            column
                .as_ref()
                .is_some_and(|name| name.eq_ignore_ascii_case(key))
        };
        if !order.columns.iter().zip(&page.key).all(is_key) {
            let span = self.locate(&script.text, order.range);
            self.report
                .warning("ignored-order", span, "`page` replaces this order")
                .hint("remove it; list the columns in `page.sort`, or at the start of `page.key`");
        }
    }

    /// YAML joins the lines of most kinds of text, so a line comment can hide the WHERE below it.
    fn check_comment(&mut self, comment: Span, statement: Span) {
        if comment != statement
            && self.report.file(comment.file).text[comment.start..comment.end].contains('\n')
        {
            let message = "YAML joins these lines, so this comment hides the SQL below it";
            self.invalid_sql(
                comment,
                message,
                "write the statement under `|`, or the comment as /* ... */",
            );
        }
    }

    fn shape(
        &mut self,
        written: &map::Sql,
        returns_columns: bool,
        params: &mut Vec<Param>,
        usage: SqlUse,
    ) -> Shape {
        match &written.result {
            None if !returns_columns => Shape::Affected,
            Some(result) if !returns_columns => {
                let hint = "add `RETURNING` to it, \
                            or remove `result` to answer with the count of changed rows";
                self.invalid_sql(result.span, "the last statement returns no columns", hint);
                Shape::Affected
            }
            Some(Spanned {
                value: ResultShape::Row,
                ..
            }) => Shape::Row,
            _ if usage.writes
                || !usage.is_result
                || params.iter().any(|param| param.name == "limit") =>
            {
                Shape::Rows { limit: None }
            }
            _ => {
                params.push(self.limit_param());
                Shape::Rows {
                    limit: Some(params.len() - 1),
                }
            }
        }
    }

    fn check_guards(&mut self, script: &Script, total: Option<&Spanned<u64>>, writes: bool) {
        let guards = script
            .query
            .must_affect
            .into_iter()
            .chain(script.query.max_affected.as_ref().map(|limit| limit.span));
        let is_uncounted = |scanned: &ScannedStatement| {
            scanned.after_writing_tables.is_some()
                || matches!(scanned.verb.as_str(), "CALL" | "TRUNCATE")
        };
        if script.statements.iter().any(is_uncounted) {
            for guard in guards.chain(total.map(|limit| limit.span)) {
                let message = "the database does not count the rows \
                               that CALL, TRUNCATE or a common table changes";
                self.invalid_sql(
                    guard,
                    message,
                    "make each write a statement of its own, or remove this guard",
                );
            }
            return;
        }
        for guard in guards {
            match &script.statements[..] {
                [only]
                    if writes && !script.dialect.verbs().reading.contains(&only.verb.as_str()) => {}
                [_] => self.invalid_sql(
                    guard,
                    "this guards a write, and the statement only reads",
                    "remove it",
                ),
                _ => self.invalid_sql(
                    guard,
                    "this guards one statement, not several",
                    "give each its own entry",
                ),
            }
        }
    }

    fn invalid_sql(&mut self, span: Span, message: &str, hint: &str) {
        self.report.error("invalid-sql", span, message).hint(hint);
    }
}

fn is_untyped(param: &Param) -> bool {
    param
        .schema
        .json
        .as_object()
        .is_some_and(|schema| schema.keys().all(|keyword| keyword == "description"))
}
