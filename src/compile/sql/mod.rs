//! A route's `sql` section: its statements, their bound arguments and the shape of the result.

mod json_columns;
mod scan;

use self::scan::Scanned;
use super::Compiler;
use crate::diagnostic::{Span, Spanned, quoted_list};
use crate::map::{self, QueryText, ResultShape};
use crate::plan::{Param, Shape, Slot, Sql, Statement};

const READING_VERBS: [&str; 2] = ["SELECT", "VALUES"];
const WRITING_VERBS: [&str; 7] = ["INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "ALTER", "DROP"];

/// One entry of `query`, read and split.
struct Script<'a> {
    query: &'a map::Query,
    text: Spanned<String>,
    statements: Vec<Scanned>,
}

impl Compiler<'_> {
    /// Adds `limit` to `params` where the route gains it.
    pub(super) fn sql(&mut self, written: &map::Sql, params: &mut Vec<Param>, writes: bool) -> Option<Sql> {
        let source = self.source_of(written.source.as_ref(), written.span);
        if written.queries.is_empty() {
            self.invalid_sql(written.span, "`query` lists no statement", "write one");
        }
        let scripts: Vec<_> = written.queries.iter().map(|query| self.script(query)).collect();
        let last = scripts.last().and_then(|script| script.as_ref()?.statements.last());
        let shape = self.shape(written, last.is_none_or(|last| last.returns_columns), params, writes);

        let mut statements = Vec::new();
        for script in scripts.iter().flatten() {
            self.check_guards(script, writes);
            statements.extend(script.statements.iter().map(|scanned| self.statement(script, scanned, params, writes)));
        }
        if let Some(limit) = written.max_affected.as_ref().filter(|_| !writes) {
            self.invalid_sql(limit.span, "`max_affected` guards a write, and this route reads", "remove it");
        }
        Some(Sql { source: source?, statements, shape, max_affected: written.max_affected.as_deref().copied() })
    }

    fn script<'q>(&mut self, query: &'q map::Query) -> Option<Script<'q>> {
        let text = match &query.text {
            QueryText::Inline(text) => text.clone(),
            QueryText::File(name) => {
                let path = self.folder_of(name.span).join(&name.value);
                let file = self.inputs.text(&path, Some(name.span), self.report)?;
                let text = self.report.file(file).text.to_string();
                file.span(0..text.len()).holding(text)
            }
        };
        match scan::statements(&text) {
            Ok(statements) if !statements.is_empty() => return Some(Script { query, text, statements }),
            Ok(_) => self.invalid_sql(text.span, "there is no statement here", "write one"),
            Err(error) => self.invalid_sql(
                self.locate(&text, error.at..error.at),
                &format!("this SQL cannot be read: {}", error.problem),
                "close the quote or comment; in a value without quotes, YAML drops all that follows ` #`",
            ),
        }
        None
    }

    fn shape(&mut self, written: &map::Sql, returns_columns: bool, params: &mut Vec<Param>, writes: bool) -> Shape {
        match &written.result {
            None if !returns_columns => Shape::Affected,
            Some(result) if !returns_columns => {
                let hint = "add `RETURNING` to it, or remove `result` to answer with the count of changed rows";
                self.invalid_sql(result.span, "the last statement returns no columns", hint);
                Shape::Affected
            }
            Some(Spanned { value: ResultShape::Row, .. }) => Shape::Row,
            _ if writes || params.iter().any(|param| param.name == "limit") => Shape::Rows { limit: None },
            _ => {
                params.push(self.limit_param());
                Shape::Rows { limit: Some(params.len() - 1) }
            }
        }
    }

    fn check_guards(&mut self, script: &Script, writes: bool) {
        let guards =
            script.query.must_affect.into_iter().chain(script.query.max_affected.as_ref().map(|limit| limit.span));
        for guard in guards {
            match &script.statements[..] {
                [only] if writes && !READING_VERBS.contains(&only.verb.as_str()) => {}
                [_] => self.invalid_sql(guard, "this guards a write, and the statement only reads", "remove it"),
                _ => self.invalid_sql(guard, "this guards one statement, not several", "give each its own entry"),
            }
        }
    }

    fn statement(&mut self, script: &Script, scanned: &Scanned, params: &[Param], writes: bool) -> Statement {
        let sql = &script.text;
        let span = self.locate(sql, scanned.range.clone());
        self.check_verb(&scanned.verb, span, writes);
        for range in &scanned.foreign_parameters {
            let span = self.locate(sql, range.clone());
            self.invalid_sql(span, "nothing would be bound to this parameter", "write it as `:name`, with no space");
        }

        let (mut text, mut slots) = (String::new(), Vec::new());
        let mut copied = scanned.range.start;
        for parameter in &scanned.parameters {
            text.push_str(&sql[copied..parameter.range.start]);
            copied = parameter.range.end;
            let name = &sql[parameter.range.start + 1..parameter.range.end];
            match params.iter().position(|param| param.name == name) {
                Some(param) => slots.push(Slot { param, at: text.len(), in_list: parameter.in_list }),
                None => self.unknown_parameter(name, self.locate(sql, parameter.range.clone()), params),
            }
            text.push('?');
        }
        text.push_str(&sql[copied..scanned.range.end]);
        Statement {
            span,
            json_columns: json_columns::json_columns(&text),
            text,
            slots,
            must_affect: script.query.must_affect.is_some(),
            max_affected: script.query.max_affected.as_deref().copied(),
        }
    }

    /// Statements such as COMMIT, PRAGMA and ATTACH would outlast the call, on a shared connection.
    fn check_verb(&mut self, verb: &str, span: Span, writes: bool) {
        if WRITING_VERBS.contains(&verb) && !writes {
            self.report
                .warning(
                    "write-in-reading-route",
                    span,
                    format!("this route reads, so the database will refuse its {verb}"),
                )
                .hint("use POST, PUT, PATCH or DELETE, without `read_only`");
        } else if !WRITING_VERBS.contains(&verb) && !READING_VERBS.contains(&verb) {
            let verbs = || READING_VERBS.into_iter().chain(WRITING_VERBS);
            self.report
                .error("invalid-sql", span, format!("a route cannot run a statement that starts with `{verb}`"))
                .suggest(
                    verb,
                    verbs(),
                    format!("it can run {}; a list of statements is already one transaction", quoted_list(verbs())),
                );
        }
    }

    fn unknown_parameter(&mut self, name: &str, span: Span, params: &[Param]) {
        self.report.error("unknown-parameter", span, format!("the route has no argument `{name}`")).suggest(
            name,
            params.iter().map(|param| param.name.as_str()),
            "declare it under `params`",
        );
    }

    fn invalid_sql(&mut self, span: Span, message: &str, hint: &str) {
        self.report.error("invalid-sql", span, message).hint(hint);
    }
}
