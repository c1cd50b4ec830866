//! Errors of the protocol itself. When a tool fails, that is a result and not one of these.

use serde_json::{Value, json};

use super::era::{Era, SUPPORTED};
use crate::call::{ConfirmationError, Failure, Language, phrase, rpc_code};
use crate::pipeline::ABANDONED;

const MAX_ECHO_BYTES: usize = 128;

pub enum RpcError {
    NotJson(String),
    /// The name of the invalid field. It is empty if the whole message is invalid.
    BadEnvelope(&'static str),
    BatchRefused {
        max: usize,
    },
    NotForBatch,
    AnswerWithoutSession,
    UnknownMethod(String),
    MissingMeta,
    BadParam(&'static str),
    UnknownTool(String),
    HeaderMismatch(&'static str),
    UnsupportedVersion(String),
    UnknownPrompt(String),
    UnknownResource {
        uri: String,
        era: Era,
    },
    NoForms,
    /// The client has cancelled the request, whose POST still needs a response.
    Cancelled,
    /// A failure of a method whose result has no `isError`, or of the endpoint on a transport that
    /// has no HTTP status.
    Failed {
        text: String,
        is_internal: bool,
    },
}

impl RpcError {
    pub fn from_failure(failure: &Failure, language: Language) -> Self {
        let text = format!("{}: {}", failure.code(), failure.explanation(language));
        Self::Failed {
            text,
            is_internal: failure.status() >= 500,
        }
    }

    fn class(&self) -> (i64, &'static str) {
        match self {
            Self::NotJson(_) => (rpc_code::PARSE_ERROR, "PARSE_ERROR"),
            Self::BadEnvelope(_)
            | Self::BatchRefused { .. }
            | Self::NotForBatch
            | Self::AnswerWithoutSession => (rpc_code::INVALID_REQUEST, "INVALID_REQUEST"),
            Self::UnknownMethod(_) => (rpc_code::METHOD_NOT_FOUND, "METHOD_NOT_FOUND"),
            Self::MissingMeta | Self::BadParam(_) => (rpc_code::INVALID_PARAMS, "INVALID_PARAMS"),
            Self::UnknownTool(_) => (rpc_code::INVALID_PARAMS, "UNKNOWN_TOOL"),
            Self::UnknownPrompt(_) => (rpc_code::INVALID_PARAMS, "UNKNOWN_PROMPT"),
            Self::UnknownResource { era, .. } => (
                if *era == Era::Legacy {
                    rpc_code::RESOURCE_NOT_FOUND
                } else {
                    rpc_code::INVALID_PARAMS
                },
                "UNKNOWN_RESOURCE",
            ),
            Self::Failed {
                is_internal: true, ..
            } => (rpc_code::INTERNAL_ERROR, "INTERNAL"),
            Self::Failed {
                is_internal: false, ..
            } => (rpc_code::INVALID_PARAMS, "INVALID_PARAMS"),
            Self::Cancelled => (rpc_code::CANCELLED, ABANDONED),
            Self::NoForms => (rpc_code::MISSING_CAPABILITY, "MISSING_CAPABILITY"),
            Self::HeaderMismatch(_) => (rpc_code::HEADER_MISMATCH, "HEADER_MISMATCH"),
            Self::UnsupportedVersion(_) => (rpc_code::UNSUPPORTED_VERSION, "UNSUPPORTED_VERSION"),
        }
    }

    pub fn code(&self) -> i64 {
        self.class().0
    }

    /// Returns the error's name in the log.
    pub fn outcome(&self) -> &'static str {
        self.class().1
    }

    pub fn status(&self, era: Era) -> u16 {
        match self {
            Self::UnknownMethod(_) if era == Era::Modern => 404,
            Self::UnknownMethod(_) | Self::BadParam(_) | Self::UnknownTool(_) => 200,
            Self::UnknownPrompt(_) | Self::UnknownResource { .. } | Self::Failed { .. } => 200,
            Self::Cancelled => 200,
            _ => 400,
        }
    }

    pub fn to_json(&self, language: Language) -> Value {
        let mut error = json!({ "code": self.code(), "message": self.message(language) });
        error["data"] = match self {
            Self::UnsupportedVersion(requested) => {
                json!({ "requested": truncate_for_echo(requested), "supported": SUPPORTED })
            }
            Self::UnknownResource { uri, .. } => json!({ "uri": uri }),
            Self::NoForms => json!({ "requiredCapabilities": { "elicitation": { "form": {} } } }),
            _ => return error,
        };
        error
    }

    fn message(&self, language: Language) -> String {
        match self {
            Self::NotJson(cause) => phrase!(
                language,
                "Parse error: {cause}",
                "Ошибка разбора JSON: {cause}"
            ),
            Self::BadEnvelope("") => phrase!(
                language,
                "Invalid request: a message is a JSON object that gives each field once",
                "Неверный запрос: сообщение должно быть объектом JSON без повторяющихся полей"
            ),
            Self::BadEnvelope(field) => phrase!(
                language,
                "Invalid request: `{field}` is missing or is not what JSON-RPC 2.0 and MCP require",
                "Неверный запрос: поле `{field}` отсутствует или не соответствует JSON-RPC 2.0 и MCP"
            ),
            Self::BatchRefused { max } => phrase!(
                language,
                "Invalid request: a batch holds 1 to {max} messages, and exists only in revision 2025-03-26",
                "Неверный запрос: пакет содержит от 1 до {max} сообщений и допустим только в версии 2025-03-26"
            ),
            Self::NotForBatch => phrase!(
                language,
                "Invalid request: this message cannot be part of a batch",
                "Неверный запрос: это сообщение нельзя передавать в пакете"
            ),
            Self::AnswerWithoutSession => phrase!(
                language,
                "Invalid request: an answer needs the Mcp-Session-Id of the call that asked. Send it again with that header",
                "Неверный запрос: для ответа нужен Mcp-Session-Id вызова, который задал вопрос. Отправьте ответ снова с этим заголовком"
            ),
            Self::UnknownMethod(method) => {
                let method = truncate_for_echo(method);
                phrase!(
                    language,
                    "Method not found: {method}",
                    "Метод не найден: {method}"
                )
            }
            Self::MissingMeta => phrase!(
                language,
                "Invalid params: `_meta` needs io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities",
                "Неверные параметры: в `_meta` нужны io.modelcontextprotocol/protocolVersion и io.modelcontextprotocol/clientCapabilities"
            ),
            Self::BadParam(field) => phrase!(
                language,
                "Invalid params: `{field}` is missing or not valid",
                "Неверные параметры: поле `{field}` отсутствует или задано неверно"
            ),
            Self::UnknownTool(name) => {
                let name = truncate_for_echo(name);
                phrase!(
                    language,
                    "Unknown tool: {name}",
                    "Неизвестный инструмент: {name}"
                )
            }
            Self::UnknownPrompt(name) => {
                let name = truncate_for_echo(name);
                phrase!(
                    language,
                    "Unknown prompt: {name}",
                    "Неизвестный промпт: {name}"
                )
            }
            Self::UnknownResource { .. } => {
                phrase!(language, "Resource not found", "Ресурс не найден")
            }
            Self::Cancelled => phrase!(language, "Request cancelled", "Запрос отменён"),
            Self::NoForms => ConfirmationError::NoForms.message(language),
            Self::Failed { text, .. } => text.clone(),
            Self::HeaderMismatch(header) => phrase!(
                language,
                "The header {header} is missing or differs from the body",
                "Заголовок {header} отсутствует или не совпадает с телом запроса"
            ),
            Self::UnsupportedVersion(_) => {
                phrase!(
                    language,
                    "Unsupported protocol version",
                    "Версия протокола не поддерживается"
                )
            }
        }
    }
}

pub fn truncate_for_echo(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_ECHO_BYTES)]
}
