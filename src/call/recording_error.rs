//! Why the rows that a call changes cannot be recorded for undo. The call then writes nothing.

use super::{Language, phrase};

/// The most changes of rows that one call may record.
pub const MAX_RECORDED_ROWS: usize = 10_000;
/// The most bytes in those rows, before and after together.
pub const MAX_RECORDED_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub enum RecordingError {
    /// A trigger is missing, or a table is of no use. `cause` is for the operator.
    Unavailable {
        cause: String,
    },
    TooLarge,
    Truncated,
}

impl RecordingError {
    pub(super) fn class(&self) -> (u16, &'static str) {
        match self {
            Self::Unavailable { .. } => (503, "SOURCE_UNAVAILABLE"),
            Self::TooLarge | Self::Truncated => (409, "CONFLICT"),
        }
    }

    pub(super) fn message(&self, language: Language) -> String {
        let megabytes = MAX_RECORDED_BYTES >> 20;
        match self {
            Self::Unavailable { .. } => phrase!(
                language,
                "The database is not ready to record this change for undo. Nothing was written.",
                "База данных не готова записать это изменение для отмены. Ничего не записано."
            ),
            Self::TooLarge => phrase!(
                language,
                "The change is too large to record for undo: the limit is {MAX_RECORDED_ROWS} rows or {megabytes} MiB. Nothing was written.",
                "Изменение слишком велико, чтобы записать его для отмены: предел — {MAX_RECORDED_ROWS} строк или {megabytes} МиБ. Ничего не записано."
            ),
            Self::Truncated => phrase!(
                language,
                "A table was truncated or rebuilt during the call, and undo cannot record that. Nothing was written.",
                "Во время вызова таблица была очищена или перестроена, а это нельзя записать для отмены. Ничего не записано."
            ),
        }
    }
}
