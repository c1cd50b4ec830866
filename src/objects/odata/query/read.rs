//! Sends one request for rows. Each row is tested when it arrives, whatever the service was asked.

use std::collections::BTreeSet;

use serde_json::Value;

use super::source::{Shape, Source, value_of};
use super::{MAX_BYTES, MAX_ROWS};
use crate::call::Failure;
use crate::objects::model::Row;
use crate::objects::odata::Base;
use crate::objects::rules::scope::is_among;
use crate::sources::odata::Address;
use crate::sources::sql::scratch::Datum;

#[derive(Default)]
pub struct Fetched {
    pub rows: Vec<Vec<Datum>>,
    /// Whether later rows were left out.
    pub is_cut: bool,
    /// Whether the rows are in the order of their keys, as the service sorts those.
    pub is_ordered: bool,
}

/// Why a source gave no rows.
pub enum Stop {
    TooMany,
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::ResponseTooLarge { .. } => Self::TooMany,
            other => Self::Failed(other),
        }
    }
}

/// The values that the column at a position must have.
type List = (usize, BTreeSet<Datum>);

pub async fn read_all(
    base: Base<'_>,
    source: &Source<'_>,
    address: Address,
    share: Option<List>,
) -> Result<Fetched, Stop> {
    // If this were what is left of the query's bound, a caller could tune it, and so count the rows
    // out of scope that a service sends.
    let fetched = read(base, source, address, MAX_ROWS + 1, share).await?;
    if fetched.is_cut {
        Err(Stop::TooMany)
    } else {
        Ok(fetched)
    }
}

/// Reads at most `top` entities.
pub async fn read(
    base: Base<'_>,
    source: &Source<'_>,
    address: Address,
    top: usize,
    share: Option<List>,
) -> Result<Fetched, Stop> {
    let lists = source
        .lists()
        .filter_map(|(column, values)| list(source, column, values));
    let lists: Vec<_> = lists.chain(share).collect();
    let is_listed = |row: &Vec<Datum>| lists.iter().all(|(at, values)| values.contains(&row[*at]));
    let (mut rows, mut bytes) = (Vec::new(), 0);
    let visit = |entity: Row| {
        let mut own = rows_in(base, source, &entity)?;
        own.retain(is_listed);
        bytes += size_of_rows(&own);
        rows.append(&mut own);
        if rows.len() > MAX_ROWS + 1 || bytes > MAX_BYTES {
            return Err(Failure::ResponseTooLarge { limit: MAX_BYTES });
        }
        Ok(())
    };
    let is_cut = base.client.scan(address, top, visit).await? == top;
    Ok(Fetched {
        rows,
        is_cut,
        is_ordered: false,
    })
}

/// Returns no row of an entity that is out of scope by one of its own fields.
fn rows_in(base: Base<'_>, source: &Source, entity: &Row) -> Result<Vec<Vec<Datum>>, Failure> {
    let protocol = base.schema.protocol;
    let field = |name: &str| value_of(entity, name, source.entity_type(), protocol);
    let mut links = Vec::new();
    for rule in &source.scope {
        let value = field(rule.column);
        if !rule.path.is_empty() {
            links.push(Datum::from(value));
        } else if !is_among(&value, rule.allowed) {
            return Ok(Vec::new());
        }
    }
    let row = |own: &Row| {
        let value = |name: &String| match source.owner_key(name) {
            Some(key) => field(&key.name),
            None => value_of(own, name, source.row_type(), protocol),
        };
        let values = source.columns.iter().map(value).map(Datum::from);
        values.chain(links.iter().cloned()).collect()
    };
    let Shape::Lines(section) = source.shape else {
        return Ok(vec![row(entity)]);
    };
    let name = &section.name;
    let has_more = entity.contains_key(&format!("{name}@odata.nextLink"));
    match entity.get(name) {
        Some(Value::Array(lines)) if !has_more => {
            Ok(lines.iter().filter_map(Value::as_object).map(row).collect())
        }
        _ => Err(Failure::no_answer(
            base.client.service.name(),
            format!(
                "an entity of `{}` came without all of `{name}`",
                source.set.name
            ),
        )),
    }
}

pub fn size_of_rows(rows: &[Vec<Datum>]) -> usize {
    rows.iter().flatten().map(Datum::bytes).sum()
}

pub fn list(source: &Source, column: &str, values: &[Value]) -> Option<List> {
    let position = source.columns.iter().position(|name| name == column)?;
    Some((position, values.iter().cloned().map(Datum::from).collect()))
}
