//! The seam between the business-data tools and the place where objects are stored.
//!
//! The code above this seam checks input and rights, works out the caller's scope and hides values.
//! A store only reads and writes. It never sees the caller's rights, and it returns every column,
//! hidden ones included. The traits have no default methods, so a new store must decide about each
//! operation.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

use super::model::{Author, Column, Entity, ObjectState, Row, Section, Version, pick_columns};
use super::rules::line_changes::LineChanges;
use super::rules::scope::{Restriction, Scope};
use crate::call::Failure;

/// One caller's unit of work on objects. The code that began it also commits it or drops it.
///
/// An `identity` holds the values of the columns in [`Entity::identity`]. The store compares values
/// with a [`Scope`] itself, because only the store knows which values it treats as equal.
pub trait ObjectStore {
    /// Makes other writers of this entity wait, if two of them could create the same object.
    async fn lock(&mut self, entity: &Entity) -> Result<(), Failure>;

    /// Returns the object that has the values of `key`, or `None` if no such object is in `scope`.
    ///
    /// A unit of work that writes also gets the object's movements, and locks the object.
    async fn read(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<ObjectState>, Failure>;

    /// Returns those of `links` from which the path of `restriction` leads to an allowed value.
    async fn links_in_scope(
        &mut self,
        restriction: &Restriction,
        links: &[Value],
    ) -> Result<Vec<Value>, Failure>;

    /// Returns whether the object exists in any scope.
    async fn exists(&mut self, entity: &Entity, identity: &Row) -> Result<bool, Failure>;

    /// Creates an object and returns its identity. The new object never takes over lines or
    /// movements that were left under its key.
    async fn create(&mut self, entity: &Entity, row: Row) -> Result<Row, Failure>;

    /// Writes `changes` to the object's own row, and gives the columns in `reset` their defaults.
    async fn update(
        &mut self,
        entity: &Entity,
        old: &ObjectState,
        changes: Row,
        reset: &[&Column],
    ) -> Result<(), Failure>;

    /// Applies `changes` to the lines that one object has in `section`.
    async fn replace_lines(
        &mut self,
        section: &Section,
        changes: LineChanges<'_>,
    ) -> Result<(), Failure>;

    /// Deletes the object and its lines. Refuses if other rows refer to them.
    async fn delete(&mut self, entity: &Entity, identity: &Row) -> Result<(), Failure>;

    /// Writes the movements of a document that has none. It does not set the `posted` flag.
    ///
    /// `scopes` holds one scope for each register that the document moves, in order. The store must
    /// fail with [`Scope::refusal`] if a new movement is outside the scope of its register.
    async fn post(
        &mut self,
        document: &Entity,
        identity: &Row,
        scopes: &[Scope],
    ) -> Result<(), Failure>;

    /// Removes the movements of a document. It does not clear the `posted` flag.
    async fn unpost(&mut self, document: &Entity, identity: &Row) -> Result<(), Failure>;

    /// Returns whether the document has a movement in `register` that is outside `scope`.
    async fn has_movements_outside(
        &mut self,
        document: &Entity,
        identity: &Row,
        register: &Entity,
        scope: &Scope,
    ) -> Result<bool, Failure>;

    /// Refuses if another object, or leftover lines or movements, use the key in `row`.
    async fn require_unused_key(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure>;

    /// Creates a deleted object again from its stored `row`, under the identity that it had.
    async fn recreate(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure>;

    /// Writes those of `values` that the object's own row no longer holds. Writing the lines may
    /// have changed them, for example through a trigger that maintains a total.
    async fn reapply(
        &mut self,
        entity: &Entity,
        identity: &Row,
        values: Row,
    ) -> Result<(), Failure>;

    /// Returns at most `count` versions whose number is at most `last`, the latest first.
    async fn versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        last: i64,
        count: usize,
    ) -> Result<Vec<Version>, Failure>;

    /// Ends the write of one object, and stores its version.
    ///
    /// A store that has no transactions sends nothing before this. Until then it keeps a draft, which
    /// `read` returns. If it fails after a request has left, the failure says what stands.
    async fn save(&mut self, entity: &Entity, change: ObjectChange<'_>) -> Result<Saved, Failure>;
}

/// What one write does to one object. A state of `None` is an object that does not exist.
pub struct ObjectChange<'a> {
    pub author: Author,
    pub before: Option<&'a ObjectState>,
    /// The object as `read` has returned it after the write.
    pub after: Option<&'a ObjectState>,
    /// The scope that the object must stay in.
    pub scope: &'a Scope,
}

/// The end of a write.
pub struct Saved {
    /// The number of the write's version.
    pub version: i64,
    /// The object, if saving may have changed it further.
    pub state: Option<ObjectState>,
    /// The visible fields in which the store has kept another value than it was given.
    pub altered: Vec<String>,
}

impl<'a> ObjectChange<'a> {
    /// Returns the object's own row after the write, or before it if the write deletes it.
    pub fn row(&self) -> Result<&'a Row, Failure> {
        let state = self.after.or(self.before).ok_or(Failure::NothingChanged)?;
        Ok(&state.row)
    }

    pub fn identity(&self, entity: &Entity) -> Result<Row, Failure> {
        Ok(pick_columns(self.row()?, &entity.identity))
    }
}

/// The further operations that undo needs. No tool of an agent uses them.
pub trait UndoStore: ObjectStore {
    /// Returns the writes that `user` has made in this period, the latest first. Times are in
    /// microseconds since 1970.
    async fn writes_of(
        &mut self,
        user: &str,
        period: RangeInclusive<i64>,
    ) -> Result<Vec<VersionedWrite>, Failure>;

