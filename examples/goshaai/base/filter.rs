//! Compiles `$filter`, `Condition` and the paths of `$orderby`, and checks their types.

use std::cmp::Ordering;
use std::collections::VecDeque;

use serde_json::{Value, json};

use super::reading::View;
use super::refusal::{Outcome, Refusal};
use super::tokens::{Sort, Token, tokens};
use super::values::{Property, Type, amount, compare, find, integer, navigation, number, text};

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 5] = [
    &["or"],
    &["and"],
    &["eq", "ne", "gt", "ge", "lt", "le"],
    &["add", "sub"],
    &["mul", "div"],
];

pub struct Term<'a> {
    pub sort: Sort,
    pub value: Box<dyn Fn(&Value) -> Value + 'a>,
}

impl<'a> Term<'a> {
    fn new(sort: Sort, value: impl Fn(&Value) -> Value + 'a) -> Self {
        let value = Box::new(value);
        Self { sort, value }
    }

    /// As in SQL, a null on either side gives a null.
    fn with(self, other: Self, sort: Sort, apply: impl Fn(&Value, &Value) -> Value + 'a) -> Self {
        Self::new(sort, move |row| {
            match ((self.value)(row), (other.value)(row)) {
                (Value::Null, _) | (_, Value::Null) => Value::Null,
                (left, right) => apply(&left, &right),
            }
        })
    }

    pub fn holds(&self, row: &Value) -> bool {
        (self.value)(row) == true
    }
}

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
                    find(self.properties, name).is_some_and(|found| found.kind == Type::TypeName)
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

fn operation<'a>(operator: &str, left: Term<'a>, right: Term<'a>) -> Option<Term<'a>> {
    let accepts: fn(Ordering) -> bool = match operator {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "and" | "or" => return logic(operator == "or", left, right),
        _ => return arithmetic(operator, left, right),
    };
    let compared = move |left: &Value, right: &Value| accepts(compare(left, right)).into();
    match (left.sort, right.sort) {
        (Sort::Rows, _) => None,
        (one, other) if one == other => Some(left.with(right, Sort::Bool, compared)),
        (Sort::Composite, Sort::String) => {
            Some(left.with(right, Sort::Bool, move |left, right| {
                compared(left, &json!(["Edm.String", right]))
            }))
        }
        // Without `cast`, a key matches nothing and there is no error.
        (Sort::Composite, Sort::Guid) => Some(Term::new(Sort::Bool, |_| false.into())),
        _ => None,
    }
}

/// One side that equals `decisive` settles the result, even if the other is null.
fn logic<'a>(decisive: bool, left: Term<'a>, right: Term<'a>) -> Option<Term<'a>> {
    let fits = left.sort == Sort::Bool && right.sort == Sort::Bool;
    fits.then(|| {
        Term::new(Sort::Bool, move |row| {
            match ((left.value)(row), (right.value)(row)) {
                (left, right) if left == decisive || right == decisive => decisive.into(),
                (Value::Null, _) | (_, Value::Null) => Value::Null,
                _ => (!decisive).into(),
            }
        })
    })
}

fn arithmetic<'a>(operator: &str, left: Term<'a>, right: Term<'a>) -> Option<Term<'a>> {
    let apply: fn(f64, f64) -> f64 = match operator {
        "add" => |left, right| left + right,
        "sub" => |left, right| left - right,
        "mul" => |left, right| left * right,
        _ => |left, right| left / right,
    };
    let fits = left.sort == Sort::Number && right.sort == Sort::Number;
    fits.then(|| {
        left.with(right, Sort::Number, move |left, right| {
            number(apply(amount(left), amount(right)))
        })
    })
}

fn search<'a>(name: &str, first: Term<'a>, second: Term<'a>) -> Option<Term<'a>> {
    let finds: fn(&str, &str) -> bool = match name {
        "substringof" => |needle, whole| whole.contains(needle),
        "startswith" => |whole, needle| whole.starts_with(needle),
        _ => |whole, needle| whole.ends_with(needle),
    };
    let fits = first.sort == Sort::String && second.sort == Sort::String;
    fits.then(|| {
        first.with(second, Sort::Bool, move |first, second| {
            finds(&text(first).to_lowercase(), &text(second).to_lowercase()).into()
        })
    })
}

fn cast<'a>(name: &str, term: Term<'a>, target: &str) -> Option<Term<'a>> {
    let target = format!("StandardODATA.{target}");
    let value = term.value;
    Some(match (name, term.sort) {
        ("cast", Sort::Guid) => Term::new(Sort::Composite, move |row| json!([target, value(row)])),
        ("cast", Sort::Composite) => Term::new(Sort::Guid, move |row| match value(row) {
            pair if pair[0] == target => pair[1].clone(),
            _ => Value::Null,
        }),
        ("isof", Sort::Composite) => {
            Term::new(Sort::Bool, move |row| (value(row)[0] == target).into())
        }
        _ => return None,
    })
}

fn date_part<'a>(name: &str, term: Term<'a>) -> Option<Term<'a>> {
    let parts = ["year", "month", "day", "hour", "minute", "second"];
    let position = parts.iter().position(|part| *part == name)?;
    (term.sort == Sort::Date).then(|| {
        Term::new(Sort::Number, move |row| {
            let date = (term.value)(row);
            let part = text(&date).split(['-', 'T', ':']).nth(position);
            part.and_then(|part| part.parse::<i64>().ok()).into()
        })
    })
}
