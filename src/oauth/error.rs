//! Why a request to the authorization server is refused.

use serde_json::json;

use super::{Body, Response};
use crate::call::{Failure, Language, phrase};
use crate::pipeline::RequestRecord;

pub enum Error {
    Client(ClientError),
    /// A client's mistake in a request whose redirect address is known to be its own, with a link
    /// that tells the client. The browser is never sent there unasked: anyone can register any
    /// address, so that would be an open redirect (RFC 9700, 4.11.2).
    Request(ClientError, String),
    /// The request has ended its grant, for this reason.
    GrantEnded(String),
    UnknownClient,
    /// The cause is only for the log, because it tells what the gateway's network can reach.
    NoDocument(String),
    UnknownRedirect,
    /// The sign-in is unknown, over, or another browser's.
    NoSignIn,
    /// The provider has not vouched for the person. The cause is only for the log.
    NotVouchedFor {
        cause: String,
        back: String,
    },
    /// The person may not use the MCP endpoint.
    NoAccess {
        name: String,
        back: String,
    },
    Failure(Failure),
}

/// An error that OAuth defines. It is for the client's developer, and OAuth allows only ASCII.
pub struct ClientError {
    pub code: &'static str,
    pub description: &'static str,
}

impl ClientError {
    pub fn new(code: &'static str, description: &'static str) -> Self {
        Self { code, description }
    }

    pub fn invalid_request(description: &'static str) -> Self {
        Self::new("invalid_request", description)
    }

    pub fn invalid_grant(description: &'static str) -> Self {
        Self::new("invalid_grant", description)
    }
}

impl From<ClientError> for Error {
    fn from(error: ClientError) -> Self {
        Self::Client(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl Error {
    pub fn status(&self) -> u16 {
        match self {
            Self::Client(error) if error.code == "invalid_client" => 401,
            Self::NotVouchedFor { .. } | Self::NoAccess { .. } => 403,
            Self::Failure(failure) => failure.status(),
            _ => 400,
        }
    }

    fn code(&self) -> &'static str {
        match self {
            Self::Client(error) | Self::Request(error, _) => error.code,
            Self::GrantEnded(_) => "invalid_grant",
            Self::UnknownClient | Self::NoDocument(_) => "invalid_client",
            Self::UnknownRedirect | Self::NoSignIn => "invalid_request",
            Self::NotVouchedFor { .. } | Self::NoAccess { .. } => "access_denied",
            // A client that gets any other code may throw its tokens away.
            Self::Failure(failure) if matches!(failure.status(), 429 | 500..) => {
                "temporarily_unavailable"
            }
            Self::Failure(_) => "invalid_request",
        }
    }

    /// Returns the address that takes the person back to the client, with this error.
    pub fn way_back(&self) -> Option<&str> {
        match self {
            Self::Request(_, back)
            | Self::NotVouchedFor { back, .. }
            | Self::NoAccess { back, .. } => Some(back),
            _ => None,
        }
    }

    pub fn message(&self, language: Language) -> String {
        match self {
            Self::Client(ClientError { description, .. })
            | Self::Request(ClientError { description, .. }, _) => phrase!(
                language,
                "The application has sent a request that cannot be accepted: {description}.",
                "Приложение прислало запрос, который нельзя принять: {description}."
            ),
            Self::GrantEnded(reason) => phrase!(
                language,
                "{reason} The grant has ended.",
                "{reason} Разрешение отозвано."
            ),
            Self::UnknownClient => phrase!(
                language,
                "This application is not registered here, or its registration has expired. Remove the connection in the application, and add it again.",
                "Это приложение здесь не зарегистрировано, или его регистрация истекла. Удалите подключение в приложении и добавьте его заново."
            ),
            Self::NoDocument(_) => phrase!(
                language,
                "The document that describes this application cannot be read. It must be at a public HTTPS address.",
                "Не удалось прочитать документ с описанием этого приложения. Он должен быть доступен по публичному адресу HTTPS."
            ),
            Self::UnknownRedirect => phrase!(
                language,
                "The application wants you to be sent to an address that it has not registered.",
                "Приложение просит направить вас на адрес, который оно не регистрировало."
            ),
            Self::NoSignIn => phrase!(
                language,
                "This sign-in has ended, or it began in another browser, or cookies are blocked. Start again from the application.",
                "Этот вход уже завершён, начат в другом браузере, или cookie запрещены. Начните заново из приложения."
            ),
            Self::NotVouchedFor { .. } => phrase!(
                language,
                "The identity provider has not confirmed who you are. If this happens again, the gateway's log tells its operator why.",
                "Провайдер входа не подтвердил, кто вы. Если это повторится, оператор шлюза найдёт причину в логе."
            ),
            Self::NoAccess { name, .. } => phrase!(
                language,
                "You are signed in as {name}, who may not connect applications here. Ask an administrator for access.",
                "Вы вошли как {name}, и этому пользователю нельзя подключать здесь приложения. Попросите доступ у администратора."
            ),
            Self::Failure(failure) => failure.message(language),
        }
    }

    fn description(&self) -> String {
        match self {
            Self::Client(error) | Self::Request(error, _) => error.description.into(),
            _ => self.message(Language::English),
        }
    }

    pub fn to_json(&self) -> Response {
        let body = json!({ "error": self.code(), "error_description": self.description() });
        Response::new(self.status(), Body::Json(body))
    }

    pub fn record(&self, record: &mut RequestRecord) {
        match self {
            Self::Failure(failure) => record.fail(failure),
            Self::NoDocument(cause) | Self::NotVouchedFor { cause, .. } => {
                record.refuse(self.code(), cause.clone());
            }
            _ => record.refuse(self.code(), self.description()),
        }
    }
}
