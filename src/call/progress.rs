//! What a caller is told about a write of several parts that has stopped part of the way.

use std::fmt::Debug;

use serde_json::Value;

use super::{Language, phrase};

/// Which parts of such a write were made.
pub trait Progress: Debug + Send + Sync {
    fn has_made_any(&self) -> bool;

    /// Returns the `details` of the error.
    fn details(&self) -> Value;

    /// `cause` is the message of the failure that stopped the write.
    fn message(&self, cause: &str, language: Language) -> String;

    fn hint(&self, language: Language) -> String;
}

/// Adds to `cause` the parts that were made, that may have been made and that were not made.
pub(super) fn with_lists(cause: &str, lists: [Vec<String>; 3], language: Language) -> String {
    let mut message = cause.to_owned();
    if !message.ends_with(['.', '!', '?']) {
        message.push('.');
    }
    let labels = [
        phrase!(language, "Done", "Выполнено"),
        phrase!(language, "Not known to be done", "Неизвестно, выполнено ли"),
        phrase!(language, "Not done", "Не выполнено"),
    ];
    for (label, titles) in labels.iter().zip(lists) {
        if !titles.is_empty() {
            message += &format!(" {label}: {}.", titles.join(", "));
        }
    }
    message
}
