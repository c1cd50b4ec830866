//! Compiles `$filter`, `Condition` and the paths of `$orderby`, and checks their types.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::reading::View;
use super::refusal::{Outcome, Refusal};
use super::terms::{Term, cast, date_part, operation, search};
use super::tokens::{Sort, Token, tokens};
use super::values::{Property, Type, find, integer, navigation, text};

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 5] = [
    &["or"],
    &["and"],
    &["eq", "ne", "gt", "ge", "lt", "le"],
    &["add", "sub"],
    &["mul", "div"],
];

pub fn condition<'a>(view: View<'a>, properties: &[Property], source: &str) -> Outcome<Term<'a>> {
    let tokens = tokens(source)?.into();
    let mut parser = Parser {
        view,
        properties,
        prefix: String::new(),
        source,
        tokens,
    };
    let term = parser.binary(0)?;
    match term.sort == Sort::Bool && parser.tokens.is_empty() {
        true => Ok(term),
        false => Err(Refusal::option(source)),
    }
}

/// A composite value is the pair of its type and its text.
pub fn path<'a>(view: View<'a>, properties: &[Property], source: &str) -> Outcome<Term<'a>> {
    if let Some((head, rest)) = source.split_once('/') {
        let (key, target) = navigation(properties, head).ok_or_else(|| Refusal::segment(head))?;
        let (key, target) = (key.to_owned(), view.configuration.set(target)?);
        let inner = path(view, &target.properties, rest)?;
        return Ok(Term::new(inner.sort, move |row| {
            (view.data.get(&target.name, text(&row[&key]))).map_or(Value::Null, &inner.value)
        }));
    }
    let property = find(properties, source).ok_or_else(|| Refusal::segment(source))?;
    let Property { name, kind } = property.clone();
    Ok(Term::new(Sort::of(&kind), move |row| match kind {
        Type::Int64 => integer(&row[&name]).into(),
        Type::Composite => json!([row[format!("{name}_Type")], row[&name]]),
        _ => row[&name].clone(),
    }))
}

struct Parser<'a, 'b> {
    view: View<'a>,
    properties: &'b [Property],
    /// Inside `any` and `all`, each path starts with this.
    prefix: String,
    source: &'b str,
    tokens: VecDeque<Token>,
}

impl<'a> Parser<'a, '_> {
    fn binary(&mut self, level: usize) -> Outcome<Term<'a>> {
        let Some(operators) = LEVELS.get(level) else {
            return self.operand();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators
            .iter()
            .find(|word| self.take(Token::Word(word.to_string())))
        {
            let right = self.binary(level + 1)?;
            left = operation(operator, left, right).ok_or_else(|| self.refusal())?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Outcome<Term<'a>> {
        match self.tokens.pop_front() {
            Some(Token::Literal(sort, value)) => Ok(Term::new(sort, move |_| value.clone())),
            Some(Token::Sign('(')) => {
                let term = self.binary(0)?;
                self.expect(')').map(|()| term)
            }
            Some(Token::Word(word)) if word == "not" => {
                let term = self.operand()?;
                if term.sort != Sort::Bool {
                    return Err(self.refusal());
                }
                Ok(Term::new(Sort::Bool, move |row| {
                    (term.value)(row).as_bool().map(|flag| !flag).into()
                }))
            }
            Some(Token::Word(word)) if self.take(Token::Sign('(')) => match word.split_once('/') {
                Some((section, name @ ("any" | "all"))) => self.quantify(section, name == "all"),
                _ => self.call(&word),
            },
            Some(Token::Word(word)) => {
                // The type of a composite field is tested with `isof`.
                let is_type = |name: &str| {
                    find(self.properties, name)
                        .is_some_and(|found| found.kind == Type::Discriminator)
                };
                let name = word
                    .strip_prefix(&self.prefix)
                    .filter(|name| !is_type(name));
                path(
                    self.view,
                    self.properties,
                    name.ok_or_else(|| Refusal::segment(&word))?,
                )
            }
            _ => Err(self.refusal()),
        }
    }

    fn quantify(&mut self, section: &str, needs_all: bool) -> Outcome<Term<'a>> {
        let (
            Some(Property {
                name,
                kind: Type::Rows(columns),
            }),
            Some(Token::Word(variable)),
        ) = (find(self.properties, section), self.tokens.pop_front())
        else {
            return Err(self.refusal());
        };
        self.expect(':')?;
        let outer = std::mem::replace(&mut self.properties, columns);
        self.prefix = format!("{variable}/");
        let (term, name) = (self.binary(0)?, name.clone());
        (self.properties, self.prefix) = (outer, String::new());
        self.expect(')')?;
        Ok(Term::new(Sort::Bool, move |row| {
            let mut lines = row[&name].as_array().into_iter().flatten();
            (lines.any(|line| term.holds(line) != needs_all) != needs_all).into()
        }))
    }

    fn call(&mut self, name: &str) -> Outcome<Term<'a>> {
        let first = self.binary(0)?;
        let term = match name {
            "substringof" | "startswith" | "endswith" => {
                self.expect(',')?;
                search(name, first, self.binary(0)?)
            }
            "cast" | "isof" => {
                self.expect(',')?;
                let Some(Token::Literal(Sort::String, target)) = self.tokens.pop_front() else {
                    return Err(self.refusal());
                };
                cast(
                    name,
                    first,
                    &self.view.configuration.set(text(&target))?.name,
                )
            }
            _ => date_part(name, first),
        };
        let term =
            term.ok_or_else(|| Refusal::new(400, 21, format!("Недопустимая функция {name}")))?;
        self.expect(')').map(|()| term)
    }

    fn take(&mut self, token: Token) -> bool {
        self.tokens.pop_front_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, sign: char) -> Outcome<()> {
        self.take(Token::Sign(sign))
            .then_some(())
            .ok_or_else(|| self.refusal())
    }

    fn refusal(&self) -> Refusal {
        Refusal::option(self.source)
    }
}
