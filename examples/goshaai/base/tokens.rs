//! Splits a filter, a key or a list of arguments into words, signs and literals.

use serde_json::Value;

use super::refusal::{Outcome, Refusal};
use super::values::{Type, guid, is_date, number};

/// What an expression gives. Only values of one sort can be compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    String,
    Number,
    Bool,
    Date,
    Guid,
    Composite,
    Rows,
}

impl Sort {
    pub fn of(kind: &Type) -> Self {
        match kind {
            Type::String(_) | Type::Fixed(_) | Type::Discriminator => Self::String,
            Type::Number | Type::Money | Type::Int16 | Type::Int64 => Self::Number,
            Type::Bool => Self::Bool,
            Type::Date => Self::Date,
            Type::Guid | Type::Reference(_) => Self::Guid,
            Type::Composite => Self::Composite,
            Type::Rows(_) => Self::Rows,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword, or a path with its slashes.
    Word(String),
    Sign(char),
    Literal(Sort, Value),
}

pub fn tokens(text: &str) -> Outcome<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start_matches(' ');
    while let Some(first) = rest.chars().next() {
        let in_word = |letter: char| letter.is_alphanumeric() || "_/.-".contains(letter);
        let (word, after) =
            rest.split_at(rest.find(|letter| !in_word(letter)).unwrap_or(rest.len()));
        let (token, after) = if let Some(quoted) = after.strip_prefix('\'') {
            let (content, after) = unquote(quoted).ok_or_else(|| Refusal::option(text))?;
            (typed(word, content)?, after)
        } else if !word.is_empty() {
            (bare(word)?, after)
        } else if "(),=:".contains(first) {
            (Token::Sign(first), &rest[1..])
        } else {
            return Err(Refusal::option(text));
        };
        tokens.push(token);
        rest = after.trim_start_matches(' ');
    }
    Ok(tokens)
}

fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut content = String::new();
    loop {
        let (piece, after) = rest.split_once('\'')?;
        content.push_str(piece);
        let Some(after) = after.strip_prefix('\'') else {
            return Some((content, after));
        };
        content.push('\'');
        rest = after;
    }
}

fn typed(prefix: &str, content: String) -> Outcome<Token> {
    let literal = match prefix {
        "" => return Ok(Token::Literal(Sort::String, content.into())),
        "guid" => guid(&content).map(|key| Token::Literal(Sort::Guid, key.into())),
        "datetime" => {
            is_date(&content).then(|| Token::Literal(Sort::Date, content.as_str().into()))
        }
        _ => return Err(Refusal::option(prefix)),
    };
    literal.ok_or_else(|| Refusal::new(400, 1, format!("Не удалось разобрать {prefix}'{content}'")))
}

/// A number has neither an exponent nor a suffix.
fn bare(word: &str) -> Outcome<Token> {
    if let Ok(flag) = word.parse::<bool>() {
        return Ok(Token::Literal(Sort::Bool, flag.into()));
    }
    if word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
        return Ok(Token::Word(word.to_owned()));
    }
    let value = (word.parse::<i64>().map(Value::from)).or_else(|_| word.parse().map(number));
    match value {
        Ok(value) if !word.contains(char::is_alphabetic) => Ok(Token::Literal(Sort::Number, value)),
        _ => Err(Refusal::option(word)),
    }
}
