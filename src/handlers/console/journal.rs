//! Shows the journal in the console: as a list of records, as a CSV file, and as totals for charts.

use std::convert::identity;
use std::time::Duration;

use serde_json::{Value, json};

use crate::call::{Failure, Reply};
use crate::handlers::Call;
use crate::handlers::event_log::{restrict_to_caller, time_argument};
use crate::handlers::undo::undoable_calls;
use crate::plan::csv_field;
use crate::store::{Filter, Grouping, Record, iso_time, micros, now};

const PAGE_SIZE: usize = 100;
const CHART_BARS: i64 = 48;
const DEFAULT_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);
const CSV_COLUMNS: [&str; 13] = [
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
    "client",
];

pub async fn latest(call: &Call<'_>) -> Result<Value, Failure> {
    let store = call.snapshot.state.store();
    let filter = filter(call).await?;
    let search = store.latest_records(&filter, PAGE_SIZE + 1, identity);
    let records = call.deadline.bound(search).await?;
    let shown = &records[..records.len().min(PAGE_SIZE)];
    let undoable = undoable_calls(call, shown).await;
    let present = |record: &Record| {
        let mut json = record.to_json();
        json["can_undo"] = undoable.contains(&record.id).into();
        json
    };
    let page: Value = shown.iter().map(present).collect();
    Ok(json!({ "records": page, "has_more": records.len() > PAGE_SIZE }))
}

pub async fn csv(call: &Call<'_>) -> Result<Reply, Failure> {
    let store = call.snapshot.state.store();
    let filter = filter(call).await?;
    let line = |record: Value| {
        let field = |column| match &record[column] {
            Value::Null => String::new(),
            Value::String(text) => csv_field(text),
            other => csv_field(&other.to_string()),
        };
        CSV_COLUMNS.map(field).join(",") + "\r\n"
    };
    // Without a byte-order mark, Excel reads the file in a local code page.
    let mut text = format!("\u{feff}{}\r\n", CSV_COLUMNS.join(","));
    let mut page = call.deadline.bound(store.records(&filter, None)).await?;
    let mut count = 0;
    // Stop reading once the file is too large. It is then refused like any other large response.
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

/// Returns the totals of the calls in a period, by time, by event and by user.
pub async fn activity(call: &Call<'_>) -> Result<Value, Failure> {
    let store = call.snapshot.state.store();
    let mut filter = filter(call).await?;
    let truncated_at = store.start_of_sums(filter.since).await?;
    let until = filter.until.unwrap_or_else(now);
    filter.since = truncated_at.unwrap_or(filter.since);
    filter.until = Some(until);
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

/// Builds the filter from the call's arguments. It also flushes the journal, so that the calls that
/// have just ended are included.
async fn filter(call: &Call<'_>) -> Result<Filter, Failure> {
    let text = |name| call.text(name).map(str::to_owned);
    let since = time_argument(call, "since")?.unwrap_or(now() - micros(DEFAULT_PERIOD));
    let until = time_argument(call, "until")?;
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
    restrict_to_caller(&mut filter, call.caller)?;
    Ok(filter)
}
