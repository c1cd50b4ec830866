//! One scanned statement into the text that its database runs.

use super::Script;
use super::scan::Scanned;
use crate::compile::Compiler;
use crate::diagnostic::{Span, quoted_list};
use crate::plan::{Engine, Param, Scalar, Slot, Statement};

/// The statements that a route may run. Others, such as COMMIT and SET, would outlast the call on a
/// shared connection; and MySQL commits at every change of schema, which would break the transaction.
pub struct Verbs {
    pub reading: &'static [&'static str],
    writing: &'static [&'static str],
    /// They may do either.
    calling: &'static [&'static str],
}

impl Verbs {
    pub fn of(engine: Engine) -> Self {
        match engine {
            Engine::Sqlite => Self {
                reading: &["SELECT", "VALUES"],
                writing: &[
                    "INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "ALTER", "DROP",
                ],
                calling: &[],
            },
            Engine::Postgres => Self {
                reading: &["SELECT", "VALUES", "TABLE"],
                writing: &[
                    "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "TRUNCATE",
                    "REFRESH",
                ],
                calling: &["CALL"],
            },
            Engine::Mysql => Self {
                reading: &["SELECT", "VALUES", "TABLE"],
                writing: &["INSERT", "UPDATE", "DELETE", "REPLACE"],
                calling: &["CALL"],
            },
        }
    }

    fn all(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.reading, self.writing, self.calling]
            .into_iter()
            .flatten()
            .copied()
    }
}

impl Compiler<'_> {
    pub(super) fn statement(
        &mut self,
        script: &Script,
        scanned: &Scanned,
        params: &[Param],
        writes: bool,
    ) -> Statement {
        let sql = &script.text;
        let span = self.locate(sql, scanned.range.clone());
        self.check_verb(scanned, script.engine, span, writes);
        for range in &scanned.foreign_parameters {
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
            only_queries: Verbs::of(script.engine)
                .reading
                .contains(&scanned.verb.as_str()),
            changes_every_row: scanned.changes_every_row,
            changes_schema: ["CREATE", "ALTER", "DROP"].contains(&scanned.verb.as_str()),
            must_affect: script.query.must_affect.is_some(),
            max_affected: script.query.max_affected.as_deref().copied(),
            ..Statement::default()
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
        for (index, parameter) in scanned.parameters.iter().enumerate() {
            // PostgreSQL takes a list as one array, of any length.
            let (start, marker) = match (script.engine, parameter.membership) {
                (Engine::Postgres, Some((start, false))) => {
                    (start, format!(" = ANY(${}", index + 1))
                }
                (Engine::Postgres, Some((start, true))) => {
                    (start, format!(" <> ALL(${}", index + 1))
                }
                (Engine::Postgres, None) => (parameter.range.start, format!(" ${}", index + 1)),
                _ => (parameter.range.start, "?".into()),
            };
            copy_up_to(start, parameter.range.end, &mut statement);
            let name = &sql[parameter.range.start + 1..parameter.range.end];
            match params.iter().position(|param| param.name == name) {
                Some(param) => statement.slots.push(Slot {
                    param,
                    at: statement.text.len(),
                    name: name.into(),
                    kind: parameter.kind,
                    declared: scalar(&params[param]),
                }),
                None => {
                    self.unknown_parameter(name, self.locate(sql, parameter.range.clone()), params)
                }
            }
            statement.text.push_str(&marker);
        }
        copy_up_to(scanned.range.end, scanned.range.end, &mut statement);
        statement
    }

    fn check_verb(&mut self, scanned: &Scanned, engine: Engine, span: Span, writes: bool) {
        let (verb, verbs) = (scanned.verb.as_str(), Verbs::of(engine));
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

fn scalar(param: &Param) -> Option<Scalar> {
    match param.schema.json["type"].as_str()? {
        "integer" => Some(Scalar::Integer),
        "number" => Some(Scalar::Number),
        "boolean" => Some(Scalar::Boolean),
        _ => None,
    }
}
