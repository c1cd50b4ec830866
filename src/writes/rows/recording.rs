//! Records the rows that one call changes, in the call's own transaction.

use serde_json::{Value, json};

use crate::call::{Failure, RecordingError};
use crate::dialect::{CALLS_TABLE, InstalledTriggers, OWN_NAME, RecordingDialect};
use crate::objects::sql::Binder;
use crate::plan::{Caller, Deadline, Route, Shape};
use crate::sources::sql::changed_rows::{Capture, FORMAT};
use crate::sources::sql::{Database, Job, More, QueryResult, Role, Transaction};
use crate::store::now;

/// The recording of one call.
///
/// A handler with one job calls [`Self::run`]. One with several gets its transaction from
/// [`Self::begin`], and calls [`Self::finish`] after its last statement.
pub struct Recording<'a> {
    /// An index into the plan's databases.
    pub database: usize,
    tables: Vec<String>,
    route: &'a Route,
    caller: &'a Caller,
    request_id: &'a str,
    deadline: Deadline,
}

impl<'a> Recording<'a> {
    /// Returns `None` if the route records no rows.
    pub fn of(
        route: &'a Route,
        caller: &'a Caller,
        request_id: &'a str,
        deadline: Deadline,
    ) -> Option<Self> {
        let undo = route.undo_tables()?;
        Some(Self {
            database: undo.database,
            tables: undo.names(),
            route,
            caller,
            request_id,
            deadline,
        })
    }

    /// Runs the call's only job, with no more round trips than it would take without recording.
    pub async fn run(
        self,
        database: &Database,
        job: Job,
    ) -> Result<(QueryResult, Transaction), Failure> {
        let dialect = dialect_of(database)?;
        let Some(triggers) = dialect.installed_triggers() else {
            let mut transaction = self.begin(database).await?;
            let result = transaction.run_all(vec![job], More::MayFollow).await?.pop();
            self.finish(database, &mut transaction).await?;
            return Ok((result.ok_or_else(no_result)?, transaction));
        };
        let capture = Capture::of_call(self.tables.clone());
        let mut jobs = vec![start_job(dialect, triggers, &capture, self.deadline), job];
        jobs.extend(self.finish_jobs(dialect, triggers));
        let mut transaction = database.begin(Role::Writer, self.deadline).await?;
        let results = transaction.run_all(jobs, More::None).await;
        let result = results.map_err(explain)?.into_iter().nth(1);
        Ok((result.ok_or_else(no_result)?, transaction))
    }

    /// Begins a writer's transaction whose changes are captured.
    pub async fn begin(&self, database: &Database) -> Result<Transaction, Failure> {
        begin(database, self.tables.clone(), self.deadline).await
    }

    /// Stores the record. The transaction must change nothing after this.
    pub async fn finish(
        &self,
        database: &Database,
        transaction: &mut Transaction,
    ) -> Result<(), Failure> {
        let dialect = dialect_of(database)?;
        let jobs = match dialect.installed_triggers() {
            Some(triggers) => self.finish_jobs(dialect, triggers),
            None => {
                let changes = transaction.recorder()?.take_changes().await?;
                let mut binder = Binder::new(dialect);
                let time = binder.value("time", &now().into());
                let changes = binder.value("changes", &json!(changes).to_string().into());
                vec![self.insert_job(&time, &changes, binder)]
            }
        };
        let stored = transaction.run_all(jobs, More::MayFollow).await;
        stored.map(drop).map_err(explain)
    }

    /// The server gives the time, because a call that has waited for a row is later than the call
    /// that held it.
    fn finish_jobs(
        &self,
        dialect: &'static dyn RecordingDialect,
        triggers: &InstalledTriggers,
    ) -> Vec<Job> {
        let fire = triggers.fire_deferred.into();
        vec![
            Binder::new(dialect).job(fire, Shape::Affected, Role::Writer, self.deadline),
            self.insert_job(triggers.clock, triggers.changes, Binder::new(dialect)),
        ]
    }

    /// `time` and `changes` are expressions.
    fn insert_job(&self, time: &str, changes: &str, mut binder: Binder) -> Job {
        let publication = self.route.publication.as_ref();
        let values: [Value; 5] = [
            self.request_id.into(),
            self.caller.name.as_deref().into(),
            json!(publication.map_or(&self.route.key, |tool| &tool.code)),
            json!(self.route.key),
            json!(self.tables).to_string().into(),
        ];
        let values = values.map(|value| binder.value("call", &value)).join(", ");
        let statement = format!(
            "INSERT INTO {CALLS_TABLE} (format, time, changes, id, caller, event, route, tables) \
            VALUES ({FORMAT}, {time}, {changes}, {values})"
        );
        binder.job(statement, Shape::Affected, Role::Writer, self.deadline)
    }
}

/// Fails if the changes of one of the tables cannot be captured.
pub(super) async fn begin(
    database: &Database,
    tables: Vec<String>,
    deadline: Deadline,
) -> Result<Transaction, Failure> {
    let dialect = dialect_of(database)?;
    let capture = Capture::of_call(tables);
    let Some(triggers) = dialect.installed_triggers() else {
        return database.begin_capture(capture, deadline).await;
    };
    let mut transaction = database.begin(Role::Writer, deadline).await?;
    let start = start_job(dialect, triggers, &capture, deadline);
    let started = transaction.run_all(vec![start], More::MayFollow).await;
    started.map_err(explain)?;
    Ok(transaction)
}

pub(super) fn start_job(
    dialect: &'static dyn RecordingDialect,
    triggers: &InstalledTriggers,
    capture: &Capture,
    deadline: Deadline,
) -> Job {
    let mut binder = Binder::new(dialect);
    let tables = capture.tables.as_ref().map(|all| json!(all).to_string());
    for value in [json!(tables), json!(capture.rows), json!(capture.bytes)] {
        binder.value("tables", &value);
    }
    binder.job(
        triggers.start.into(),
        Shape::Affected,
        Role::Writer,
        deadline,
    )
}

fn dialect_of(database: &Database) -> Result<&'static dyn RecordingDialect, Failure> {
    let dialect = database.dialect().recording();
    dialect.ok_or_else(|| Failure::internal("this database records no rows"))
}

/// An error that names one of the gateway's own functions or tables is not the route's fault.
fn explain(failure: Failure) -> Failure {
    match failure {
        Failure::Internal { cause } if cause.contains(OWN_NAME) => {
            let cause = match cause.strip_prefix(&format!("{OWN_NAME}: ")) {
                Some(problem) => problem.into(),
                None => format!("{cause}; run the script that `routegate export triggers` prints"),
            };
            RecordingError::Unavailable { cause }.into()
        }
        other => other,
    }
}

fn no_result() -> Failure {
    Failure::internal("a job gave no result")
}
