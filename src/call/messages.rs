//! The message that a caller gets for each failure, in each language.

use serde_json::{Value, json};

use super::{ArgumentError, Failure, Language, Problem, SignInProblem, UpstreamRefusal, phrase};

impl Failure {
    /// The body of an HTTP response.
    pub fn to_json(&self, language: Language) -> Value {
        let mut error = json!({ "code": self.code(), "message": self.message(language) });
        if let Self::InvalidArguments(errors) = self {
            let describe = |error: &ArgumentError| {
                let message = error.message(language);
                json!({ "argument": error.argument, "message": message })
            };
            error["details"] = errors.iter().map(describe).collect();
        }
        if let Self::UpstreamRefused(refusal) = self {
            error["details"] = json!({ "status": refusal.status, "body": refusal.excerpt });
        }
        if let Self::UpstreamReported(reported) = self {
            error["details"] = json!({ "status": reported.status });
        }
        if let Some(interruption) = self.interruption() {
            error["details"] = interruption.details();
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
        format!("{}: {}", self.code(), self.explanation(language))
    }

    /// The message with its hint.
    pub fn explanation(&self, language: Language) -> String {
        let hint = self
            .hint(language)
            .map(|hint| format!(" {hint}"))
            .unwrap_or_default();
        self.message(language) + &hint
    }

    /// Whether `for_journal` may repeat words of a database or a service.
    pub fn quotes_source(&self) -> bool {
        match self {
            Self::Constraint(_) | Self::ValueRejected(_) | Self::Data(_) | Self::UpstreamXml(_) => {
                true
            }
            Self::InvalidArguments(errors) => errors
                .iter()
                .any(|error| matches!(error.problem, Problem::Rejected(_))),
            Self::UpstreamRefused(refusal) => !refusal.is_private && !refusal.excerpt.is_empty(),
            Self::ServerReported(error) => !error.is_private && !error.text.is_empty(),
            Self::StepRefused(refusal) => !refusal.is_private && refusal.quotes_result,
            Self::Interrupted { cause: failure, .. } | Self::AfterWrite { failure, .. } => {
                failure.quotes_source()
            }
            _ => false,
        }
    }

    pub fn for_journal(&self, language: Language) -> String {
        match self {
            Self::UpstreamRefused(refusal) if refusal.is_private => Self::UpstreamFailed {
                source: refusal.source.clone(),
                status: Some(refusal.status),
                cause: String::new(),
                retry_after: None,
            }
            .message(language),
            Self::TokenRefused(refusal) => refusal.for_journal(language),
            Self::UpstreamReported(error) if error.is_private => error.plain_message(language),
            Self::ServerReported(error) if error.is_private => error.plain_message(language),
            Self::StepRefused(refusal) if refusal.is_private => refusal.plain_message(language),
            Self::Interrupted {
                cause,
                interruption,
            } => {
                let cause = cause.for_journal(language);
                interruption.message(&without_nothing_written(&cause, language), language)
            }
            Self::AfterWrite { .. } => {
                let message = self.for_report(language);
                format!("{message} {}", self.hint(language).unwrap_or_default())
            }
            _ => self.message(language),
        }
    }

    /// Like [`Self::for_journal`], with no advice on repeating the call.
    pub fn for_report(&self, language: Language) -> String {
        match self {
            Self::AfterWrite { failure, .. } => {
                without_nothing_written(&failure.for_journal(language), language)
            }
            _ => self.for_journal(language),
        }
    }

    pub fn message(&self, language: Language) -> String {
        match self {
            Self::InvalidArguments(errors) => {
                let errors = errors
                    .iter()
                    .map(|argument_error| argument_error.message(language))
                    .collect::<Vec<_>>()
                    .join("; ");
                phrase!(
                    language,
                    "Invalid arguments: {errors}.",
                    "Неверные аргументы: {errors}."
                )
            }
            Self::Unauthorized(SignInProblem::Missing) => {
                phrase!(
                    language,
                    "Credentials are required.",
                    "Требуется аутентификация."
                )
            }
            Self::Unauthorized(SignInProblem::Malformed) => phrase!(
                language,
                "The Authorization header cannot be read.",
                "Не удалось прочитать заголовок Authorization."
            ),
            Self::TokenRefused(refusal) if let Some(scope) = refusal.missing_scope() => phrase!(
                language,
                "The token lacks the scope `{scope}`.",
                "У токена нет области доступа `{scope}`."
            ),
            Self::Unauthorized(SignInProblem::WrongToken) | Self::TokenRefused(_) => {
                phrase!(language, "The token is not valid.", "Токен недействителен.")
            }
            Self::Unauthorized(SignInProblem::WrongPassword) => {
                phrase!(
                    language,
                    "The name or password is wrong.",
                    "Неверное имя пользователя или пароль."
                )
            }
            Self::NoRoute => phrase!(language, "There is no such route.", "Маршрут не найден."),
            Self::NoRow => phrase!(language, "The record was not found.", "Запись не найдена."),
            Self::NotUndone(reason) => reason.clone(),
            Self::NoCall => phrase!(
                language,
                "No call with this id is on record. Its record may have expired, or the journal may be off.",
                "Вызов с таким идентификатором не найден. Возможно, срок хранения записи истёк или журнал выключен."
            ),
            Self::NothingChanged => phrase!(
                language,
                "The record to change was not found. Nothing was written.",
                "Изменяемая запись не найдена. Ничего не записано."
            ),
            Self::MethodNotAllowed { allow } => {
                phrase!(
                    language,
                    "This path answers only {allow}.",
                    "Этот путь принимает только {allow}."
                )
            }
            Self::NotForClients => phrase!(
                language,
                "A token that was issued to a client works only for the MCP endpoint and its tools.",
                "Токен, выданный клиенту, действует только для точки MCP и её инструментов."
            ),
            Self::Forbidden => phrase!(
                language,
                "You are not allowed to call this.",
                "Недостаточно прав для вызова."
            ),
            Self::MissingAttribute(name) => phrase!(
                language,
                "You are not allowed to call this: your account has no `{name}`.",
                "Недостаточно прав для вызова: у вашей учётной записи нет атрибута `{name}`."
            ),
            Self::MissingSecret(name) => phrase!(
                language,
                "You are not allowed to call this: your account has no secret `{name}`.",
                "Недостаточно прав для вызова: у вашей учётной записи нет секрета `{name}`."
            ),
            Self::UnusableAttribute(name) => phrase!(
                language,
                "You are not allowed to call this: your account's `{name}` is empty, or is not a value that it takes.",
                "Недостаточно прав для вызова: атрибут `{name}` вашей учётной записи пуст или имеет неподходящее значение."
            ),
            Self::ForeignOrigin => {
                phrase!(
                    language,
                    "Requests from this origin are not allowed.",
                    "Запросы с этого Origin запрещены."
                )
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
            Self::ResponseTooLarge { limit } => phrase!(
                language,
                "The answer is larger than the limit of {limit} bytes.",
                "Размер ответа превышает предел в {limit} байт."
            ),
            Self::Internal { .. } => {
                phrase!(
                    language,
                    "The gateway failed to serve this call.",
                    "Шлюз не смог выполнить вызов."
                )
            }
            Self::Timeout { limit } => phrase!(
                language,
                "The call was stopped at its time limit of {limit:?}.",
                "Вызов прерван: истекло отведённое время ({limit:?})."
            ),
            Self::RateLimited { .. } => {
                phrase!(
                    language,
                    "The rate limit is spent.",
                    "Превышен предел частоты вызовов."
                )
            }
            Self::UpstreamPages { source, problem } => problem.message(source, language),
            Self::NoTurn { source, .. } => phrase!(
                language,
                "The rate limit of the source `{source}` leaves this call no turn within its time limit. Nothing was sent.",
                "Из-за предела частоты запросов к источнику `{source}` очередь вызова не подходит за отведённое время. Ничего не отправлено."
            ),
            Self::TooManyRunning => {
                phrase!(
                    language,
                    "Too many of your calls are running.",
                    "Выполняется слишком много ваших вызовов."
                )
            }
            Self::TooManyWrongPasswords { .. } => {
                phrase!(
                    language,
                    "There were too many wrong passwords.",
                    "Слишком много неверных паролей."
                )
            }
            Self::Overloaded => phrase!(language, "The gateway is overloaded.", "Шлюз перегружен."),
            Self::NoMemory(shortage) => shortage.message(language),
            Self::KeyReused => phrase!(
                language,
                "This idempotency key was used for another call. Nothing was written.",
                "Этот ключ идемпотентности использован для другого вызова. Ничего не записано."
            ),
            Self::KeyOfOtherRights => phrase!(
                language,
                "Your rights have changed since the first call with this idempotency key, so its answer is not given again. Nothing was run now. Its change may have been made: check before you use a new key.",
                "После первого вызова с этим ключом идемпотентности ваши права изменились, поэтому его ответ не выдаётся повторно. Сейчас ничего не выполнено. Изменение могло быть выполнено: проверьте это, прежде чем брать новый ключ."
            ),
            Self::KeyUnsettled => phrase!(
                language,
                "The first call with this idempotency key is still running, or was cut off. Its change may have been made: check before you use a new key.",
                "Первый вызов с этим ключом идемпотентности ещё выполняется или был прерван. Изменение могло быть выполнено: проверьте это, прежде чем брать новый ключ."
            ),
            Self::NoDryRun => phrase!(
                language,
                "MySQL might not roll this back, since it calls a procedure or the database has a table with no transactions. Nothing was run.",
                "MySQL может не откатить этот вызов: он вызывает процедуру или в базе есть таблица без транзакций. Ничего не выполнено."
            ),
            Self::Confirmation(error) => error.message(language),
            Self::Approval(error) => error.message(language),
            Self::NoSession => phrase!(
                language,
                "This Mcp-Session-Id is not valid for you. Send `initialize` to get a new one.",
                "Этот Mcp-Session-Id для вас недействителен. Отправьте `initialize`, чтобы получить новый."
            ),
            Self::NoToolset(name) => {
                phrase!(
                    language,
                    "There is no toolset `{name}`.",
                    "Набора инструментов `{name}` нет."
                )
            }
            Self::Unlicensed => phrase!(
                language,
                "The MCP gateway is unavailable: it has no valid licence.",
                "Шлюз MCP недоступен: нет действующей лицензии."
            ),
            Self::SourceUnavailable { source, .. } => {
                phrase!(
                    language,
                    "The source `{source}` is unavailable.",
                    "Источник `{source}` недоступен."
                )
            }
            Self::MetadataPending { source } => phrase!(
                language,
                "The gateway is still reading the metadata of `{source}`, so nothing was done.",
                "Шлюз ещё читает метаданные источника `{source}`, поэтому ничего не выполнено."
            ),
            Self::NoAccessToken {
                source,
                was_refused: false,
                ..
            } => phrase!(
                language,
                "The gateway got no access token for the service `{source}`, so nothing was sent.",
                "Шлюз не получил токен доступа к сервису `{source}`, поэтому ничего не отправлено."
            ),
            Self::NoAccessToken {
                source,
                was_refused: true,
                ..
            } => phrase!(
                language,
                "The service `{source}` refused the gateway's access token, and the gateway got no \
                 new one. The request was not carried out.",
                "Сервис `{source}` отклонил токен доступа шлюза, а новый получить не удалось. \
                 Запрос не выполнен."
            ),
            Self::ValueRejected(reason) => phrase!(
                language,
                "The database cannot use one of the values: {reason}. Nothing was written.",
                "База данных не принимает одно из значений: {reason}. Ничего не записано."
            ),
            Self::Data(error) => error.message(language),
            Self::UpstreamRefused(refusal) => {
                let UpstreamRefusal {
                    source,
                    status,
                    excerpt,
                    ..
                } = &**refusal;
                let ending = if excerpt.is_empty() {
                    ".".into()
                } else {
                    format!(": {excerpt}")
                };
                phrase!(
                    language,
                    "The service `{source}` answered {status}{ending}",
                    "Сервис `{source}` ответил {status}{ending}"
                )
            }
            Self::UpstreamFailed {
                source,
                status: Some(status),
                ..
            } => {
                phrase!(
                    language,
                    "The service `{source}` answered {status}.",
                    "Сервис `{source}` ответил {status}."
                )
            }
            Self::UpstreamFailed {
                source,
                status: None,
                ..
            } => phrase!(
                language,
                "The service `{source}` gave no whole answer.",
                "Сервис `{source}` не дал полного ответа."
            ),
            Self::UpstreamReported(error) => error.message(language),
            Self::ServerReported(error) => error.message(language),
            Self::UpstreamXml(error) => error.message(language),
            Self::UpstreamAsks { source } => phrase!(
                language,
                "The server `{source}` asks for more input, and the gateway does not pass on such questions.",
                "Сервер `{source}` запрашивает дополнительные данные, а шлюз такие вопросы не передаёт."
            ),
            Self::Recording(error) => error.message(language),
            Self::StepRefused(refusal) => refusal.message(language),
            Self::Interrupted {
                cause,
                interruption,
            } => {
                let cause = cause.message(language);
                interruption.message(&without_nothing_written(&cause, language), language)
            }
            Self::AfterWrite { failure, .. } => {
                without_nothing_written(&failure.message(language), language)
            }
        }
    }

    fn hint(&self, language: Language) -> Option<String> {
        if let Some(interruption) = self.interruption() {
            return Some(interruption.hint(language));
        }
        Some(match self {
            Self::Unauthorized(SignInProblem::Missing | SignInProblem::Malformed) => phrase!(
                language,
                "Send `Authorization: Bearer TOKEN`, or a Basic name and password in UTF-8.",
                "Передайте `Authorization: Bearer ТОКЕН` или имя и пароль по схеме Basic в UTF-8."
            ),
            Self::ResponseTooLarge { .. } | Self::Timeout { .. } => {
                phrase!(
                    language,
                    "Ask for less at a time.",
                    "Запросите меньше данных за один раз."
                )
            }
            Self::Internal { .. }
            | Self::Recording(super::RecordingError::Unavailable { .. })
            | Self::NoAccessToken { .. }
            | Self::UpstreamFailed {
                retry_after: None, ..
            } => {
                phrase!(
                    language,
                    "The gateway's log has the cause.",
                    "Причина записана в журнал шлюза."
                )
            }
            Self::SourceUnavailable { .. } | Self::MetadataPending { .. } => {
                phrase!(language, "Try again later.", "Повторите вызов позже.")
            }
            Self::AfterWrite {
                is_known_made: true,
                ..
            } => phrase!(
                language,
                "The change itself was made: do not repeat it.",
                "Само изменение выполнено: не повторяйте его."
            ),
            Self::AfterWrite {
                is_known_made: false,
                ..
            } => {
                let warning = phrase!(
                    language,
                    "The change may have been made: check before you repeat it.",
                    "Изменение могло быть выполнено: проверьте это, прежде чем повторять его."
                );
                match self.retry_after() {
                    Some(time) => phrase!(
                        language,
                        "{warning} The service asks you to wait (Retry-After: {time}).",
                        "{warning} Сервис просит подождать (Retry-After: {time})."
                    ),
                    None => warning,
                }
            }
            _ => {
                let time = self.retry_after()?;
                phrase!(
                    language,
                    "Try again later (Retry-After: {time}).",
                    "Повторите вызов позже (Retry-After: {time})."
                )
            }
        })
    }
}

fn without_nothing_written(message: &str, language: Language) -> String {
    let nothing_written = phrase!(language, " Nothing was written.", " Ничего не записано.");
    message.trim_end_matches(&nothing_written).to_owned()
}
