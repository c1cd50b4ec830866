//! Why a route that needs a person's confirmation did not run.

use super::{Language, phrase};

#[derive(Clone, Copy, Debug)]
pub enum ConfirmationError {
    /// The call came through a transport that cannot carry a question.
    NobodyToAsk,
    /// The transport can carry a question, but the client has not declared that it shows forms.
    NoForms,
    Declined,
    /// The state is forged, expired, spent, or made for another caller or call.
    InvalidState,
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
