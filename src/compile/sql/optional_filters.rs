//! Finds the optional filters of a statement, such as `:code IS NULL OR code = :code`.
//!
//! A test qualifies only if it is a whole operand of `OR`, in a condition that only chooses rows.
//! There `FALSE OR x` can become `x`, which would be wrong where the value is used: on SQLite,
//! `0 OR 5` is 1. Anything that the tokens do not prove is left as it is written.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use crate::dialect::lex::Lexeme;

/// These words may follow a complete condition.
#[rustfmt::skip]
const AFTER_CONDITION: [&str; 15] = [
    "OR", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", "RETURNING",
    "FOR", "JOIN", "LEFT", "INNER", "CROSS",
];
/// These words start a clause that is neither a condition nor a list of result columns.
const OTHER_CLAUSES: [&str; 6] = ["FROM", "HAVING", "BY", "LIMIT", "SET", "UPDATE"];

/// The ranges of one `:name IS NULL` in the SQL as it is written.
#[derive(Clone)]
pub struct NullTest {
    pub test: Range<usize>,
    /// The test together with the `OR` that joins it to the filter.
    pub with_or: Range<usize>,
}

/// What is known inside one pair of brackets, or outside all of them.
#[derive(Clone, Copy, Default)]
struct Level {
    is_condition: bool,
    /// An engine may name a result column after its text, so that text must stay as it is.
    is_result_column: bool,
    is_inside_result_column: bool,
    /// The next `AND` belongs to a `BETWEEN`.
    awaits_bound: bool,
}

pub fn find(lexemes: &[Lexeme]) -> Vec<NullTest> {
    let mut found: Vec<NullTest> = Vec::new();
    let mut level = Level::default();
    let mut outer = Vec::new();
    let mut starts_operand = false;
    for (at, lexeme) in lexemes.iter().enumerate() {
        let follows = |keyword| at > 0 && lexemes[at - 1].is(keyword);
        if starts_operand
            && !follows("AND")
            && let Some(test) = null_test(lexemes, at)
            // Two tests cannot both take the `OR` between them.
            && found.last().is_none_or(|last| last.with_or.end <= test.with_or.start)
        {
            found.push(test);
        }
        let mut is_bound = false;
        if lexeme.token == Token::LParen {
            outer.push(level);
            level = Level {
                is_condition: starts_operand && is_whole_operand(&lexemes[at..]),
                is_inside_result_column: level.is_result_column || level.is_inside_result_column,
                ..Level::default()
            };
        } else if lexeme.token == Token::RParen {
            level = outer.pop().unwrap_or_default();
        } else if lexeme.is("BETWEEN") {
            level.awaits_bound = true;
        } else if lexeme.is("AND") {
            is_bound = std::mem::take(&mut level.awaits_bound);
        } else if !(lexeme.is("FROM") && follows("DISTINCT")) {
            level.enter_clause(lexeme);
        }
        starts_operand = level.is_condition
            && !level.is_inside_result_column
            && !is_bound
            && (lexeme.token == Token::LParen || lexeme.is_any(&["WHERE", "ON", "AND", "OR"]));
    }
    found
}

impl Level {
    fn enter_clause(&mut self, lexeme: &Lexeme) {
        let is_condition = lexeme.is_any(&["WHERE", "ON"]);
        let is_result_column = lexeme.is_any(&["SELECT", "VALUES", "RETURNING"]);
        if is_condition || is_result_column || lexeme.is_any(&OTHER_CLAUSES) {
            self.is_condition = is_condition;
            self.is_result_column = is_result_column;
        }
    }
}

/// Whether nothing but `AND` and `OR` applies to the brackets that `lexemes` starts with.
fn is_whole_operand(lexemes: &[Lexeme]) -> bool {
    let mut from_closing = lexemes[1..]
        .iter()
        .skip_while(|lexeme| lexeme.depth > lexemes[0].depth);
    from_closing
        .nth(1)
        .is_none_or(|next| next.is("AND") || ends_condition(next))
}

fn ends_condition(lexeme: &Lexeme) -> bool {
    lexeme.token == Token::RParen || lexeme.is_any(&AFTER_CONDITION)
}

/// Reads `:name IS NULL OR`, or else `OR :name IS NULL` at the end of a condition.
fn null_test(lexemes: &[Lexeme], at: usize) -> Option<NullTest> {
    let (before, [colon, _name, is, null, after @ ..]) = lexemes.split_at(at) else {
        return None;
    };
    if colon.token != Token::Colon || !is.is("IS") || !null.is("NULL") {
        return None;
    }
    let test = colon.range.start..null.range.end;
    let with_or = match (before.last(), after.first()) {
        (_, Some(or)) if or.is("OR") => test.start..or.range.end,
        (Some(or), next) if or.is("OR") && next.is_none_or(ends_condition) => {
            or.range.start..test.end
        }
        _ => return None,
    };
    Some(NullTest { test, with_or })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::{Engine, lex};

    /// Removes each test, as a call that gives every argument does.
    fn without_tests(sql: &str) -> String {
        let lexed = lex::lex(sql, Engine::EMBEDDED.dialect()).ok().unwrap();
        let mut sql = sql.to_owned();
        for found in find(&lexed.lexemes).into_iter().rev() {
            sql.replace_range(found.with_or, "_");
        }
        sql
    }

    #[test]
    fn a_test_is_found_wherever_it_only_chooses_rows() {
        for (sql, left) in [
            ("WHERE :a IS NULL OR x = :a", "WHERE _ x = :a"),
            ("WHERE x OR :a is null ORDER BY x", "WHERE x _ ORDER BY x"),
            ("WHERE :a IS NULL OR :b IS NULL OR x", "WHERE _ _ x"),
            ("WHERE :a IS NULL OR :b IS NULL", "WHERE _ :b IS NULL"),
            (
                "ON y AND ((:a IS NULL OR x) AND z)",
                "ON y AND ((_ x) AND z)",
            ),
            (
                "WHERE y BETWEEN 1 AND 2 AND (x OR :a IS NULL)",
                "WHERE y BETWEEN 1 AND 2 AND (x _)",
            ),
            (
                "SELECT 1 FROM (SELECT 1 FROM t WHERE :a IS NULL OR x)",
                "SELECT 1 FROM (SELECT 1 FROM t WHERE _ x)",
            ),
        ] {
            assert_eq!(without_tests(sql), left);
        }
    }

    #[test]
    fn any_other_test_is_left() {
        for sql in [
            "WHERE y AND :a IS NULL OR x",
            "WHERE x OR :a IS NULL AND y",
            "WHERE x OR :a IS NULL = y",
            "WHERE NOT :a IS NULL OR x",
            "WHERE :a IS NOT NULL OR x",
            "WHERE (:a IS NULL OR x) = 1",
            "WHERE 1 = (:a IS NULL OR x)",
            "WHERE f((:a IS NULL OR x))",
            "WHERE y BETWEEN 0 AND (:a IS NULL OR x)",
            "WHERE y ORDER BY x OR :a IS NULL",
            "WHERE (SELECT x OR :a IS NULL)",
            "ON DUPLICATE KEY UPDATE y = x OR :a IS NULL",
            "SELECT (SELECT 1 FROM t WHERE :a IS NULL OR x) FROM t",
        ] {
            assert_eq!(without_tests(sql), sql);
        }
    }
}
