//! Implements the store's traits for an OData service. Their documentation is in `objects::store`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::Base;
use super::draft::{self, Draft};
use super::write::{Report, Writer, subject_of};
use crate::call::{DataError, Failure};
use crate::objects::model::{Column, Entity, ObjectState, Row, Section, Version};
use crate::objects::rules::line_changes::LineChanges;
use crate::objects::rules::scope::{Restriction, Scope};
use crate::objects::store::{
    AttemptWrites, Drift, ObjectChange, ObjectStore, Saved, UndoStore, UnsettledWrite,
    VersionedWrite,
};
use crate::plan::DataTool;
use crate::sources::odata::is_empty;
use crate::store::history::{History, Subject};
use crate::store::now;

pub struct ODataStore<'a> {
    writer: Writer<'a>,
    purpose: Purpose,
    /// The object that the tool works on.
    draft: Option<Draft>,
    /// The versions that a preview has not stored, the oldest first.
    previewed: HashMap<Subject, Vec<Version>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    /// The caller may come back with the number of the version that it has read. That number tells
    /// two states apart only if the first is stored.
    ReadBeforeWrite,
    Write,
    /// Writes are worked out, and neither sent nor stored.
    Preview,
}

impl<'a> ODataStore<'a> {
    pub fn new(base: Base<'a>, history: History<'a>, purpose: Purpose) -> Self {
        Self {
            writer: Writer::new(base, history),
            purpose,
            draft: None,
            previewed: HashMap::new(),
        }
    }

    pub fn report(&self) -> &Report {
        &self.writer.report
    }

    /// Finds out what became of the writes by `user` whose answers were lost. Those that were made
    /// get their versions, and the others are returned.
    pub async fn settle_writes(
        &mut self,
        user: &str,
        since: i64,
    ) -> Result<Vec<UnsettledWrite>, Failure> {
        self.writer.settle_writes(user, since).await
    }

    /// Makes the object the draft, unless it is that already.
    async fn load(&mut self, entity: &Entity, key: &Row) -> Result<&mut Draft, Failure> {
        let subject = subject_of(entity, key);
        let draft = match self.draft.take().filter(|draft| draft.subject == subject) {
            Some(draft) => draft,
            None => {
                let state = self.current_state(entity, key, &subject).await?;
                // The service may spell the key differently from the caller.
                let spelled = state.as_ref().map_or(key, |state| &state.row);
                Draft {
                    subject: subject_of(entity, spelled),
                    state,
                    has_new_links: false,
                    posting: None,
                }
            }
        };
        Ok(self.draft.insert(draft))
    }

    async fn current_state(
        &self,
        entity: &Entity,
        key: &Row,
        subject: &Subject,
    ) -> Result<Option<ObjectState>, Failure> {
        if let Some(version) = self.previewed.get(subject).and_then(|all| all.last()) {
            return version.state();
        }
        let read_at = now();
        let found = self.writer.base.find(entity, key).await?;
        let state = found.map(|found| found.state);
        let key = state.as_ref().map_or(key, |state| &state.row);
        let settling = self.writer.settle(entity, key, state.as_ref(), read_at);
        settling.await?;
        Ok(state)
    }

    fn start_new(&mut self, entity: &Entity, row: Row) -> Row {
        let row = draft::new_row(&entity.head, row, self.writer.base.schema.protocol);
        let mut state = ObjectState::of_row(entity, row);
        for section in &entity.sections {
            state.sections.insert(section.name.clone(), Vec::new());
        }
        let identity = state.identity(entity);
        self.draft = Some(Draft {
            subject: subject_of(entity, &identity),
            state: Some(state),
            has_new_links: true,
            posting: None,
        });
        identity
    }

    fn draft(&mut self) -> Result<&mut Draft, Failure> {
        let draft = self.draft.as_mut();
        draft.ok_or_else(|| Failure::internal("an object is changed before it is read"))
    }

