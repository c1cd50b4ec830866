//! Goes through the writes of an undo, and decides which of them share a transaction.
//!
//! At most one transaction is open at a time. So an undo never waits for a lock of its own, even
//! if two sources name one database.

use serde_json::Value;

use super::handler::Runnable;
use super::list::List;
use super::transaction::{try_part, try_writes};
use super::write::Write;
use super::{MAX_UNSPLIT_WRITES, PART_SIZE, is_interrupted, long_preview, versions};
use crate::call::Failure;
use crate::handlers::data::Access;
use crate::handlers::{Call, Effect};
use crate::objects::odata::Purpose;
use crate::plan::{Operation, SourceId};
use crate::runtime::DataSource;
use crate::sources::sql::Transaction;
use crate::store::WriteOutcome;
use crate::writes::stamps::Stamps;
use crate::writes::undo::report::SKIP;

const OUTAGE_STATUSES: [u16; 2] = [503, 504];

pub struct Pass<'a> {
    call: &'a Call<'a>,
    list: &'a List,
    /// What has become of the undo so far.
    outcome: WriteOutcome,
    stamps: Stamps,
    /// The sources at which a part has failed. To go on there would undo writes out of their order.
    stopped: Vec<SourceId>,
}

impl<'a> Pass<'a> {
    pub fn new(call: &'a Call<'a>, list: &'a List) -> Self {
        Self {
            call,
            list,
            outcome: WriteOutcome::NotMade,
            stamps: Stamps::default(),
            stopped: Vec::new(),
        }
    }

    /// Returns the database, if the whole undo can be one transaction.
    pub fn only_database(&self) -> Option<usize> {
        let mut parts = self.runs();
        let first = parts.next()?.first().filter(|write| !write.is_handled())?;
        match self.source_of(first)? {
            SourceId::Database(index) => {
                (parts.next().is_none() && !self.is_large()).then_some(index)
            }
            SourceId::Service(_) | SourceId::Server(_) => None,
        }
    }

    /// Tries all the writes of each source together, and keeps nothing.
    pub async fn preview(&mut self) -> Result<Vec<Value>, Failure> {
        let mut groups: Vec<Vec<&Write>> = Vec::new();
        for write in &self.list.writes {
            let has_its_source =
                |group: &&mut Vec<&Write>| self.source_of(group[0]) == self.source_of(write);
            match groups.iter_mut().find(has_its_source) {
                Some(group) => group.push(write),
                None => groups.push(vec![write]),
            }
        }
        self.run_all(groups, false).await
    }

    /// Undoes the writes in their order, and commits each part before the next begins.
    pub async fn apply(&mut self) -> Result<Vec<Value>, Failure> {
        let runs = self.runs().map(Vec::from_iter).collect();
        self.run_all(runs, true).await
    }

    pub fn effect(&self) -> Effect {
        self.outcome.into()
    }

    /// The pipeline commits a transaction on the route's own source, as it does for any write.
    pub async fn commit_or_hand_over(
        &mut self,
        database: usize,
        transaction: Transaction,
    ) -> Result<Effect, Failure> {
        let own_sources = self
            .call
            .route
            .operation()
            .sources(&self.call.snapshot.plan);
        if own_sources.contains(&SourceId::Database(database)) {
            return Ok(Effect::Uncommitted(transaction));
        }
        self.commit(database, transaction).await?;
        Ok(self.effect())
    }

    fn is_large(&self) -> bool {
        self.list.writes.len() > MAX_UNSPLIT_WRITES
    }

