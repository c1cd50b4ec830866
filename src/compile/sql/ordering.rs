//! Finds the ORDER BY at the end of a statement, which the order of a route's pages replaces.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use crate::dialect::lex::Lexeme;

#[derive(Clone)]
pub struct FinalOrder {
    /// Where the statement ends without this clause.
    pub statement_end: usize,
    pub range: Range<usize>,
    /// The column of each term. It is `None` for an expression, or for descending order.
    pub columns: Vec<Option<String>>,
}

/// Returns `None` if the order also chooses the rows, as it does with LIMIT or DISTINCT ON.
pub fn final_order(lexemes: &[Lexeme]) -> Option<FinalOrder> {
    let position = |first: &str, second: &str| {
        lexemes
            .windows(2)
            .position(|pair| pair[0].depth == 0 && pair[0].is(first) && pair[1].is(second))
    };
    let (before, clause) = lexemes.split_at(position("ORDER", "BY")?);
    let ends_the_clause =
        |lexeme: &Lexeme| lexeme.depth == 0 && lexeme.is_any(&["LIMIT", "OFFSET", "FETCH", "FOR"]);
    if clause.iter().any(ends_the_clause) || position("DISTINCT", "ON").is_some() {
        return None;
    }
    let terms = clause[2..].split(|lexeme| lexeme.depth == 0 && lexeme.token == Token::Comma);
    Some(FinalOrder {
        statement_end: before.last()?.range.end,
        range: clause[0].range.start..clause.last()?.range.end,
        columns: terms.map(ascending_column).collect(),
    })
}

fn ascending_column(term: &[Lexeme]) -> Option<String> {
    let column = match term {
        [column @ .., direction] if direction.is("ASC") => column,
        column => column,
    };
    match column {
        [name] => name.name().map(str::to_owned),
        [_, period, name] if period.token == Token::Period => name.name().map(str::to_owned),
        _ => None,
    }
}
