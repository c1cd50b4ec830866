//! The SQL that reads one page of a statement's rows.
//!
//! The rows after a position are several ranges of an index. With the order `a, b` they are
//! `a = x AND b > y`, then `a > x`, and a range for the NULLs of each column. One comparison of
//! rows would lose the NULLs, and most planners cannot seek on an OR of the ranges.

use serde_json::Value;

use super::Dialect;

/// The name of the route's own statement inside the query of a page.
const ROWS: &str = "routegate_page";

/// The most members of an enum that a query lists.
const MAX_LISTED_MEMBERS: u64 = 1000;

/// What an engine decides about pages.
pub trait PageDialect: Dialect {
    /// Whether NULL comes before other values in ascending order. Pages keep the engine's own
    /// order, because its indexes have that order.
    fn sorts_nulls_first(&self) -> bool;

    /// Whether an OR of ranges is read from an index in order. If not, each range is a query of
    /// its own, and UNION ALL must return the rows of one after those of another.
    fn seeks_on_alternatives(&self) -> bool;

    /// The expression that selects a column's value for a cursor, with no loss.
    fn exact_value(&self, column: &str) -> String;

    /// The expression that gives such a value back, to be compared with its column.
    fn operand(&self, value: &SortValue) -> Operand;

    /// The expression for a LIMIT of this many rows.
    fn limit(&self, rows: usize) -> Operand;

    /// How many bytes of a value a page's ORDER BY compares, if it may stop before the end.
    fn default_sort_length(&self) -> Option<usize>;

    /// The SELECT keyword, with whatever makes ORDER BY compare this many bytes of a value.
    fn select(&self, sort_length: Option<usize>) -> String;
}

/// One value of a row's position in the order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortValue {
    pub kind: SortKind,
    /// A number is written in decimal digits.
    pub bytes: Vec<u8>,
}

/// Cursors store these numbers, so they must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKind {
    Null = 1,
    Integer = 2,
    Real = 3,
    Decimal = 4,
    Text = 5,
    Json = 6,
    Blob = 7,
    /// The name of an enum's member, on an engine that sorts members by their numbers.
    Label = 8,
    /// The number of such a member.
    Ordinal = 9,
}

/// An expression with one `?`, and the value for it.
pub struct Operand(pub String, pub Value);

/// Which rows a query returns.
#[derive(Clone, Copy)]
pub enum Seek<'a> {
    First,
    After(&'a [SortValue]),
    /// The row at this position, and those after it.
    From(&'a [SortValue]),
    /// The row whose last columns have these values.
    Key(&'a [SortValue]),
}

pub struct PageQuery<'a> {
    pub columns: &'a [&'a str],
    pub is_descending: bool,
    pub seek: Seek<'a>,
    pub rows: usize,
    /// For each column, whether its position is the number of an enum's member.
    pub ordinals: Vec<bool>,
    /// The greatest such number in the first column, if it is known.
    pub last_ordinal: Option<u64>,
    pub sort_length: Option<usize>,
}

/// The text that goes around a statement. The query returns the statement's columns, and then one
/// more for each column of the order.
pub struct Wrapping {
    pub before: String,
    pub after: String,
    /// The offset in `after` of each new marker, and its value.
    pub values: Vec<(usize, Value)>,
}

/// A condition on the column with this index.
#[derive(Clone, Copy)]
enum Test<'a> {
    Compare(usize, &'static str, &'a SortValue),
    Is(usize, &'static str),
    /// The first column is one of the enum's members with these numbers, both included.
    Among(u64, u64),
    /// No row meets this.
    Never(usize),
}

struct Writer<'a> {
    dialect: &'a dyn PageDialect,
    /// The quoted names of the columns of the order.
    columns: Vec<String>,
    /// How many markers the statement itself has.
    own_markers: usize,
    text: String,
    values: Vec<(usize, Value)>,
}

impl SortKind {
    pub const ALL: [Self; 9] = [
        Self::Null,
        Self::Integer,
        Self::Real,
        Self::Decimal,
        Self::Text,
        Self::Json,
        Self::Blob,
        Self::Label,
        Self::Ordinal,
    ];
}

impl SortValue {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    /// Returns null unless the value is a finite number.
    pub fn number(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }
}

impl Operand {
    pub(super) fn plain(value: impl Into<Value>) -> Self {
        Self("?".into(), value.into())
    }
}

impl<'a> PageQuery<'a> {
    /// Wraps a statement that has `own_markers` markers.
    pub fn wrapping(&self, dialect: &dyn PageDialect, own_markers: usize) -> Wrapping {
        let qualified = |column: &&str| format!("{ROWS}.{}", dialect.quote_name(column));
        let mut writer = Writer {
            dialect,
            columns: self.columns.iter().map(qualified).collect(),
            own_markers,
            text: String::new(),
            values: Vec::new(),
        };
        let select = self.select(&writer);
        let ranges = self.ranges(dialect);
        let before = if ranges.len() == 1 || dialect.seeks_on_alternatives() {
            writer.text += &format!(") AS {ROWS}");
            writer.clauses(&ranges, self);
            format!("{select} FROM (")
        } else {
            for (index, range) in ranges.iter().enumerate() {
                writer.text += if index == 0 { ")" } else { " UNION ALL" };
                writer.text += &format!(" SELECT * FROM ({select} FROM {ROWS}");
                writer.clauses(std::slice::from_ref(range), self);
                writer.text += ") AS routegate_range";
            }
            format!("WITH {ROWS} AS NOT MATERIALIZED (")
        };
        Wrapping {
            before,
            after: writer.text,
            values: writer.values,
        }
    }

