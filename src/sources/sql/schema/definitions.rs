//! Reads from a table's SQL which columns each of its constraints and formulas uses.

use serde::Deserialize;
use serde_json::Value;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::QUERY_TIMEOUT;
use crate::call::Failure;
use crate::dialect::SchemaDialect;
use crate::sources::sql::{Database, InternalQuery};

#[derive(Deserialize)]
pub(super) struct Definition {
    pub table: String,
    /// `table`, `index`, `view` or `trigger`.
    kind: String,
    name: String,
    pub text: String,
}

/// A constraint, a unique key or a formula that relates columns of one row.
pub struct Constraint {
    /// The table's id.
    pub table: String,
    /// Its name in a message.
    pub title: String,
    /// The column that it computes, if it is a formula.
    pub generates: Option<String>,
    /// Every word of its SQL. The words that name a column show which columns it uses.
    pub words: Vec<String>,
}

pub async fn constraints(
    database: &Database,
    dialect: &dyn SchemaDialect,
    tables: Vec<String>,
) -> Result<Vec<Constraint>, Failure> {
    Ok(definitions(database, dialect, tables)
        .await?
        .iter()
        .flat_map(|definition| definition.constraints(dialect))
        .collect())
}

pub(super) async fn definitions(
    database: &Database,
    dialect: &dyn SchemaDialect,
    tables: Vec<String>,
) -> Result<Vec<Definition>, Failure> {
    let query = dialect.definitions_query();
    database
        .select(
            InternalQuery::new(query, [Value::from(tables)]),
            QUERY_TIMEOUT,
        )
        .await
}

impl Definition {
    fn constraints(&self, dialect: &dyn SchemaDialect) -> Vec<Constraint> {
        let tokens = tokens(&self.text, dialect);
        let constraint = |title: String, generates: Option<String>, tokens: &[Token]| Constraint {
            table: self.table.clone(),
            title,
            generates,
            words: tokens.iter().filter_map(word).collect(),
        };
        match self.kind.as_str() {
            "table" => {}
            "index" if tokens.get(1).map(keyword) == Some(Keyword::UNIQUE) => {
                let start = tokens
                    .iter()
                    .position(|token| *token == Token::LParen)
                    .unwrap_or(0);
                return vec![constraint(
                    format!("the unique key `{}`", self.name),
                    None,
                    &tokens[start..],
                )];
            }
            _ => return Vec::new(),
        }
        let mut found = Vec::new();
        let mut depth = 0_usize;
        // The first word of the current item in the table's definition, which is a column's name.
        let mut column = None;
        for (at, token) in tokens.iter().enumerate() {
            match token {
                Token::LParen => depth += 1,
                Token::RParen => depth = depth.saturating_sub(1),
                _ => {}
            }
            let rest = &tokens[at + 1..];
            if depth == 1 && matches!(token, Token::LParen | Token::Comma) {
                column = rest.first().and_then(word);
            }
            let kind = match keyword(token) {
                Keyword::EXCLUDE if depth == 0 => {
                    found.push(constraint(
                        format!("the constraint `{}`", self.name),
                        None,
                        rest,
                    ));
                    continue;
                }
                _ if depth > 1 || rest.first() != Some(&Token::LParen) => continue,
                Keyword::AS => {
                    found.push(constraint(
                        "a formula".into(),
                        column.clone(),
                        bracketed(rest),
                    ));
                    continue;
                }
                Keyword::CHECK => "a CHECK constraint",
                Keyword::UNIQUE | Keyword::KEY => "a key",
                _ => continue,
            };
            let title = if dialect.reports_constraint_names() {
                format!("`{}`", self.name)
            } else {
                kind.into()
            };
            found.push(constraint(title, None, bracketed(rest)));
        }
        found
    }
}

/// The tokens from an opening bracket to the one that closes it.
fn bracketed(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        depth == 0
    });
    &tokens[..end.unwrap_or(tokens.len())]
}

/// Returns the tokens without spaces and comments. If the text has an error, it returns the tokens
/// before the error.
pub(super) fn tokens(text: &str, dialect: &dyn SchemaDialect) -> Vec<Token> {
    let mut tokens = Vec::new();
    let _ = Tokenizer::new(dialect.parser(), text).tokenize_with_location_into_buf(&mut tokens);
    tokens
        .into_iter()
        .map(|token| token.token)
        .filter(|token| !matches!(token, Token::Whitespace(_)))
        .collect()
}

pub(super) fn words(text: &str, dialect: &dyn SchemaDialect) -> Vec<String> {
    tokens(text, dialect).iter().filter_map(word).collect()
}

pub(super) fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token {
        word.keyword
    } else {
        Keyword::NoKeyword
    }
}

fn word(token: &Token) -> Option<String> {
    if let Token::Word(word) = token {
        Some(word.value.clone())
    } else {
        None
    }
}
