//! The tool `getEventLog`, which reads the journal.

use std::time::Duration;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::Call;
use crate::call::{Failure, Problem, Reply, Truncation};
use crate::plan::{Caller, Data, OPERATOR_NAME};
use crate::store::{Filter, Record, WriteOutcome, iso_time, micros, moment};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// `getEventLog`.
pub async fn read(call: &Call<'_>, data: &Data) -> Result<Reply, Failure> {
    let text = |name| call.text(name).map(str::to_owned);
    let is_a_day = call
        .text("to")
        .is_some_and(|to| Date::strptime("%Y-%m-%d", to).is_ok());
    let mut filter = Filter {
        user: text("user"),
        since: time(call, "from")?.unwrap_or_default(),
        until: time(call, "to")?.map(|to| if is_a_day { to + micros(DAY) - 1 } else { to }),
        level: text("level"),
        event: text("event"),
        subject: call
            .text("metadata")
            .map(|name| data.subject(name).unwrap_or(name).to_owned()),
        comment: text("comment"),
        ..Filter::default()
    };
    if filter.until.is_some_and(|until| until < filter.since) {
        return Err(Failure::invalid("to", Problem::Before("from".into())));
    }
    restrict(&mut filter, call.caller)?;
    if call
        .text("user")
        .is_some_and(|user| filter.user.as_deref() != Some(user))
    {
        return Ok(Reply::rows(Vec::new(), None));
    }
    let (state, limit) = (&call.snapshot.state, call.limit());
    state.flush_journal().await?;
    let records = state.store().latest_records(&filter, limit + 1).await?;
    let truncation = (records.len() > limit).then_some(Truncation::Latest {
        rows: limit,
        argument: "to",
    });
    Ok(Reply::rows(
        records.iter().take(limit).rev().map(row).collect(),
        truncation,
    ))
}

/// Holds the filter to the caller's own records, unless they see everyone's.
pub fn restrict(filter: &mut Filter, caller: &Caller) -> Result<(), Failure> {
    if !caller.rights.can_see_all_events() {
        let own = caller.name.clone().ok_or(Failure::Forbidden)?;
        // A user who has the operator's name must not read the operator's records.
        filter.only_remote = own == OPERATOR_NAME;
        filter.user = Some(own);
    }
    Ok(())
}

pub fn time(call: &Call, argument: &str) -> Result<Option<i64>, Failure> {
    call.text(argument)
        .map(|text| moment(text).ok_or_else(|| Failure::invalid(argument, Problem::Time)))
        .transpose()
}

fn row(record: &Record) -> Value {
    json!({
        "time": iso_time(record.time),
        "level": record.level,
        "event": record.event,
        "user": record.caller,
        "metadata": record.subject,
        "comment": record.comment,
        "outcome": record.outcome,
        "write_outcome": record.write_outcome.map(WriteOutcome::name),
    })
}
