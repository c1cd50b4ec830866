//! Finds each `:name` in a statement, and how it is used.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use crate::dialect::Dialect;
use crate::dialect::lex::Lexeme;
use crate::plan::SlotKind;

#[derive(Clone)]
pub struct Parameter {
    /// The range includes the colon.
    pub range: Range<usize>,
    pub kind: SlotKind,
    /// For a list, this is where its `IN` or `NOT IN` starts, and whether it is `NOT IN`.
    pub membership: Option<(usize, bool)>,
}

/// Makes one word of what follows the colon in each `:step.member`.
pub fn join_references(lexemes: Vec<Lexeme>) -> Vec<Lexeme> {
    let mut joined: Vec<Lexeme> = Vec::with_capacity(lexemes.len());
    for lexeme in lexemes {
        joined.push(lexeme);
        if let [.., colon, name, period, member] = &mut joined[..]
            && (&colon.token, &period.token) == (&Token::Colon, &Token::Period)
            && let (Some(first), Some(last)) = (name.word(), member.word())
            && member.range.end - colon.range.start == first.len() + last.len() + ":.".len()
        {
            name.token = Token::make_word(&format!("{first}.{last}"), None);
            name.range.end = member.range.end;
            joined.truncate(joined.len() - 2);
        }
    }
    joined
}

pub fn find_named(lexemes: &[Lexeme], dialect: &dyn Dialect) -> Vec<Parameter> {
    (0..lexemes.len())
        .filter_map(|at| parameter(lexemes, at, dialect))
        .collect()
}

/// Finds the parameters that are written in the database's own syntax.
pub fn find_native(lexemes: &[Lexeme], dialect: &dyn Dialect) -> Vec<Range<usize>> {
    // A colon that starts a `:name` belongs to the gateway.
    let is_native = |at: &usize| {
        dialect.is_native_parameter(&lexemes[*at].token)
            && parameter(lexemes, *at, dialect).is_none()
    };
    (0..lexemes.len())
        .filter(is_native)
        .map(|at| lexemes[at].range.clone())
        .collect()
}

fn parameter(lexemes: &[Lexeme], at: usize, dialect: &dyn Dialect) -> Option<Parameter> {
    let (before, [colon, name, after @ ..]) = lexemes.split_at(at) else {
        return None;
    };
    if colon.token != Token::Colon || name.word().is_none() || colon.range.end != name.range.start {
        return None;
    }
    if dialect.has_array_slices() && is_slice(before, colon) {
        return None;
    }
    let membership = match (before, after) {
        ([earlier @ .., keyword, open], [close, ..])
            if keyword.is("IN") && open.token == Token::LParen && close.token == Token::RParen =>
        {
            let negation = earlier.last().filter(|word| word.is("NOT"));
            Some((negation.unwrap_or(keyword).range.start, negation.is_some()))
        }
        _ => None,
    };
    let kind = match (before, after) {
        _ if membership.is_some() => SlotKind::List,
        ([.., start], [is, rest @ ..])
            if starts_a_condition(start) && is.is("IS") && is_null_test(rest) =>
        {
            SlotKind::NullTest
        }
        _ => SlotKind::Value,
    };
    Some(Parameter {
        range: colon.range.start..name.range.end,
        kind,
        membership,
    })
}

/// Whether this is the colon of `list[1:n]`.
fn is_slice(before: &[Lexeme], colon: &Lexeme) -> bool {
    let follows_a_bound = before.last().is_some_and(|bound| {
        let ends_a_value = matches!(
            bound.token,
            Token::Number(..) | Token::Word(_) | Token::RParen | Token::RBracket
        );
        ends_a_value && bound.range.end == colon.range.start
    });
    let count = |bracket| {
        before
            .iter()
            .filter(|lexeme| lexeme.token == bracket)
            .count()
    };
    follows_a_bound && count(Token::LBracket) > count(Token::RBracket)
}

/// This ensures that a NULL test applies to the parameter alone, and not to `a + :b`.
fn starts_a_condition(lexeme: &Lexeme) -> bool {
    lexeme.token == Token::LParen
        || lexeme.is_any(&["WHERE", "AND", "OR", "NOT", "WHEN", "ON", "HAVING"])
}

fn is_null_test(after_is: &[Lexeme]) -> bool {
    after_is
        .iter()
        .find(|lexeme| !lexeme.is("NOT"))
        .is_some_and(|lexeme| lexeme.is("NULL"))
}
