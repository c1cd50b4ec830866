//! The languages of the messages that callers get.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Russian,
}

impl Language {
    pub fn code(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Russian => "ru",
        }
    }
}

/// Formats a message. It takes the text in every language, so no translation can be missing.
macro_rules! phrase {
    ($language:expr, $english:literal, $russian:literal) => {
        match $language {
            $crate::call::Language::English => std::fmt::format(format_args!($english)),
            $crate::call::Language::Russian => std::fmt::format(format_args!($russian)),
        }
    };
}

pub(crate) use phrase;
