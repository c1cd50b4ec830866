//! Turns the text of a query into a tree, within limits on the work that this takes.

use std::collections::HashSet;

use sqlparser::ast::{Query, Statement};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use super::{MAX_DEPTH, truncate_for_message};
use crate::call::Problem;
use crate::dialect::DataDialect;

const MAX_TOKENS: usize = 8000;
/// The parser recurses at each JOIN, and has no limit of its own for that.
const MAX_JOINS: usize = 100;
const MAX_BRACKETS_OPEN: usize = 24;

/// The keywords after which an expression starts.
#[rustfmt::skip]
const BEFORE_EXPRESSION: &[Keyword] = &[
    Keyword::ALL, Keyword::AND, Keyword::BY, Keyword::CASE, Keyword::DISTINCT, Keyword::ELSE,
    Keyword::HAVING, Keyword::IS, Keyword::NOT, Keyword::ON, Keyword::OR, Keyword::SELECT,
    Keyword::THEN, Keyword::WHEN, Keyword::WHERE,
];

/// Returns the tokens of a text that may be a query.
pub fn tokens(text: &str, dialect: &dyn DataDialect) -> Result<Vec<TokenWithSpan>, Problem> {
    let mut tokens = Tokenizer::new(dialect.parser(), text)
        .tokenize_with_location()
        .map_err(|error| Problem::NotSql(error.to_string()))?;
    if dialect.costly_operators().contains(&Keyword::GLOB) {
        mark_glob_operators(&mut tokens);
    }
    check_tokens(&tokens, dialect)?;
    Ok(tokens)
}

/// Spaces and comments do not count.
pub fn count(tokens: &[TokenWithSpan]) -> usize {
    tokens.iter().filter(|token| !is_space(token)).count()
}

pub fn words(tokens: &[TokenWithSpan]) -> HashSet<String> {
    let word = |token: &TokenWithSpan| match &token.token {
        Token::Word(word) => Some(word.value.to_ascii_lowercase()),
        _ => None,
    };
    tokens.iter().filter_map(word).collect()
}

pub fn query(tokens: Vec<TokenWithSpan>, dialect: &dyn DataDialect) -> Result<Box<Query>, Problem> {
    let statements = Parser::new(dialect.parser())
        .with_tokens_with_locations(tokens)
        .parse_statements();
    let statements = statements.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => Problem::TooComplex,
        ParserError::ParserError(cause) | ParserError::TokenizerError(cause) => {
            Problem::NotSql(truncate_for_message(&cause))
        }
    })?;
    match <[_; 1]>::try_from(statements) {
        Ok([Statement::Query(query)]) => Ok(query),
        _ => Err(Problem::NotOneSelect),
    }
}

/// The parser does not know NOT GLOB, and GLOB is costly for it. So each becomes one token, which
/// it reads as an operator with no rules of its own. A function or a column can be named `glob` too.
fn mark_glob_operators(tokens: &mut [TokenWithSpan]) {
    let places: Vec<_> = (0..tokens.len())
        .filter(|at| !is_space(&tokens[*at]))
        .collect();
    for window in places.windows(4) {
        let [earlier, previous, word, next] = [0, 1, 2, 3].map(|at| &tokens[window[at]].token);
        if keyword(word) != Keyword::GLOB {
            continue;
        }
        let is_before_pattern = matches!(next, Token::SingleQuotedString(_) | Token::Colon);
        let operator = if keyword(previous) == Keyword::NOT && ends_operand(earlier) {
            tokens[window[1]].token = Token::Whitespace(Whitespace::Space);
            "NOT GLOB"
        } else if is_before_pattern && ends_operand(previous) {
            "GLOB"
        } else {
            continue;
        };
        tokens[window[2]].token = Token::CustomBinaryOperator(operator.into());
    }
}

fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Word(word) => !BEFORE_EXPRESSION.contains(&word.keyword),
        other => matches!(
            other,
            Token::RParen | Token::SingleQuotedString(_) | Token::Number(..)
        ),
    }
}

fn is_space(token: &TokenWithSpan) -> bool {
    matches!(token.token, Token::Whitespace(_))
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token {
        word.keyword
    } else {
        Keyword::NoKeyword
    }
}

/// Limits the parser's work, and refuses every kind of statement but a query before it is parsed.
fn check_tokens(tokens: &[TokenWithSpan], dialect: &dyn DataDialect) -> Result<(), Problem> {
    let tokens: Vec<_> = tokens
        .iter()
        .filter(|token| !is_space(token))
        .map(|token| &token.token)
        .collect();
    let opening = tokens
        .iter()
        .find(|token| ***token != Token::LParen)
        .map(|token| keyword(token));
    let has_more = tokens
        .iter()
        .skip_while(|token| ***token != Token::SemiColon)
        .any(|token| **token != Token::SemiColon);
    if has_more
        || !matches!(
            opening,
            Some(Keyword::SELECT | Keyword::WITH | Keyword::VALUES)
        )
    {
        return Err(Problem::NotOneSelect);
    }
    let joins = tokens
        .iter()
        .filter(|token| keyword(token) == Keyword::JOIN);
    if joins.count() > MAX_JOINS {
        return Err(Problem::TooComplex);
    }
    let mut open = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        open = match token {
            Token::LParen | Token::LBracket => open + 1,
            Token::RParen | Token::RBracket => open.saturating_sub(1),
            _ => open,
        };
        if open > MAX_BRACKETS_OPEN || index >= MAX_TOKENS {
            return Err(Problem::TooComplex);
        }
        if dialect.costly_operators().contains(&keyword(token)) && tokens.len() > MAX_DEPTH {
            return Err(Problem::TooComplex);
        }
    }
    Ok(())
}
