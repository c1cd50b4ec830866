//! Tells a column that a trigger keeps at its value from one that a trigger maintains: a time of
//! last change, or a number that any update raises.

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
    "julianday(",
    "date(",
    "time(",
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
        if written[at] == before[at] && !is_time_stamp(session, row, at, written).await? {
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
    let triggers = session.texts(query, &[table.id()]).await?.join(";");
    Ok(assigns_clock(&triggers, &table.columns()[at].name))
}

/// Whether the SQL gives the column the time, and never its old value.
fn assigns_clock(sql: &str, column: &str) -> bool {
    let [sql, column] = [sql, column].map(|text| {
        let is_noise = |it: char| it.is_whitespace() || "\"'`[]:".contains(it);
        text.to_lowercase().replace(is_noise, "")
    });
    let assignment = format!("{column}=");
    let values = sql.split(&assignment).skip(1);
    let values = Vec::from_iter(values.filter_map(|rest| rest.split(';').next()));
    let reads_clock = |value: &&str| CLOCKS.iter().any(|clock| value.contains(clock));
    let keeps = |value: &&str| value.contains(&format!("old.{column}"));
    let has_extension = sql.contains(&format!("moddatetime({column})"));
    (has_extension || values.iter().any(reads_clock)) && !values.iter().any(keeps)
}
