//! The spans of a database's work. Only the map's own SQL is shown, and without its literals.

use std::sync::OnceLock;

use sqlparser::tokenizer::Token;

use super::{Job, SqlAuthor};
use crate::dialect::Dialect;
use crate::dialect::lex::lex;
use crate::plan::Statement;
use crate::trace::{Span, SpanKind, key};

const MAX_TEXT_BYTES: usize = 2000;
const OPERATIONS: [&str; 10] = [
    "SELECT",
    "INSERT",
    "UPDATE",
    "DELETE",
    "REPLACE",
    "MERGE",
    "CALL",
    "SAVEPOINT",
    "RELEASE",
    "ROLLBACK",
];

/// Starts the spans of one database. It starts none unless the database is a source of the map.
#[derive(Default)]
pub struct Spans(OnceLock<Source>);

struct Source {
    name: String,
    /// The engine, as the conventions name it.
    system: &'static str,
    dialect: &'static dyn Dialect,
}

impl Spans {
    pub fn enable(&self, name: &str, system: &'static str, dialect: &'static dyn Dialect) {
        self.0.get_or_init(|| Source {
            name: name.into(),
            system,
            dialect,
        });
    }

    /// Statements that are sent together have one span.
    #[inline]
    pub fn of_jobs(&self, jobs: &[Job]) -> Option<Span> {
        Span::current()?;
        self.0.get()?.describe(jobs)
    }

    pub fn of_commit(&self) -> Option<Span> {
        Span::current()?;
        self.0.get()?.start(Some("COMMIT"), None)
    }
}

impl Source {
    fn describe(&self, jobs: &[Job]) -> Option<Span> {
        let statements = Vec::from_iter(jobs.iter().flat_map(|job| &job.sql.statements));
        // The gateway's statements may have a caller's values or names in their text.
        let is_from_map = jobs.iter().all(|job| matches!(job.author, SqlAuthor::Map));
        let span = match statements[..] {
            [] => return None,
            [only] => {
                let table = only.target.as_deref().filter(|_| is_from_map);
                self.start(operation(only), table)?
            }
            _ => {
                let span = self.start(Some("BATCH"), None)?;
                span.set(key::DB_OPERATION_BATCH_SIZE, statements.len() as i64);
                span
            }
        };
        if is_from_map && span.is_recording() {
            let texts = statements.iter().map(|it| self.without_literals(&it.text));
            if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
                let text = texts.join("; ");
                let end = text.floor_char_boundary(MAX_TEXT_BYTES);
                span.set_text(key::DB_QUERY_TEXT, &text[..end]);
            }
        }
        Some(span)
    }

    fn start(&self, operation: Option<&'static str>, table: Option<&str>) -> Option<Span> {
        let target = table.unwrap_or(&self.name);
        let span = Span::child(SpanKind::Client, || match operation {
            Some(operation) => format!("{operation} {target}"),
            None => target.into(),
        })?;
        span.set(key::DB_SYSTEM_NAME, self.system);
        span.set_text(key::SOURCE, &self.name);
        if let Some(operation) = operation {
            span.set(key::DB_OPERATION_NAME, operation);
        }
        if let Some(table) = table {
            span.set_text(key::DB_COLLECTION_NAME, table);
        }
        Some(span)
    }

    /// A literal or a comment of the map may be a secret, such as a key for decryption.
    fn without_literals(&self, sql: &str) -> Option<String> {
        let mut text = String::with_capacity(sql.len());
        let mut end = 0;
        for lexeme in lex(sql, self.dialect).ok()?.lexemes {
            if lexeme.range.start > end && !text.is_empty() {
                text.push(' ');
            }
            end = lexeme.range.end;
            let written = &sql[lexeme.range];
            let is_name = matches!(lexeme.token, Token::Word(_) | Token::Placeholder(_));
            let is_sign = |c: char| c.is_ascii_punctuation() && !matches!(c, '\'' | '"' | '$');
            let is_kept = is_name || written.chars().all(is_sign);
            text += if is_kept { written } else { "?" };
        }
        Some(text)
    }
}

fn operation(statement: &Statement) -> Option<&'static str> {
    let first_word = statement.text.split_whitespace().next()?;
    let is_first = |name: &&str| name.eq_ignore_ascii_case(first_word);
    let named = OPERATIONS.into_iter().find(is_first);
    named.or(statement.only_queries.then_some("SELECT"))
}
