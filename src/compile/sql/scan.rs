//! What can be told about SQL from its tokens: its statements, their kinds and their parameters.
//!
//! Tokens rather than a syntax tree, because no parser accepts all that a database does.

use std::ops::Range;

use sqlparser::dialect::SQLiteDialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

pub struct Scanned {
    /// From its first token to its last.
    pub range: Range<usize>,
    /// Its main keyword in capitals; after `WITH`, the one that follows the common tables.
    pub verb: String,
    pub returns_columns: bool,
    pub parameters: Vec<Parameter>,
    /// `?`, `$1`, `@name`: parameters that the gateway would leave unbound.
    pub foreign_parameters: Vec<Range<usize>>,
}

pub struct Parameter {
    /// With its colon.
    pub range: Range<usize>,
    pub in_list: bool,
}

pub struct ScanError {
    pub at: usize,
    pub problem: String,
}

struct Lexeme {
    token: Token,
    range: Range<usize>,
}

pub fn statements(sql: &str) -> Result<Vec<Scanned>, ScanError> {
    let lexemes = lexemes(sql)?;
    Ok(lexemes.split(|lexeme| lexeme.token == Token::SemiColon).filter_map(statement).collect())
}

fn lexemes(sql: &str) -> Result<Vec<Lexeme>, ScanError> {
    let mut offsets = Offsets { sql, offset: 0, location: Location::new(1, 1) };
    let tokens = Tokenizer::new(&SQLiteDialect {}, sql).tokenize_with_location();
    let tokens = tokens.map_err(|error| ScanError { at: offsets.of(error.location), problem: error.message })?;
    let significant = tokens.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
    Ok(significant
        .map(|token| Lexeme { range: offsets.of(token.span.start)..offsets.of(token.span.end), token: token.token })
        .collect())
}

/// Turns lines and columns, asked for in order, into byte offsets.
struct Offsets<'a> {
    sql: &'a str,
    offset: usize,
    location: Location,
}

impl Offsets<'_> {
    fn of(&mut self, wanted: Location) -> usize {
        while self.location < wanted
            && let Some(character) = self.sql[self.offset..].chars().next()
        {
            self.offset += character.len_utf8();
            self.location = match character {
                '\n' => Location::new(self.location.line + 1, 1),
                _ => Location::new(self.location.line, self.location.column + 1),
            };
        }
        self.offset
    }
}

fn statement(lexemes: &[Lexeme]) -> Option<Scanned> {
    let range = lexemes.first()?.range.start..lexemes.last()?.range.end;
    let outer = outermost(lexemes);
    let verb = verb(lexemes, &outer).to_ascii_uppercase();
    let returns_columns =
        matches!(verb.as_str(), "SELECT" | "VALUES") || outer.iter().any(|lexeme| lexeme.is("RETURNING"));
    let is_foreign = |at: &usize| match lexemes[*at].token {
        Token::Placeholder(_) | Token::AtSign | Token::Question => true,
        Token::Colon => parameter(lexemes, *at).is_none(),
        _ => false,
    };
    Some(Scanned {
        range,
        verb,
        returns_columns,
        parameters: (0..lexemes.len()).filter_map(|at| parameter(lexemes, at)).collect(),
        foreign_parameters: (0..lexemes.len()).filter(is_foreign).map(|at| lexemes[at].range.clone()).collect(),
    })
}

/// The tokens outside all brackets, with each outermost closing bracket.
fn outermost(lexemes: &[Lexeme]) -> Vec<&Lexeme> {
    let mut depth = 0;
    let is_outermost = |lexeme: &&Lexeme| {
        match lexeme.token {
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ => {}
        }
        depth == 0
    };
    lexemes.iter().filter(is_outermost).collect()
}

fn verb<'a>(lexemes: &'a [Lexeme], outer: &[&'a Lexeme]) -> &'a str {
    let first = lexemes.iter().find(|lexeme| lexeme.token != Token::LParen).and_then(Lexeme::word).unwrap_or_default();
    if !first.eq_ignore_ascii_case("WITH") {
        return first;
    }
    let after_table = outer.windows(2).filter(|pair| pair[0].token == Token::RParen && !pair[1].is("AS"));
    after_table.filter_map(|pair| pair[1].word()).next().unwrap_or("SELECT")
}

fn parameter(lexemes: &[Lexeme], at: usize) -> Option<Parameter> {
    let (colon, name) = (&lexemes[at], lexemes.get(at + 1)?);
    if colon.token != Token::Colon || name.word().is_none() || colon.range.end != name.range.start {
        return None;
    }
    let in_list = matches!(&lexemes[..at], [.., keyword, open] if keyword.is("IN") && open.token == Token::LParen)
        && lexemes.get(at + 2).is_some_and(|close| close.token == Token::RParen);
    Some(Parameter { range: colon.range.start..name.range.end, in_list })
}

impl Lexeme {
    fn word(&self) -> Option<&str> {
        match &self.token {
            Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
            _ => None,
        }
    }

    fn is(&self, keyword: &str) -> bool {
        self.word().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }
}
