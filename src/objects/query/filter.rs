//! The conditions that are tested inside a table's fence, so that they can use its indexes.
//!
//! They are tested on rows outside the scope too, so none of them may be able to fail. A filter is
//! built only here, from a column that is safe to compare and from literals or other such columns.
//! It never contains an expression of the caller.

use std::sync::Arc;

use super::RESERVED;
use super::views::{SafeColumn, View};
use crate::dialect::{Kind, LiteralKind, QueryDialect, all_of, quoted};
use crate::objects::sql::statement::Binder;

/// How many joins may lie between a table and the condition that narrows it. Each of them repeats
/// the filters before it.
const MAX_JOINS_FOLLOWED: usize = 4;

/// How many rows an index is likely to give for a condition, from the fewest to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    OneRow,
    SomeValues,
    Range,
    #[default]
    WholeTable,
}

/// A value that the database reads before it reads any row.
pub struct Literal {
    pub kind: LiteralKind,
    pub sql: String,
}

/// What a column is tested for.
pub enum Test {
    /// The operator is `=`, `<`, `<=`, `>` or `>=`.
    Compare(&'static str, Literal),
    Between(Literal, Literal),
    In(Vec<Literal>),
    /// The literal is the text of an array.
    InArray(Literal),
    Null,
    NotNull,
}

/// A condition on the columns of one table.
#[derive(Clone)]
pub struct Condition {
    sql: Arc<str>,
    reach: Reach,
    /// The column, if the condition is a range of it.
    ranged: Option<String>,
    /// Whether it may hold for the row of nulls that an outer join adds.
    pub accepts_nulls: bool,
}

#[derive(Clone, Default)]
pub struct Filter<'a> {
    conditions: Vec<Condition>,
    join: Option<Arc<Join<'a>>>,
}

/// Keeps the rows whose columns equal those of a row that the caller may read in another table.
struct Join<'a> {
    /// Each column of the filtered table, with the column of `source` that it equals.
    pairs: Vec<(SafeColumn<'a>, SafeColumn<'a>)>,
    source: &'a View<'a>,
    filter: Filter<'a>,
}

impl Condition {
    /// Returns `None` if the database might have to convert the column's values for the test.
    pub fn new(column: SafeColumn, test: &Test, dialect: &dyn QueryDialect) -> Option<Self> {
        let sql = |literal: &Literal| {
            let is_safe = dialect.compares_safely(column.stored.kind, literal.kind);
            is_safe.then(|| literal.sql.clone())
        };
        let equal = if column.is_whole_key {
            Reach::OneRow
        } else {
            Reach::SomeValues
        };
        let (text, reach) = match test {
            Test::Compare("=", value) => (format!("= {}", sql(value)?), equal),
            Test::Compare(operator, value) => (format!("{operator} {}", sql(value)?), Reach::Range),
            Test::Between(low, high) => (
                format!("BETWEEN {} AND {}", sql(low)?, sql(high)?),
                Reach::Range,
            ),
            Test::In(values) if values.is_empty() => (dialect.empty_list_test(false).into(), equal),
            // The items of a list are converted to one type, and for a time that can fail.
            Test::In(values)
                if values
                    .iter()
                    .any(|value| matches!(value.kind, LiteralKind::Time)) =>
            {
                return None;
            }
            Test::In(values) => {
                let values: Vec<_> = values.iter().map(sql).collect::<Option<_>>()?;
                (format!("IN ({})", values.join(", ")), equal)
            }
            Test::InArray(array) => (format!("= ANY({})", sql(array)?), equal),
            Test::Null => ("IS NULL".into(), Reach::SomeValues),
            Test::NotNull => ("IS NOT NULL".into(), Reach::WholeTable),
        };
        let reach = if column.is_indexed() {
            reach
        } else {
            Reach::WholeTable
        };
        Some(Self {
            sql: format!("{} {text}", in_row(column)).into(),
            reach,
            ranged: (reach == Reach::Range).then(|| in_row(column)),
            accepts_nulls: matches!(test, Test::Null),
        })
    }

    pub fn and(&self, other: &Self) -> Self {
        Self {
            sql: format!("{} AND {}", self.sql, other.sql).into(),
            reach: self.reach.min(other.reach),
            ranged: None,
            accepts_nulls: self.accepts_nulls && other.accepts_nulls,
        }
    }

