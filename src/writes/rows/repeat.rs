//! Brings a new transaction of a long preview to where the one before it had got.

use super::changes::RowChange;
use super::outcome::Stop;
use super::progress::Progress;
use super::session::Session;
use super::side_effects::Watch;
use super::table::{Key, Place};
use super::take_back::restore_rows;
use super::work::Work;

/// Restores all the rows, as if one call had changed them.
pub async fn run(session: &mut Session<'_>, progress: &Progress) -> Result<(), Stop> {
    let mut rows = Vec::from_iter(&progress.rows);
    rows.sort_by_key(|(_, (order, _))| *order);
    let place = |(index, key): &(usize, Key)| Place {
        table: &progress.tables[*index],
        key: key.clone(),
        was_free: false,
    };
    let places = Vec::from_iter(rows.iter().map(|(key, _)| place(key)));
    let watch = Watch::start(session).await?;
    let images = session.read_all(&places).await?;
    let mut changes = Vec::new();
    for (((index, _), (order, before)), now) in rows.into_iter().zip(images) {
        if !progress.tables[*index].is_same(before.as_ref(), now.as_ref()) {
            let change = RowChange {
                place: -order,
                before: before.clone(),
                between: Vec::new(),
                after: now,
            };
            changes.push((*index, change));
        }
    }
    let mut work = Work::new(&progress.tables, changes);
    restore_rows(session, &mut work, watch, progress.time).await?;
    Ok(())
}
