//! Tells what stands after a write of several requests has stopped part of the way.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::progress::{Progress, with_lists};
use super::{Language, phrase};

/// What one request of such a write does. The names are stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Create,
    Update,
    Mark,
    Post,
    /// A posted document is posted again, so that its movements follow its content.
    Repost,
    Unpost,
    Delete,
}

#[derive(Debug)]
pub struct Interruption {
    pub made: Vec<StepKind>,
    /// The step that was sent, and that the service is not known to have made or refused.
    pub unknown: Option<StepKind>,
    pub not_made: Vec<StepKind>,
    /// The object's `id`, or null if the caller cannot be given one.
    pub id: Value,
    /// The number of the version that holds what was made.
    pub version: Option<i64>,
}

impl StepKind {
    fn title(self, language: Language) -> String {
        match self {
            Self::Create => phrase!(language, "creating it", "создание"),
            Self::Update => phrase!(language, "saving its changes", "запись изменений"),
            Self::Mark => phrase!(language, "marking it for deletion", "пометка на удаление"),
            Self::Post => phrase!(language, "posting it", "проведение"),
            Self::Repost => phrase!(language, "posting it again", "перепроведение"),
            Self::Unpost => phrase!(language, "unposting it", "отмена проведения"),
            Self::Delete => phrase!(language, "deleting it", "удаление"),
        }
    }
}

impl Progress for Interruption {
    fn has_made_any(&self) -> bool {
        !self.made.is_empty()
    }

    fn details(&self) -> Value {
        json!({
            "id": self.id,
            "version": self.version,
            "made": self.made,
            "unknown": self.unknown.as_slice(),
            "not_made": self.not_made,
        })
    }

    fn message(&self, cause: &str, language: Language) -> String {
        let titles = |steps: &[StepKind]| steps.iter().map(|step| step.title(language)).collect();
        let lists = [&self.made, self.unknown.as_slice(), &self.not_made].map(titles);
        let mut message = with_lists(cause, lists, language);
        if let Self { id, .. } = self
            && !id.is_null()
        {
            message += &phrase!(language, " Its id is {id}.", " Идентификатор: {id}.");
        }
        if let Some(version) = self.version {
            message += &phrase!(
                language,
                " What was done is its version {version}.",
                " Выполненное сохранено как версия {version}."
            );
        }
        message
    }

    fn hint(&self, language: Language) -> String {
        let is_reposted = !self.not_made.contains(&StepKind::Repost);
        match self.unknown {
            Some(StepKind::Repost) => phrase!(
                language,
                "The document's movements may not match its content. Post it again with setDocumentPosted.",
                "Движения документа могут не соответствовать его данным. Проведите его заново через setDocumentPosted."
            ),
            Some(_) => phrase!(
                language,
                "The change may have been made: check before you repeat it.",
                "Изменение могло быть выполнено: проверьте это, прежде чем повторять его."
            ),
            None if !is_reposted => phrase!(
                language,
                "The document is still posted with its old movements. Correct it and post it again, or restore its previous version.",
                "Документ остался проведённым со старыми движениями. Исправьте и проведите его заново или восстановите предыдущую версию."
            ),
            None => phrase!(
                language,
                "Read the object with getObject before you go on, and do not repeat what is done.",
                "Прежде чем продолжать, прочитайте объект через getObject и не повторяйте выполненное."
            ),
        }
    }
}
