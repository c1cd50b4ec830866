//! Takes back one user's writes, the latest first, each as a new version.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Row;
use super::later_changes::LaterChange;
use super::lines::Origin;
use super::model::{Entity, Section};
use super::posting::flag;
use super::read_back::{Kept, kept_columns};
use super::rows::require_stored_whole;
use super::scope::Scope;
use super::session::Session;
use super::state::State;
use super::value::is_set;
use super::versions::Change;
use crate::call::{Failure, Language, Refusal, phrase};
use crate::diagnostic::quoted_list;
use crate::plan::{DataTool, VERSIONS_TABLE};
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Revert,
    Mark,
    Remove,
}

enum Verdict {
    /// `kept` names the columns in which the database has kept values of its own.
    Done {
        action: Action,
        kept: Vec<String>,
    },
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
                Verdict::Done { action, kept } => (action.name(), remark(&kept, language)),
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

    /// The object and its movements must be in the caller's scope, both as the write left it and as it was before.
    async fn may_take_back(&mut self, entity: &Entity, identity: &Row, number: i64) -> Result<bool, Failure> {
        let may_write = entity.object.writing.are_met(&self.caller.rights);
        let may_post = entity.object.posting.are_met(&self.caller.rights);
        let Some(scope) = self.scope(entity).ok().filter(|_| may_write) else { return Ok(false) };
        for number in [number, number - 1] {
            let state = self.version(entity, identity, number).await?.map(|version| version.state()).transpose()?;
            let Some(state) = state.flatten() else { continue };
            let is_in_scope = |register: &Entity| {
                state.movements_in(register).iter().all(|row| self.scope(register).is_ok_and(|scope| scope.admits(row)))
            };
            let is_posted = is_set(entity.posted.as_ref(), &state.row) || state.has_movements();
            if is_posted && !may_post || !scope.admits(&state.row) || !self.model.registers(entity).all(is_in_scope) {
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
        match self.later_change(entity, identity, now.as_ref(), number).await? {
            None => {}
            Some(LaterChange::ByUser { user, version }) => {
                return Ok(Verdict::Skipped(phrase!(
                    language,
                    "Version {version}, by {user}, came after it.",
                    "После неё записана версия {version}, автор {user}."
                )));
            }
            Some(LaterChange::ByAnotherProgram) => {
                return Ok(Verdict::Skipped(phrase!(
                    language,
                    "Another program has changed the object since.",
                    "С тех пор объект изменила другая программа."
                )));
            }
        }

        let earlier =
            self.version(entity, identity, number - 1).await?.map(|version| version.state()).transpose()?.flatten();
        let (wanted, action) = match (earlier, &now) {
            (None, Some(created)) => uncreated(entity, created),
            (earlier, _) => (earlier, Action::Revert),
        };
        if let Some(wanted) = &wanted {
            self.require_same_columns(entity, now.as_ref(), wanted)?;
        }
        self.has_ignored_write = false;
        self.revert(entity, identity, now.as_ref(), wanted.as_ref()).await.map_err(|failure| match failure {
            // One table that refuses a statement must not keep the other objects from being put back.
            Failure::Internal { cause } => Failure::Constraint(cause),
            other => other,
        })?;
        // Otherwise this step's fault would show only at the commit, and fail every other.
        self.check_deferred_constraints().await?;

        let after = self.find(entity, identity, &Scope::default()).await?;
        let kept = match (&wanted, &after) {
            (Some(wanted), Some(after)) => kept_columns(self.model, entity, now.as_ref(), wanted, after)?,
            (None, None) if self.count_parts(entity, identity).await? == 0 => Vec::new(),
            _ => return Err(Refusal::Ignored.into()),
        };
        if self.has_ignored_write && !kept.is_empty() {
            return Err(Refusal::Ignored.into());
        }
        if action == Action::Mark {
            self.require_unused(entity, identity).await?;
        }
        let change =
            Change { before: now.as_ref(), after: after.as_ref(), event: DataTool::Undo, undoes: Some(number) };
        self.store(entity, change).await?;
        let name = |column: Kept| if column.is_hidden && !self.caller.is_operator { "***".into() } else { column.name };
        Ok(Verdict::Done { action, kept: kept.into_iter().map(name).collect() })
    }

    /// A row that is still there shows a change of its table by itself. One that was deleted does not.
    fn require_same_columns(&self, entity: &Entity, now: Option<&State>, wanted: &State) -> Result<(), Failure> {
        let is_shorter =
            |section: &&Section| now.map_or(0, |now| now.lines(section).len()) < wanted.lines(section).len();
        let lines = entity.sections.iter().filter(is_shorter).map(|own| (&own.lines, wanted.lines(own).first()));
        for (relation, row) in lines.chain([(&entity.head, now.is_none().then_some(&wanted.row))]) {
            if row.is_some_and(|row| wanted.predates_a_rename(relation, row)) {
                return Err(Refusal::NotWhole(relation.table.title()).into());
            }
        }
        Ok(())
    }

    /// Movements are put back as they were, and not worked out anew from data that may have changed.
    async fn revert(
        &mut self,
        entity: &Entity,
        identity: &Row,
        now: Option<&State>,
        wanted: Option<&State>,
    ) -> Result<(), Failure> {
        let moves = !now
            .zip(wanted)
            .is_some_and(|(now, wanted)| now.has_same_movements(wanted) && now.sections == wanted.sections)
            && now.into_iter().chain(wanted).any(State::has_movements);
        if moves {
            self.remove_movements(entity, identity).await?;
        }
        let Some(wanted) = wanted else {
            for section in &entity.sections {
                self.delete(&section.lines, &section.owned_by(entity, identity)).await?;
            }
            return self.delete_one(&entity.head, identity).await;
        };
        self.put_back(entity, now, wanted, Origin::Undo).await?;
        for register in self.model.registers(entity).filter(|_| moves) {
            let movements = wanted.movements_in(register);
            if !movements.is_empty() {
                require_stored_whole(&register.head)?;
                self.reinsert(&register.head, movements.to_vec()).await?;
            }
        }
        Ok(())
    }
}

impl Action {
    fn name(self) -> &'static str {
        match self {
            Self::Revert => "revert",
            Self::Mark => "mark",
            Self::Remove => "remove",
        }
    }
}

fn remark(kept: &[String], language: Language) -> Option<String> {
    let names = quoted_list(kept.iter().map(String::as_str));
    (!kept.is_empty()).then(|| {
        phrase!(
            language,
            "The database keeps its own value in {names}.",
            "База данных оставила своё значение в {names}."
        )
    })
}

/// What is left of an object whose creation is taken back.
fn uncreated(entity: &Entity, created: &State) -> (Option<State>, Action) {
    let mut left = State { movements: Default::default(), ..created.clone() };
    if let Some(constant) = &entity.constant {
        // Its row may hold other constants by now.
        left.row.insert(constant.clone(), Value::Null);
        return (Some(left), Action::Revert);
    }
    let Some(mark) = flag(entity.deletion_mark.as_ref(), true) else { return (None, Action::Remove) };
    left.row.extend(flag(entity.posted.as_ref(), false).into_iter().chain([mark]));
    (Some(left), Action::Mark)
}
