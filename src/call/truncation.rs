//! Describes the rows that were left out of a reply, and how to get them.

use super::{Language, phrase};

#[derive(Clone)]
pub enum Truncation {
    First {
        rows: usize,
        /// Whether a greater `limit` would return more rows.
        can_raise: bool,
    },
    /// The route has more pages.
    Page {
        rows: usize,
        /// The next page's cursor, if `respond` may have left it out of the reply.
        cursor: Option<String>,
    },
    Latest {
        rows: usize,
        /// The argument that selects earlier rows.
        argument: &'static str,
    },
}

impl Truncation {
    pub fn warning(&self, language: Language) -> String {
        match self {
            Self::First {
                rows,
                can_raise: true,
            } => phrase!(
                language,
                "Warning: the result was truncated to its first {rows} rows. Narrow the request or raise `limit`.",
                "Внимание: результат обрезан, показано строк: {rows}. Уточните запрос или увеличьте `limit`."
            ),
            Self::First {
                rows,
                can_raise: false,
            } => phrase!(
                language,
                "Warning: the result was truncated to its first {rows} rows, the row limit. Narrow the request.",
                "Внимание: результат обрезан, показано строк: {rows}. Это предел, уточните запрос."
            ),
            Self::Page { rows, cursor } => {
                let cursor = cursor
                    .as_ref()
                    .map_or("`next`".into(), |cursor| format!("\"{cursor}\""));
                phrase!(
                    language,
                    "Warning: the result was truncated to {rows} rows. For the next page, call again with the same arguments and `cursor` set to {cursor}.",
                    "Внимание: результат обрезан, показано строк: {rows}. Чтобы получить следующую страницу, повторите вызов с теми же аргументами и передайте в `cursor` значение {cursor}."
                )
            }
            Self::Latest { rows, argument } => phrase!(
                language,
                "Warning: the result was truncated to its latest {rows} rows. For earlier ones, move `{argument}` back to the first row shown.",
                "Внимание: результат обрезан, показано последних строк: {rows}. Чтобы увидеть более ранние, сдвиньте `{argument}` к первой показанной строке."
            ),
        }
    }
}
