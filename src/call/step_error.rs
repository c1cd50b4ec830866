//! Why the steps of a route stopped, and what stands after that.

use std::fmt;

use serde_json::{Value, json};

use super::progress::{Progress, with_lists};
use super::{Language, phrase, redacted};

/// How a step is named to a caller and in the log.
#[derive(Clone, Debug)]
pub struct StepName {
    /// Its position, counted from 1.
    pub number: usize,
    pub id: Option<String>,
    pub source: Option<String>,
}

/// A step has stopped the route, although its source did not fail.
#[derive(Debug)]
pub struct StepRefusal {
    pub step: StepName,
    pub reason: RefusalReason,
    /// The text of its `else`.
    pub message: Option<String>,
    /// Whether that text may have a value that an earlier step has read.
    pub quotes_result: bool,
    /// The call had a secret argument, so only the caller may see the message.
    pub is_private: bool,
}

#[derive(Debug)]
pub enum RefusalReason {
    FoundNothing,
    ConditionIsFalse,
    /// Later steps would work on only a part of its rows.
    TooManyRows(usize),
    /// An earlier step has given nothing for this parameter of the query string.
    EmptyFilter(String),
}

/// The writing steps of a call that has failed after sending a write.
#[derive(Clone, Debug, Default)]
pub struct StepsProgress {
    pub made: Vec<StepName>,
    pub unknown: Vec<StepName>,
    /// These were rolled back, were refused or were not reached.
    pub not_made: Vec<StepName>,
}

impl StepName {
    fn title(&self, language: Language) -> String {
        let number = self.number;
        match (&self.id, &self.source) {
            (Some(id), _) => format!("`{id}`"),
            (None, None) => phrase!(language, "step {number}", "шаг {number}"),
            (None, Some(source)) => phrase!(
                language,
                "step {number} at `{source}`",
                "шаг {number} в `{source}`"
            ),
        }
    }
}

impl fmt::Display for StepName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.id {
            Some(id) => formatter.write_str(id),
            None => write!(formatter, "step {}", self.number),
        }
    }
}

impl StepRefusal {
    pub fn new(step: StepName, reason: RefusalReason, message: Option<String>) -> Self {
        Self {
            step,
            reason,
            message,
            quotes_result: false,
            is_private: false,
        }
    }

    pub(super) fn class(&self) -> (u16, &'static str) {
        match self.reason {
            RefusalReason::FoundNothing => (404, "NOT_FOUND"),
            RefusalReason::ConditionIsFalse | RefusalReason::EmptyFilter(_) => (409, "CONFLICT"),
            RefusalReason::TooManyRows(_) => (413, "TOO_LARGE"),
        }
    }

    pub(super) fn message(&self, language: Language) -> String {
        let written = self.message.clone().filter(|text| !text.trim().is_empty());
        written.unwrap_or_else(|| self.plain_message(language))
    }

    /// Returns a message that has none of the call's values.
    pub(super) fn plain_message(&self, language: Language) -> String {
        let step = self.step.title(language);
        match &self.reason {
            RefusalReason::EmptyFilter(name) => phrase!(
                language,
                "An earlier step found no value for `{name}`, so the request was not sent ({step}).",
                "Предыдущий шаг не нашёл значения для `{name}`, поэтому запрос не отправлен ({step})."
            ),
            RefusalReason::FoundNothing => phrase!(
                language,
                "The record was not found ({step}).",
                "Запись не найдена ({step})."
            ),
            RefusalReason::ConditionIsFalse => phrase!(
                language,
                "A condition of this action is not met ({step}).",
                "Не выполнено условие этого действия ({step})."
            ),
            RefusalReason::TooManyRows(limit) => phrase!(
                language,
                "A step has found more than the {limit} rows that it can pass on ({step}).",
                "Шаг нашёл больше строк, чем может передать дальше: {limit} ({step})."
            ),
        }
    }

    pub(super) fn redact(&mut self, secrets: &[String]) {
        self.is_private = true;
        if let Some(message) = &mut self.message {
            *message = redacted(message, secrets);
        }
    }
}

impl Progress for StepsProgress {
    fn has_made_any(&self) -> bool {
        !self.made.is_empty()
    }

    fn details(&self) -> Value {
        let names = |steps: &[StepName]| Value::from_iter(steps.iter().map(StepName::to_string));
        json!({
            "made": names(&self.made),
            "unknown": names(&self.unknown),
            "not_made": names(&self.not_made),
        })
    }

    fn message(&self, cause: &str, language: Language) -> String {
        let titles =
            |steps: &Vec<StepName>| steps.iter().map(|step| step.title(language)).collect();
        let lists = [&self.made, &self.unknown, &self.not_made].map(titles);
        with_lists(cause, lists, language)
    }

    fn hint(&self, language: Language) -> String {
        if self.unknown.is_empty() {
            phrase!(
                language,
                "What is done was not taken back, and repeating the call would do it again.",
                "Выполненное не отменено, и повторный вызов выполнит это снова."
            )
        } else {
            phrase!(
                language,
                "The change may have been made: check before you repeat it.",
                "Изменение могло быть выполнено: проверьте это, прежде чем повторять его."
            )
        }
    }
}
