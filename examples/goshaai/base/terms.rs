//! The typed terms of a filter, and the operators and functions that combine them. Each returns
//! nothing if the types do not fit.

use std::cmp::Ordering;

use serde_json::{Value, json};

use super::tokens::Sort;
use super::values::{amount, compare, number, text};

pub struct Term<'a> {
    pub sort: Sort,
    pub value: Box<dyn Fn(&Value) -> Value + 'a>,
}

impl<'a> Term<'a> {
    pub fn new(sort: Sort, value: impl Fn(&Value) -> Value + 'a) -> Self {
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

pub fn operation<'a>(operator: &str, left: Term<'a>, right: Term<'a>) -> Option<Term<'a>> {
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

pub fn search<'a>(name: &str, first: Term<'a>, second: Term<'a>) -> Option<Term<'a>> {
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

pub fn cast<'a>(name: &str, term: Term<'a>, target: &str) -> Option<Term<'a>> {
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

pub fn date_part<'a>(name: &str, term: Term<'a>) -> Option<Term<'a>> {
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