    /// Joins the conditions with OR.
    pub fn any_of(options: &[Self]) -> Self {
        let texts: Vec<_> = options.iter().map(|option| &*option.sql).collect();
        let reaches = options.iter().map(|option| option.reach);
        Self {
            sql: format!("({})", texts.join(" OR ")).into(),
            reach: reaches.max().unwrap_or_default(),
            ranged: None,
            accepts_nulls: options.iter().any(|option| option.accepts_nulls),
        }
    }
}

impl<'a> Filter<'a> {
    pub fn add(&mut self, condition: Condition) {
        self.conditions.push(condition);
    }

    /// Limits the rows to those that match a row of `source` which passes `filter`, if an index can
    /// find them and they are likely to be fewer. Returns whether it did.
    pub fn narrow(
        &mut self,
        mut pairs: Vec<(SafeColumn<'a>, SafeColumn<'a>)>,
        source: &'a View<'a>,
        filter: &Self,
    ) -> bool {
        pairs.retain(|(own, other)| compare_alike(*own, *other));
        let helps = filter.reach() < self.reach()
            && filter.chain().count() <= MAX_JOINS_FOLLOWED
            && pairs.iter().any(|(own, _)| own.is_indexed());
        if helps {
            self.join = Some(Arc::new(Join {
                pairs,
                source,
                filter: filter.clone(),
            }));
        }
        helps
    }

    /// Whether it lets the view use an index that the view could not use otherwise.
    pub fn speeds_up(&self, view: &View) -> bool {
        match self.reach() {
            Reach::WholeTable => false,
            // With no fence, a range of the key can be read in either direction, and only in part.
            Reach::Range => view.has_scope(),
            Reach::OneRow | Reach::SomeValues => view.has_scope() || view.no_index_hint().is_some(),
        }
    }

    /// The column to sort by first, if the rows are found by a range of it. Its index has that order,
    /// so a wide range needs no sort, and the planner does not prefer a scan in the order of the key.
    pub fn leading_order(&self) -> Option<&str> {
        let mut ranged = self
            .conditions
            .iter()
            .filter_map(|own| own.ranged.as_deref());
        ranged.next().filter(|_| self.reach() == Reach::Range)
    }

    /// The size of its conditions, and of those that it repeats from other tables.
    pub fn bytes(&self) -> usize {
        let conditions = self.chain().flat_map(|filter| &filter.conditions);
        conditions.map(|condition| condition.sql.len()).sum()
    }

    /// The condition that a row of the view is in scope and passes this filter.
    pub fn sql(&self, view: &View, binder: &mut Binder, dialect: &dyn QueryDialect) -> String {
        let in_scope = view.has_scope().then(|| match self.join {
            // With no statistics, an index of the scope would look better than that of the join.
            Some(_) => dialect.likely(&view.in_scope(binder)),
            None => view.in_scope(binder),
        });
        let join = self.join.as_deref().map(|join| {
            let (own, others): (Vec<_>, Vec<_>) = join
                .pairs
                .iter()
                .map(|(own, other)| (in_row(*own), in_row(*other)))
                .unzip();
            format!(
                "({}) IN (SELECT {} FROM {} WHERE {})",
                own.join(", "),
                others.join(", "),
                join.source.table(),
                join.filter.sql(join.source, binder, dialect)
            )
        });
        let own = self.conditions.iter().map(|own| own.sql.to_string());
        let in_scope = in_scope.map(|condition| format!("({condition})"));
        all_of(in_scope.into_iter().chain(own).chain(join))
    }

    fn reach(&self) -> Reach {
        let conditions = self.chain().flat_map(|filter| &filter.conditions);
        let reaches = conditions.map(|condition| condition.reach);
        reaches.min().unwrap_or_default()
    }

    /// This filter, and then those of the tables that it is joined through.
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |filter| Some(&filter.join.as_ref()?.filter))
    }
}

/// Whether the columns are compared with no conversion that could fail, and with the same result
/// whichever of them is on the left.
fn compare_alike(one: SafeColumn, other: SafeColumn) -> bool {
    let (one, other) = (one.stored, other.stored);
    let is_same_type = one.declared.eq_ignore_ascii_case(&other.declared)
        || matches!(one.kind, Kind::Integer | Kind::Decimal | Kind::Text);
    one.kind == other.kind && is_same_type && one.collation == other.collation
}

fn in_row(column: SafeColumn) -> String {
    format!("{RESERVED}row.{}", quoted(column.name))
}
