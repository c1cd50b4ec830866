//! Finds the conditions of a SELECT that can be copied into the fences of its tables.
//!
//! The caller's own conditions stay where they are. So a copy may only remove rows that could not
//! have reached the result. A mistake here gives wrong rows, but reveals none: `filter` decides
//! what is safe to test.

use std::collections::BTreeMap;

use sqlparser::ast::{BinaryOperator, Expr, InTarget, Select};

use super::Printer;
use super::clauses::{Clause, Place, operands};
use super::filter::{Condition, Filter, Test};
use super::tables::{JoinKind, TableColumn, Tables};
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
        finder.read_select(select);
        finder.follow_joins();
        let filters = finder.filters;
        Filtered { tables, filters }
    }
}

impl<'a> Finder<'_, 'a> {
    fn read_select(&mut self, select: &Select) {
        for (clause, place) in self.printer.clauses(select, self.tables) {
            match clause {
                Clause::Condition(condition) => self.read(condition, &place),
                Clause::Using(left, right) => _ = self.read_using(left, right, &place),
            }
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

    fn read_using(
        &mut self,
        left: TableColumn<'a>,
        right: TableColumn<'a>,
        place: &Place,
    ) -> Option<()> {
        let (left, right) = (safe(self.tables, left)?, safe(self.tables, right)?);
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

fn safe<'a>(tables: &Tables<'a>, (at, column): TableColumn<'a>) -> Option<(usize, SafeColumn<'a>)> {
    Some((at, tables.all[at].view?.safe_column(&column.name)?))
}
