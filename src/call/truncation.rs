//! Describes what was left out of a reply, and how to get it.

use super::{ELLIPSIS, Language, phrase};

/// A warning names at most this many cut values, and this many bytes of each name.
const MAX_NAMES: usize = 8;
const MAX_NAME_BYTES: usize = 48;

#[derive(Clone)]
pub enum Truncation {
    First {
        rows: usize,
        /// Whether a greater `limit` would return more rows.
        can_raise: bool,
    },
    Latest {
        rows: usize,
        /// The argument that selects earlier rows.
        argument: &'static str,
    },
    /// The end of a page, or a cut that makes a tool's result fit its size.
    Cut(Box<Cut>),
}

#[derive(Clone)]
pub struct Cut {
    /// How many rows were kept, if any were left out.
    pub rows: Option<usize>,
    /// The paths of the JSON values that were shortened.
    pub values: Vec<String>,
    pub advice: Advice,
}

/// How a caller goes on after a cut.
#[derive(Clone)]
pub enum Advice {
    /// It has the next page's cursor, if the reply may lack it.
    NextPage(Option<String>),
    /// This argument selects earlier rows.
    Earlier(&'static str),
    /// The tool `query` can read the rest.
    Query,
    Narrow,
    /// The call wrote, so repeating it would write again.
    DoNotRepeat,
}

impl Truncation {
    pub fn to_rows(rows: usize, advice: Advice) -> Self {
        Cut {
            rows: Some(rows),
            ..Cut::new(advice)
        }
        .into()
    }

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
            Self::Latest { rows, argument } => {
                let advice = Advice::Earlier(argument).text(language);
                phrase!(
                    language,
                    "Warning: the result was truncated to its latest {rows} rows. {advice}",
                    "Внимание: результат обрезан, показано последних строк: {rows}. {advice}"
                )
            }
            Self::Cut(cut) => cut.warning(language),
        }
    }
}

impl From<Cut> for Truncation {
    fn from(cut: Cut) -> Self {
        Self::Cut(Box::new(cut))
    }
}

impl Cut {
    pub fn new(advice: Advice) -> Self {
        Self {
            rows: None,
            values: Vec::new(),
            advice,
        }
    }

    pub fn warning(&self, language: Language) -> String {
        let mut warning = match self.rows {
            Some(rows) => phrase!(
                language,
                "Warning: the result was truncated to {rows} of its rows. ",
                "Внимание: результат обрезан, показано строк: {rows}. "
            ),
            None => phrase!(
                language,
                "Warning: the result was truncated to fit the size limit. ",
                "Внимание: результат обрезан до предельного размера. "
            ),
        };
        if !self.values.is_empty() {
            let names = self.names();
            warning += &phrase!(
                language,
                "These values were cut, so do not write them back: {names}. ",
                "Эти значения обрезаны, не записывайте их обратно: {names}. "
            );
        }
        warning + &self.advice.text(language)
    }

    fn names(&self) -> String {
        let quoted =
            |name: &String| format!("`{}`", &name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
        let mut names: Vec<_> = self.values.iter().take(MAX_NAMES).map(quoted).collect();
        if self.values.len() > MAX_NAMES {
            names.push(ELLIPSIS.into());
        }
        names.join(", ")
    }
}

impl Advice {
    fn text(&self, language: Language) -> String {
        match self {
            Self::NextPage(cursor) => {
                let cursor = cursor
                    .as_ref()
                    .map_or("`next`".into(), |cursor| format!("\"{cursor}\""));
                phrase!(
                    language,
                    "For the next page, call again with the same arguments and `cursor` set to {cursor}.",
                    "Для следующей страницы повторите вызов с теми же аргументами и передайте в `cursor` {cursor}."
                )
            }
            Self::Earlier(argument) => phrase!(
                language,
                "For earlier ones, move `{argument}` back to the first row shown.",
                "Чтобы увидеть более ранние, сдвиньте `{argument}` к первой показанной строке."
            ),
            Self::Query => phrase!(
                language,
                "Read the rest with `query`: ORDER BY with LIMIT and OFFSET for rows, substr for a long value.",
                "Остальное прочитайте через `query`: строки — с ORDER BY, LIMIT и OFFSET, длинное значение — с substr."
            ),
            Self::Narrow => phrase!(
                language,
                "Narrow the request to get the rest.",
                "Чтобы получить остальное, уточните запрос."
            ),
            Self::DoNotRepeat => phrase!(
                language,
                "The call itself succeeded, so do not repeat it. Get the rest with a tool that reads.",
                "Сам вызов выполнен успешно, не повторяйте его. Остальное получите читающим инструментом."
            ),
        }
    }
}
