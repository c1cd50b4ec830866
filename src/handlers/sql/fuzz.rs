//! The part of the fuzz target `values` that reads a cursor's content.

use super::bookmark::Bookmark;

/// Checks that a position survives being written and read again.
pub fn bookmark(input: &[u8]) -> bool {
    let mut was_read = false;
    for columns in 1..=3 {
        if let Some(read) = Bookmark::from_bytes(input, columns) {
            assert_eq!(Bookmark::from_bytes(&read.to_bytes(), columns), Some(read));
            was_read = true;
        }
    }
    was_read
}
