//! Writes the temporary triggers that report one table's changes.
//!
//! REPLACE fires a DELETE trigger only under `recursive_triggers`, which would change how the
//! database's own triggers behave. So a trigger before each write notes the rows that the new row
//! conflicts with, in any unique index.

use rusqlite::Connection;
use sqlparser::tokenizer::Token;

use crate::dialect::lex::{Lexeme, lex};
use crate::dialect::{ColumnShape, RecordingDialect, TableShape, all_of, quoted};
use crate::sources::sql::error::DriverError;

const UNIQUE_INDEXES: &str = "
SELECT i.name, i.partial, s.sql FROM pragma_index_list(?1, 'main') i
LEFT JOIN main.sqlite_schema s ON s.name = i.name AND s.type = 'index' WHERE i.\"unique\"";

/// The name is NULL for an expression.
const INDEX_TERMS: &str =
    "SELECT name, coll FROM pragma_index_xinfo(?1, 'main') WHERE key ORDER BY seqno";

pub struct TriggerWriter<'a> {
    pub dialect: &'static dyn RecordingDialect,
    pub table: &'a TableShape,
}

/// The parts of a CREATE INDEX statement.
struct IndexText<'a> {
    terms: Vec<&'a str>,
    condition: Option<&'a str>,
}

impl TriggerWriter<'_> {
    /// Returns the script that creates the triggers. Their names start with `name`, and they report
    /// under `number`.
    pub fn script(
        &self,
        connection: &Connection,
        name: &str,
        number: usize,
    ) -> Result<String, DriverError> {
        let table = self.dialect.own_rows(self.table);
        let (old, new) = (self.id_and_row("OLD."), self.id_and_row("NEW."));
        let note = |row: &str| format!("SELECT routegate_note({number}, {row})");
        let change = |old, new| format!("SELECT routegate_change({number}, {old}, {new});");
        let mut conflicts = String::new();
        for condition in self.conflicts(connection)? {
            let note = note(&self.id_and_row(""));
            conflicts += &format!("{note} FROM {table} WHERE {condition};");
        }
        // A cascade may change the row again before the trigger after its update fires.
        let vacant = format!("{}, NULL", self.text("NEW.", self.identity()));
        let before_update = format!("{conflicts} {}; {};", note(&old), note(&vacant));
        let triggers = [
            ("BEFORE INSERT", conflicts),
            ("BEFORE UPDATE", before_update),
            ("AFTER INSERT", change("NULL, NULL", &*new)),
            ("AFTER UPDATE", change(&old, &new)),
            ("AFTER DELETE", change(&old, "NULL, NULL")),
        ];
        let create = |(index, (event, body))| {
            format!(
                "CREATE TEMP TRIGGER {name}_{index} {event} ON {table} \
                WHEN routegate_captures({number}) BEGIN {body} END;"
            )
        };
        Ok(triggers.into_iter().enumerate().map(create).collect())
    }

    /// Returns the query for the id and the text of a row. It takes the fields of the id.
    pub fn lookup(&self) -> String {
        let is_equal = |column: &ColumnShape| {
            let value = self.dialect.field_value("?", column);
            format!("{} = {value}", quoted(&column.name))
        };
        format!(
            "SELECT {} FROM {} WHERE {}",
            self.id_and_row(""),
            self.dialect.own_rows(self.table),
            all_of(self.identity().map(is_equal))
        )
    }

    /// The rowid comes first, because a primary key beside it may be NULL.
    fn identity(&self) -> impl Iterator<Item = &ColumnShape> {
        let columns = &self.table.columns;
        let has_row_number = columns.iter().any(|column| column.is_row_number);
        columns.iter().filter(move |column| {
            column.is_row_number || !has_row_number && self.table.key.contains(&column.name)
        })
    }

    fn id_and_row(&self, prefix: &str) -> String {
        let id = self.text(prefix, self.identity());
        format!("{id}, {}", self.text(prefix, self.table.columns.iter()))
    }

    fn text<'c>(&self, prefix: &str, columns: impl Iterator<Item = &'c ColumnShape>) -> String {
        let value = |column: &ColumnShape| format!("{prefix}{}", quoted(&column.name));
        self.dialect
            .row_text(&columns.map(value).collect::<Vec<_>>())
    }

    /// Returns a condition for each way in which a row can conflict with the new one.
    fn conflicts(&self, connection: &Connection) -> Result<Vec<String>, DriverError> {
        let same_id = |column: &ColumnShape| format!("{0} = NEW.{0}", quoted(&column.name));
        let mut conditions = vec![all_of(self.identity().map(same_id))];
        let indexes: Vec<(String, bool, Option<String>)> = connection
            .prepare(UNIQUE_INDEXES)?
            .query_map([&self.table.name], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (name, is_partial, sql) in indexes {
            let terms: Vec<(Option<String>, String)> = connection
                .prepare(INDEX_TERMS)?
                .query_map([&name], |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            let text = sql.as_deref().and_then(|sql| self.split_index(sql));
            let condition = self.conflict_in(&terms, is_partial, text.as_ref());
            let unreadable = || DriverError::Statement(format!("cannot read the index `{name}`"));
            conditions.push(condition.ok_or_else(unreadable)?);
        }
        Ok(conditions)
    }

    fn conflict_in(
        &self,
        terms: &[(Option<String>, String)],
        is_partial: bool,
        text: Option<&IndexText>,
    ) -> Option<String> {
        let columns = &self.table.columns;
        let mut parts = Vec::new();
        for (index, (name, collation)) in terms.iter().enumerate() {
            let (term, new) = match name {
                Some(name) => {
                    let column = columns.iter().find(|column| column.name == *name)?;
                    (quoted(name), new_value(column))
                }
                None => {
                    let term = text?.terms.get(index)?;
                    let item =
                        |column| format!("{} AS {}", new_value(column), quoted(&column.name));
                    let row: Vec<_> = columns.iter().map(item).collect();
                    let (row, table) = (row.join(", "), quoted(&self.table.name));
                    // The expression may fail for a row that the index leaves out.
                    let is_indexed = text?.condition.unwrap_or("1");
                    let new =
                        format!("(SELECT {term} FROM (SELECT {row}) {table} WHERE {is_indexed})");
                    (format!("({term})"), new)
                }
            };
            parts.push(format!("{term} COLLATE {} = {new}", quoted(collation)));
        }
        // Without its condition, the index could not be used.
        if is_partial {
            parts.insert(0, format!("({})", text?.condition?));
        }
        Some(all_of(parts))
    }

    fn split_index<'s>(&self, sql: &'s str) -> Option<IndexText<'s>> {
        let lexemes = lex(sql, self.dialect).ok()?.lexemes;
        let text = |all: &[Lexeme]| Some(&sql[all.first()?.range.start..all.last()?.range.end]);
        let position = |token| {
            let mut all = lexemes.iter();
            all.position(|lexeme| lexeme.depth == 0 && lexeme.token == token)
        };
        let (open, close) = (position(Token::LParen)?, position(Token::RParen)?);
        let terms = lexemes
            .get(open + 1..close)?
            .split(|lexeme| lexeme.depth == 1 && lexeme.token == Token::Comma)
            .map(|term| match term {
                [expression @ .., order] if order.is_any(&["ASC", "DESC"]) => text(expression),
                expression => text(expression),
            });
        Some(IndexText {
            terms: terms.collect::<Option<_>>()?,
            condition: lexemes.get(close + 2..).and_then(text),
        })
    }
}

/// REPLACE turns a NULL into the default after the trigger has run. A default that is a bare word
/// stands for that word as text.
fn new_value(column: &ColumnShape) -> String {
    let value = format!("NEW.{}", quoted(&column.name));
    let Some(default) = column.default.as_ref().filter(|_| column.is_not_null) else {
        return value;
    };
    let is_name = default.starts_with(['"', '[', '`'])
        || default.starts_with(char::is_alphabetic) && !default.contains(['(', '\'', ' ']);
    let is_keyword = ["true", "false", "null", "current_"]
        .iter()
        .any(|keyword| default.to_lowercase().starts_with(keyword));
    if is_name && !is_keyword {
        let word = default.trim_matches(['"', '[', ']', '`']);
        return format!("coalesce({value}, '{}')", word.replace('\'', "''"));
    }
    format!("coalesce({value}, ({default}\n))")
}
