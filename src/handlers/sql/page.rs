//! Reads one page of an `sql` route's rows, and makes the cursor of the next.

use serde_json::json;

use super::bookmark::{Anchor, Bookmark};
use crate::call::{Failure, Problem};
use crate::dialect::{PageQuery, Seek, SortValue};
use crate::handlers::page::{CursorKey, Cursors, Places, page_reply};
use crate::handlers::{Call, HandlerOutput};
use crate::plan::{DEFAULT_ROWS, MAX_ROWS, Order, Page};
use crate::sources::sql::{Database, Job, QueryResult, page};

/// The longest sorted value that a cursor carries. With it, a cursor still fits in a URL.
const MAX_CARRIED_BYTES: usize = 4096;

struct PageReader<'a> {
    database: &'a Database,
    call: &'a Call<'a>,
    /// The job that would read all the rows.
    whole: Job,
    order: Order<'a>,
}

struct RowPlaces {
    /// The positions of the page's rows, and of the row after them if there is one.
    positions: Vec<SortValue>,
    columns: usize,
    /// This is `None` if the rows are sorted by the key alone, which a cursor always carries.
    max_carried_bytes: Option<usize>,
}

pub async fn read(page: &Page, whole: Job, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let order = page.order_of(&call.args);
    let key = CursorKey::of(
        call,
        &[page.cursor_param, page.limit_param],
        json!(order.columns),
    )
    .await?;
    let rows = call.args[page.limit_param]
        .as_u64()
        .map_or(DEFAULT_ROWS, |rows| rows.clamp(1, MAX_ROWS as u64) as usize);
    let reader = PageReader {
        database: &call.snapshot.databases[whole.sql.database],
        call,
        whole,
        order,
    };
    let columns = reader.order.columns.len();
    let read_bookmark = |bytes: &[u8]| Bookmark::from_bytes(bytes, columns);
    let result = match key.open_argument(&call.args[page.cursor_param], read_bookmark)? {
        None => reader.rows(Seek::First, rows).await?,
        Some(bookmark) => reader.rows_after(bookmark, rows).await?,
    };
    // A cursor must leave most of a tool's result for the rows.
    let max_carried_bytes = call
        .max_result
        .map_or(MAX_CARRIED_BYTES, |size| MAX_CARRIED_BYTES.min(size / 8));
    let ends_after = result
        .truncated
        .then(|| result.positions.len() / columns - 1);
    let places = RowPlaces {
        positions: result.positions,
        columns,
        max_carried_bytes: reader.order.starts_outside_key.then_some(max_carried_bytes),
    };
    page_reply(result.json, ends_after, Cursors::new(key, places), call)
}

impl PageReader<'_> {
    async fn rows_after(&self, bookmark: Bookmark, rows: usize) -> Result<QueryResult, Failure> {
        let (sent, unsent) = match bookmark {
            Bookmark::After(position) => return self.rows(Seek::After(&position), rows).await,
            Bookmark::Between { sent, unsent } => (sent, unsent),
        };
        if let Some(position) = self.position_of(&sent).await? {
            self.rows(Seek::After(&position), rows).await
        } else if let Some(position) = self.position_of(&unsent).await? {
            self.rows(Seek::From(&position), rows).await
        } else {
            Err(Failure::invalid("cursor", Problem::LostCursor))
        }
    }

    /// Returns `None` if the row is gone, or has moved in the order.
    async fn position_of(&self, anchor: &Anchor) -> Result<Option<Vec<SortValue>>, Failure> {
        let found = self.rows(Seek::Key(&anchor.key), 1).await?;
        let mut positions = found.positions.chunks(self.order.columns.len());
        let unmoved = positions.find(|position| Anchor::of(position) == *anchor);
        Ok(unmoved.map(<[SortValue]>::to_vec))
    }

    async fn rows(&self, seek: Seek<'_>, rows: usize) -> Result<QueryResult, Failure> {
        // One more row shows whether there is another page.
        let mut query = page::query(&self.order, seek, rows + 1, self.database.dialect());
        if let Some(last_member) = page::last_member_query(&query) {
            let last = self.run(&last_member, 1).await?.positions;
            query.last_ordinal = last.first().and_then(|value| value.number().as_u64());
        }
        loop {
            let mut result = self.run(&query, rows).await?;
            if !page::revise(&mut query, &mut result.positions) {
                return Ok(result);
            }
        }
    }

    async fn run(&self, query: &PageQuery<'_>, max_rows: usize) -> Result<QueryResult, Failure> {
        let job = Job {
            max_rows,
            ..page::job(&self.whole, query, self.database.dialect())
        };
        let (result, _) = self.call.run_sql(job).await?;
        Ok(result)
    }
}

impl Places for RowPlaces {
    fn after(&self, rows: usize) -> Result<Vec<u8>, Failure> {
        let mut positions = self.positions.chunks(self.columns).skip(rows - 1);
        let (Some(sent), Some(unsent)) = (positions.next(), positions.next()) else {
            return Err(Failure::internal("the page has no such row"));
        };
        if sent == unsent {
            return Err(Failure::internal(
                "two rows have the same `page.key`, so the next page would skip one of them",
            ));
        }
        let bookmark = match self.max_carried_bytes {
            Some(max) if sent[0].bytes.len() > max => Bookmark::Between {
                sent: Anchor::of(sent),
                unsent: Anchor::of(unsent),
            },
            _ => Bookmark::After(sent.to_vec()),
        };
        Ok(bookmark.to_bytes())
    }
}
