//! Watches what triggers write during an undo, outside the rows that it restores.

use serde::Deserialize;

use super::outcome::RowAction;
use super::recording::start_job;
use super::session::Session;
use crate::call::Failure;
use crate::dialect::InstalledTriggers;
use crate::sources::sql::changed_rows::{Capture, TableChanges};

pub struct Watch {
    counts: Vec<Counts>,
}

/// A kind of write to a table, in rows that are not known.
pub struct TableWrite {
    pub id: String,
    pub table: String,
    pub action: RowAction,
}

/// How many rows the session has written to a table whose changes cannot be captured.
#[derive(Deserialize)]
struct Counts {
    id: String,
    table: String,
    inserted: i64,
    updated: i64,
    deleted: i64,
    /// A truncation is neither captured nor counted, so this is given for every table.
    is_truncated: bool,
}

impl Watch {
    pub async fn start(session: &mut Session<'_>) -> Result<Self, Failure> {
        let capture = Capture::of_undo();
        let Some(triggers) = session.dialect.installed_triggers() else {
            session
                .transaction
                .recorder()?
                .start_capture(capture)
                .await?;
            return Ok(Self { counts: Vec::new() });
        };
        let start = start_job(session.dialect, triggers, &capture, session.deadline);
        session.run(start).await?;
        Ok(Self {
            counts: counts(session, triggers).await?,
        })
    }

    /// Returns the captured changes, and the writes to every other table.
    pub async fn finish(
        self,
        session: &mut Session<'_>,
    ) -> Result<(Vec<TableChanges>, Vec<TableWrite>), Failure> {
        #[derive(Deserialize)]
        struct Captured {
            changes: String,
        }
        let Some(triggers) = session.dialect.installed_triggers() else {
            let changes = session.transaction.recorder()?.take_changes().await?;
            return Ok((changes, Vec::new()));
        };
        let query = format!("SELECT {} AS changes", triggers.changes);
        let captured: Option<Captured> = session.select(query, session.binder()).await?.pop();
        let text = captured.map(|captured| captured.changes);
        let changes = serde_json::from_str(&text.unwrap_or_default()).map_err(Failure::internal)?;
        let mut others = Vec::new();
        for now in counts(session, triggers).await? {
            let earlier = self.counts.iter().find(|counts| counts.id == now.id);
            let earlier = earlier.map_or([0; 3], Counts::all);
            let actions = [RowAction::Insert, RowAction::Update, RowAction::Delete];
            for ((action, count), earlier) in actions.into_iter().zip(now.all()).zip(earlier) {
                if count > earlier || now.is_truncated && matches!(action, RowAction::Delete) {
                    let (id, table) = (now.id.clone(), now.table.clone());
                    others.push(TableWrite { id, table, action });
                }
            }
        }
        Ok((changes, others))
    }
}

impl Counts {
    fn all(&self) -> [i64; 3] {
        [self.inserted, self.updated, self.deleted]
    }
}

async fn counts(
    session: &mut Session<'_>,
    triggers: &InstalledTriggers,
) -> Result<Vec<Counts>, Failure> {
    let query = triggers.other_writes_query.into();
    session.select(query, session.binder()).await
}
