//! Finds the conditions of a SELECT that can be copied into the fences of its tables.
//!
//! The caller's own conditions stay where they are. So a copy may only remove rows that could not
//! have reached the result. A mistake here gives wrong rows, but reveals none: `filter` decides
//! what is safe to test.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value as Json;
use sqlparser::ast::{
    BinaryOperator, CastKind, DataType, Expr, InTarget, JoinConstraint, Select, UnaryOperator,
    Value,
};

use super::filter::{Condition, Filter, Literal, Test};
use super::tables::{JoinKind, TableColumn, Tables, join_parts};
use super::views::SafeColumn;
use super::{Printer, allowed};
use crate::dialect::LiteralKind;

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
        let ((at, column), test) = match expr {
            Expr::BinaryOp { left, op, right } => match self.column(left, place) {
                Some(column) => (column, self.test(op, right, false)?),
                None => (self.column(right, place)?, self.test(op, left, true)?),
            },
            Expr::Between {
                expr,
                negated: false,
                low,
                high,
            } => (
                self.column(expr, place)?,
                Test::Between(self.literal(low)?, self.literal(high)?),
            ),
            Expr::In {
                expr,
                target: InTarget::List(items),
                negated: false,
                ..
            } => (self.column(expr, place)?, Test::In(self.literals(items)?)),
            Expr::AnyOp {
                left,
                compare_op: BinaryOperator::Eq,
                right,
                ..
            } => (self.column(left, place)?, Test::InArray(self.array(right)?)),
            Expr::IsNull(tested) => (self.column(tested, place)?, Test::Null),
            Expr::IsNotNull(tested) => (self.column(tested, place)?, Test::NotNull),
            _ => return None,
        };
        let condition = Condition::new(column, &test, self.printer.model.dialect)?;
        Some((at, condition))
    }

    fn test(&mut self, operator: &BinaryOperator, value: &Expr, is_swapped: bool) -> Option<Test> {
        let (operator, swapped) = match operator {
            BinaryOperator::Eq => return self.literal(value).map(Test::Equal),
            BinaryOperator::Lt => ("<", ">"),
            BinaryOperator::LtEq => ("<=", ">="),
            BinaryOperator::Gt => (">", "<"),
            BinaryOperator::GtEq => (">=", "<="),
            _ => return None,
        };
        let operator = if is_swapped { swapped } else { operator };
        Some(Test::Bound(operator, self.literal(value)?))
    }

    fn column(&self, expr: &Expr, place: &Place) -> Option<(usize, SafeColumn<'a>)> {
        let found = self.printer.find_column(self.tables, &place.in_sight, expr);
        safe(self.tables, found?)
    }

    fn literals(&mut self, items: &[Expr]) -> Option<Vec<Literal>> {
        match items {
            [only] if let Some(values) = self.printer.list_parameter(only).ok()? => {
                values.iter().map(|value| self.json(value)).collect()
            }
            _ => items.iter().map(|item| self.literal(item)).collect(),
        }
    }

    fn array(&mut self, expr: &Expr) -> Option<Literal> {
        let items = self.printer.list_parameter(expr).ok()??;
        self.spend(items.len())?;
        self.text(&self.printer.model.dialect.array_text(items)?)
    }

    /// An expression that is computed is not a literal, even if it has no column. It could fail
    /// when the first row reaches it, and so reveal that row.
    fn literal(&mut self, expr: &Expr) -> Option<Literal> {
        match expr {
            Expr::Nested(inner) => self.literal(inner),
            Expr::Value(value) => self.value(&value.value),
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } if let Expr::Value(value) = &**expr
                && let Value::Number(..) = value.value =>
            {
                let number = self.value(&value.value)?;
                self.counted(number.kind, format!("- {}", number.sql))
            }
            Expr::TypedString(typed) => self.typed(&typed.value.value, &typed.data_type),
            Expr::Cast {
                kind: CastKind::Cast | CastKind::DoubleColon,
                expr,
                data_type,
                ..
            } if let Expr::Value(value) = &**expr => self.typed(&value.value, data_type),
            _ => None,
        }
    }

    fn typed(&mut self, value: &Value, data_type: &DataType) -> Option<Literal> {
        let text = self.value(value)?;
        let name = allowed::data_type(data_type, self.printer.model).ok()?;
        let kind = match (text.kind, name.as_str()) {
            (LiteralKind::Text, "date" | "timestamp" | "timestamptz") => LiteralKind::Time,
            _ => return None,
        };
        let sql = format!("CAST({} AS {name})", text.sql);
        Some(Literal { kind, sql })
    }

    fn value(&mut self, value: &Value) -> Option<Literal> {
        match value {
            Value::Number(..) => {
                let digits = self.printer.value(value).ok()?;
                self.counted(LiteralKind::Number, digits)
            }
            Value::SingleQuotedString(text) => self.text(text),
            Value::Boolean(flag) => self.json(&Json::Bool(*flag)),
            Value::Null => self.json(&Json::Null),
            Value::Placeholder(name) => self.json(self.printer.parameter(name).ok()?),
            _ => None,
        }
    }

    fn json(&mut self, value: &Json) -> Option<Literal> {
        match value {
            Json::String(text) => self.text(text),
            Json::Number(number) => self.counted(LiteralKind::Number, format!("({number})")),
            // SQLite would take the word TRUE for a column of that name, even a hidden one.
            Json::Bool(flag) => {
                let stored = self.printer.model.dialect.stored_boolean(*flag);
                self.counted(LiteralKind::Boolean, stored.to_string())
            }
            // Like a text in quotes, it takes the type of the column.
            Json::Null => self.counted(LiteralKind::Text, "NULL".into()),
            Json::Array(_) | Json::Object(_) => None,
        }
    }

    fn text(&mut self, text: &str) -> Option<Literal> {
        self.spend(text.len() + "''".len())?;
        Some(Literal {
            kind: LiteralKind::Text,
            sql: self.printer.string(text).ok()?,
        })
    }

    fn counted(&mut self, kind: LiteralKind, sql: String) -> Option<Literal> {
        self.spend(sql.len())?;
        Some(Literal { kind, sql })
    }

    /// Once the limit on copied values is reached, nothing more is copied.
    fn spend(&mut self, bytes: usize) -> Option<()> {
        let remaining = self.printer.remaining_copied_bytes.checked_sub(bytes);
        self.printer.remaining_copied_bytes = remaining.unwrap_or(0);
        remaining.map(drop)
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
