//! Keeps one transaction for each database that the steps use.

use crate::call::Failure;
use crate::handlers::Call;
use crate::plan::{Step, Steps};
use crate::sources::sql::{Job, More, QueryResult, Role, Transaction};

pub struct Transactions<'a> {
    steps: &'a Steps,
    call: &'a Call<'a>,
    /// Each open transaction, after the index of its database.
    open: Vec<(usize, Transaction)>,
}

impl<'a> Transactions<'a> {
    pub fn new(steps: &'a Steps, call: &'a Call<'a>) -> Self {
        Self {
            steps,
            call,
            open: Vec::new(),
        }
    }

    /// Makes the steps of the written database work in a transaction that is already open.
    pub fn adopt(&mut self, transaction: Option<Transaction>) {
        self.open
            .extend(self.steps.written_database.zip(transaction));
    }

    /// Runs the job in its database's transaction. The first job begins that.
    pub async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        let database = job.sql.database;
        let role = if self.steps.written_database == Some(database) {
            Role::Writer
        } else {
            Role::Reader
        };
        let transaction = match self.open.iter().position(|(open, _)| *open == database) {
            Some(index) => &mut self.open[index].1,
            None => {
                let source = &self.call.snapshot.databases[database];
                let begun = match self.call.recording() {
                    Some(recording) if recording.database == database => {
                        Box::pin(recording.begin(source)).await?
                    }
                    _ => source.begin(role, job.deadline).await?,
                };
                &mut self.open.push_mut((database, begun)).1
            }
        };
        transaction.run(Job { role, ..job }, More::MayFollow).await
    }

    /// Fails if the route's rows cannot be recorded, before a step sends a write that would stay.
    pub async fn check_recording(&self) -> Result<(), Failure> {
        if let Some(recording) = self.call.recording()
            && self.steps.sends_write()
        {
            Box::pin(recording.begin(&self.call.snapshot.databases[recording.database])).await?;
        }
        Ok(())
    }

    /// Stores the rows that the steps have changed, if the route records them.
    pub async fn finish_recording(&mut self) -> Result<(), Failure> {
        if let Some(recording) = self.call.recording()
            && let Some((database, transaction)) = self
                .open
                .iter_mut()
                .find(|(open, _)| *open == recording.database)
        {
            Box::pin(recording.finish(&self.call.snapshot.databases[*database], transaction))
                .await?;
        }
        Ok(())
    }

    /// Gives back the connections that only read, and that no step after this one needs.
    pub fn end_reads_after(&mut self, step: &Step) {
        let steps = self.steps;
        let later = &steps.all[step.name.number..];
        self.open.retain(|(database, _)| {
            let mut sql = later.iter().filter_map(Step::sql);
            steps.written_database == Some(*database) || sql.any(|sql| sql.database == *database)
        });
    }

    pub fn met_changed_table(&self) -> bool {
        self.open.iter().any(|(_, open)| open.met_changed_table())
    }

    /// Returns the transaction to commit, unless every step of its database was skipped.
    pub fn into_written(self) -> Option<Transaction> {
        let mut open = self.open.into_iter();
        let written = open.find(|(database, _)| self.steps.written_database == Some(*database));
        Some(written?.1)
    }
}
