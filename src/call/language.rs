//! The languages that callers are answered in.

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

/// Formats one message, given in every language, so that none can lack a translation.
macro_rules! phrase {
    ($language:expr, $english:literal, $russian:literal) => {
        match $language {
            $crate::call::Language::English => std::fmt::format(format_args!($english)),
            $crate::call::Language::Russian => std::fmt::format(format_args!($russian)),
        }
    };
}

pub(crate) use phrase;
