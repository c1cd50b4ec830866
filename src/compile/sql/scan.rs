//! Reads facts about a statement from its tokens.
//!
//! It uses tokens and not a syntax tree, because no parser accepts everything that a database
//! accepts.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use super::optional_filters::{self, NullTest};
use super::ordering::{FinalOrder, final_order};
use super::parameters::{self, Parameter};
use crate::dialect::Dialect;
use crate::dialect::lex::Lexeme;

const QUERYING_VERBS: [&str; 3] = ["SELECT", "VALUES", "TABLE"];
const CHANGING_VERBS: [&str; 5] = ["INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE"];

#[rustfmt::skip]
const JSON_BUILDERS: [&str; 14] = [
    "json", "json_array", "json_arrayagg", "json_group_array", "json_group_object", "json_insert",
    "json_merge_patch", "json_object", "json_objectagg", "json_patch", "json_query", "json_remove",
    "json_replace", "json_set",
];

/// The keywords and the common functions that come before a parenthesis, and change nothing.
#[rustfmt::skip]
const HARMLESS_WORDS: [&str; 36] = [
    "ALL", "AND", "ANY", "AS", "BY", "DISTINCT", "ELSE", "EXISTS", "FILTER", "FROM", "HAVING", "IN",
    "JOIN", "NOT", "ON", "OR", "OVER", "SELECT", "THEN", "UNION", "USING", "VALUES", "WHEN", "WHERE",
    "abs", "avg", "cast", "coalesce", "count", "lower", "max", "min", "now", "round", "sum", "upper",
];

#[derive(Clone)]
pub struct ScannedStatement {
    /// The range from its first token to its last.
    pub range: Range<usize>,
    /// Its main keyword in capitals. After `WITH`, this is the keyword that follows the common
    /// tables.
    pub verb: String,
    /// The offset of that keyword, if a common table before it writes.
    pub after_writing_tables: Option<usize>,
    /// The table or view that it changes.
    pub target: Option<String>,
    pub returns_columns: bool,
    /// Whether it seems to call a function that the database's owner may have written.
    pub calls_function: bool,
    pub changes_every_row: bool,
    /// The aliases of the result's columns that a JSON function builds.
    pub json_columns: Vec<String>,
    pub final_order: Option<FinalOrder>,
    pub parameters: Vec<Parameter>,
    pub optional_filters: Vec<NullTest>,
    /// The parameters such as `?`, `$1` and `@name`, which the gateway would leave unbound.
    pub native_parameters: Vec<Range<usize>>,
}

pub fn statements(lexemes: &[Lexeme], dialect: &dyn Dialect) -> Vec<ScannedStatement> {
    let statements = lexemes.split(|lexeme| lexeme.token == Token::SemiColon);
    statements
        .filter_map(|lexemes| statement(lexemes, dialect))
        .collect()
}

fn statement(lexemes: &[Lexeme], dialect: &dyn Dialect) -> Option<ScannedStatement> {
    let range = lexemes.first()?.range.start..lexemes.last()?.range.end;
    let (tables, main) = lexemes.split_at(main_start(lexemes));
    let opening = main.iter().find(|lexeme| lexeme.token != Token::LParen);
    let verb = opening
        .filter(|first| !first.is("WITH"))
        .map_or("SELECT", |first| first.word().unwrap_or_default());
    let verb = verb.to_ascii_uppercase();
    let is_write = |pair: &[Lexeme]| {
        matches!(pair[0].token, Token::LParen | Token::RParen)
            && pair[1].depth == 1
            && pair[1].is_any(&CHANGING_VERBS)
    };
    let queries = QUERYING_VERBS.contains(&verb.as_str());
    let returning = main
        .iter()
        .position(|lexeme| lexeme.depth == 0 && lexeme.is("RETURNING"));
    Some(ScannedStatement {
        range,
        after_writing_tables: tables.windows(2).any(is_write).then(|| main[0].range.start),
        target: main[0]
            .is_any(&CHANGING_VERBS)
            .then(|| target(main))
            .flatten(),
        returns_columns: queries || returning.is_some(),
        calls_function: lexemes.windows(2).any(|pair| {
            pair[1].token == Token::LParen
                && pair[0].name().is_some()
                && !pair[0].is_any(&HARMLESS_WORDS)
        }),
        changes_every_row: changes_every_row(main)
            || tables
                .windows(2)
                .enumerate()
                .any(|(at, pair)| is_write(pair) && changes_every_row(&tables[at + 1..])),
        json_columns: json_columns(&main[returning.unwrap_or(0) + 1..]),
        final_order: final_order(lexemes),
        parameters: parameters::find_named(lexemes, dialect),
        optional_filters: optional_filters::find(lexemes),
        native_parameters: parameters::find_native(lexemes, dialect),
        verb,
    })
}

