//! Why a request cannot have the memory that it needs.

use super::{Language, phrase};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// It would not fit even if it were the only request.
    Request { limit: usize },
    /// The caller's other requests and unread answers hold the caller's share.
    Caller,
    /// Other callers hold the memory.
    Gateway,
    /// A write has begun. Its status must not invite a repeat, as 429 and 503 do.
    Write,
}

impl Shortage {
    pub(super) fn class(self) -> (u16, &'static str) {
        match self {
            Self::Request { .. } | Self::Write => (413, "TOO_LARGE"),
            Self::Caller => (429, "RATE_LIMITED"),
            Self::Gateway => (503, "OVERLOADED"),
        }
    }

    pub(super) fn message(self, language: Language) -> String {
        match self {
            Self::Request { limit } => phrase!(
                language,
                "The request and its answer need more than the {limit} bytes of memory that `limits.memory` leaves for one caller.",
                "Запросу и ответу нужно больше {limit} байт памяти, которые `limits.memory` оставляет одному вызывающему."
            ),
            Self::Caller => phrase!(
                language,
                "Your other requests and unread answers have used up your share of the gateway's memory.",
                "Ваши другие запросы и непрочитанные ответы заняли вашу долю памяти шлюза."
            ),
            Self::Write => phrase!(
                language,
                "The answer does not fit in what is left of `limits.memory`.",
                "Ответ не помещается в остаток памяти, заданной в `limits.memory`."
            ),
            Self::Gateway => phrase!(
                language,
                "The gateway has no memory to spare for a call of this size now.",
                "Сейчас у шлюза нет свободной памяти для вызова такого размера."
            ),
        }
    }
}
