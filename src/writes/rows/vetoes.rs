//! Tells a column that a trigger keeps at its value from one that a trigger maintains: a time of
//! last change, a number that any update raises, or a value that follows from other columns.

use super::session::Session;
use super::table::{Image, Place};
use super::work::Row;
use crate::call::Failure;
use crate::objects::model::is_current_time;

const PROBE: &str = "routegate_undo_probe";

/// Parts of the names of SQL's clocks.
const CLOCKS: [&str; 8] = [
    "now",
    "current_",
    "localtime",
    "timestamp",
    "unixepoch",
    "julianday (",
    "date (",
    "time (",
];

/// Returns whether the update from `before` to `wanted` has failed to change a column that
/// triggers do not maintain.
pub async fn is_vetoed(
    session: &mut Session<'_>,
    row: &Row<'_>,
    before: &Image,
    wanted: &Image,
    written: &Image,
) -> Result<bool, Failure> {
    let table = row.table;
    let columns = table.differences(before, wanted);
    let mut held = Vec::new();
    for &at in &columns {
        let is_derived = row.derived.contains(&(at, written[at].clone()));
        if written[at] == before[at]
            && !is_derived
            && !is_time_stamp(session, row, at, written).await?
        {
            held.push(at);
        }
    }
    if held.is_empty() {
        return Ok(false);
    }
    let touch = table.update(&table.key_of(written), written, &columns);
    session.begin_savepoint(PROBE).await?;
    session.execute(touch).await?;
    let touched = session.read(Place::of(table, written)).await?;
    session.end_savepoint(PROBE, false).await?;
    Ok(touched.is_none_or(|touched| held.iter().any(|at| touched[*at] == written[*at])))
}

/// Returns whether a trigger has set this column to the current time.
async fn is_time_stamp(
    session: &mut Session<'_>,
    row: &Row<'_>,
    at: usize,
    written: &Image,
) -> Result<bool, Failure> {
    let table = row.table;
    if !is_current_time(&table.shown(at, &written[at])) {
        return Ok(false);
    }
    // A veto keeps the call's own value, so only a trigger can have written any other.
    let after = row.change.after.as_ref();
    if after.is_none_or(|after| after[at] != written[at]) {
        return Ok(true);
    }
    // The clock may show the same second or day as during the call. Then no write to this row can
    // tell a stamp from a veto, and only the triggers' text can.
    let query = session.dialect.trigger_texts_query();
    let triggers = session.texts(query, &[table.id()]).await?;
    let triggers = Vec::from_iter(triggers.iter().map(|sql| spaced(sql)));
    let is_untouched = after.is_some_and(|after| !row.restores_any(after, written));
    if is_untouched && triggers.iter().any(|sql| may_keep_row(sql)) {
        return Ok(false);
    }
    let column = spaced(&table.columns()[at].name);
    Ok(assigns_clock(&triggers.join(";"), &column))
}

/// Returns the SQL in lower case and without quotes, with one space around each word and sign. A
/// search for a name then finds no longer name.
fn spaced(sql: &str) -> String {
    let mut text = String::new();
    for it in sql.to_lowercase().chars() {
        match it {
            '"' | '\'' | '`' | '[' | ']' | ':' => text.push(' '),
            _ if it.is_alphanumeric() || it == '_' => text.push(it),
            _ => text.extend([' ', it, ' ']),
        }
    }
    format!(" {} ", Vec::from_iter(text.split_whitespace()).join(" "))
}

/// Whether the trigger can answer an update with the whole old row. The SQL is [`spaced`].
fn may_keep_row(sql: &str) -> bool {
    let (head, body) = sql.split_once(';').unwrap_or_default();
    head.contains(" before ")
        && head.contains(" update ")
        && (body.contains(" return old ;") || body.contains(" new = old ;"))
}

/// Whether the SQL gives the column the time, and never its old value. Both are [`spaced`].
fn assigns_clock(sql: &str, column: &str) -> bool {
    let (assignment, into) = (format!("{column}="), format!(" into new .{column}"));
    let mut values = Vec::new();
    for statement in sql.split(';') {
        values.extend(statement.split(&assignment).skip(1));
        values.extend(statement.contains(&into).then_some(statement));
    }
    let reads_clock = |value: &&str| CLOCKS.iter().any(|clock| value.contains(clock));
    let keeps = |value: &&str| value.contains(&format!(" old .{column}"));
    let has_extension = sql.contains(&format!("moddatetime ({column})"));
    (has_extension || values.iter().any(reads_clock)) && !values.iter().any(keeps)
}
