//! Reads a condition as far as it compares the columns of one table with constants.

use serde_json::Value as Json;
use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator};

use super::terms::{call, in_any_case};
use crate::objects::query::Printer;
use crate::objects::query::clauses::{Place, operands};
use crate::objects::query::tables::Tables;
use crate::sources::odata::Comparison;

/// The formats of `strftime` that give the start of a time's text, with the length of that start.
const LEADING_FORMATS: [(&str, usize); 3] = [("%Y", 4), ("%Y-%m", 7), ("%Y-%m-%d", 10)];

/// It holds for each row for which the caller's condition is true. No comparison holds for a null,
/// so it may also be applied to a table before a LEFT JOIN.
#[derive(Clone)]
pub enum Predicate {
    Compare(Operand, Comparison, Json),
    Among(String, Vec<Json>),
    /// A column and a pattern that has no escapes.
    Like(String, String),
    /// With no parts, it holds for every row.
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Clone)]
pub struct Operand {
    pub column: String,
    /// For a part of a time, such as its date, how many characters of its text are compared.
    pub length: Option<usize>,
}

impl Predicate {
    const UNKNOWN: Self = Self::All(Vec::new());

    /// Returns the predicates that must all hold.
    pub fn into_parts(self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.into_iter().flat_map(Self::into_parts).collect(),
            other => vec![other],
        }
    }
}

struct Reader<'r, 'a> {
    printer: &'r Printer<'a>,
    tables: &'r Tables<'a>,
    place: &'r Place,
    table: usize,
}

impl<'a> Printer<'a> {
    pub(super) fn predicate_on(
        &self,
        table: usize,
        tables: &Tables<'a>,
        place: &Place,
        condition: &Expr,
    ) -> Predicate {
        let reader = Reader {
            printer: self,
            tables,
            place,
            table,
        };
        reader.read(condition, false)
    }
}

impl Reader<'_, '_> {
    /// With `is_negated`, the predicate holds wherever `expr` is false.
    fn read(&self, expr: &Expr, is_negated: bool) -> Predicate {
        match expr {
            Expr::Nested(inner) => self.read(inner, is_negated),
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => self.read(expr, !is_negated),
            Expr::BinaryOp {
                op: operator @ (BinaryOperator::And | BinaryOperator::Or),
                ..
            } => {
                let parts = operands(expr, operator).into_iter();
                let parts = parts.map(|part| self.read(part, is_negated)).collect();
                joined(parts, (*operator == BinaryOperator::And) != is_negated)
            }
            _ => self.test(expr, is_negated).unwrap_or(Predicate::UNKNOWN),
        }
    }

    fn test(&self, expr: &Expr, is_negated: bool) -> Option<Predicate> {
        let printer = self.printer;
        let compare = |operand: &Expr, comparison, value: &Expr, is_negated| {
            let comparison = if is_negated {
                opposite(comparison)
            } else {
                comparison
            };
            Some(Predicate::Compare(
                self.operand(operand)?,
                comparison,
                printer.constant(value)?,
            ))
        };
        match expr {
            Expr::BinaryOp { left, op, right } => {
                let (comparison, swapped) = comparisons(op)?;
                compare(left, comparison, right, is_negated)
                    .or_else(|| compare(right, swapped, left, is_negated))
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let is_outside = *negated != is_negated;
                let ends =
                    [(Comparison::AtLeast, low), (Comparison::AtMost, high)].map(|(side, end)| {
                        compare(expr, side, end, is_outside).unwrap_or(Predicate::UNKNOWN)
                    });
                Some(joined(ends.into(), !is_outside))
            }
            Expr::In {
                expr,
                target: InTarget::List(items),
                negated,
                ..
            } if *negated == is_negated => {
                let column = self.column(expr)?;
                let values = match &items[..] {
                    [only] if let Some(values) = printer.list_parameter(only).ok()? => {
                        values.clone()
                    }
                    _ => items
                        .iter()
                        .map(|item| printer.constant(item))
                        .collect::<Option<_>>()?,
                };
                Some(Predicate::Among(column, values))
            }
            Expr::Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char: None,
            }
            | Expr::ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char: None,
            } if *negated == is_negated => {
                let column = self.column(in_any_case(expr))?;
                Some(Predicate::Like(
                    column,
                    printer.constant(in_any_case(pattern))?.as_str()?.into(),
                ))
            }
            Expr::IsTrue(flag) if !is_negated => self.flag(flag, true),
            Expr::IsFalse(flag) if !is_negated => self.flag(flag, false),
            flag => self.flag(flag, !is_negated),
        }
    }

    /// A number is true unless it is 0.
    fn flag(&self, expr: &Expr, is_set: bool) -> Option<Predicate> {
        let operand = Operand {
            column: self.column(expr)?,
            length: None,
        };
        let comparison = if is_set {
            Comparison::NotEqual
        } else {
            Comparison::Equal
        };
        Some(Predicate::Compare(operand, comparison, 0.into()))
    }

    fn operand(&self, expr: &Expr) -> Option<Operand> {
        let (column, length) = match call(expr) {
            None => (expr, None),
            Some((name, arguments)) => match (&*name, &arguments[..]) {
                ("date", [time]) => (*time, Some("2025-01-31".len())),
                ("strftime", [format, time]) => {
                    let format = self.printer.constant(format)?;
                    let mut known = LEADING_FORMATS.iter();
                    (*time, Some(known.find(|(known, _)| format == *known)?.1))
                }
                _ => return None,
            },
        };
        Some(Operand {
            column: self.column(column)?,
            length,
        })
    }

    fn column(&self, expr: &Expr) -> Option<String> {
        let (at, column) = self
            .printer
            .find_column(self.tables, &self.place.in_sight, expr)?;
        (at == self.table).then(|| column.name.clone())
    }
}

fn joined(parts: Vec<Predicate>, needs_all: bool) -> Predicate {
    if needs_all {
        Predicate::All(parts)
    } else {
        Predicate::Any(parts)
    }
}

/// Returns the operator's comparison, and the one that means the same with the sides swapped.
fn comparisons(operator: &BinaryOperator) -> Option<(Comparison, Comparison)> {
    Some(match operator {
        BinaryOperator::Eq => (Comparison::Equal, Comparison::Equal),
        BinaryOperator::NotEq => (Comparison::NotEqual, Comparison::NotEqual),
        BinaryOperator::Lt => (Comparison::Less, Comparison::Greater),
        BinaryOperator::LtEq => (Comparison::AtMost, Comparison::AtLeast),
        BinaryOperator::Gt => (Comparison::Greater, Comparison::Less),
        BinaryOperator::GtEq => (Comparison::AtLeast, Comparison::AtMost),
        _ => return None,
    })
}

fn opposite(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal => Comparison::NotEqual,
        Comparison::NotEqual => Comparison::Equal,
        Comparison::Less => Comparison::AtLeast,
        Comparison::AtMost => Comparison::Greater,
        Comparison::Greater => Comparison::AtMost,
        Comparison::AtLeast => Comparison::Less,
    }
}
