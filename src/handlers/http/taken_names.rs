//! Keeps a key that the caller has chosen from replacing another field of the request.

use crate::call::{Failure, Problem};
use crate::plan::{Field, names_overlap};

/// Fails if a key of `field` would replace one of the `taken` names. `readings` are the names that a
/// service may read the key as.
pub fn refuse_taken_name<'a>(
    field: &Field,
    readings: &[&str],
    mut taken: impl Iterator<Item = &'a String>,
) -> Result<(), Failure> {
    match taken.find(|taken| readings.iter().any(|name| names_overlap(taken, name))) {
        Some(taken) => Err(Failure::invalid(
            &field.argument,
            Problem::Replaces(taken.clone()),
        )),
        None => Ok(()),
    }
}
