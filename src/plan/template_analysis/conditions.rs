//! Analyses the conditions of a template, to find how each one tests a value.

use std::mem::discriminant;

use minijinja::machinery::ast::{BinOp, BinOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;

use super::Analyzer;
use crate::plan::{Condition, ConditionTest, ValueUse};

impl<'t> Analyzer<'t> {
    /// Records the values that a condition tests. `adds_text_when` is the outcome for which the
    /// template adds text, if it adds no text for the other outcome.
    pub(super) fn visit_condition(&mut self, expr: &Expr<'t>, adds_text_when: Option<bool>) {
        self.descend(|analyzer| match expr {
            Expr::UnaryOp(not) if matches!(not.op, UnaryOpKind::Not) => {
                analyzer.is_negated ^= true;
                analyzer.visit_condition(&not.expr, adds_text_when.map(|outcome| !outcome));
                analyzer.is_negated ^= true;
            }
            Expr::BinOp(binary) if matches!(binary.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
                analyzer.visit_condition(&binary.left, adds_text_when);
                analyzer.visit_condition(&binary.right, adds_text_when);
            }
            Expr::BinOp(binary)
                if let Some((subject, test)) = as_comparison(binary, adds_text_when) =>
            {
                analyzer.visit_comparison(subject, test)
            }
            _ => analyzer.with_terms(adds_text_when, |analyzer| analyzer.read_unknown([expr])),
        });
    }

    /// Records that `subject` is compared with a constant.
    pub(super) fn visit_comparison(&mut self, subject: &Expr<'t>, mut test: ConditionTest) {
        test.is_negated ^= self.is_negated;
        self.with_terms(test.adds_text_when, |analyzer| {
            analyzer.terms.push(format!("{test:?}"));
            analyzer.read(subject, ValueUse::Tested(test));
        });
    }

    /// Runs `read_condition`, and turns each unknown use that it records into a test. Only the
    /// template engine can evaluate such a test, but its terms still distinguish it from others.
    fn with_terms(&mut self, adds_text_when: Option<bool>, read_condition: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.terms);
        let first = self.reads.len();
        read_condition(self);
        let terms = std::mem::replace(&mut self.terms, outer).join(" ");
        let test = ConditionTest {
            condition: Condition::Other(terms.into()),
            is_negated: self.is_negated,
            adds_text_when,
        };
        for read in &mut self.reads[first..] {
            if read.usage == ValueUse::Unknown {
                read.usage = ValueUse::Tested(test.clone());
            }
        }
    }
}

/// If the operation compares an expression with a constant, returns that expression and the test.
pub(super) fn as_comparison<'e, 't>(
    binary: &'e BinOp<'t>,
    adds_text_when: Option<bool>,
) -> Option<(&'e Expr<'t>, ConditionTest)> {
    use BinOpKind::{Eq, Gt, Gte, In, Lt, Lte, Ne};
    if !matches!(binary.op, Eq | Ne | Lt | Lte | Gt | Gte | In) {
        return None;
    }
    let (subject, constant, is_left) = match binary.right.as_const() {
        Some(constant) => (&binary.left, constant, true),
        None => (&binary.right, binary.left.as_const()?, false),
    };
    let condition = match (&binary.op, is_left) {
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
    let is_negated = matches!(binary.op, BinOpKind::Ne);
    Some((
        subject,
        ConditionTest {
            condition,
            is_negated,
            adds_text_when: adds_text_when.map(|outcome| outcome != is_negated),
        },
    ))
}

/// Returns the operator, filter or constant that the expression adds to a condition, without its
/// operands. Variables add no term, so renaming one does not change the condition.
pub(super) fn term_of(expr: &Expr) -> Option<String> {
    Some(match expr {
        Expr::Const(constant) => format!("{:?}", constant.value),
        Expr::UnaryOp(unary) => format!("{:?}", discriminant(&unary.op)),
        Expr::BinOp(binary) => format!("{:?}", discriminant(&binary.op)),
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