    /// Returns the runs of neighbouring writes that are undone together.
    fn runs(&self) -> impl Iterator<Item = &'a [Write]> {
        let writes = &self.list.writes;
        writes.chunk_by(|one, next| {
            !one.is_handled() && !next.is_handled() && self.source_of(one) == self.source_of(next)
        })
    }

    fn source_of(&self, write: &Write) -> Option<SourceId> {
        write.source(&self.call.snapshot.plan)
    }

    /// A failure is returned only if there is nothing else to report. Otherwise it becomes the
    /// reason of the writes that it has stopped.
    async fn run_all(
        &mut self,
        parts: Vec<Vec<&Write>>,
        applies: bool,
    ) -> Result<Vec<Value>, Failure> {
        self.stamps = Stamps::default();
        self.stopped.clear();
        let mut rows = Vec::new();
        for part in &parts {
            let start = rows.len();
            let source = self.source_of(part[0]);
            if !is_interrupted(self.call)
                && !source.is_some_and(|source| self.stopped.contains(&source))
                && let Err(failure) = self.run_part(part, applies, &mut rows).await
            {
                if parts.len() == 1 && !self.outcome.may_have_changed_data() {
                    return Err(failure);
                }
                self.stopped.extend(source);
                if !is_interrupted(self.call)
                    || WriteOutcome::of_failure(&failure).may_have_changed_data()
                {
                    let failed = &part[rows.len() - start..];
                    rows.extend(failed.iter().map(|it| it.failed_row(self.call, &failure)));
                }
            }
            let unreached = &part[rows.len() - start..];
            rows.extend(unreached.iter().map(|it| it.unreached_row(self.call)));
        }
        Ok(rows)
    }

    /// Adds the rows of the writes that are settled, even if it then fails.
    async fn run_part(
        &mut self,
        writes: &[&Write],
        applies: bool,
        rows: &mut Vec<Value>,
    ) -> Result<(), Failure> {
        if self.call.deadline.has_passed() {
            return Err(self.call.deadline.failure());
        }
        let source = self.source_of(writes[0]);
        match source.filter(|_| !(applies && writes[0].is_handled())) {
            Some(SourceId::Database(index)) if !applies && writes.len() > PART_SIZE => {
                let database = &self.call.snapshot.databases[index];
                let previewing =
                    long_preview::preview(self.call, &self.list.user, database, writes);
                rows.extend(Box::pin(previewing).await?);
                Ok(())
            }
            Some(SourceId::Database(index)) => {
                Box::pin(self.on_database(index, writes, applies, rows)).await
            }
            Some(service) => Box::pin(self.on_odata(service, writes, applies, rows)).await,
            None => {
                for write in writes {
                    rows.push(Box::pin(self.by_handler(write, applies)).await?);
                }
                Ok(())
            }
        }
    }

    async fn on_database(
        &mut self,
        index: usize,
        mut writes: &[&Write],
        applies: bool,
        rows: &mut Vec<Value>,
    ) -> Result<(), Failure> {
        let (call, list) = (self.call, self.list);
        let database = &call.snapshot.databases[index];
        loop {
            let (tried, transaction) = if applies && self.is_large() {
                Box::pin(try_part(
                    call,
                    &list.user,
                    database,
                    writes,
                    &mut self.stamps,
                ))
                .await?
            } else {
                Box::pin(try_writes(
                    call,
                    &list.user,
                    database,
                    writes,
                    &mut self.stamps,
                ))
                .await?
            };
            let (part, rest) = writes.split_at(tried.len());
            if !applies || tried.iter().all(|row| row["action"] == SKIP) {
                drop(transaction);
            } else if let Err(failure) = self.commit(index, transaction).await {
                if !self.outcome.may_have_changed_data() {
                    return Err(failure);
                }
                // Only this part may have been made, and not the rest.
                rows.extend(part.iter().map(|write| write.failed_row(call, &failure)));
                self.stopped.push(SourceId::Database(index));
                return Ok(());
            }
            rows.extend(tried);
            if rest.is_empty() {
                return Ok(());
            }
            writes = rest;
            database.give_way().await;
        }
    }

    /// Runs or previews a handler in a transaction of its own.
    async fn by_handler(&mut self, write: &Write, applies: bool) -> Result<Value, Failure> {
        let Write::Handled(record) = write else {
            return Err(Failure::NoRoute);
        };
        let handler = match Runnable::of(self.call, record).await? {
            Ok(handler) => handler,
            Err(skipped) => return Ok(skipped),
        };
        let result = if applies {
            let (outcome, result) = handler.apply().await;
            for source in handler.steps.written_sources(&self.call.snapshot.plan) {
                self.note(source, outcome).await;
            }
            result
        } else if let Some(row) = handler.untried_row().await? {
            Ok(row)
        } else {
            handler.preview(&mut None).await
        };
        // A handler with a fault of its own must not keep every earlier write from being undone.
        if let Err(failure) = &result
            && OUTAGE_STATUSES.contains(&failure.status())
        {
            let source = self.source_of(write);
            self.stopped.extend(source);
        }
        Ok(result.unwrap_or_else(|failure| write.refused_or_failed_row(self.call, &failure)))
    }

    async fn on_odata(
        &mut self,
        service: SourceId,
        writes: &[&Write],
        applies: bool,
        rows: &mut Vec<Value>,
    ) -> Result<(), Failure> {
        let Some(DataSource::OData(source)) = &self.call.snapshot.data_source else {
            return Err(Failure::NoRoute);
        };
        let access = Access::for_undo(self.call, source, &self.list.user).await?;
        let rules = versions::rules(self.call, access.model(), &self.list.user);
        let mut store = access.store(match applies {
            true => Purpose::Write,
            false => Purpose::Preview,
        });
        let undoing = async {
            for write in writes.iter().take_while(|_| !is_interrupted(self.call)) {
                let Write::Version(write) = write else {
                    return Err(Failure::NoRoute);
                };
                rows.push(rules.run(&mut store, write, &mut Stamps::default()).await?);
            }
            Ok(())
        };
        let result = undoing.await;
        self.note(service, store.report().outcome()).await;
        result
    }

    async fn commit(&mut self, database: usize, transaction: Transaction) -> Result<(), Failure> {
        let result = transaction.commit().await;
        let outcome = WriteOutcome::of(&result);
        self.note(SourceId::Database(database), outcome).await;
        result
    }

    /// Adds what one part has done at `source` to the outcome of the whole undo.
    async fn note(&mut self, source: SourceId, outcome: WriteOutcome) {
        if outcome.may_have_changed_data() && self.outcome != WriteOutcome::Made {
            self.outcome = outcome;
        }
        let snapshot = self.call.snapshot;
        let name = snapshot.plan.source_name(source);
        let timeout = snapshot.plan.limits.timeout;
        snapshot.state.expire_cache(name, outcome, timeout).await;
    }
}
