//! Notes which columns and rows one SELECT needs from each of its tables.

use sqlparser::ast::{
    BinaryOperator, Expr, InTarget, JoinConstraint, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr,
};

use super::{Link, Notes};
use crate::dialect::{Column, Kind};
use crate::objects::query::Printer;
use crate::objects::query::clauses::{Clause, Place, operands};
use crate::objects::query::grouping::expression_of;
use crate::objects::query::tables::{TableColumn, Tables, join_parts};

/// A column, with the position of its table in the outline.
type NotedColumn<'a> = (usize, &'a Column);

impl<'a> Printer<'a> {
    /// The SELECT must have been printed, so that its depth and its values are within the limits.
    pub(in crate::objects::query) fn note_select(
        &mut self,
        select: &Select,
        tables: &Tables<'a>,
        outer: &Tables<'a>,
    ) {
        let Some(mut notes) = self.notes.take() else {
            return;
        };
        let clauses = self.clauses(select, tables);
        for at in tables.positions() {
            let Some(position) = notes.position_of(tables, at) else {
                continue;
            };
            let need = &mut notes.tables[position];
            need.uses_all_columns = self.uses_all_columns(select, tables, at);
            for (clause, place) in clauses
                .iter()
                .filter(|(_, place)| place.may_remove_from(at))
            {
                if let Clause::Condition(condition) = clause {
                    let predicate = self.predicate_on(at, tables, place, condition);
                    need.conditions.extend(predicate.into_parts());
                }
            }
        }
        for (clause, place) in &clauses {
            match *clause {
                Clause::Using(left, right) => notes.add_equality(tables, place, left, right),
                Clause::Condition(condition) => {
                    for part in operands(condition, &BinaryOperator::And) {
                        self.note_links(&mut notes, part, place, tables, outer);
                    }
                }
            }
        }
        self.notes = Some(notes);
    }

    fn uses_all_columns(&self, select: &Select, tables: &Tables, at: usize) -> bool {
        let joins = select.from.iter().flat_map(|joined| &joined.joins);
        let mut joins = joins.filter_map(|join| join_parts(&join.join_operator));
        let selects_all = |item: &SelectItem| match item {
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                self.is_named(tables, at, &self.parts(name).unwrap_or_default().concat())
            }
            other => expression_of(other).is_none(),
        };
        select.projection.iter().any(selects_all)
            || joins.any(|(_, constraint)| matches!(constraint, JoinConstraint::Natural))
    }

    fn note_links(
        &self,
        notes: &mut Notes,
        condition: &Expr,
        place: &Place,
        tables: &Tables<'a>,
        outer: &Tables<'a>,
    ) -> Option<()> {
        let column = |expr| self.find_column(tables, &place.in_sight, expr);
        let (own, source) = match condition {
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Eq,
                right,
            } => {
                let (own, other) = match (column(left), column(right)) {
                    (Some(left), Some(right)) => {
                        notes.add_equality(tables, place, left, right);
                        return Some(());
                    }
                    (Some(own), None) => (own, right),
                    (None, own) => (own?, left),
                };
                let source = self.find_column(outer, &outer.positions(), other);
                let source = source.filter(|_| self.is_outer_column(tables, other))?;
                (own, notes.column(outer, source)?)
            }
            Expr::In {
                expr,
                target: InTarget::Subquery(query),
                negated: false,
                ..
            } => (column(expr)?, self.selected_column(notes, query)?),
            _ => return None,
        };
        notes.add_link(tables, place, own, source)
    }

    /// Returns the column of a table that a subquery gives unchanged.
    fn selected_column(&self, notes: &mut Notes, query: &Query) -> Option<NotedColumn<'a>> {
        let (SetExpr::Select(select), None) = (&*query.body, &query.with) else {
            return None;
        };
        let tables = self.tables(&select.from);
        let selected = expression_of(select.projection.first()?)?;
        notes.column(
            &tables,
            self.find_column(&tables, &tables.positions(), selected)?,
        )
    }
}

impl Notes {
    pub(super) fn position_of(&mut self, tables: &Tables, at: usize) -> Option<usize> {
        let table = tables.all.get(at)?;
        Some(self.position(table.address, table.view?))
    }

    fn column<'a>(
        &mut self,
        tables: &Tables,
        (at, column): TableColumn<'a>,
    ) -> Option<NotedColumn<'a>> {
        Some((self.position_of(tables, at)?, column))
    }

    fn add_equality(
        &mut self,
        tables: &Tables,
        place: &Place,
        one: TableColumn,
        other: TableColumn,
    ) {
        for (own, source) in [(one, other), (other, one)] {
            if let Some(source) = self.column(tables, source) {
                self.add_link(tables, place, own, source);
            }
        }
    }

    fn add_link(
        &mut self,
        tables: &Tables,
        place: &Place,
        (at, column): TableColumn,
        (source, source_column): NotedColumn,
    ) -> Option<()> {
        let position = self.position_of(tables, at)?;
        // The database converts the values of columns that differ in type.
        let is_text = |column: &Column| matches!(column.kind, Kind::Text | Kind::TextForm);
        let is_alike =
            column.kind == source_column.kind || is_text(column) && is_text(source_column);
        (place.may_remove_from(at) && position != source && is_alike).then(|| {
            self.tables[position].links.push(Link {
                column: column.name.clone(),
                source,
                source_column: source_column.name.clone(),
            });
        })
    }
}