    fn select(&self, writer: &Writer) -> String {
        let mut select = format!("{} {ROWS}.*", writer.dialect.select(self.sort_length));
        for (index, column) in writer.columns.iter().enumerate() {
            let value = if self.ordinals[index] {
                format!("CAST({column} AS UNSIGNED)")
            } else {
                writer.dialect.exact_value(column)
            };
            select += &format!(", {value} AS routegate_position_{index}");
        }
        select
    }

    /// Returns the conditions of each range, in the order of their rows. There is at least one.
    fn ranges(&self, dialect: &dyn PageDialect) -> Vec<Vec<Test<'a>>> {
        match self.seek {
            Seek::First => vec![Vec::new()],
            Seek::Key(key) => vec![equal_to(key, self.columns.len() - key.len())],
            Seek::From(position) => [
                vec![equal_to(position, 0)],
                self.ranges_after(position, dialect),
            ]
            .concat(),
            Seek::After(position) => self.ranges_after(position, dialect),
        }
    }

    fn ranges_after(
        &self,
        position: &'a [SortValue],
        dialect: &dyn PageDialect,
    ) -> Vec<Vec<Test<'a>>> {
        let nulls_come_first = dialect.sorts_nulls_first() != self.is_descending;
        let sign = if self.is_descending { "<" } else { ">" };
        let mut ranges = Vec::new();
        for (index, value) in position.iter().enumerate().rev() {
            let members = self.members_after(value).filter(|_| index == 0);
            let beyond = members.unwrap_or(Test::Compare(index, sign, value));
            let tests = match (value.kind == SortKind::Null, nulls_come_first) {
                (false, true) => &[beyond][..],
                (false, false) => &[beyond, Test::Is(index, "NULL")],
                (true, true) => &[Test::Is(index, "NOT NULL")],
                (true, false) => &[],
            };
            for test in tests {
                ranges.push([equal_to(&position[..index], 0), vec![*test]].concat());
            }
        }
        // If all the ranges have one value in the first column, MySQL sorts every row that has it.
        // An empty range prevents that.
        if ranges.is_empty() || dialect.seeks_on_alternatives() {
            ranges.push(vec![self.never()]);
        }
        ranges
    }

    /// An index on an enum serves IN, but not `<` or `>`.
    fn members_after(&self, value: &SortValue) -> Option<Test<'a>> {
        let number = (value.kind == SortKind::Ordinal).then(|| value.number().as_u64())??;
        let (first, last) = if self.is_descending {
            (0, number.checked_sub(1)?)
        } else {
            (number.checked_add(1)?, self.last_ordinal?)
        };
        match last.checked_sub(first) {
            None => Some(self.never()),
            Some(others) => (others < MAX_LISTED_MEMBERS).then_some(Test::Among(first, last)),
        }
    }

    fn never(&self) -> Test<'a> {
        let not_an_enum = self.ordinals.iter().position(|is_ordinal| !is_ordinal);
        Test::Never(not_an_enum.unwrap_or(0))
    }
}

fn equal_to(values: &[SortValue], first_column: usize) -> Vec<Test<'_>> {
    (first_column..)
        .zip(values)
        .map(|(index, value)| match value.kind {
            SortKind::Null => Test::Is(index, "NULL"),
            _ => Test::Compare(index, "=", value),
        })
        .collect()
}

impl Writer<'_> {
    /// Writes WHERE, ORDER BY and LIMIT for the rows that are in any of the ranges.
    fn clauses(&mut self, ranges: &[Vec<Test>], query: &PageQuery) {
        let mut separator = " WHERE ";
        for range in ranges {
            for test in range {
                self.text += separator;
                self.test(*test);
                separator = " AND ";
            }
            separator = " OR ";
        }
        let direction = if query.is_descending { " DESC" } else { "" };
        let order = self.columns.join(&format!("{direction}, "));
        self.text += &format!(" ORDER BY {order}{direction} LIMIT ");
        self.operand(self.dialect.limit(query.rows));
    }

    fn test(&mut self, test: Test) {
        match test {
            Test::Is(index, what) => self.text += &format!("{} IS {what}", self.columns[index]),
            Test::Never(index) => self.text += &format!("{} < NULL", self.columns[index]),
            Test::Among(first, last) => {
                let numbers: Vec<_> = (first..=last).map(|number| number.to_string()).collect();
                self.text += &format!("{} IN ({})", self.columns[0], numbers.join(", "));
            }
            Test::Compare(index, sign, value) => {
                self.text += &format!("{} {sign} ", self.columns[index]);
                self.operand(self.dialect.operand(value));
            }
        }
    }

    fn operand(&mut self, Operand(expression, value): Operand) {
        let (before, after) = expression.split_once('?').unwrap_or_default();
        self.text += before;
        self.values.push((self.text.len(), value));
        self.text += &self
            .dialect
            .route_marker(self.own_markers + self.values.len());
        self.text += after;
    }
}