/// The index of what follows a leading `WITH` and its tables.
fn main_start(lexemes: &[Lexeme]) -> usize {
    let follows_a_table = |pair: &[Lexeme]| {
        let opens_a_statement = pair[1].is_any(&QUERYING_VERBS) || pair[1].is_any(&CHANGING_VERBS);
        pair[1].depth == 0
            && (opens_a_statement || pair[1].token == Token::LParen)
            && pair[0].token == Token::RParen
    };
    if !lexemes[0].is("WITH") {
        return 0;
    }
    lexemes
        .windows(2)
        .position(follows_a_table)
        .map_or(0, |before| before + 1)
}

/// Takes a statement's lexemes, starting at its verb. On MySQL, the condition may be in a join.
fn changes_every_row(from_verb: &[Lexeme]) -> bool {
    let depth = from_verb[0].depth;
    let mut same_level = from_verb
        .iter()
        .take_while(|lexeme| lexeme.depth >= depth)
        .filter(|lexeme| lexeme.depth == depth);
    from_verb[0].is_any(&["UPDATE", "DELETE"])
        && !same_level.any(|lexeme| lexeme.is_any(&["WHERE", "ON"]))
}

fn target(main: &[Lexeme]) -> Option<String> {
    let skipped_keywords = [
        "OR", "ROLLBACK", "ABORT", "REPLACE", "FAIL", "IGNORE", "INTO", "FROM", "ONLY",
    ];
    let start = main
        .iter()
        .skip(1)
        .position(|lexeme| !lexeme.is_any(&skipped_keywords))?
        + 1;
    match &main[start..] {
        [
            _,
            Lexeme {
                token: Token::Period,
                ..
            },
            name,
            ..,
        ]
        | [name, ..] => name.name().map(str::to_owned),
        [] => None,
    }
}

/// Finds the columns that a JSON function builds. SQLite and MariaDB give them no type, so they
/// would otherwise reach the caller as strings.
fn json_columns(from_first_column: &[Lexeme]) -> Vec<String> {
    let end = from_first_column
        .iter()
        .position(|lexeme| lexeme.depth == 0 && lexeme.is_any(&["FROM", "UNION"]));
    let list = &from_first_column[..end.unwrap_or(from_first_column.len())];
    let alias = |column: &[Lexeme]| {
        let (alias, expression) = column.split_last()?;
        let last = expression.iter().rfind(|lexeme| !lexeme.is("AS"))?;
        let is_wrapping = |lexeme: &&Lexeme| {
            lexeme.token == Token::LParen
                || lexeme.is_any(&["SELECT", "DISTINCT", "coalesce", "ifnull"])
        };
        let function = expression.iter().find(|lexeme| !is_wrapping(lexeme))?;
        (last.token == Token::RParen && function.is_any(&JSON_BUILDERS))
            .then_some(alias.name()?.to_owned())
    };
    list.split(|lexeme| lexeme.depth == 0 && lexeme.token == Token::Comma)
        .filter_map(alias)
        .collect()
}
