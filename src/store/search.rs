//! Reads the journal's records.
//!
//! A filter may match few records of a long journal. So each query reads one slice of the journal
//! and returns one small page, and only a few queries run at once.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::filter::one_of;
use super::journal::RECORD_BYTES;
use super::outcome::WRITE_OUTCOME;
use super::{Filter, Record, Store};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The most records that one query looks at, unless more have the very same time.
const SLICE_ROWS: i64 = 20_000;
const PAGE_ROWS: usize = 2000;
/// A page ends with the record that takes it past this size.
const PAGE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

impl Store {
    /// Returns the first page of records by time, or the page that follows `last`. The last page is
    /// empty.
    pub async fn records(
        &self,
        filter: &Filter,
        last: Option<&Record>,
    ) -> Result<Vec<Record>, Failure> {
        let position = last.map(Record::position);
        self.next_page(filter, position, Direction::Forward, PAGE_ROWS)
            .await
    }

    /// The latest records, the latest first. Only what `keep` makes of each stays in memory.
    pub async fn latest_records<T>(
        &self,
        filter: &Filter,
        count: usize,
        keep: impl Fn(Record) -> T,
    ) -> Result<Vec<T>, Failure> {
        let mut found = Vec::new();
        let mut position = None;
        while found.len() < count {
            let rows = count - found.len();
            let page = self.next_page(filter, position, Direction::Backward, rows);
            let page = page.await?;
            let Some(last) = page.last() else { break };
            position = Some(last.position());
            found.extend(page.into_iter().map(&keep));
        }
        Ok(found)
    }

    /// A page of everyone's records that were stored after the one numbered `seq`.
    pub async fn records_after(&self, seq: i64) -> Result<Vec<Record>, Failure> {
        self.page("seq > ?", "seq", PAGE_ROWS, vec![json!(seq)])
            .await
    }

    /// Reads these records again, as they are now. They must be few and small.
    pub async fn records_again(&self, records: &[&Record]) -> Result<Vec<Record>, Failure> {
        let mut found = Vec::new();
        for chunk in records.chunks(PAGE_ROWS / 4) {
            let numbers: Vec<_> = chunk.iter().map(|record| json!(record.seq)).collect();
            let (condition, values) = one_of("seq", &numbers);
            found.extend(self.page(&condition, "seq", PAGE_ROWS, values).await?);
        }
        Ok(found)
    }

    /// Returns the record of the call with this id. No index has the ids, so the search starts with
    /// the latest records.
    pub async fn record_of_call(&self, id: &str) -> Result<Option<Record>, Failure> {
        let mut before = i64::MAX;
        while let Some(end) = self.last_seq_before(before).await? {
            before = end - SLICE_ROWS;
            let values = vec![json!(before), json!(end), json!(id)];
            let condition = "seq >= ? AND seq <= ? AND id = ?";
            if let Some(record) = self.page(condition, "seq DESC", 1, values).await?.pop() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    pub async fn last_seq(&self) -> Result<i64, Failure> {
        Ok(self.last_seq_before(i64::MAX).await?.unwrap_or(0))
    }

    async fn last_seq_before(&self, seq: i64) -> Result<Option<i64>, Failure> {
        let text = "SELECT seq AS number FROM routegate_journal WHERE seq < ? \
            ORDER BY seq DESC LIMIT 1";
        self.number(InternalQuery::new(text, [json!(seq)])).await
    }

    /// Returns the first records that match beyond `position`, or none if the journal has no more.
    async fn next_page(
        &self,
        filter: &Filter,
        position: Option<(i64, i64)>,
        direction: Direction,
        rows: usize,
    ) -> Result<Vec<Record>, Failure> {
        let is_forward = direction == Direction::Forward;
        let (order, beyond) = if is_forward {
            ("time, seq", " AND (time > ? OR seq > ?)")
        } else {
            ("time DESC, seq DESC", " AND (time < ? OR seq < ?)")
        };
        let mut rest = filter.period();
        match position {
            Some((time, _)) if is_forward => rest.0 = time,
            Some((time, _)) => rest.1 = time,
            None => {}
        }
        loop {
            let edge = self.edge_of_slice(filter, rest, direction).await?;
            let slice = match edge {
                Some(edge) if is_forward => (rest.0, edge),
                Some(edge) => (edge, rest.1),
                None => rest,
            };
            let (mut condition, mut values) = filter.condition(slice, self.dialect);
            if let Some((time, seq)) = position {
                condition += beyond;
                values.extend([json!(time), json!(seq)]);
            }
            let page = self.page(&condition, order, rows, values).await?;
            match edge {
                Some(edge) if page.is_empty() && is_forward && edge < rest.1 => rest.0 = edge + 1,
                Some(edge) if page.is_empty() && !is_forward && edge > rest.0 => rest.1 = edge - 1,
                _ => return Ok(page),
            }
        }
    }

    /// Returns the time at which the first slice of a period ends, or `None` if the period is one
    /// slice. This reads only an index.
    async fn edge_of_slice(
        &self,
        filter: &Filter,
        period: (i64, i64),
        direction: Direction,
    ) -> Result<Option<i64>, Failure> {
        let indexed = Filter {
            user: filter.user.clone(),
            ..Filter::default()
        };
        let (condition, values) = indexed.condition(period, self.dialect);
        let order = match direction {
            Direction::Forward => "time",
            Direction::Backward => "time DESC",
        };
        let text = format!(
            "SELECT time AS number FROM routegate_journal WHERE {condition} \
             ORDER BY {order} LIMIT 1 OFFSET {SLICE_ROWS}"
        );
        self.number(InternalQuery::new(text, values)).await
    }

    async fn page(
        &self,
        condition: &str,
        order: &str,
        rows: usize,
        values: Vec<Value>,
    ) -> Result<Vec<Record>, Failure> {
        self.backfill().await?;
        let has_client = self.can_hold_grants().await?;
        let client = if has_client { ", client" } else { "" };
        let text = format!(
            "SELECT seq, id, time, caller, address, event, route, writes, level, outcome, duration, arguments, comment,
               subject, {WRITE_OUTCOME} AS write_outcome, reversal{client}
             FROM routegate_journal WHERE seq IN (
               SELECT seq FROM (
                 SELECT seq, sum(bytes) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) - bytes AS earlier
                 FROM (
                   SELECT seq, time, {RECORD_BYTES} AS bytes
                   FROM routegate_journal WHERE {condition} ORDER BY {order} LIMIT {rows}
                 ) AS found
               ) AS summed WHERE earlier < {PAGE_BYTES}
             ) ORDER BY {order}"
        );
        self.scan(InternalQuery::new(text, values)).await
    }

    /// Runs a query whose first row has the column `number`.
    pub(super) async fn number(&self, query: InternalQuery) -> Result<Option<i64>, Failure> {
        #[derive(Deserialize)]
        struct Row {
            number: i64,
        }
        Ok(self.scan::<Row>(query).await?.pop().map(|row| row.number))
    }

    /// Runs a query that may read many records. It waits for its turn, so that the checks of tokens
    /// and the writes always find a connection.
    pub(super) async fn scan<T: DeserializeOwned>(
        &self,
        query: InternalQuery,
    ) -> Result<Vec<T>, Failure> {
        let _turn = self.scans.acquire().await.map_err(Self::unavailable)?;
        self.select(query).await
    }
}

impl Record {
    /// Where the record stands in the order by time.
    fn position(&self) -> (i64, i64) {
        (self.time, self.seq)
    }
}
