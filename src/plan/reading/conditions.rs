//! Analyses the conditions of a template, to find how each one tests a value.

use std::mem::discriminant;

use minijinja::machinery::ast::{BinOp, BinOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;

use super::Walk;
use crate::plan::{Condition, Test, Use};

impl<'t> Walk<'t> {
    /// Records the values that a condition tests. `adds_text_when` is the outcome for which the
    /// template adds text, if it adds no text for the other outcome.
    pub(super) fn condition(&mut self, expr: &Expr<'t>, opens_when: Option<bool>) {
        self.descend(|walk| match expr {
            Expr::UnaryOp(not) if matches!(not.op, UnaryOpKind::Not) => {
                walk.is_negated ^= true;
                walk.condition(&not.expr, opens_when.map(|outcome| !outcome));
                walk.is_negated ^= true;
            }
            Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
                walk.condition(&both.left, opens_when);
                walk.condition(&both.right, opens_when);
            }
            Expr::BinOp(both) if let Some((subject, test)) = test_of(both, opens_when) => {
                walk.comparison(subject, test)
            }
            _ => walk.with_terms(opens_when, |walk| walk.unknown([expr])),
        });
    }

    /// Records that `subject` is compared with a constant.
    pub(super) fn comparison(&mut self, subject: &Expr<'t>, mut test: Test) {
        test.is_negated ^= self.is_negated;
        self.with_terms(test.opens_when, |walk| {
            walk.terms.push(format!("{test:?}"));
            walk.read(subject, Use::Tested(test));
        });
    }

    /// Runs `read_condition`, and turns each unknown use that it records into a test. Only the
    /// template engine can evaluate such a test, but its terms still distinguish it from others.
    fn with_terms(&mut self, opens_when: Option<bool>, read_condition: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.terms);
        let first = self.reads.len();
        read_condition(self);
        let terms = std::mem::replace(&mut self.terms, outer).join(" ");
        let test = Test {
            condition: Condition::Other(terms.into()),
            is_negated: self.is_negated,
            opens_when,
        };
        for read in &mut self.reads[first..] {
            if read.usage == Use::Unknown {
                read.usage = Use::Tested(test.clone());
            }
        }
    }
}

/// If the operation compares an expression with a constant, returns that expression and the test.
pub(super) fn test_of<'e, 't>(
    both: &'e BinOp<'t>,
    opens_when: Option<bool>,
) -> Option<(&'e Expr<'t>, Test)> {
    use BinOpKind::{Eq, Gt, Gte, In, Lt, Lte, Ne};
    if !matches!(both.op, Eq | Ne | Lt | Lte | Gt | Gte | In) {
        return None;
    }
    let (subject, constant, is_left) = match both.right.as_const() {
        Some(constant) => (&both.left, constant, true),
        None => (&both.right, both.left.as_const()?, false),
    };
    let condition = match (&both.op, is_left) {
        (Eq | Ne, _) => Condition::Equals(constant),
        (Lt, true) | (Gt, false) => Condition::Below(constant),
        (Lte, true) | (Gte, false) => Condition::AtMost(constant),
        (Gt, true) | (Lt, false) => Condition::Above(constant),
        (Gte, true) | (Lte, false) => Condition::AtLeast(constant),
        (In, false) => Condition::Contains(constant),
        (In, true) if constant.kind() == ValueKind::Seq => {
            Condition::Among(constant.try_iter().ok()?.collect())
        }
        _ => return None,
    };
    let is_negated = matches!(both.op, BinOpKind::Ne);
    Some((
        subject,
        Test {
            condition,
            is_negated,
            opens_when: opens_when.map(|outcome| outcome != is_negated),
        },
    ))
}

/// Returns the operator, filter or constant that the expression adds to a condition, without its
/// operands. Variables add no term, so renaming one does not change the condition.
pub(super) fn term_of(expr: &Expr) -> Option<String> {
    Some(match expr {
        Expr::Const(constant) => format!("{:?}", constant.value),
        Expr::UnaryOp(one) => format!("{:?}", discriminant(&one.op)),
        Expr::BinOp(both) => format!("{:?}", discriminant(&both.op)),
        Expr::Compare(chain) => chain
            .ops
            .iter()
            .map(|next| format!("{:?}", discriminant(&next.op)))
            .collect(),
        Expr::Filter(filter) if filter.name != "attr" => filter.name.into(),
        Expr::Test(test) => test.name.into(),
        _ => return None,
    })
}
