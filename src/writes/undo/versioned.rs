//! Takes back one user's writes, the latest first, each as a new version.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Failure, Language, phrase};
use crate::diagnostic::quoted_list;
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::state::ObjectState;
use crate::objects::rules::scope::Scope;
use crate::objects::rules::value::is_flag_set;
use crate::objects::sql::Session;
use crate::objects::sql::posting::flag;
use crate::objects::sql::versions::ObjectChange;
use crate::plan::{DataTool, VERSIONS_TABLE};
use crate::store::iso_time;
use crate::writes::undo::later_changes::LaterChange;
use crate::writes::undo::read_back::KeptColumn;
use crate::writes::undo::revert::UndoStep;

/// One write that has not been undone.
#[derive(Deserialize)]
struct UndoableWrite {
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

enum StepOutcome {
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
    pub async fn undo(
        &mut self,
        user: &str,
        since: i64,
        language: Language,
    ) -> Result<Vec<Value>, Failure> {
        let mut outcomes = Vec::new();
        for step in self.steps(user, since).await? {
            let identity: Row = serde_json::from_str(&step.id).map_err(Failure::internal)?;
            let entity = self
                .model
                .entities
                .iter()
                .find(|entity| *entity.object.name == step.object);
            let entity = entity.filter(|entity| {
                identity.len() == entity.identity.len()
                    && entity
                        .identity
                        .iter()
                        .all(|name| identity.contains_key(name))
            });
            let is_allowed = match entity {
                Some(entity) if !self.caller.is_operator => {
                    self.may_take_back(entity, &identity, step.version).await?
                }
                _ => true,
            };
            let verdict = match entity {
                _ if !is_allowed => StepOutcome::Skipped(phrase!(
                    language,
                    "You may not change this object. `routegate undo` can take it back.",
                    "У вас нет прав на изменение этого объекта. Отменить запись может `routegate undo`."
                )),
                Some(entity) => {
                    self.try_step(entity, &identity, step.version, language)
                        .await?
                }
                None => StepOutcome::Skipped(phrase!(
                    language,
                    "The map no longer has this object, with this key.",
                    "В карте больше нет этого объекта с таким ключом."
                )),
            };
            let (action, reason) = match verdict {
                StepOutcome::Done { action, kept } => (action.name(), remark(&kept, language)),
                StepOutcome::Skipped(reason) => ("skip", Some(reason)),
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

    async fn steps(&mut self, user: &str, since: i64) -> Result<Vec<UndoableWrite>, Failure> {
        let mut binder = self.binder();
        let (user, since) = (
            binder.value("user", &user.into()),
            binder.value("since", &since.into()),
        );
        let query = format!(
            "SELECT object, id, version, time, event FROM {VERSIONS_TABLE} v
            WHERE caller = {user} AND time >= {since} AND undoes IS NULL
              AND NOT EXISTS (SELECT 1 FROM {VERSIONS_TABLE} u WHERE u.object = v.object AND u.id = v.id AND u.undoes = v.version)
            ORDER BY time DESC, version DESC"
        );
        self.select(query, binder).await
    }

    /// The object and its movements must be in the caller's scope, both as the write left it and as it was before.
    async fn may_take_back(
        &mut self,
        entity: &Entity,
        identity: &Row,
        number: i64,
    ) -> Result<bool, Failure> {
        let may_write = entity.object.writing.are_met(&self.caller.rights);
        let may_post = entity.object.posting.are_met(&self.caller.rights);
        let Some(scope) = self.scope(entity).ok().filter(|_| may_write) else {
            return Ok(false);
        };
        for number in [number, number - 1] {
            let state = self
                .version(entity, identity, number)
                .await?
                .map(|version| version.state())
                .transpose()?;
            let Some(state) = state.flatten() else {
                continue;
            };
            let is_in_scope = |register: &Entity| {
                state
                    .movements_in(register)
                    .iter()
                    .all(|row| self.scope(register).is_ok_and(|scope| scope.admits(row)))
            };
            let is_posted =
                is_flag_set(entity.posted.as_ref(), &state.row) || state.has_movements();
            if is_posted && !may_post
                || !scope.admits(&state.row)
                || !self.model.registers(entity).all(is_in_scope)
            {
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
    ) -> Result<StepOutcome, Failure> {
        let step =
            async |session: &mut Self| session.step(entity, identity, number, language).await;
        let verdict = self.attempt("routegate_step", step).await?;
        Ok(verdict.unwrap_or_else(|refusal| {
            StepOutcome::Skipped(self.model.redacted(entity, refusal).message(language))
        }))
    }

    async fn step(
        &mut self,
        entity: &Entity,
        identity: &Row,
        number: i64,
        language: Language,
    ) -> Result<StepOutcome, Failure> {
        self.take_turn_at(entity).await?;
        let now = self.find(entity, identity, &Scope::default()).await?;
        let write = self
            .version(entity, identity, number)
            .await?
            .ok_or(Failure::NoRow)?;
        let made = write.state()?;
        let earlier = self
            .version(entity, identity, number - 1)
            .await?
            .map(|version| version.state())
            .transpose()?
            .flatten();
        let (wanted, action) = match (earlier, &now) {
            (None, Some(created)) => uncreated(entity, created),
            (earlier, _) => (earlier, Action::Revert),
        };
        let reversal = UndoStep {
            entity,
            identity,
            time: write.time,
            made: made.as_ref(),
            found: now.as_ref(),
            wanted: wanted.as_ref(),
            is_mark: action == Action::Mark,
        };
        match self.later_change(&reversal, number).await? {
            None => {}
            Some(LaterChange::ByUser { user, version }) => {
                return Ok(StepOutcome::Skipped(phrase!(
                    language,
                    "Version {version}, by {user}, came after it.",
                    "После неё записана версия {version}, автор {user}."
                )));
            }
            Some(LaterChange::ByAnotherProgram) => {
                return Ok(StepOutcome::Skipped(phrase!(
                    language,
                    "Another program has changed the object since.",
                    "С тех пор объект изменила другая программа."
                )));
            }
        }

        let (after, kept) = self.reverse(&reversal).await?;
        if action == Action::Mark {
            self.require_no_referring_rows(entity, identity).await?;
        }
        let change = ObjectChange {
            before: now.as_ref(),
            after: after.as_ref(),
            event: DataTool::Undo,
            undoes: Some(number),
        };
        self.store(entity, change).await?;
        let name = |column: KeptColumn| {
            if column.is_hidden && !self.caller.is_operator {
                "***".into()
            } else {
                column.name
            }
        };
        Ok(StepOutcome::Done {
            action,
            kept: kept.into_iter().map(name).collect(),
        })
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
fn uncreated(entity: &Entity, created: &ObjectState) -> (Option<ObjectState>, Action) {
    let mut left = ObjectState {
        movements: Default::default(),
        ..created.clone()
    };
    if let Some(constant) = &entity.constant {
        // Its row may hold other constants by now.
        left.row.insert(constant.clone(), Value::Null);
        return (Some(left), Action::Revert);
    }
    let Some(mark) = flag(entity.deletion_mark.as_ref(), true) else {
        return (None, Action::Remove);
    };
    left.row.extend(
        flag(entity.posted.as_ref(), false)
            .into_iter()
            .chain([mark]),
    );
    (Some(left), Action::Mark)
}
