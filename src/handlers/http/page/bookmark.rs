//! What the cursor of an `http` route holds: a page of the upstream, the place in that page, and
//! enough about the earlier pages to notice that they do not end.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{PagesProblem, write_json};
use crate::plan::digest;

/// The longest `next` that a cursor carries. With it, a cursor still fits in a URL.
const MAX_NEXT_BYTES: usize = 4096;

/// Returns the longest `next` for a call. In a tool's result, the cursor must leave room for a row.
pub fn max_next_bytes(max_result: Option<usize>) -> usize {
    max_result.map_or(MAX_NEXT_BYTES, |bytes| MAX_NEXT_BYTES.min(bytes / 3))
}

/// A short digest of a row, of a page's rows or of a `next`.
pub type Mark = u64;

pub fn mark(bytes: impl AsRef<[u8]>) -> Mark {
    let digest = digest(bytes);
    digest[..6]
        .iter()
        .fold(0, |mark, byte| mark << 8 | Mark::from(*byte))
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// The `next` that leads to the page. The first page has none.
    #[serde(rename = "p")]
    pub position: Option<Value>,
    #[serde(rename = "c", skip_serializing_if = "Option::is_none")]
    cut: Option<Cut>,
    /// The number of pages before this one.
    #[serde(rename = "n")]
    number: u64,
    /// The position of the latest page whose number is a power of two. A ring of any length comes
    /// back to it, which is Brent's way to find a cycle.
    #[serde(rename = "k")]
    checkpoint: Mark,
    #[serde(rename = "r")]
    previous_rows: Option<Mark>,
}

/// The number of a page's rows that were sent, the last of them, and the row after it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cut(usize, Mark, Mark);

impl Bookmark {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_json(&mut bytes, self);
        bytes
    }

    /// Returns the place in this page after `count` of its rows, if there is a row after them.
    pub fn within(&self, rows: &[Mark], count: usize) -> Option<Self> {
        let cut = Cut(count, *rows.get(count.checked_sub(1)?)?, *rows.get(count)?);
        Some(Self {
            cut: Some(cut),
            ..self.clone()
        })
    }

    /// Returns how many of the page's rows were sent before. The page has been read again since,
    /// and its rows may have moved.
    pub fn rows_sent(&self, rows: &[Mark]) -> usize {
        let Some(Cut(count, sent, unsent)) = self.cut else {
            return 0;
        };
        if rows.get(count - 1) == Some(&sent) && rows.get(count) == Some(&unsent) {
            return count;
        }
        let position = |mark| rows.iter().position(|row| *row == mark);
        // Of two places, the earlier one loses no row.
        let places = [position(sent).map(|index| index + 1), position(unsent)];
        let found = places.into_iter().flatten().min();
        found.unwrap_or(count.min(rows.len()))
    }

    /// Returns the start of the page that `next` leads to, or `None` if this is the last page.
    pub fn following(
        &self,
        next: Value,
        rows: &[Mark],
        max_bytes: usize,
    ) -> Result<Option<Self>, PagesProblem> {
        let stays = self.position.as_ref() == Some(&next);
        // Some services show the end with an empty page that names itself.
        if stays && rows.is_empty() {
            return Ok(None);
        }
        let text = next.to_string();
        if text.len() > max_bytes {
            return Err(PagesProblem::LongNext(max_bytes));
        }
        let position = mark(text);
        if stays || position == self.checkpoint {
            return Err(PagesProblem::Ring);
        }
        let marks: Vec<_> = rows.iter().flat_map(|row| row.to_be_bytes()).collect();
        let all_rows = (!rows.is_empty()).then(|| mark(marks));
        if all_rows.is_some() && all_rows == self.previous_rows {
            return Err(PagesProblem::SameRows);
        }
        let number = self.number + 1;
        Ok(Some(Self {
            position: Some(next),
            cut: None,
            number,
            checkpoint: if number.is_power_of_two() {
                position
            } else {
                self.checkpoint
            },
            previous_rows: all_rows,
        }))
    }
}
