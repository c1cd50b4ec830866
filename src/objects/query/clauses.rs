//! The clauses of a SELECT that remove rows, and the tables from which each may remove them.

use std::ops::Range;

use sqlparser::ast::{BinaryOperator, Expr, JoinConstraint, Select};

use super::Printer;
use super::tables::{JoinKind, TableColumn, Tables, join_parts};

pub enum Clause<'e, 'a> {
    Condition(&'e Expr),
    /// Two columns that USING makes equal.
    Using(TableColumn<'a>, TableColumn<'a>),
}

/// Where a condition is written: in WHERE, or in the ON of one join.
#[derive(Clone)]
pub struct Place {
    pub in_sight: Range<usize>,
    /// The table that a LEFT JOIN adds. Its ON removes no row of any other table.
    pub left_joined: Option<usize>,
}

impl<'a> Printer<'a> {
    /// Returns none for a SELECT with a RIGHT or FULL join, or whose tables are not known.
    pub(super) fn clauses<'e>(
        &self,
        select: &'e Select,
        tables: &Tables<'a>,
    ) -> Vec<(Clause<'e, 'a>, Place)> {
        let mut clauses = Vec::new();
        if tables.all.is_empty() || tables.has_right_or_full_join() {
            return clauses;
        }
        let mut first = 0;
        for joined in &select.from {
            let joins = joined.joins.iter();
            let joins = joins.filter_map(|join| join_parts(&join.join_operator));
            for (at, (kind, constraint)) in (first + 1..).zip(joins) {
                let place = Place {
                    in_sight: first..at + 1,
                    left_joined: (kind == JoinKind::Left).then_some(at),
                };
                match constraint {
                    JoinConstraint::On(condition) => {
                        clauses.push((Clause::Condition(condition), place))
                    }
                    JoinConstraint::Using(names) => {
                        for name in names {
                            let name = self.parts(name).unwrap_or_default().concat();
                            if let Some(left) = tables.unqualified(&name, at)
                                && let Some(right) = tables.column(at, &name)
                                && place.in_sight.contains(&left.0)
                            {
                                clauses.push((Clause::Using(left, right), place.clone()));
                            }
                        }
                    }
                    _ => {}
                }
            }
            first += 1 + joined.joins.len();
        }
        if let Some(condition) = &select.selection {
            let place = Place {
                in_sight: tables.positions(),
                left_joined: None,
            };
            clauses.push((Clause::Condition(condition), place));
        }
        clauses
    }
}

impl Place {
    pub fn may_remove_from(&self, table: usize) -> bool {
        self.left_joined.is_none_or(|joined| joined == table)
    }
}

/// Splits a chain of AND or of OR, and removes the brackets around its parts.
pub fn operands<'e>(expr: &'e Expr, operator: &BinaryOperator) -> Vec<&'e Expr> {
    let mut found = Vec::new();
    let mut waiting = vec![expr];
    while let Some(expr) = waiting.pop() {
        match expr {
            Expr::Nested(inner) => waiting.push(inner),
            Expr::BinaryOp { left, op, right } if op == operator => {
                waiting.extend([&**right, left]);
            }
            other => found.push(other),
        }
    }
    found
}