    async fn preview(
        &mut self,
        entity: &Entity,
        change: ObjectChange<'_>,
    ) -> Result<Saved, Failure> {
        let identity = change.identity(entity)?;
        let latest = self.versions(entity, &identity, i64::MAX, 1).await?;
        let versions =
            Version::of_write(latest.first(), change.author, change.before, change.after)?;
        let version = versions.last().map_or(0, |written| written.number);
        let previewed = self.previewed.entry(subject_of(entity, &identity));
        previewed.or_default().extend(versions);
        Ok(Saved {
            version,
            state: None,
            altered: Vec::new(),
        })
    }
}

impl ObjectStore for ODataStore<'_> {
    /// A write locks its object when it is saved, and then checks that the object has not changed.
    async fn lock(&mut self, _: &Entity) -> Result<(), Failure> {
        self.draft = None;
        Ok(())
    }

    async fn read(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<ObjectState>, Failure> {
        let read_at = now();
        let base = self.writer.base;
        // A caller may leave out a part of the key that the scope decides.
        let mut key = key.clone();
        scope.fill(&mut key);
        let draft = self.load(entity, &key).await?;
        let Some(state) = &mut draft.state else {
            return Ok(None);
        };
        if std::mem::take(&mut draft.has_new_links) {
            state.scope = base.follow_paths(entity, &state.row).await?;
        }
        if !scope.admits_current(state) {
            return Ok(None);
        }
        let state = state.clone();
        if self.purpose == Purpose::ReadBeforeWrite {
            self.writer.keep_found(entity, &state, read_at).await?;
        }
        Ok(Some(state))
    }

    async fn links_in_scope(
        &mut self,
        restriction: &Restriction,
        links: &[Value],
    ) -> Result<Vec<Value>, Failure> {
        self.writer.base.links_in_scope(restriction, links).await
    }

    async fn exists(&mut self, entity: &Entity, identity: &Row) -> Result<bool, Failure> {
        Ok(self.load(entity, identity).await?.state.is_some())
    }

    async fn create(&mut self, entity: &Entity, row: Row) -> Result<Row, Failure> {
        Ok(self.start_new(entity, row))
    }

    async fn update(
        &mut self,
        entity: &Entity,
        _: &ObjectState,
        mut changes: Row,
        reset: &[&Column],
    ) -> Result<(), Failure> {
        let protocol = self.writer.base.schema.protocol;
        changes.extend(draft::defaults(reset, protocol));
        let draft = self.draft()?;
        draft.has_new_links |= changes.keys().any(|name| entity.is_link(name));
        if let Some(state) = &mut draft.state {
            draft::change_row(&mut state.row, &entity.head, changes, protocol);
        }
        Ok(())
    }

    async fn replace_lines(
        &mut self,
        section: &Section,
        mut changes: LineChanges<'_>,
    ) -> Result<(), Failure> {
        let base = self.writer.base;
        if changes.are_restored {
            base.drop_taken_keys(section, &mut changes.added).await?;
        }
        let lines = draft::new_lines(section, changes, base.schema.protocol);
        if let Some(state) = &mut self.draft()?.state {
            state.sections.insert(section.name.clone(), lines);
        }
        Ok(())
    }

    /// DELETE destroys an object of 1C at once, whatever refers to it.
    async fn delete(&mut self, entity: &Entity, _: &Row) -> Result<(), Failure> {
        if entity.writing_tool() != Some(DataTool::WriteInformationRegister) {
            return Err(DataError::NotMarkable(entity.name()).into());
        }
        self.draft()?.state = None;
        Ok(())
    }

    /// The movements are not known yet. But a register usually takes a dimension from the document's
    /// field of the same name, so a document with another scope's value there is refused at once.
    async fn post(&mut self, _: &Entity, _: &Row, scopes: &[Scope]) -> Result<(), Failure> {
        let base = self.writer.base;
        if let Some(state) = &self.draft()?.state
            && scopes.iter().any(Scope::is_limited)
        {
            // A line with an empty field follows its document.
            let filled = |row: &Row| -> Row {
                let fields = row.clone().into_iter();
                fields.filter(|(_, value)| !is_empty(value)).collect()
            };
            let lines = state.sections.values().flatten().map(filled);
            let rows: Vec<_> = lines.chain([state.row.clone()]).collect();
            for scope in scopes {
                let scope = base.with_links_of(scope, &rows).await?;
                rows.iter().try_for_each(|row| scope.check(row))?;
            }
        }
        self.draft()?.posting = Some(scopes.into());
        Ok(())
    }

    /// The service removes the movements when the draft loses its flag, and replaces them when the
    /// document is posted again.
    async fn unpost(&mut self, _: &Entity, _: &Row) -> Result<(), Failure> {
        Ok(())
    }

    async fn has_movements_outside(
        &mut self,
        document: &Entity,
        identity: &Row,
        register: &Entity,
        scope: &Scope,
    ) -> Result<bool, Failure> {
        let base = self.writer.base;
        base.has_movements_outside(document, identity, register, scope)
            .await
    }

    async fn require_unused_key(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        if self.exists(entity, row).await? {
            return Err(DataError::KeyTaken(entity.name()).into());
        }
        Ok(())
    }

    async fn recreate(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        self.start_new(entity, row.clone());
        Ok(())
    }

    /// The row and its lines are sent in one request.
    async fn reapply(&mut self, _: &Entity, _: &Row, _: Row) -> Result<(), Failure> {
        Ok(())
    }

    async fn versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        last: i64,
        count: usize,
    ) -> Result<Vec<Version>, Failure> {
        let subject = subject_of(entity, identity);
        let stored = self.writer.versions(&subject, last, count).await?;
        let previewed = self.previewed.get(&subject).into_iter().flatten().rev();
        let previewed = previewed.filter(|version| version.number <= last).cloned();
        Ok(previewed.chain(stored).take(count).collect())
    }

    async fn save(&mut self, entity: &Entity, change: ObjectChange<'_>) -> Result<Saved, Failure> {
        let posting = self.draft.take().and_then(|draft| draft.posting);
        let steps = self
            .writer
            .prepare(entity, &change, posting.is_some())
            .await?;
        if self.purpose == Purpose::Preview {
            return self.preview(entity, change).await;
        }
        let register_scopes = posting.unwrap_or_default();
        Box::pin(self.writer.send(entity, change, steps, &register_scopes)).await
    }
}

