//! Why a route that needs a person's confirmation did not run.

use super::{Language, phrase};

#[derive(Clone, Copy, Debug)]
pub enum ConfirmationError {
    /// The call came through a transport that cannot carry a question.
    NobodyToAsk,
    /// The transport can carry a question, but the client has not declared that it shows forms.
    NoForms,
    /// The form has a list of choices, and the client's revision has no such field.
    NoLists,
    Declined,
    /// The state is forged, expired, spent, or made for another caller or call.
    InvalidState,
    /// This is `InvalidState` for a client of 2025, which never sees the state.
    Outdated,
    /// The time ran out, the gateway is stopping, or the client gave no answer that fits the form.
    Unanswered,
    TooManyWaiting,
}

impl ConfirmationError {
    pub fn message(&self, language: Language) -> String {
        match self {
            Self::NobodyToAsk | Self::NoForms => phrase!(
                language,
                "A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client with elicitation, or `routegate call --yes`. Over HTTP, a client of 2025 also needs `mcp.sessions` in the map.",
                "Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP с поддержкой elicitation или `routegate call --yes`. Клиенту 2025 года по HTTP нужен ещё ключ `mcp.sessions` в карте."
            ),
            Self::NoLists => phrase!(
                language,
                "A person must choose from a list for this call, and this client cannot show one. Nothing was run. It needs a client of MCP revision 2025-11-25 or later.",
                "Для этого вызова человек должен выбрать значения из списка, а клиент не может его показать. Ничего не выполнено. Нужен клиент MCP версии 2025-11-25 или новее."
            ),
            Self::Outdated => phrase!(
                language,
                "The question has changed or expired since the person saw it. Nothing was run. Call again.",
                "После показа человеку вопрос изменился или устарел. Ничего не выполнено. Повторите вызов."
            ),
            Self::Declined => phrase!(
                language,
                "The person declined. Nothing was run.",
                "Человек не подтвердил вызов. Ничего не выполнено."
            ),
            Self::Unanswered => phrase!(
                language,
                "No usable answer came from the person. Nothing was run. Call again to ask afresh.",
                "От человека не пришёл подходящий ответ. Ничего не выполнено. Повторите вызов, чтобы спросить заново."
            ),
            Self::TooManyWaiting => phrase!(
                language,
                "Too many of your calls are waiting for a person's answer. Nothing was run. Call again when some of them have ended.",
                "Слишком много ваших вызовов ждёт ответа человека. Ничего не выполнено. Повторите вызов, когда часть из них завершится."
            ),
            Self::InvalidState => phrase!(
                language,
                "This confirmation has expired, has been used, or is not for this call. Nothing was run now. Call again without it to ask afresh.",
                "Это подтверждение истекло, уже использовано или относится к другому вызову. Сейчас ничего не выполнено. Повторите вызов без него, чтобы спросить заново."
            ),
        }
    }
}
