//! Finds the conditions of a SELECT that can be copied into the fences of its tables.
//!
//! The caller's own conditions stay where they are. So a copy may only remove rows that could not
//! have reached the result. A mistake here gives wrong rows, but reveals none: `filter` decides
//! what is safe to test.

use std::collections::BTreeMap;
use std::ops::Range;

use sqlparser::ast::{BinaryOperator, Expr, InTarget, JoinConstraint, Select};

use super::Printer;
use super::filter::{Condition, Filter, Test};
use super::tables::{JoinKind, TableColumn, Tables, join_parts};
use super::views::SafeColumn;

/// How many comparisons of one SELECT are copied. The copies lose the caller's brackets, and SQLite
/// limits the depth of an expression.
const MAX_COMPARISONS: usize = 128;

/// The tables of a SELECT, with a filter for each.
#[derive(Default)]
pub struct Filtered<'a> {
    pub tables: Tables<'a>,
    pub filters: Vec<Filter<'a>>,
}

/// Where a condition is written: in WHERE, or in the ON of one join.
struct Place {
    in_sight: Range<usize>,
    /// The table that a LEFT JOIN adds. Its ON removes no row of any other table.
    left_joined: Option<usize>,
}

/// A table by which another one can be narrowed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Own(usize),
    /// A table of the query around this one.
    Outer(usize),
}

/// For a table and a source, the pairs of their columns that must be equal.
type Equalities<'a> = BTreeMap<(usize, Source), Vec<(SafeColumn<'a>, SafeColumn<'a>)>>;

struct Finder<'p, 'a> {
    printer: &'p mut Printer<'a>,
    tables: &'p Tables<'a>,
    outer: &'p Filtered<'a>,
    filters: Vec<Filter<'a>>,
    equalities: Equalities<'a>,
    remaining_comparisons: usize,
}

