//! Why the pages of an upstream cannot be followed.

use super::{Language, phrase};

#[derive(Debug)]
pub enum PagesProblem {
    /// `page.items` gives no list. The text is the cause, for the log.
    NoList(String),
    NoUrl,
    Elsewhere,
    /// `next` has more than this many bytes.
    LongNext(usize),
    Ring,
    SameRows,
    /// More than this many pages in a row are empty.
    EmptyPages(usize),
}

impl PagesProblem {
    pub fn message(&self, source: &str, language: Language) -> String {
        match self {
            Self::NoList(_) => phrase!(
                language,
                "The answer of the service `{source}` has no list of rows where `page.items` expects one.",
                "В ответе сервиса `{source}` нет списка строк там, где его ждёт `page.items`."
            ),
            Self::NoUrl => phrase!(
                language,
                "The `next` of the service `{source}` is not a URL, and the route's `page` has no `as`.",
                "Значение `next` сервиса `{source}` — не URL, а в `page` маршрута нет `as`."
            ),
            Self::Elsewhere => phrase!(
                language,
                "The `next` page of the service `{source}` is not at that source's scheme, host and port, so the gateway does not follow it.",
                "Следующая страница (`next`) сервиса `{source}` находится по другой схеме, хосту или порту, поэтому шлюз к ней не переходит."
            ),
            Self::LongNext(limit) => phrase!(
                language,
                "The `next` of the service `{source}` is longer than {limit} bytes.",
                "Значение `next` сервиса `{source}` длиннее {limit} байт."
            ),
            Self::Ring => phrase!(
                language,
                "The pages of the service `{source}` never end: `next` leads back to a page that was already read.",
                "Страницы сервиса `{source}` не кончаются: `next` ведёт на уже прочитанную страницу."
            ),
            Self::SameRows => phrase!(
                language,
                "The pages of the service `{source}` never end: it answered `next` with the same rows again.",
                "Страницы сервиса `{source}` не кончаются: по `next` он снова вернул те же строки."
            ),
            Self::EmptyPages(limit) => phrase!(
                language,
                "The pages of the service `{source}` do not end: `next` led to more than {limit} empty pages in a row.",
                "Страницы сервиса `{source}` не кончаются: по `next` пришло больше {limit} пустых страниц подряд."
            ),
        }
    }
}
