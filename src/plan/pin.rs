//! The values that a source fixes for all its routes. A pin to an attribute of the caller is not
//! among them, because it compiles to `from`.

use super::{Setting, is_same_header};
use crate::diagnostic::Spanned;

/// A pin whose value is a text or a variable.
pub struct Pin {
    /// The position among the plan's pins.
    pub index: usize,
    pub source: String,
    pub name: String,
    pub value: Spanned<Setting>,
    /// The value of a variable is masked, as those of the source's other variables are.
    pub has_variable: bool,
}

/// Whether a pin fills the argument. Many services ignore the case of a name, and the difference
/// between `_` and `-`, so another spelling must not be left to the caller.
pub fn is_pinned_name(pin: &str, argument: &str) -> bool {
    is_same_header(pin, argument)
}

/// Whether a service might take a field with this name for the pinned one. PHP reads `a.b`, `a b`
/// and `a[b` as `a_b`, and ends a name at a NUL. Express reads `[a]` as `a`, and both read `a[b]` as
/// a member of `a`. Go reads the long `ſ` as `s`, which has the same upper case.
pub fn may_pass_for_pin(pin: &str, field: &str) -> bool {
    let folded = |name: &str| {
        name.trim()
            .to_uppercase()
            .to_lowercase()
            .replace(['-', '.', ' ', '['], "_")
    };
    let field = field.split('\0').next().unwrap_or_default();
    let outermost = field.split(['[', ']']).find(|part| !part.is_empty());
    outermost
        .into_iter()
        .chain([field])
        .any(|name| folded(name) == folded(pin))
}