impl<'a> Printer<'a> {
    pub(super) fn filtered(&mut self, select: &Select, outer: &Filtered<'a>) -> Filtered<'a> {
        let tables = self.tables(&select.from);
        let mut finder = Finder {
            printer: self,
            tables: &tables,
            outer,
            filters: vec![Filter::default(); tables.all.len()],
            equalities: Equalities::new(),
            remaining_comparisons: MAX_COMPARISONS,
        };
        if !tables.all.is_empty() && !tables.has_right_or_full_join() {
            finder.read_select(select);
            finder.follow_joins();
        }
        let filters = finder.filters;
        Filtered { tables, filters }
    }
}

impl<'a> Finder<'_, 'a> {
    fn read_select(&mut self, select: &Select) {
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
                    JoinConstraint::On(condition) => self.read(condition, &place),
                    JoinConstraint::Using(names) => {
                        for name in names {
                            let name = self.printer.parts(name).unwrap_or_default().concat();
                            self.read_using(&name, at, &place);
                        }
                    }
                    _ => {}
                }
            }
            first += 1 + joined.joins.len();
        }
        if let Some(condition) = &select.selection {
            let place = Place {
                in_sight: self.tables.positions(),
                left_joined: None,
            };
            self.read(condition, &place);
        }
    }

    fn read(&mut self, condition: &Expr, place: &Place) {
        for part in operands(condition, &BinaryOperator::And) {
            if let Some((at, condition)) = self.condition(part, place) {
                // Without its row, a LEFT JOIN gives nulls, which such a condition would let in.
                let lets_nulls_in = condition.accepts_nulls
                    && place.left_joined.is_none()
                    && self.tables.all[at].kind == JoinKind::Left;
                if place.may_remove_from(at) && !lets_nulls_in {
                    self.filters[at].add(condition);
                }
            } else if let Expr::BinaryOp {
                left,
                op: BinaryOperator::Eq,
                right,
            } = part
            {
                self.read_equality(left, right, place);
                self.read_equality(right, left, place);
            }
        }
    }

    fn read_equality(&mut self, own: &Expr, other: &Expr, place: &Place) -> Option<()> {
        let own = self.column(own, place)?;
        let (source, other) = if self.printer.is_outer_column(self.tables, other) {
            let outer = &self.outer.tables;
            let found = self.printer.find_column(outer, &outer.positions(), other)?;
            let (at, other) = safe(outer, found)?;
            (Source::Outer(at), other)
        } else {
            let (at, other) = self.column(other, place)?;
            (Source::Own(at), other)
        };
        self.add_equality(own, (source, other), place);
        Some(())
    }

    fn read_using(&mut self, name: &str, at: usize, place: &Place) -> Option<()> {
        let left = self.tables.unqualified(name, at);
        let left = left.filter(|(at, _)| place.in_sight.contains(at))?;
        let left = safe(self.tables, left)?;
        let right = safe(self.tables, self.tables.column(at, name)?)?;
        self.add_equality(left, (Source::Own(right.0), right.1), place);
        self.add_equality(right, (Source::Own(left.0), left.1), place);
        Some(())
    }

    fn add_equality(
        &mut self,
        (at, own): (usize, SafeColumn<'a>),
        (source, other): (Source, SafeColumn<'a>),
        place: &Place,
    ) {
        if place.may_remove_from(at) && source != Source::Own(at) {
            let pairs = self.equalities.entry((at, source)).or_default();
            pairs.push((own, other));
        }
    }

    /// Each step makes one filter reach fewer rows, so this ends.
    fn follow_joins(&mut self) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for ((at, source), pairs) in &self.equalities {
                let (table, filter) = match *source {
                    Source::Own(at) => (&self.tables.all[at], self.filters[at].clone()),
                    Source::Outer(at) => {
                        (&self.outer.tables.all[at], self.outer.filters[at].clone())
                    }
                };
                if let Some(view) = table.view {
                    has_changed |= self.filters[*at].narrow(pairs.clone(), view, &filter);
                }
            }
        }
    }

    /// Returns a condition on one table that holds whenever `expr` does.
    fn condition(&mut self, expr: &Expr, place: &Place) -> Option<(usize, Condition)> {
        let options = operands(expr, &BinaryOperator::Or);
        if options.len() == 1 {
            return self.comparison(options[0], place);
        }
        let mut table = None;
        let mut conditions = Vec::new();
        for option in options {
            let parts = operands(option, &BinaryOperator::And).into_iter();
            let condition = parts
                .filter_map(|part| self.condition(part, place))
                .filter(|(at, _)| *table.get_or_insert(*at) == *at)
                .map(|(_, condition)| condition)
                .reduce(|all, next| all.and(&next));
            conditions.push(condition?);
        }
        Some((table?, Condition::any_of(&conditions)))
    }

    fn comparison(&mut self, expr: &Expr, place: &Place) -> Option<(usize, Condition)> {
        let (tested, is_swapped) = match expr {
            Expr::BinaryOp { left, right, .. } if self.column(left, place).is_none() => {
                (right, true)
            }
            Expr::BinaryOp { left: tested, .. }
            | Expr::AnyOp { left: tested, .. }
            | Expr::Between { expr: tested, .. }
            | Expr::In { expr: tested, .. }
            | Expr::IsNull(tested)
            | Expr::IsNotNull(tested) => (tested, false),
            _ => return None,
        };
        let (at, column) = self.column(tested, place)?;
        let printer = &mut *self.printer;
        let test = match expr {
            Expr::BinaryOp { left, op, right } => {
                let value = if is_swapped { left } else { right };
                let (operator, swapped) = match op {
                    BinaryOperator::Eq => ("=", "="),
                    BinaryOperator::Lt => ("<", ">"),
                    BinaryOperator::LtEq => ("<=", ">="),
                    BinaryOperator::Gt => (">", "<"),
                    BinaryOperator::GtEq => (">=", "<="),
                    _ => return None,
                };
                let operator = if is_swapped { swapped } else { operator };
                Test::Compare(operator, printer.compared(value, column)?)
            }
            Expr::Between {
                negated: false,
                low,
                high,
                ..
            } => Test::Between(
                printer.compared(low, column)?,
                printer.compared(high, column)?,
            ),
            Expr::In {
                target: InTarget::List(items),
                negated: false,
                ..
            } => Test::In(printer.compared_list(items, column)?),
            Expr::AnyOp {
                compare_op: BinaryOperator::Eq,
                right,
                ..
            } => Test::InArray(printer.compared_array(right)?),
            Expr::IsNull(_) => Test::Null,
            Expr::IsNotNull(_) => Test::NotNull,
            _ => return None,
        };
        self.remaining_comparisons = self.remaining_comparisons.checked_sub(1)?;
        Some((at, Condition::new(column, &test, printer.model.dialect)?))
    }

    fn column(&self, expr: &Expr, place: &Place) -> Option<(usize, SafeColumn<'a>)> {
        let found = self.printer.find_column(self.tables, &place.in_sight, expr);
        safe(self.tables, found?)
    }
}

impl Place {
    fn may_remove_from(&self, table: usize) -> bool {
        self.left_joined.is_none_or(|joined| joined == table)
    }
}

fn safe<'a>(tables: &Tables<'a>, (at, column): TableColumn<'a>) -> Option<(usize, SafeColumn<'a>)> {
    Some((at, tables.all[at].view?.safe_column(&column.name)?))
}

/// Splits a chain of AND or of OR, and removes the brackets around its parts.
fn operands<'e>(expr: &'e Expr, operator: &BinaryOperator) -> Vec<&'e Expr> {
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
