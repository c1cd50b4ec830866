//! The journal as a list, a file and sums.

use std::time::Duration;

use serde_json::{Value, json};

use crate::call::{Failure, Reply};
use crate::handlers::Call;
use crate::handlers::event_log::{restrict, time};
use crate::plan::csv_field;
use crate::store::{Filter, Grouping, Record, iso_time, micros, now};

const PAGE_SIZE: usize = 100;
const CHART_BARS: i64 = 48;
const DEFAULT_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);
const CSV_COLUMNS: [&str; 12] = [
    "time",
    "id",
    "user",
    "address",
    "event",
    "metadata",
    "writes",
    "outcome",
    "duration_ms",
    "arguments",
    "comment",
    "write_outcome",
];

pub async fn latest(call: &Call<'_>) -> Result<Value, Failure> {
    let records = call
        .snapshot
        .state
        .store()
        .latest_records(&filter(call).await?, PAGE_SIZE + 1)
        .await?;
    Ok(
        json!({ "records": records.iter().take(PAGE_SIZE).map(Record::to_json).collect::<Value>(), "has_more": records.len() > PAGE_SIZE }),
    )
}

pub async fn csv(call: &Call<'_>) -> Result<Reply, Failure> {
    let (store, filter) = (call.snapshot.state.store(), filter(call).await?);
    let line = |record: Value| {
        let field = |column| match &record[column] {
            Value::Null => String::new(),
            Value::String(text) => csv_field(text),
            other => csv_field(&other.to_string()),
        };
        CSV_COLUMNS.map(field).join(",") + "\r\n"
    };
    // Excel takes a file with no byte-order mark for a local code page.
    let mut text = format!("\u{feff}{}\r\n", CSV_COLUMNS.join(","));
    let mut page = store.records(&filter, None).await?;
    let mut count = 0;
    // One that has grown too large is refused like any other answer.
    while !page.is_empty() && text.len() <= call.limits.max_response {
        count += page.len();
        text.extend(page.iter().map(Record::to_json).map(line));
        page = call
            .deadline
            .bound(store.records(&filter, page.last()))
            .await?;
    }
    let summary = Some(format!("records exported: {count}"));
    Ok(Reply {
        content_type: "text/csv; charset=utf-8".into(),
        summary,
        ..Reply::json(text)
    })
}

pub async fn activity(call: &Call<'_>) -> Result<Value, Failure> {
    let (store, mut filter) = (call.snapshot.state.store(), filter(call).await?);
    let truncated_at = store.start_of_sums(filter.since).await?;
    let until = filter.until.unwrap_or_else(now);
    (filter.since, filter.until) = (truncated_at.unwrap_or(filter.since), Some(until));
    let step = ((until - filter.since) / CHART_BARS).max(1);
    let sums = |grouping| store.sums(&filter, grouping);
    let (by_time, by_event, by_user) = tokio::try_join!(
        sums(Grouping::Time(step)),
        sums(Grouping::Event),
        sums(Grouping::User)
    )?;
    Ok(json!({
        "cut_at": truncated_at.map(iso_time),
        "step": step,
        "first": filter.since / step,
        "last": until / step,
        "by_time": by_time,
        "by_event": by_event,
        "by_user": by_user,
    }))
}

/// The calls that have just ended are stored first.
async fn filter(call: &Call<'_>) -> Result<Filter, Failure> {
    let text = |name| call.text(name).map(str::to_owned);
    let (since, until) = (
        time(call, "since")?.unwrap_or(now() - micros(DEFAULT_PERIOD)),
        time(call, "until")?,
    );
    call.snapshot.state.flush_journal().await?;
    let mut filter = Filter {
        user: text("user"),
        since,
        until,
        event: text("event"),
        level: text("level"),
        write_outcome: text("write_outcome"),
        ..Filter::default()
    };
    restrict(&mut filter, call.caller)?;
    Ok(filter)
}
