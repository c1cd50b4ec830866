//! An error that another MCP server has answered with.

use super::{Language, phrase, redacted};

#[derive(Debug)]
pub struct ServerError {
    pub source: String,
    /// The server's own words. They may be empty.
    pub text: String,
    /// The call had a secret argument, so only the caller may see the text.
    pub is_private: bool,
}

impl ServerError {
    pub(super) fn message(&self, language: Language) -> String {
        match self.text.as_str() {
            "" => self.plain_message(language),
            text => text.into(),
        }
    }

    /// Returns a message that has none of the server's text.
    pub(super) fn plain_message(&self, language: Language) -> String {
        let source = &self.source;
        phrase!(
            language,
            "The server `{source}` reported an error.",
            "Сервер `{source}` сообщил об ошибке."
        )
    }

    pub(super) fn redact(&mut self, secrets: &[String]) {
        self.is_private = true;
        self.text = redacted(&self.text, secrets);
    }
}
