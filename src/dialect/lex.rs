//! Splits SQL text into tokens with their byte ranges, by the rules of one engine.

use std::ops::Range;

use sqlparser::tokenizer::{Location, Token, Tokenizer, Whitespace};

use super::Dialect;

pub struct LexedSql {
    /// The tokens, without spaces and comments.
    pub lexemes: Vec<Lexeme>,
    /// The comments that run to the end of a line.
    pub line_comments: Vec<Range<usize>>,
}

pub struct Lexeme {
    pub token: Token,
    pub range: Range<usize>,
    /// How many round brackets enclose it. A bracket is outside its own pair.
    pub depth: usize,
}

pub struct LexError {
    pub at: usize,
    pub problem: String,
}

pub fn lex(sql: &str, dialect: &dyn Dialect) -> Result<LexedSql, LexError> {
    let mut offsets = Offsets {
        sql,
        offset: 0,
        location: Location::new(1, 1),
    };
    let tokens = Tokenizer::new(dialect.parser(), sql).tokenize_with_location();
    let tokens = tokens.map_err(|error| LexError {
        at: offsets.of(error.location),
        problem: error.message,
    })?;

    let mut lexed = LexedSql {
        lexemes: Vec::with_capacity(tokens.len()),
        line_comments: Vec::new(),
    };
    let mut depth = 0_usize;
    for token in tokens {
        let range = offsets.of(token.span.start)..offsets.of(token.span.end);
        match token.token {
            Token::Whitespace(Whitespace::SingleLineComment { .. }) => {
                lexed.line_comments.push(range)
            }
            Token::Whitespace(_) => {}
            token => {
                depth = depth.saturating_sub(usize::from(token == Token::RParen));
                let opens = token == Token::LParen;
                lexed.lexemes.push(Lexeme {
                    token,
                    range,
                    depth,
                });
                depth += usize::from(opens);
            }
        }
    }
    Ok(lexed)
}

/// A statement's tokens, separated by single spaces, so that layout and comments make no
/// difference.
pub fn words_of(sql: &str, dialect: &dyn Dialect) -> String {
    if dialect.has_executable_comment(sql) {
        return sql.into();
    }
    let Ok(lexed) = lex(sql, dialect) else {
        return sql.into();
    };
    let words: Vec<_> = lexed
        .lexemes
        .into_iter()
        .map(|lexeme| &sql[lexeme.range])
        .collect();
    words.join(" ")
}

impl Lexeme {
    /// Returns the text if this is a keyword or an unquoted name.
    pub fn word(&self) -> Option<&str> {
        match &self.token {
            Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
            _ => None,
        }
    }

    /// Returns the text without its quotes if this is a keyword or any name.
    pub fn name(&self) -> Option<&str> {
        match &self.token {
            Token::Word(word) => Some(&word.value),
            _ => None,
        }
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.word()
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    pub fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }
}

/// Turns lines and columns into byte offsets. They must be requested in ascending order.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Engine;

    fn texts(sql: &str, engine: Engine) -> Vec<&str> {
        let lexed = lex(sql, engine.dialect()).ok().unwrap();
        let ranges = lexed.lexemes.into_iter().map(|lexeme| lexeme.range);
        ranges.map(|range| &sql[range]).collect()
    }

    #[test]
    fn ranges_count_bytes_across_lines() {
        assert_eq!(texts("'ёж' -- é\n, b", Engine::Sqlite), ["'ёж'", ",", "b"]);
    }

    #[test]
    fn each_engine_ends_quotes_and_comments_by_its_own_rules() {
        assert_eq!(texts(r"'a\' , b", Engine::Sqlite), [r"'a\'", ",", "b"]);
        assert_eq!(texts(r"'a\' , b'", Engine::Mysql), [r"'a\' , b'"]);
        assert_eq!(texts("$$a ; b$$", Engine::Postgres), ["$$a ; b$$"]);
        assert_eq!(texts("[a b]", Engine::Sqlite), ["[a b]"]);
        assert_eq!(texts("a # b", Engine::Mysql), ["a"]);
        assert_eq!(texts("a # b", Engine::Postgres), ["a", "#", "b"]);
    }

    #[test]
    fn a_comment_counts_only_where_the_engine_runs_it() {
        let sql = "SELECT  1 /*! + 1 */";
        assert_eq!(words_of(sql, Engine::Postgres.dialect()), "SELECT 1");
        assert_eq!(words_of(sql, Engine::Mysql.dialect()), sql);
    }
}
