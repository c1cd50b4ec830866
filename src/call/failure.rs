//! Every way that a call can fail, with its status, code and wording.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Fault, Language, Problem, phrase};

#[derive(Debug)]
pub enum Failure {
    InvalidArguments(Vec<Fault>),
    Unauthorized(SignInProblem),
    NoRoute,
    NoRow,
    NothingChanged,
    MethodNotAllowed {
        allow: String,
    },
    Forbidden,
    MissingAttribute(String),
    ForeignOrigin,
    ReadOnly,
    WriteInReadingRoute,
    Constraint(String),
    TooManyAffected {
        limit: u64,
    },
    BodyTooLarge {
        limit: usize,
    },
    AnswerTooLarge {
        limit: usize,
    },
    /// `cause` is for the log alone: it may quote the map's SQL.
    Internal {
        cause: String,
    },
    Timeout {
        limit: Duration,
    },
    Unlicensed,
    SourceUnavailable {
        source: String,
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignInProblem {
    Missing,
    Malformed,
    WrongToken,
    WrongPassword,
}

impl Failure {
    pub fn invalid(argument: &str, problem: Problem) -> Self {
        Self::InvalidArguments(vec![Fault::new(argument, problem)])
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::Internal { cause: cause.to_string() }
    }

    pub fn status(&self) -> u16 {
        self.class().0
    }

    pub fn code(&self) -> &'static str {
        self.class().1
    }

    fn class(&self) -> (u16, &'static str) {
        match self {
            Self::InvalidArguments(_) => (400, "INVALID_ARGUMENT"),
            Self::Unauthorized(_) => (401, "UNAUTHORIZED"),
            Self::Forbidden | Self::MissingAttribute(_) | Self::ForeignOrigin => (403, "FORBIDDEN"),
            Self::ReadOnly | Self::WriteInReadingRoute => (403, "READ_ONLY"),
            Self::NoRoute | Self::NoRow | Self::NothingChanged => (404, "NOT_FOUND"),
            Self::MethodNotAllowed { .. } => (405, "METHOD_NOT_ALLOWED"),
            Self::Constraint(_) | Self::TooManyAffected { .. } => (409, "CONFLICT"),
            Self::BodyTooLarge { .. } | Self::AnswerTooLarge { .. } => (413, "TOO_LARGE"),
            Self::Internal { .. } => (500, "INTERNAL"),
            Self::Unlicensed => (503, "MODULE_UNAVAILABLE"),
            Self::SourceUnavailable { .. } => (503, "SOURCE_UNAVAILABLE"),
            Self::Timeout { .. } => (504, "TIMEOUT"),
        }
    }

    /// What the operator needs to know and the caller must not.
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Internal { cause } | Self::SourceUnavailable { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Masks `secret` in text that came from a source, which may repeat what it was sent.
    pub fn conceal(&mut self, secret: &str) {
        if let Self::Internal { cause: text } | Self::SourceUnavailable { cause: text, .. } | Self::Constraint(text) =
            self
            && !secret.is_empty()
        {
            *text = text.replace(secret, "***");
        }
    }

    /// The body of an HTTP answer.
    pub fn to_json(&self, language: Language) -> Value {
        let mut error = json!({ "code": self.code(), "message": self.message(language) });
        if let Self::InvalidArguments(faults) = self {
            let describe = |fault: &Fault| json!({ "argument": fault.argument, "message": fault.message(language) });
            error["details"] = faults.iter().map(describe).collect();
        }
        if let Some(hint) = self.hint(language) {
            error["hint"] = json!(hint);
        }
        json!({ "error": error })
    }

    /// The text of a tool's result.
    pub fn to_tool_text(&self, tool: &str, language: Language) -> String {
        if let Self::ReadOnly = self {
            return phrase!(
                language,
                "Tool {tool} is unavailable: read-only mode is on.",
                "Инструмент {tool} недоступен: включён режим только чтения."
            );
        }
        let hint = self.hint(language).map(|hint| format!(" {hint}")).unwrap_or_default();
        format!("{}: {}{hint}", self.code(), self.message(language))
    }

    pub fn message(&self, language: Language) -> String {
        match self {
            Self::InvalidArguments(faults) => {
                let faults = faults.iter().map(|fault| fault.message(language)).collect::<Vec<_>>().join("; ");
                phrase!(language, "Invalid arguments: {faults}.", "Неверные аргументы: {faults}.")
            }
            Self::Unauthorized(SignInProblem::Missing) => {
                phrase!(language, "Credentials are required.", "Требуется аутентификация.")
            }
            Self::Unauthorized(SignInProblem::Malformed) => phrase!(
                language,
                "The Authorization header cannot be read.",
                "Не удалось прочитать заголовок Authorization."
            ),
            Self::Unauthorized(SignInProblem::WrongToken) => {
                phrase!(language, "The token is not valid.", "Токен недействителен.")
            }
            Self::Unauthorized(SignInProblem::WrongPassword) => {
                phrase!(language, "The name or password is wrong.", "Неверное имя пользователя или пароль.")
            }
            Self::NoRoute => phrase!(language, "There is no such route.", "Маршрут не найден."),
            Self::NoRow => phrase!(language, "The record was not found.", "Запись не найдена."),
            Self::NothingChanged => phrase!(
                language,
                "The record to change was not found. Nothing was written.",
                "Изменяемая запись не найдена. Ничего не записано."
            ),
            Self::MethodNotAllowed { allow } => {
                phrase!(language, "This path answers only {allow}.", "Этот путь принимает только {allow}.")
            }
            Self::Forbidden => phrase!(language, "You are not allowed to call this.", "Недостаточно прав для вызова."),
            Self::MissingAttribute(name) => phrase!(
                language,
                "You are not allowed to call this: your account has no `{name}`.",
                "Недостаточно прав для вызова: у вашей учётной записи нет атрибута `{name}`."
            ),
            Self::ForeignOrigin => {
                phrase!(language, "Requests from this origin are not allowed.", "Запросы с этого Origin запрещены.")
            }
            Self::ReadOnly => phrase!(
                language,
                "This route is unavailable: read-only mode is on.",
                "Маршрут недоступен: включён режим только чтения."
            ),
            Self::WriteInReadingRoute => phrase!(
                language,
                "This route is read-only, and the database refused its attempt to write.",
                "Маршрут только читает, и база данных отклонила его попытку записи."
            ),
            Self::Constraint(rule) => phrase!(
                language,
                "The change conflicts with a rule of the database: {rule}. Nothing was written.",
                "Изменение нарушает ограничение базы данных: {rule}. Ничего не записано."
            ),
            Self::TooManyAffected { limit } => phrase!(
                language,
                "The change would affect more rows than the {limit} allowed. Nothing was written.",
                "Изменение затронуло бы больше строк, чем разрешено ({limit}). Ничего не записано."
            ),
            Self::BodyTooLarge { limit } => phrase!(
                language,
                "The request is larger than the limit of {limit} bytes.",
                "Размер запроса превышает предел в {limit} байт."
            ),
            Self::AnswerTooLarge { limit } => phrase!(
                language,
                "The answer is larger than the limit of {limit} bytes.",
                "Размер ответа превышает предел в {limit} байт."
            ),
            Self::Internal { .. } => {
                phrase!(language, "The gateway failed to serve this call.", "Шлюз не смог выполнить вызов.")
            }
            Self::Timeout { limit } => phrase!(
                language,
                "The call was stopped at its time limit of {limit:?}.",
                "Вызов прерван: истекло отведённое время ({limit:?})."
            ),
            Self::Unlicensed => phrase!(
                language,
                "The MCP gateway is unavailable: it has no valid licence.",
                "Шлюз MCP недоступен: нет действующей лицензии."
            ),
            Self::SourceUnavailable { source, .. } => {
                phrase!(language, "The source `{source}` is unavailable.", "Источник `{source}` недоступен.")
            }
        }
    }

    fn hint(&self, language: Language) -> Option<String> {
        Some(match self {
            Self::Unauthorized(SignInProblem::Missing | SignInProblem::Malformed) => phrase!(
                language,
                "Send `Authorization: Bearer TOKEN`, or a Basic name and password in UTF-8.",
                "Передайте `Authorization: Bearer ТОКЕН` или имя и пароль по схеме Basic в UTF-8."
            ),
            Self::AnswerTooLarge { .. } | Self::Timeout { .. } => {
                phrase!(language, "Ask for less at a time.", "Запросите меньше данных за один раз.")
            }
            Self::Internal { .. } => {
                phrase!(language, "The gateway's log has the cause.", "Причина записана в журнал шлюза.")
            }
            Self::SourceUnavailable { .. } => phrase!(language, "Try again later.", "Повторите вызов позже."),
            _ => return None,
        })
    }
}
