//! Why a route that needs a person's confirmation did not run.

use super::{Language, phrase};

#[derive(Debug)]
pub enum ConfirmationError {
    /// The call came through a transport that cannot carry a question.
    NobodyToAsk,
    /// The transport can carry a question, but the client has not declared that it shows forms.
    NoForms,
    Declined,
    /// The state is forged, expired, spent, or made for another caller or call.
    InvalidState,
}

impl ConfirmationError {
    pub fn message(&self, language: Language) -> String {
        match self {
            Self::NobodyToAsk | Self::NoForms => phrase!(
                language,
                "A person must confirm this call, and this client cannot ask one. Nothing was run. It needs an MCP client of revision 2026-07-28 with elicitation, or `routegate call --yes`.",
                "Этот вызов должен подтвердить человек, а клиент не может его спросить. Ничего не выполнено. Нужен клиент MCP версии 2026-07-28 с поддержкой elicitation или `routegate call --yes`."
            ),
            Self::Declined => phrase!(
                language,
                "The person declined. Nothing was run.",
                "Человек не подтвердил вызов. Ничего не выполнено."
            ),
            Self::InvalidState => phrase!(
                language,
                "This confirmation has expired, has been used, or is not for this call. Nothing was run now. Call again without it to ask afresh.",
                "Это подтверждение истекло, уже использовано или относится к другому вызову. Сейчас ничего не выполнено. Повторите вызов без него, чтобы спросить заново."
            ),
        }
    }
}
