//! The table `routegate_undo_rewrites`, which remembers what triggers wrote during an undo.
//!
//! A rewrite says that a row was left in one state where an earlier call expects another. It holds
//! only digests of the two. Its time is that of the undone call, because it excuses the difference
//! only for the calls before that one.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::json;

use super::session::Session;
use super::table::{Image, Key, Table, title};
use crate::call::Failure;
use crate::dialect::REWRITES_TABLE;
use crate::plan::{Shape, digest};
use crate::sources::sql::changed_rows::FORMAT;

/// The digests of the expected state and of the actual one.
pub type Rewrite = (String, String);

/// Returns the digest of what a table has under a key. NULL fields are left out, so that adding a
/// column changes no digest.
pub fn state(table: &Table, key: &Key, row: Option<&Image>) -> String {
    let fields = row.map(|row| {
        let field = |index: usize| Some((&table.columns()[index].name, row[index].as_ref()?));
        BTreeMap::from_iter(table.data_columns().filter_map(field))
    });
    hex::encode(digest(
        json!([title(&table.shape), key, fields]).to_string(),
    ))
}

/// Returns a rewrite for the row's key, or one for each of its two keys.
pub fn between(table: &Table, expected: Option<&Image>, actual: Option<&Image>) -> Vec<Rewrite> {
    let mut keys = Vec::from_iter(
        expected
            .into_iter()
            .chain(actual)
            .map(|row| table.key_of(row)),
    );
    keys.dedup();
    let rewrite = |key: &Key| {
        let at_key =
            |row: Option<&Image>| state(table, key, row.filter(|row| table.key_of(row) == *key));
        (at_key(expected), at_key(actual))
    };
    keys.iter().map(rewrite).collect()
}

pub async fn save(
    session: &mut Session<'_>,
    rewrites: Vec<Rewrite>,
    time: i64,
) -> Result<(), Failure> {
    let insert = |(expected, actual): Rewrite| {
        let mut binder = session.binder();
        let values = [time.into(), expected.into(), actual.into()];
        let values = values
            .map(|value| binder.value("rewrite", &value))
            .join(", ");
        let statement = format!(
            "INSERT INTO {REWRITES_TABLE} (format, time, expected, actual) VALUES ({FORMAT}, {values})
            ON CONFLICT DO NOTHING"
        );
        (statement, binder)
    };
    let statements = rewrites.into_iter().map(insert).collect();
    session.run_all(statements, Shape::Affected).await.map(drop)
}

/// Returns whether undoing the calls after `time` is what has led from one state to the other.
pub async fn explain(
    session: &mut Session<'_>,
    (expected, actual): Rewrite,
    time: i64,
) -> Result<bool, Failure> {
    #[derive(Deserialize)]
    struct Earlier {
        expected: String,
    }
    let mut seen = HashSet::new();
    let mut states = vec![actual];
    while let Some(state) = states.pop() {
        let mut binder = session.binder();
        let state = binder.value("state", &state.into());
        let time = binder.value("time", &time.into());
        let query = format!(
            "SELECT DISTINCT expected FROM {REWRITES_TABLE}
            WHERE actual = {state} AND time > {time} AND format = {FORMAT}"
        );
        for earlier in session.select::<Earlier>(query, binder).await? {
            if earlier.expected == expected {
                return Ok(true);
            }
            if seen.insert(earlier.expected.clone()) {
                states.push(earlier.expected);
            }
        }
    }
    Ok(false)
}
