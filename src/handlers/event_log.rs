//! What the business-data tools read from the journal.

use std::time::Duration;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::Call;
use crate::call::{Cut, Failure, Problem, Reply, phrase};
use crate::plan::{Data, Handler, Route};
use crate::runtime::OK;
use crate::store::{Filter, Record, iso_time, micros, moment};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// `getEventLog`.
pub async fn read(call: &Call<'_>, data: &Data) -> Result<Reply, Failure> {
    let text = |name| call.text(name).map(str::to_owned);
    let is_a_day = call.text("to").is_some_and(|to| Date::strptime("%Y-%m-%d", to).is_ok());
    let mut filter = Filter {
        user: text("user"),
        since: time(call, "from")?.unwrap_or_default(),
        until: time(call, "to")?.map(|to| if is_a_day { to + micros(DAY) - 1 } else { to }),
        level: text("level"),
        event: text("event"),
        subject: call.text("metadata").map(|name| data.subject(name).unwrap_or(name).to_owned()),
        comment: text("comment"),
        only_writes: false,
    };
    if filter.until.is_some_and(|until| until < filter.since) {
        return Err(Failure::invalid("to", Problem::Before("from".into())));
    }
    if !call.caller.rights.sees_everyones_events() {
        let own = call.caller.name.as_ref().ok_or(Failure::Forbidden)?;
        if filter.user.get_or_insert_with(|| own.clone()) != own {
            return Ok(Reply::rows(Vec::new(), None));
        }
    }
    let (state, limit) = (&call.snapshot.state, call.limit());
    state.flush_journal().await?;
    let records = state.store().latest_records(&filter, limit + 1).await?;
    let cut = (records.len() > limit).then_some(Cut::Latest { rows: limit, argument: "to" });
    Ok(Reply::rows(records.iter().take(limit).rev().map(row).collect(), cut))
}

/// The writes that `undo` can only list, in the form of its steps.
pub async fn unversioned_writes(call: &Call<'_>, user: &str, since: i64) -> Result<Vec<Value>, Failure> {
    let (plan, store) = (&call.snapshot.plan, call.snapshot.state.store());
    let filter = Filter { user: Some(user.into()), since, only_writes: true, ..Filter::default() };
    let reason = phrase!(
        plan.project.language,
        "It has no versions: take it back by hand.",
        "У неё нет версий: отмените её вручную."
    );
    let is_listed = |record: &&Record| {
        let may_be_made = record.level != "warning";
        may_be_made && plan.routes.iter().find(|route| route.key == record.route).is_none_or(may_write_unversioned)
    };
    let step = |record: &Record| {
        let reason = if record.outcome == OK { reason.clone() } else { format!("{}. {reason}", record.outcome) };
        json!({ "time": iso_time(record.time), "event": record.event, "object": record.subject, "action": "skip", "reason": reason })
    };
    let (mut steps, mut page) = (Vec::new(), store.records(&filter, None).await?);
    while !page.is_empty() {
        steps.extend(page.iter().filter(is_listed).map(step));
        page = store.records(&filter, page.last()).await?;
    }
    Ok(steps)
}

pub fn time(call: &Call, argument: &str) -> Result<Option<i64>, Failure> {
    call.text(argument).map(|text| moment(text).ok_or_else(|| Failure::invalid(argument, Problem::Time))).transpose()
}

fn may_write_unversioned(route: &Route) -> bool {
    match &route.handler {
        // A SELECT may call a function that writes, but one that is published as a function seldom does.
        Handler::Sql(sql) if route.key.starts_with("POST /data/callExportFunction/") => {
            !sql.statements.iter().all(|statement| statement.only_queries && statement.after_writing_tables.is_none())
        }
        Handler::Sql(_) | Handler::Http(_) => true,
        Handler::Builtin(_) | Handler::Nothing => false,
    }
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
    })
}
