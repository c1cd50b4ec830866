//! Why a JWT was refused. The log and the journal name the check, and the caller is not told.

use super::{ELLIPSIS, Language, phrase};

/// A longer value from a token is not repeated.
const MAX_SHOWN_BYTES: usize = 120;

/// The check that a JWT has failed. Each text from the token has been through [`Self::shown`].
#[derive(Debug)]
pub enum TokenProblem {
    Malformed,
    Algorithm(String),
    /// The header says that the token must be read in a way that the gateway does not know.
    Extension,
    NoKey {
        algorithm: &'static str,
        id: Option<String>,
    },
    Signature,
    /// The claim is missing, or has the wrong type.
    UnusableClaim(&'static str),
    Expired {
        seconds: u64,
    },
    NotYetValid {
        seconds: u64,
    },
    Issuer(String),
    Audience(String),
    /// The token is valid, and lacks a scope that the map requires.
    Scope {
        subject: String,
        missing: String,
    },
}

/// A problem with its English text, which the log shows as the cause.
#[derive(Debug)]
pub struct TokenRefusal {
    problem: TokenProblem,
    cause: String,
}

impl From<TokenProblem> for TokenRefusal {
    fn from(problem: TokenProblem) -> Self {
        let cause = problem.describe(Language::English);
        Self { problem, cause }
    }
}

impl TokenRefusal {
    /// Returns `None` if the token is not valid at all.
    pub fn missing_scope(&self) -> Option<&str> {
        match &self.problem {
            TokenProblem::Scope { missing, .. } => Some(missing),
            _ => None,
        }
    }

    pub(super) fn class(&self) -> (u16, &'static str) {
        if self.missing_scope().is_some() {
            (403, "FORBIDDEN")
        } else {
            (401, "UNAUTHORIZED")
        }
    }

    pub(super) fn cause(&self) -> &str {
        &self.cause
    }

    pub(super) fn for_journal(&self, language: Language) -> String {
        let problem = self.problem.describe(language);
        phrase!(
            language,
            "The token was refused: {problem}.",
            "Токен отклонён: {problem}."
        )
    }
}

impl TokenProblem {
    /// Quotes a value from a token. Anyone can send one, so only short and plain text is repeated.
    pub fn shown(value: &str) -> String {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~:/@|+=".contains(&byte);
        if value.len() <= MAX_SHOWN_BYTES && value.bytes().all(is_plain) {
            format!("`{value}`")
        } else {
            ELLIPSIS.into()
        }
    }

    fn describe(&self, language: Language) -> String {
        match self {
            Self::Malformed => phrase!(
                language,
                "it is neither a user's token nor a signed JWT",
                "это не токен пользователя и не подписанный JWT"
            ),
            Self::Algorithm(name) => phrase!(
                language,
                "the signature algorithm (`alg`) {name} is not accepted",
                "алгоритм подписи (`alg`) {name} не принимается"
            ),
            Self::Extension => phrase!(
                language,
                "the header needs an extension (`crit` or `b64`) that is not supported",
                "заголовок требует расширения (`crit` или `b64`), которое не поддерживается"
            ),
            Self::NoKey {
                algorithm,
                id: Some(id),
            } => phrase!(
                language,
                "the issuer has no {algorithm} key with the `kid` {id}",
                "у издателя нет ключа {algorithm} с `kid` {id}"
            ),
            Self::NoKey {
                algorithm,
                id: None,
            } => phrase!(
                language,
                "the issuer has no {algorithm} key",
                "у издателя нет ключа {algorithm}"
            ),
            Self::Signature => phrase!(
                language,
                "the signature does not match the issuer's key",
                "подпись не соответствует ключу издателя"
            ),
            Self::UnusableClaim(name) => phrase!(
                language,
                "the claim `{name}` is missing or malformed",
                "поле `{name}` отсутствует или имеет неверный вид"
            ),
            Self::Expired { seconds } => phrase!(
                language,
                "it expired (`exp`) {seconds} s ago",
                "срок действия (`exp`) истёк {seconds} с назад"
            ),
            Self::NotYetValid { seconds } => phrase!(
                language,
                "it is not valid (`nbf`) for another {seconds} s",
                "он начнёт действовать (`nbf`) через {seconds} с"
            ),
            Self::Issuer(found) => phrase!(
                language,
                "its issuer (`iss`) {found} is not `auth.jwt.issuer`",
                "его издатель (`iss`) {found} не совпадает с `auth.jwt.issuer`"
            ),
            Self::Audience(found) => phrase!(
                language,
                "its audience (`aud`) {found} is not `auth.jwt.audience`",
                "его получатель (`aud`) {found} не совпадает с `auth.jwt.audience`"
            ),
            Self::Scope { subject, missing } => phrase!(
                language,
                "the subject {subject} was not given the scope `{missing}`",
                "субъекту {subject} не выдана область доступа `{missing}`"
            ),
        }
    }
}