    /// Runs `work`, and rolls its changes back if it is refused. A refusal is a failure with a
    /// status below 500.
    ///
    /// The inner error is that refusal. The outer error ends the whole unit of work. Attempts that
    /// are nested have different names.
    async fn attempt<T>(
        &mut self,
        name: &'static str,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<Result<T, Failure>, Failure>;

    /// Runs the checks that would otherwise wait for the commit, and reports on the writes of the
    /// latest attempt.
    async fn verify_attempt(&mut self) -> Result<AttemptWrites, Failure>;

    /// Inserts stored movements as they were, without posting their document.
    async fn restore_movements(
        &mut self,
        register: &Entity,
        movements: &[Row],
    ) -> Result<(), Failure>;

    /// Returns whether lines or movements remain under the key of a deleted object.
    async fn has_leftovers(&mut self, entity: &Entity, identity: &Row) -> Result<bool, Failure>;

    /// Returns whether every column that has drifted is a stamp: a time of last change or a
    /// revision number that the store maintains by itself. It changes nothing.
    async fn are_stamps(&mut self, drift: Drift<'_>) -> Result<bool, Failure>;

    /// Refuses if other rows refer to the object. Objects that are marked for deletion do not
    /// count, and neither do their lines.
    async fn require_unreferenced(
        &mut self,
        entity: &Entity,
        identity: &Row,
    ) -> Result<(), Failure>;
}

/// A tool's write that has a version.
#[derive(Clone, Deserialize)]
pub struct VersionedWrite {
    /// The object's name at the time of the write.
    pub object: String,
    /// The object's identity, as the text of a JSON object.
    pub id: String,
    pub version: i64,
    /// The time of the write, in microseconds since 1970.
    pub time: i64,
    pub event: String,
    /// The number of the version that has undone it, if there is one.
    pub undone_by: Option<i64>,
}

/// A write whose answer was lost, and that has no version.
pub struct UnsettledWrite {
    pub object: String,
    pub identity: Row,
    /// The time of the write, in microseconds since 1970.
    pub time: i64,
    pub event: String,
    pub finding: Finding,
}

/// What is known of such a write.
#[derive(Clone, Copy)]
pub enum Finding {
    /// Its call may not have ended.
    Running,
    /// The object is as the write found it.
    NotSeen,
    /// The object has changed in a way that the write alone does not explain, or cannot be found.
    Unclear,
}

/// What became of the inserts and updates of an attempt that was not refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AttemptWrites {
    AllApplied,
    /// The store dropped a write with no error, as a trigger or a row policy can make it do.
    SomeIgnored,
}

/// The columns of an object's own row that have changed outside the gateway since a write.
pub struct Drift<'a> {
    pub entity: &'a Entity,
    pub current: &'a ObjectState,
    /// Each changed column, with a value that it had before.
    pub earlier_values: Row,
    /// The time of the write, in microseconds since 1970.
    pub write_time: i64,
    /// The columns that undoing the write would set.
    pub columns_to_set: Vec<String>,
}
