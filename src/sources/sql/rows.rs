//! Writes rows directly into a result's JSON, within the call's limits.

use std::borrow::Cow;
use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::IgnoredAny;
use serde_json::json;

use super::affected_rows::AffectedRows;
use super::{Job, QueryResult, SqlAuthor};
use crate::call::{Failure, MAX_EXACT_INTEGER, write_json};
use crate::plan::Shape;

pub enum Cell<'a> {
    Null,
    Integer(i128),
    Real(f64),
    Text(Cow<'a, str>),
    /// The text of a JSON column. It is written as a string if it is not valid JSON.
    Json(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
    List(Vec<Self>),
}

pub struct RowWriter {
    out: Vec<u8>,
    /// Each column's name as JSON, with its colon. Each but the first also starts with a comma.
    keys: Vec<Vec<u8>>,
    shape: Shape,
    rows: usize,
    truncated: bool,
    is_exact: bool,
    max_rows: usize,
    max_bytes: usize,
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
        Self {
            out,
            keys: Vec::new(),
            shape: job.sql.shape,
            rows: 0,
            truncated: false,
            is_exact,
            max_rows,
            max_bytes,
        }
    }

    /// Names the columns. A repeated name gets a number, so that no value hides another.
    pub fn set_columns(&mut self, names: &[&str]) {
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

    pub fn push<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> Result<(), Failure> {
        if self.rows == self.max_rows {
            self.truncated = true;
            return Ok(());
        }
        self.out
            .extend_from_slice(if self.rows == 0 { b"{" } else { b",{" });
        for (key, cell) in self.keys.iter().zip(cells) {
            if self.out.len() + cell.min_size() > self.max_bytes {
                return Err(Failure::ResponseTooLarge {
                    limit: self.max_bytes,
                });
            }
            self.out.extend_from_slice(key);
            cell.write(&mut self.out, self.is_exact);
        }
        self.out.push(b'}');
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
        Ok(QueryResult {
            json: self.out,
            truncated: self.truncated,
            affected: affected_rows.each,
        })
    }
}

impl Cell<'_> {
    fn min_size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
            Self::List(items) => items.iter().map(Self::min_size).sum(),
            Self::Null | Self::Integer(_) | Self::Real(_) => 1,
        }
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
            Self::Json(text) if serde_json::from_str::<IgnoredAny>(&text).is_ok() => {
                out.extend_from_slice(text.trim().as_bytes());
            }
            Self::Text(text) | Self::Json(text) => write_json(out, &text),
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
