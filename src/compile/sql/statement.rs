//! Turns one scanned statement into the text that its database runs.

use std::ops::Range;

use super::scan::ScannedStatement;
use super::{Script, SqlUse};
use crate::compile::Compiler;
use crate::diagnostic::{Span, quoted_list};
use crate::dialect::Dialect;
use crate::plan::{OptionalFilter, Param, Scalar, Slot, Statement};

impl Compiler<'_> {
    /// `references` has the distinct `:step.member` names of the section's statements so far.
    pub(super) fn statement(
        &mut self,
        script: &Script,
        scanned: &ScannedStatement,
        params: &[Param],
        usage: SqlUse,
        references: &mut Vec<String>,
    ) -> Statement {
        let sql = &script.text;
        let span = self.locate(sql, scanned.range.clone());
        self.check_verb(scanned, script.dialect, span, usage.writes);
        for range in &scanned.native_parameters {
            let span = self.locate(sql, range.clone());
            self.invalid_sql(
                span,
                "nothing would be bound to this parameter",
                "write it as `:name`, with no space",
            );
        }

        let mut statement = Statement {
            span,
            slots: Vec::with_capacity(scanned.parameters.len()),
            target: scanned.target.clone(),
            json_columns: scanned.json_columns.clone(),
            only_queries: script
                .dialect
                .verbs()
                .reading
                .contains(&scanned.verb.as_str()),
            changes_every_row: scanned.changes_every_row,
            changes_schema: ["CREATE", "ALTER", "DROP"].contains(&scanned.verb.as_str()),
            must_affect: script.query.must_affect.is_some(),
            max_affected: script.query.max_affected.as_deref().copied(),
            is_step: usage.earlier.is_some(),
            ..Statement::default()
        };
        statement.may_write_uncounted = scanned.after_writing_tables.is_some()
            || match statement.only_queries {
                true => scanned.calls_function && script.dialect.queries_may_write(),
                false => scanned.target.is_none(),
            };
        let mut copied = scanned.range.start;
        let mut copy_up_to = |end: usize, resume: usize, statement: &mut Statement| {
            if let Some(main) = scanned
                .after_writing_tables
                .filter(|main| (copied..=end).contains(main))
            {
                statement.after_writing_tables = Some(statement.text.len() + main - copied);
            }
            statement.text.push_str(&sql[copied..end]);
            copied = resume;
        };
        // The engine would run the content of such a comment, which the scan has not seen.
        let has_hidden_sql = script.dialect.has_executable_comment(sql);
        let mut filters = scanned.optional_filters.iter().peekable();
        for (index, parameter) in scanned.parameters.iter().enumerate() {
            let number = index + 1;
            let (start, marker) = match parameter.membership {
                Some((start, is_negated))
                    if let Some(marker) = script.dialect.list_marker(number, is_negated) =>
                {
                    (start, marker)
                }
                _ => (parameter.range.start, script.dialect.route_marker(number)),
            };
            copy_up_to(start, parameter.range.end, &mut statement);
            let name = &sql[parameter.range.start + 1..parameter.range.end];
            let span = |compiler: &Self| compiler.locate(sql, parameter.range.clone());
            let param = match usage.earlier.filter(|_| name.contains('.')) {
                Some(earlier) => {
                    earlier.check_reference(name, span(self), self.report);
                    Some(params.len() + index_in(references, name))
                }
                None => params.iter().position(|param| param.name == name),
            };
            match param {
                Some(param) => statement.slots.push(Slot {
                    param,
                    at: statement.text.len(),
                    name: name.into(),
                    kind: parameter.kind,
                    declared: params.get(param).and_then(scalar),
                }),
                None => self.unknown_parameter(name, span(self), params),
            }
            let at = statement.text.len();
            statement.text.push_str(&marker);
            if let Some(found) = filters.next_if(|found| found.test.start == parameter.range.start)
                && !has_hidden_sql
            {
                let around_marker = |written: &Range<usize>| {
                    at - (parameter.range.start - written.start)
                        ..statement.text.len() + (written.end - parameter.range.end)
                };
                statement.optional_filters.push(OptionalFilter {
                    slot: index,
                    test: around_marker(&found.test),
                    with_or: around_marker(&found.with_or),
                });
            }
        }
        copy_up_to(scanned.range.end, scanned.range.end, &mut statement);
        statement
    }

    fn check_verb(
        &mut self,
        scanned: &ScannedStatement,
        dialect: &dyn Dialect,
        span: Span,
        writes: bool,
    ) {
        let verb = scanned.verb.as_str();
        let verbs = dialect.verbs();
        if !verbs.all().any(|allowed| allowed == verb) {
            let otherwise = format!(
                "it can run {}; a list of statements is already one transaction",
                quoted_list(verbs.all())
            );
            let message = format!("a route cannot run a statement that starts with `{verb}`");
            self.report
                .error("invalid-sql", span, message)
                .suggest(verb, verbs.all(), otherwise);
        } else if !writes
            && (verbs.writing.contains(&verb) || scanned.after_writing_tables.is_some())
        {
            self.report
                .warning(
                    "write-in-reading-route",
                    span,
                    "this route reads, so the database will refuse this write",
                )
                .hint("use POST, PUT, PATCH or DELETE, without `read_only`");
        }
    }
}

/// Returns the position of the name in the list, to which it is added if it is new.
fn index_in(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|it| it == name).unwrap_or_else(|| {
        names.push(name.into());
        names.len() - 1
    })
}

fn scalar(param: &Param) -> Option<Scalar> {
    match param.schema.json["type"].as_str()? {
        "integer" => Some(Scalar::Integer),
        "number" => Some(Scalar::Number),
        "boolean" => Some(Scalar::Boolean),
        _ => None,
    }
}
