//! The tool `getEventLog`, which reads the journal.

use std::time::Duration;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::Call;
use crate::call::{Failure, Problem, Reply, Truncation};
use crate::plan::{Caller, Data, OPERATOR_NAME};
use crate::store::{Filter, Record, WriteOutcome, iso_time, micros, parse_time};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub async fn read(call: &Call<'_>, data: &Data) -> Result<Reply, Failure> {
    let mut filter = requested_filter(call, data)?;
    restrict_to_caller(&mut filter, call.caller)?;
    // A caller who is restricted to its own records gets none if it asks for another user's.
    if let Some(user) = call.text("user")
        && filter.user.as_deref() != Some(user)
    {
        return Ok(Reply::rows(Vec::new(), None));
    }
    let state = &call.snapshot.state;
    let limit = call.limit();
    state.flush_journal().await?;
    let present = |record| present_record(&record);
    let search = state.store().latest_records(&filter, limit + 1, present);
    let mut rows = call.deadline.bound(search).await?;
    let truncation = (rows.len() > limit).then_some(Truncation::Latest {
        rows: limit,
        argument: "to",
    });
    rows.truncate(limit);
    rows.reverse();
    Ok(Reply::rows(rows, truncation))
}

fn requested_filter(call: &Call, data: &Data) -> Result<Filter, Failure> {
    let since = time_argument(call, "from")?.unwrap_or_default();
    let mut until = time_argument(call, "to")?;
    if let Some(until) = &mut until {
        // A date with no time includes the whole of that day.
        let to = call.text("to").unwrap_or_default();
        if Date::strptime("%Y-%m-%d", to).is_ok() {
            *until += micros(DAY) - 1;
        }
        if *until < since {
            return Err(Failure::invalid("to", Problem::Before("from".into())));
        }
    }
    let text = |name| call.text(name).map(str::to_owned);
    let subject = call.text("metadata");
    Ok(Filter {
        user: text("user"),
        since,
        until,
        level: text("level"),
        event: text("event"),
        subject: subject.map(|name| data.subject(name).unwrap_or(name).to_owned()),
        comment: text("comment"),
        ..Filter::default()
    })
}

/// Restricts the filter to the caller's own records, unless the caller may see all records.
pub fn restrict_to_caller(filter: &mut Filter, caller: &Caller) -> Result<(), Failure> {
    if !caller.rights.can_see_all_events() {
        let name = caller.name.clone().ok_or(Failure::Forbidden)?;
        // A user who has the operator's name must not read the operator's records.
        filter.only_remote = name == OPERATOR_NAME;
        filter.user = Some(name);
    }
    Ok(())
}

/// Returns the time in this argument in microseconds since 1970, or `None` if it is absent.
pub fn time_argument(call: &Call, argument: &str) -> Result<Option<i64>, Failure> {
    let Some(text) = call.text(argument) else {
        return Ok(None);
    };
    match parse_time(text) {
        Some(time) => Ok(Some(time)),
        None => Err(Failure::invalid(argument, Problem::Time)),
    }
}

fn present_record(record: &Record) -> Value {
    let mut row = json!({
        "time": iso_time(record.time),
        "level": record.level,
        "event": record.event,
        "user": record.caller,
        "metadata": record.subject,
        "comment": record.comment,
        "outcome": record.outcome,
        "write_outcome": record.write_outcome.map(WriteOutcome::name),
    });
    if record.is_counted() {
        row["count"] = record.count().into();
    }
    row
}
