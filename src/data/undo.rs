//! Takes back one user's writes, the latest first, each as a new version.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Row;
use super::lines::Origin;
use super::model::Entity;
use super::posting::flag;
use super::scope::Scope;
use super::session::Session;
use super::state::{State, is_same_state};
use super::versions::{Change, Version};
use crate::call::{Failure, Language, phrase};
use crate::plan::{DataTool, Engine, VERSIONS_TABLE};
use crate::store::iso_time;

/// One write that has not been undone.
#[derive(Deserialize)]
struct Step {
    object: String,
    id: String,
    version: i64,
    time: i64,
    event: String,
}

enum Verdict {
    Reverted,
    Marked,
    Removed,
    Skipped(String),
}

impl Session<'_> {
    /// Says what became of each write. A preview is the same work, left uncommitted.
    ///
    /// The operator at the command line has the database itself. Anyone else is held to their own rights.
    pub async fn undo(&mut self, user: &str, since: i64, language: Language) -> Result<Vec<Value>, Failure> {
        let mut outcomes = Vec::new();
        for step in self.steps(user, since).await? {
            let identity: Row = serde_json::from_str(&step.id).map_err(Failure::internal)?;
            let entity = self.model.entities.iter().find(|entity| *entity.object.name == step.object);
            let entity = entity.filter(|entity| {
                identity.len() == entity.identity.len()
                    && entity.identity.iter().all(|name| identity.contains_key(name))
            });
            let is_allowed = match entity {
                Some(entity) if !self.caller.is_operator => self.may_take_back(entity, &identity, step.version).await?,
                _ => true,
            };
            let verdict = match entity {
                _ if !is_allowed => Verdict::Skipped(phrase!(
                    language,
                    "You may not change this object. `routegate undo` can take it back.",
                    "У вас нет прав на изменение этого объекта. Отменить запись может `routegate undo`."
                )),
                Some(entity) => self.try_step(entity, &identity, step.version, language).await?,
                None => Verdict::Skipped(phrase!(
                    language,
                    "The map no longer has this object, with this key.",
                    "В карте больше нет этого объекта с таким ключом."
                )),
            };
            let (action, reason) = match verdict {
                Verdict::Reverted => ("revert", None),
                Verdict::Marked => ("mark", None),
                Verdict::Removed => ("remove", None),
                Verdict::Skipped(reason) => ("skip", Some(reason)),
            };
            outcomes.push(json!({
                "time": iso_time(step.time),
                "event": step.event,
                "object": step.object,
                "id": entity.filter(|_| is_allowed).map(|entity| entity.shown_id(&identity)),
                "version": step.version,
                "action": action,
                "reason": reason,
            }));
        }
        Ok(outcomes)
    }

    async fn steps(&mut self, user: &str, since: i64) -> Result<Vec<Step>, Failure> {
        let mut binder = self.binder();
        let (user, since) = (binder.value("user", &user.into()), binder.value("since", &since.into()));
        let query = format!(
            "SELECT object, id, version, time, event FROM {VERSIONS_TABLE} v
            WHERE caller = {user} AND time >= {since} AND undoes IS NULL
              AND NOT EXISTS (SELECT 1 FROM {VERSIONS_TABLE} u WHERE u.object = v.object AND u.id = v.id AND u.undoes = v.version)
            ORDER BY time DESC, version DESC"
        );
        self.select(query, binder).await
    }

    /// The object must be in the caller's scope both as the write left it and as it was before.
    async fn may_take_back(&mut self, entity: &Entity, identity: &Row, number: i64) -> Result<bool, Failure> {
        let may_write = entity.object.posting.are_met(&self.caller.rights);
        let Some(scope) = self.scope(entity).ok().filter(|_| may_write) else { return Ok(false) };
        for number in [number, number - 1] {
            let state = self.version(entity, identity, number).await?.map(|version| version.state()).transpose()?;
            if state.flatten().is_some_and(|state| !scope.admits(&state.row)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A step that the database refuses is skipped, and leaves nothing behind.
    async fn try_step(
        &mut self,
        entity: &Entity,
        identity: &Row,
        number: i64,
        language: Language,
    ) -> Result<Verdict, Failure> {
        self.command("SAVEPOINT routegate_step").await?;
        let verdict = match self.step(entity, identity, number, language).await {
            Err(refusal) if refusal.status() < 500 => {
                self.command("ROLLBACK TO routegate_step").await?;
                Verdict::Skipped(self.model.concealed(entity, refusal).message(language))
            }
            other => other?,
        };
        self.command("RELEASE routegate_step").await?;
        Ok(verdict)
    }

    async fn step(
        &mut self,
        entity: &Entity,
        identity: &Row,
        number: i64,
        language: Language,
    ) -> Result<Verdict, Failure> {
        self.take_turn_at(entity).await?;
        let now = self.find(entity, identity, &Scope::default()).await?;
        let latest = self.latest_version(entity, identity).await?.ok_or(Failure::NoRow)?;
        let is_untouched = is_same_state(latest.state()?.as_ref(), now.as_ref());
        match self.standing(entity, identity, latest).await? {
            Some(standing) if is_untouched && standing.version == number => {}
            Some(Version { caller: Some(user), version, .. }) if is_untouched => {
                return Ok(Verdict::Skipped(phrase!(
                    language,
                    "Version {version}, by {user}, came after it.",
                    "После неё записана версия {version}, автор {user}."
                )));
            }
            _ => {
                return Ok(Verdict::Skipped(phrase!(
                    language,
                    "Another program has changed the object since.",
                    "С тех пор объект изменила другая программа."
                )));
            }
        }

        let earlier =
            self.version(entity, identity, number - 1).await?.map(|version| version.state()).transpose()?.flatten();
        let (wanted, verdict) = match (earlier, &now) {
            (None, Some(created)) => uncreated(entity, created),
            (earlier, _) => (earlier, Verdict::Reverted),
        };
        self.revert(entity, identity, now.as_ref(), wanted.as_ref()).await?;
        if self.model.engine == Engine::Postgres {
            // Otherwise this step's fault would show only at the commit, and fail every other.
            self.command("SET CONSTRAINTS ALL IMMEDIATE").await?;
            self.command("SET CONSTRAINTS ALL DEFERRED").await?;
        }
        let after = self.find(entity, identity, &Scope::default()).await?;
        let change =
            Change { before: now.as_ref(), after: after.as_ref(), event: DataTool::Undo, undoes: Some(number) };
        self.store(entity, change).await.map(|_| verdict)
    }

    /// The latest write that is neither an undo nor undone.
    async fn standing(&mut self, entity: &Entity, identity: &Row, latest: Version) -> Result<Option<Version>, Failure> {
        let mut standing = Some(latest);
        while let Some(undone) =
            standing.as_ref().and_then(|version| version.undoes.filter(|undone| *undone < version.version))
        {
            standing = self.version(entity, identity, undone - 1).await?;
        }
        Ok(standing)
    }

    /// Movements are put back as they were, and not worked out anew from data that may have changed.
    async fn revert(
        &mut self,
        entity: &Entity,
        identity: &Row,
        now: Option<&State>,
        wanted: Option<&State>,
    ) -> Result<(), Failure> {
        let has_moves = |state: &State| state.movements.values().any(|rows| !rows.is_empty());
        let moves = !now
            .zip(wanted)
            .is_some_and(|(now, wanted)| now.has_same_movements(wanted) && now.sections == wanted.sections)
            && now.into_iter().chain(wanted).any(has_moves);
        if moves {
            self.remove_movements(entity, identity).await?;
        }
        let Some(wanted) = wanted else {
            for section in &entity.sections {
                self.delete(&section.lines, &section.owned_by(entity, identity)).await?;
            }
            return self.delete(&entity.head, identity).await;
        };
        self.put_back(entity, now, wanted, Origin::Undo).await?;
        for register in self.model.registers(entity).filter(|_| moves) {
            self.reinsert(&register.head, wanted.movements.get(&register.name()).cloned().unwrap_or_default()).await?;
        }
        Ok(())
    }
}

/// What is left of an object whose creation is taken back.
fn uncreated(entity: &Entity, created: &State) -> (Option<State>, Verdict) {
    let mut left = State { movements: Default::default(), ..created.clone() };
    if let Some(constant) = &entity.constant {
        // Its row may hold other constants by now.
        left.row.insert(constant.clone(), Value::Null);
        return (Some(left), Verdict::Reverted);
    }
    let Some(mark) = flag(entity.deletion_mark.as_ref(), true) else { return (None, Verdict::Removed) };
    left.row.extend(flag(entity.posted.as_ref(), false).into_iter().chain([mark]));
    (Some(left), Verdict::Marked)
}
