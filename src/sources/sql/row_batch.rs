//! Many rows for one table. They are packed so that adding a row allocates nothing, and so that
//! SQLite can bind them in place.

use std::ops::Range;

use serde_json::Value;

use super::InternalQuery;

#[derive(Clone)]
pub struct RowBatch {
    /// The table, with its columns in brackets.
    target: &'static str,
    width: usize,
    text: String,
    fields: Vec<Field<Range<u32>>>,
}

#[derive(Clone)]
pub enum Field<Text> {
    Null,
    Integer(i64),
    Text(Text),
}

impl RowBatch {
    pub fn new(target: &'static str) -> Self {
        Self {
            target,
            width: target.split(',').count(),
            text: String::new(),
            fields: Vec::new(),
        }
    }

    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Field<&'a str>>) {
        self.fields.extend(row.into_iter().map(|field| match field {
            Field::Null => Field::Null,
            Field::Integer(number) => Field::Integer(number),
            Field::Text(text) => {
                let start = self.text.len() as u32;
                // PostgreSQL refuses NUL in text, so one such row would fail the whole batch.
                if text.contains('\0') {
                    self.text += &text.replace('\0', "\u{fffd}");
                } else {
                    self.text += text;
                }
                Field::Text(start..self.text.len() as u32)
            }
        }));
    }

    /// Changes the columns to those of `target`, which has more or fewer of them at the end. An
    /// added column is NULL.
    pub fn retarget(&mut self, target: &'static str) {
        let width = Self::new(target).width;
        let resize = |row: &[Field<Range<u32>>]| {
            let mut row = row.to_vec();
            row.resize(width, Field::Null);
            row
        };
        self.fields = self.fields.chunks(self.width).flat_map(resize).collect();
        self.target = target;
        self.width = width;
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn rows(&self) -> usize {
        self.fields.len() / self.width
    }

    pub fn size(&self) -> usize {
        self.text.len() + size_of_val(&self.fields[..])
    }

    /// The rows as statements for any engine.
    pub fn statements(&self) -> impl Iterator<Item = InternalQuery> {
        const ROWS_PER_STATEMENT: usize = 64;
        let value = |field| match field {
            Field::Null => Value::Null,
            Field::Integer(number) => Value::from(number),
            Field::Text(text) => Value::from(text),
        };
        self.groups(ROWS_PER_STATEMENT).map(move |(rows, fields)| {
            InternalQuery::new(
                self.insert_statement(rows),
                fields.map(value).collect::<Vec<_>>(),
            )
        })
    }

    /// The fields of up to `rows` rows at a time, with the number of those rows.
    pub(super) fn groups(
        &self,
        rows: usize,
    ) -> impl Iterator<Item = (usize, impl Iterator<Item = Field<&str>>)> {
        let unpack = |field: &Field<Range<u32>>| match field {
            Field::Null => Field::Null,
            Field::Integer(number) => Field::Integer(*number),
            Field::Text(range) => Field::Text(&self.text[range.start as usize..range.end as usize]),
        };
        self.fields
            .chunks(rows * self.width)
            .map(move |group| (group.len() / self.width, group.iter().map(unpack)))
    }

    pub(super) fn insert_statement(&self, rows: usize) -> String {
        let row = format!("({})", vec!["?"; self.width].join(","));
        format!(
            "INSERT INTO {} VALUES {}",
            self.target,
            vec![row; rows].join(",")
        )
    }
}
