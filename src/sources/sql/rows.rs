//! Writes rows directly into a result's JSON, within the call's limits.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::IgnoredAny;
use serde_json::json;

use super::affected_rows::AffectedRows;
use super::{Job, QueryResult, SqlAuthor};
use crate::call::{Failure, MAX_EXACT_INTEGER, write_json};
use crate::dialect::{SortKind, SortValue};
use crate::memory::Meter;
use crate::plan::Shape;

pub enum Cell<'a> {
    Null,
    Integer(i128),
    Real(f64),
    /// A number of single precision.
    Float(f32),
    /// The digits of an exact decimal.
    Decimal(Cow<'a, str>),
    Text(Cow<'a, str>),
    /// Text that may not be valid UTF-8.
    RawText(&'a [u8]),
    /// The name of an enum's member, on an engine that sorts members by their numbers.
    Label(Cow<'a, str>),
    /// The text of a JSON column. It is written as a string if it is not valid JSON.
    Json(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
    List(Vec<Self>),
}

pub struct RowWriter {
    out: Vec<u8>,
    /// Each column's name as JSON, with its colon. Each but the first also starts with a comma.
    keys: Vec<Vec<u8>>,
    position_columns: usize,
    positions: Vec<SortValue>,
    /// For a step, the indices of the columns that have had a decimal.
    decimals: Option<BTreeSet<usize>>,
    shape: Shape,
    rows: usize,
    truncated: bool,
    is_exact: bool,
    max_rows: usize,
    max_bytes: usize,
    enough_bytes: usize,
    memory: Meter,
}

impl RowWriter {
    pub fn new(job: &Job) -> Self {
        let mut out = Vec::with_capacity(1024);
        if let Shape::Rows { .. } = job.sql.shape {
            out.extend_from_slice(b"{\"rows\":[");
        }
        let Job {
            max_rows,
            max_bytes,
            ..
        } = *job;
        let is_exact = matches!(job.author, SqlAuthor::Gateway);
        let last = job.sql.statements.last();
        Self {
            out,
            keys: Vec::new(),
            position_columns: last.map_or(0, |last| last.position_columns),
            decimals: last.is_some_and(|last| last.is_step).then(BTreeSet::new),
            positions: Vec::new(),
            shape: job.sql.shape,
            rows: 0,
            truncated: false,
            is_exact,
            max_rows,
            max_bytes,
            enough_bytes: job.enough_bytes.unwrap_or(usize::MAX),
            memory: Meter::new(job.memory.clone()),
        }
    }

    /// Names the columns. A repeated name gets a number, so that no value hides another.
    pub fn set_columns(&mut self, names: &[&str]) {
        let names = &names[..names.len().saturating_sub(self.position_columns)];
        let mut taken = HashSet::new();
        self.keys.reserve(names.len());
        for (index, name) in names.iter().enumerate() {
            let mut key = Vec::with_capacity(name.len() + 4);
            if index > 0 {
                key.push(b',');
            }
            if names[..index].contains(name) {
                let mut numbered = (2..).map(|number| format!("{name}_{number}"));
                let unused = numbered
                    .find(|key| !names.contains(&key.as_str()) && taken.insert(key.clone()));
                write_json(&mut key, &unused);
            } else {
                write_json(&mut key, name);
            }
            key.push(b':');
            self.keys.push(key);
        }
    }

    /// Whether another row could still change the result.
    pub fn wants_more(&self) -> bool {
        match self.shape {
            Shape::Rows { .. } => !self.truncated,
            Shape::Row => self.rows == 0,
            Shape::Affected => false,
        }
    }

    /// How many rows are needed to fill the result and to detect truncation.
    pub fn rows_needed(&self) -> usize {
        if self.shape == Shape::Row {
            1
        } else {
            self.max_rows + 1
        }
    }

    pub fn push<'a>(&mut self, mut cells: impl Iterator<Item = Cell<'a>>) -> Result<(), Failure> {
        if self.rows == self.max_rows || self.rows > 0 && self.out.len() > self.enough_bytes {
            self.truncated = true;
            if self.position_columns > 0 {
                let position = cells.skip(self.keys.len());
                self.positions.extend(position.map(Cell::into_sort_value));
            }
            return Ok(());
        }
        self.out
            .extend_from_slice(if self.rows == 0 { b"{" } else { b",{" });
        for (index, (key, cell)) in self.keys.iter().zip(&mut cells).enumerate() {
            if let (Cell::Decimal(_), Some(decimals)) = (&cell, &mut self.decimals) {
                decimals.insert(index);
            }
            let size = self.out.len() + cell.min_size();
            if size > self.max_bytes {
                return Err(Failure::ResponseTooLarge {
                    limit: self.max_bytes,
                });
            }
            self.memory.reach(size)?;
            // Without a little spare, the quote after a long value would double the buffer.
            self.out.reserve(key.len() + cell.min_size() * 17 / 16 + 32);
            self.out.extend_from_slice(key);
            cell.write(&mut self.out, self.is_exact);
        }
        self.out.push(b'}');
        self.positions
            .extend(cells.take(self.position_columns).map(Cell::into_sort_value));
        self.rows += 1;
        Ok(())
    }

    pub fn finish(mut self, affected_rows: AffectedRows) -> Result<QueryResult, Failure> {
        match self.shape {
            Shape::Rows { .. } if self.truncated => {
                self.out.extend_from_slice(b"],\"truncated\":true}")
            }
            Shape::Rows { .. } => self.out.extend_from_slice(b"],\"truncated\":false}"),
            Shape::Row if self.rows == 0 => return Err(Failure::NoRow),
            Shape::Row => {}
            Shape::Affected => self.out = format!("{{\"affected\":{}}}", affected_rows.last).into(),
        }
        let name = |index: &usize| {
            let key = self.keys[*index].strip_suffix(b":")?;
            serde_json::from_slice(key.strip_prefix(b",").unwrap_or(key)).ok()
        };
        Ok(QueryResult {
            decimals: self.decimals.iter().flatten().filter_map(name).collect(),
            json: self.out,
            truncated: self.truncated,
            affected: affected_rows.each,
            server_time: None,
            positions: self.positions,
        })
    }
}

impl Cell<'_> {
    fn min_size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) | Self::Decimal(text) | Self::Label(text) => {
                text.len()
            }
            Self::RawText(bytes) => bytes.len(),
            Self::Blob(bytes) => bytes.len(),
            Self::List(items) => items.iter().map(Self::min_size).sum(),
            Self::Null | Self::Integer(_) | Self::Real(_) | Self::Float(_) => 1,
        }
    }

    fn into_sort_value(self) -> SortValue {
        let (kind, bytes) = match self {
            Self::Null => (SortKind::Null, Vec::new()),
            Self::Integer(number) => (SortKind::Integer, number.to_string().into()),
            Self::Real(number) => (SortKind::Real, format!("{number:e}").into()),
            Self::Float(number) => return Self::Real(number.into()).into_sort_value(),
            Self::Decimal(digits) => (SortKind::Decimal, digits.into_owned().into()),
            Self::Text(text) => (SortKind::Text, text.into_owned().into()),
            Self::RawText(bytes) => (SortKind::Text, bytes.into()),
            Self::Label(text) => (SortKind::Label, text.into_owned().into()),
            Self::Json(text) => (SortKind::Json, text.into_owned().into()),
            Self::Blob(bytes) => (SortKind::Blob, bytes.into()),
            list @ Self::List(_) => {
                let mut json = Vec::new();
                list.write(&mut json, true);
                (SortKind::Json, json)
            }
        };
        SortValue { kind, bytes }
    }

    fn write(self, out: &mut Vec<u8>, is_exact: bool) {
        match self {
            Self::Integer(number) if is_exact => write_json(out, &number),
            Self::Blob(bytes) if is_exact => write_json(out, &json!({ "hex": hex::encode(bytes) })),
            Self::Real(number) if is_exact && number.is_infinite() => {
                write_json(
                    out,
                    &json!({ "real": if number > 0.0 { "Infinity" } else { "-Infinity" } }),
                );
            }
            Self::Null => out.extend_from_slice(b"null"),
            Self::Integer(number) if number.unsigned_abs() > MAX_EXACT_INTEGER => {
                write_json(out, &number.to_string())
            }
            Self::Integer(number) => write_json(out, &number),
            Self::Real(number) if number.is_nan() => write_json(out, "NaN"),
            Self::Real(f64::INFINITY) => write_json(out, "Infinity"),
            Self::Real(f64::NEG_INFINITY) => write_json(out, "-Infinity"),
            Self::Real(number) => write_json(out, &number),
            // Widening would turn 0.1 into 0.10000000149011612.
            Self::Float(number) => {
                Self::Real(number.to_string().parse().unwrap_or(number.into())).write(out, is_exact)
            }
            // The strict check is many times faster than the lossy one.
            Self::RawText(bytes) if let Ok(text) = str::from_utf8(bytes) => write_json(out, text),
            Self::RawText(bytes) => write_json(out, &String::from_utf8_lossy(bytes)),
            Self::Json(text) if serde_json::from_str::<IgnoredAny>(&text).is_ok() => {
                out.extend_from_slice(text.trim().as_bytes());
            }
            Self::Text(text) | Self::Json(text) | Self::Decimal(text) | Self::Label(text) => {
                write_json(out, &text)
            }
            Self::Blob(bytes) => write_json(out, &BASE64_STANDARD.encode(bytes)),
            Self::List(items) => {
                out.push(b'[');
                for (index, item) in items.into_iter().enumerate() {
                    if index > 0 {
                        out.push(b',');
                    }
                    item.write(out, is_exact);
                }
                out.push(b']');
            }
        }
    }
}