impl UndoStore for ODataStore<'_> {
    async fn writes_of(
        &mut self,
        user: &str,
        period: RangeInclusive<i64>,
    ) -> Result<Vec<VersionedWrite>, Failure> {
        let history = self.writer.history;
        history.writes_of(user, period, Version::UNDO).await
    }

    /// Once a request has left, no failure ends the undo, because its report must tell what was done.
    async fn attempt<T>(
        &mut self,
        _: &'static str,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<Result<T, Failure>, Failure> {
        self.writer.renew_deadline();
        let draft = self.draft.clone();
        match work(self).await {
            Ok(value) => Ok(Ok(value)),
            Err(failure) if failure.status() < 500 || self.report().may_have_changed_data() => {
                self.draft = draft;
                Ok(Err(failure))
            }
            Err(failure) => Err(failure),
        }
    }

    /// A draft takes every change. What the service drops is found when the draft is saved.
    async fn verify_attempt(&mut self) -> Result<AttemptWrites, Failure> {
        Ok(AttemptWrites::AllApplied)
    }

    /// No version has movements, because only the service can write them.
    async fn restore_movements(&mut self, register: &Entity, _: &[Row]) -> Result<(), Failure> {
        Err(DataError::ChangedOnlyByPosting(register.name()).into())
    }

    /// Only records are deleted, and they own no rows.
    async fn has_leftovers(&mut self, _: &Entity, _: &Row) -> Result<bool, Failure> {
        Ok(false)
    }

    async fn are_stamps(&mut self, drift: Drift<'_>) -> Result<bool, Failure> {
        let head = &drift.entity.head;
        let mut names = drift.earlier_values.keys();
        Ok(names.all(|name| head.column(name).is_some_and(Column::is_generated)))
    }

    /// No request finds what refers to an object. 1C checks that itself before it deletes one that
    /// is marked.
    async fn require_unreferenced(&mut self, _: &Entity, _: &Row) -> Result<(), Failure> {
        Ok(())
    }
}
