//! Why a request for approval could not be made, read, decided or run.

use super::{Language, phrase};

#[derive(Debug)]
pub enum ApprovalError {
    /// There is no such request, or the caller is neither its asker nor an approver.
    NoRequest,
    NotAnApprover,
    OwnRequest,
    /// The approver has signed in with a JWT, which a client holds.
    ClientGrant,
    TooManyWaiting {
        limit: usize,
    },
    /// An argument has more levels than a stored request can have.
    TooDeep {
        limit: usize,
    },
    NoDryRun,
    /// The request was encrypted with another key than this process has.
    OtherKey,
    /// The call has failed with this status and code, and the reader may not see why.
    Withheld(u16, &'static str),
    RouteChanged,
    /// The gateway would now fill this argument with another value.
    ValueChanged(String),
    /// The asker's credential or account is gone.
    Revoked,
    /// The stored request does not pass authentication.
    Edited,
    /// The gateway that ran the call did not store its outcome.
    Interrupted,
}

impl ApprovalError {
    pub(super) fn class(&self) -> (u16, &'static str) {
        match self {
            Self::NoRequest => (404, "NOT_FOUND"),
            Self::NotAnApprover | Self::OwnRequest | Self::ClientGrant | Self::Revoked => {
                (403, "FORBIDDEN")
            }
            Self::TooManyWaiting { .. } => (429, "RATE_LIMITED"),
            Self::NoDryRun | Self::TooDeep { .. } => (400, "INVALID_ARGUMENT"),
            Self::OtherKey => (503, "SOURCE_UNAVAILABLE"),
            Self::Withheld(status, code) => (*status, code),
            Self::RouteChanged | Self::ValueChanged(_) | Self::Edited => (409, "CONFLICT"),
            Self::Interrupted => (500, "INTERNAL"),
        }
    }

    pub(super) fn message(&self, language: Language) -> String {
        match self {
            Self::NoRequest => phrase!(language, "There is no such request.", "Заявка не найдена."),
            Self::NotAnApprover => phrase!(
                language,
                "You are in no group that approves requests.",
                "Вы не входите ни в одну группу, которая согласует заявки."
            ),
            Self::OwnRequest => phrase!(
                language,
                "Another person must decide your own request.",
                "Решение по вашей заявке должен принять другой человек."
            ),
            Self::ClientGrant => phrase!(
                language,
                "A token that was issued to a client cannot decide a request. Sign in with your own password or token.",
                "С токеном, выданным клиенту, нельзя принять решение по заявке. Войдите со своим паролем или токеном."
            ),
            Self::TooManyWaiting { limit } => phrase!(
                language,
                "You already have {limit} requests that wait for approval. Nothing was run. Call again when some are decided.",
                "Согласования уже ждут ваши заявки: {limit}. Ничего не выполнено. Повторите вызов, когда по ним примут решение."
            ),
            Self::TooDeep { limit } => phrase!(
                language,
                "An argument of a call that needs approval may have at most {limit} levels of nesting. Nothing was run.",
                "Вложенность аргумента в вызове, который требует согласования, не может превышать {limit}. Ничего не выполнено."
            ),
            Self::OtherKey => phrase!(
                language,
                "The request was encrypted with another `state.key` than this process has. It is left as it is: use the server's key.",
                "Заявка зашифрована не тем `state.key`, который задан этому процессу. Она не изменена: используйте ключ сервера."
            ),
            Self::Withheld(..) => phrase!(
                language,
                "The call failed. The cause is not shown, because it may quote data that you may not see.",
                "Вызов завершился ошибкой. Причина не показана: в ней могут быть данные, которые вам недоступны."
            ),
            Self::NoDryRun => phrase!(
                language,
                "This call needs approval, and a dry run would give its result without one.",
                "Этот вызов требует согласования, а пробный запуск вернул бы результат без него."
            ),
            Self::RouteChanged => phrase!(
                language,
                "The route has changed since the request was made. Nothing was run.",
                "Маршрут изменился после подачи заявки. Ничего не выполнено."
            ),
            Self::ValueChanged(name) => phrase!(
                language,
                "The value of `{name}` has changed since the request was made. Nothing was run.",
                "Значение `{name}` изменилось после подачи заявки. Ничего не выполнено."
            ),
            Self::Revoked => phrase!(
                language,
                "The credential with which the request was made is no longer valid. Nothing was run.",
                "Учётные данные, с которыми подана заявка, больше не действуют. Ничего не выполнено."
            ),
            Self::Edited => phrase!(
                language,
                "The stored request has been edited. It cannot be read or run.",
                "Сохранённая заявка изменена. Её нельзя прочитать или выполнить."
            ),
            Self::Interrupted => phrase!(
                language,
                "The approved call was interrupted. The change may have been made: check before you repeat it.",
                "Согласованный вызов был прерван. Изменение могло быть выполнено: проверьте это, прежде чем повторять."
            ),
        }
    }
}
