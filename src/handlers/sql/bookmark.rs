//! What the cursor of an `sql` route holds, and its form as bytes.

use crate::dialect::{SortKind, SortValue};
use crate::plan::{Digest, digest};

const AFTER: u8 = 1;
const BETWEEN: u8 = 2;

#[derive(Debug, PartialEq)]
pub enum Bookmark {
    /// The position of the last row that was sent.
    After(Vec<SortValue>),
    /// That row's value in the sorted column is too long to carry, so it is read again. The row
    /// after it is named too, in case one of the two has changed by then.
    Between { sent: Anchor, unsent: Anchor },
}

/// A row's key, and a digest of its value in the sorted column.
#[derive(Debug, PartialEq)]
pub struct Anchor {
    pub key: Vec<SortValue>,
    digest: Digest,
}

impl Anchor {
    pub fn of(position: &[SortValue]) -> Self {
        Self {
            key: position[1..].to_vec(),
            digest: digest(encode(&position[..1])),
        }
    }

    fn to_values(&self) -> Vec<SortValue> {
        let digest = SortValue {
            kind: SortKind::Blob,
            bytes: self.digest.to_vec(),
        };
        [&[digest], &self.key[..]].concat()
    }

    fn from_values(values: &[SortValue]) -> Option<Self> {
        let (digest, key) = values.split_first()?;
        Some(Self {
            key: key.to_vec(),
            digest: digest.bytes[..].try_into().ok()?,
        })
    }
}

impl Bookmark {
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::After(position) => [vec![AFTER], encode(position)].concat(),
            Self::Between { sent, unsent } => {
                let anchors = [sent.to_values(), unsent.to_values()].concat();
                [vec![BETWEEN], encode(&anchors)].concat()
            }
        }
    }

    /// `columns` is the number of values in a position.
    pub fn from_bytes(bytes: &[u8], columns: usize) -> Option<Self> {
        let (form, encoded) = bytes.split_first()?;
        let values = decode(encoded)?;
        match *form {
            AFTER if values.len() == columns => Some(Self::After(values)),
            BETWEEN if values.len() == 2 * columns => Some(Self::Between {
                sent: Anchor::from_values(&values[..columns])?,
                unsent: Anchor::from_values(&values[columns..])?,
            }),
            _ => None,
        }
    }
}

fn encode(values: &[SortValue]) -> Vec<u8> {
    let mut out = Vec::new();
    for value in values {
        out.push(value.kind as u8);
        out.extend((value.bytes.len() as u32).to_be_bytes());
        out.extend(&value.bytes);
    }
    out
}

fn decode(mut encoded: &[u8]) -> Option<Vec<SortValue>> {
    let mut values = Vec::new();
    while let [tag, rest @ ..] = encoded {
        let (length, rest) = rest.split_first_chunk()?;
        let (bytes, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        values.push(SortValue {
            kind: SortKind::ALL.into_iter().find(|kind| *kind as u8 == *tag)?,
            bytes: bytes.to_vec(),
        });
        encoded = rest;
    }
    Some(values)
}
