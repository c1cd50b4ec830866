//! The query guard, which checks and reprints the SELECT of the `query` tool.
//!
//! A caller's text never reaches the database. It is parsed, and a new statement is printed from
//! the tree. The printer handles only the allowed forms, quotes every name and string itself, and
//! takes each table from `views`. So it does not matter if the parser and the database would read a
//! text differently. The database's read-only mode and SQLite's authorizer are a second defence.

mod allowed;
mod expression;
mod from;
mod select;
#[cfg(test)]
mod tests;
mod views;
mod words;

use sqlparser::ast::{Query, Statement};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use self::views::Views;
use super::model::{Model, Row};
use super::sql::statement::Binder;
use crate::call::{Failure, Problem};
use crate::dialect::DataDialect;
use crate::plan::{Caller, Deadline, Shape};
use crate::sources::sql::{Job, Role, SqlAuthor};

const MAX_TOKENS: usize = 8000;
/// The parser recurses at each JOIN, and has no limit of its own for that.
const MAX_JOINS: usize = 100;
const MAX_BRACKETS_OPEN: usize = 24;
/// The maximum depth of the tree. Each operator in a chain adds a level.
const MAX_DEPTH: usize = 200;
const STACK_BYTES: usize = 16 << 20;
const MAX_PRINTED_BYTES: usize = 1 << 20;
/// The names that the printer creates start with this. A caller's names may not.
const RESERVED: &str = "routegate_";

type PrintResult = Result<String, Problem>;

struct Printer<'a> {
    model: &'a Model,
    views: Views<'a>,
    binder: Binder,
    params: &'a Row,
    /// The common tables that can be named here, the innermost last. Each has its written name and
    /// its printed name.
    common_tables: Vec<(String, String)>,
    /// How many common tables have been renamed. It makes each printed name unique.
    name_count: usize,
    depth: usize,
    /// How many more bytes parameters and tables may add to the printed statement.
    remaining_bytes: usize,
}

pub fn job(
    model: &Model,
    caller: &Caller,
    text: &str,
    params: &Row,
    deadline: Deadline,
) -> Result<Job, Failure> {
    let mut printer = Printer {
        model,
        views: Views::of(model, caller),
        binder: Binder::new(model.dialect),
        params,
        common_tables: Vec::new(),
        name_count: 0,
        depth: 0,
        remaining_bytes: MAX_PRINTED_BYTES,
    };
    let printed =
        on_a_deep_stack(|| parse(text, model.dialect).and_then(|query| printer.query(&query)))?;
    let job = printer.binder.job(
        printed.map_err(|problem| Failure::invalid("text", problem))?,
        Shape::Rows { limit: None },
        Role::Reader,
        deadline,
    );
    Ok(Job {
        author: SqlAuthor::Caller(printer.views.authorizer_rule()),
        ..job
    })
}

/// Walking a tree, or even dropping it, uses stack for each level, and a worker's stack is small.
fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Failure> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(Failure::internal)?;
        thread
            .join()
            .map_err(|_| Failure::internal("the SQL parser failed"))
    })
}

fn parse(text: &str, dialect: &dyn DataDialect) -> Result<Box<Query>, Problem> {
    let tokens = Tokenizer::new(dialect.parser(), text)
        .tokenize_with_location()
        .map_err(|error| Problem::NotSql(error.to_string()))?;
    check_tokens(&tokens, dialect)?;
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

/// Limits the parser's work, and refuses every kind of statement but a query before it is parsed.
fn check_tokens(tokens: &[TokenWithSpan], dialect: &dyn DataDialect) -> Result<(), Problem> {
    let tokens: Vec<_> = tokens
        .iter()
        .map(|token| &token.token)
        .filter(|token| !matches!(token, Token::Whitespace(_)))
        .collect();
    let keyword = |token: &Token| {
        if let Token::Word(word) = token {
            word.keyword
        } else {
            Keyword::NoKeyword
        }
    };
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

impl Printer<'_> {
    fn descend(&mut self, print: impl FnOnce(&mut Self) -> PrintResult) -> PrintResult {
        if self.depth == MAX_DEPTH {
            return Err(Problem::TooComplex);
        }
        self.depth += 1;
        let printed = print(self);
        self.depth -= 1;
        printed
    }

    /// Counts text against the limit of the printed statement. It is for text whose size does not
    /// depend on the length of the query.
    fn count_bytes(&mut self, text: String) -> PrintResult {
        self.remaining_bytes = self
            .remaining_bytes
            .checked_sub(text.len())
            .ok_or(Problem::TooComplex)?;
        Ok(text)
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> PrintResult,
    ) -> PrintResult {
        Ok(items
            .into_iter()
            .map(|item| print(self, item))
            .collect::<Result<Vec<_>, _>>()?
            .join(", "))
    }
}

fn refuse_unlisted<T>(what: impl ToString) -> Result<T, Problem> {
    Err(Problem::Unlisted(truncate_for_message(&what.to_string())))
}

fn refuse_with_alternative<T>(what: &'static str, alternative: &'static str) -> Result<T, Problem> {
    Err(Problem::OtherDialect { what, alternative })
}

fn truncate_for_message(text: &str) -> String {
    text[..text.floor_char_boundary(200)].into()
}

/// Returns the keyword and the body, or an empty string if the body is empty.
fn clause(keyword: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!(" {keyword} {body}")
    }
}
