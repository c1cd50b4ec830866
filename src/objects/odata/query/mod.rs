//! The tool `query` on a service that has no SQL.
//!
//! The guard outlines what the query needs from each table. Those rows are fetched, and the query
//! runs on them in a database of its own. `tables` chooses the order of the tables, `source` says
//! where the rows of one come from, `requests` and `translate` ask the service for few enough of
//! them, and `read` tests what arrives. Either the result is that of all the rows, or it is refused.

mod fetch;
mod mention;
mod read;
mod requests;
mod source;
mod start;
mod sums;
mod tables;
mod times;
mod translate;
mod virtual_tables;

pub use virtual_tables::describe as describe_virtual_tables;

use serde::de::IgnoredAny;

use self::fetch::Fetcher;
use self::mention::Mention;
use self::source::Shape;
use self::start::Start;
use super::Base;
use crate::call::Failure;
use crate::objects::model::Row;
use crate::objects::query::outline::Outline;
use crate::plan::Caller;
use crate::sources::sql::{Job, QueryResult, scratch};

/// The most rows that one query holds, and that one request may bring.
const MAX_ROWS: usize = 100_000;
/// The most memory that the rows of one query may take.
const MAX_BYTES: usize = 64 << 20;

/// `limited` gives a job the call's limits on its result.
pub async fn run(
    base: Base<'_>,
    caller: &Caller,
    text: &str,
    params: &Row,
    limited: impl FnOnce(Job) -> Job,
) -> Result<QueryResult, Failure> {
    let computed = virtual_tables::named_in(text, base);
    let outline = Outline::of(
        base.model,
        &computed,
        caller,
        text,
        params,
        base.client.deadline,
    )?;
    let job = limited(outline.job.clone());
    let mention = |need| Mention::new(base, &outline, need, &computed, &caller.rights);
    let mentions = outline.tables.iter().map(mention);
    let mentions = mentions.collect::<Result<Vec<_>, _>>()?;

    // A mistake in the SQL costs the base nothing.
    let name = base.client.service.name();
    let empty = mentions
        .iter()
        .map(|mention| mention.table(Vec::new(), false));
    scratch::check(name, empty.collect(), job.clone()).await?;

    let mut fetcher = Fetcher::new(base);
    // Each further try would make the base compute a virtual table again.
    let is_virtual = |mention: &Mention| matches!(mention.source.shape, Shape::Virtual { .. });
    if let Some(first) = &outline.first_rows
        && !mentions.iter().any(is_virtual)
    {
        for rows in start::sizes(first, job.max_rows) {
            let start = Start {
                rows,
                order: first.order.as_ref(),
            };
            let (tables, is_whole) =
                tables::fetch(&mut fetcher, &mentions, Some((first.table, start))).await?;
            let result = scratch::run(name, tables, job.clone()).await?;
            if is_whole
                || result.truncated
                || Some(result.rows::<IgnoredAny>()?.len()) == first.limit
            {
                return Ok(result);
            }
        }
    }
    let (tables, _) = tables::fetch(&mut fetcher, &mentions, None).await?;
    scratch::run(name, tables, job).await
}
