//! The files that make up a map, and positions in them.

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The index of a file in its report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(super) usize);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

impl FileId {
    pub fn span(self, range: Range<usize>) -> Span {
        Span {
            file: self,
            start: range.start,
            end: range.end,
        }
    }
}

impl Span {
    /// Attaches this span to a value.
    pub fn with_value<T>(self, value: T) -> Spanned<T> {
        Spanned { value, span: self }
    }
}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// Equality compares only the values, and ignores where they were written.
impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The path and text of one file of a map.
pub struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
}

/// One line of a file, without its line break. `number` counts from one, and `start` is a byte
/// offset.
pub(super) struct SourceLine<'a> {
    pub number: usize,
    pub start: usize,
    pub text: &'a str,
}

impl SourceFile {
    pub(super) fn new(path: PathBuf, text: &str) -> Self {
        Self {
            path,
            text: text.into(),
            line_starts: OnceLock::new(),
        }
    }

    /// Returns the folder that paths written in this file are relative to.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Returns the line and column of a byte, both counted from one.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line_at(offset);
        let before = line.text.floor_char_boundary(offset - line.start);
        (line.number, line.text[..before].chars().count() + 1)
    }

    pub(super) fn line_at(&self, offset: usize) -> SourceLine<'_> {
        let starts = self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(after_breaks).collect()
        });
        let number = starts.partition_point(|start| *start <= offset);
        let start = starts[number - 1];
        let end = starts.get(number).map_or(self.text.len(), |next| next - 1);
        SourceLine {
            number,
            start,
            text: &self.text[start..end],
        }
    }

    /// Finds the first occurrence of `word` in `span` that is a whole word and not a `:parameter`.
    /// ASCII case is ignored.
    pub fn find_word(&self, span: Span, word: &str) -> Option<Span> {
        let text = self.text.get(span.start..span.end)?;
        let is_letter = |c: char| c.is_alphanumeric() || c == '_';
        let is_whole_word = |at: &usize| {
            !text[..*at].ends_with(|c| is_letter(c) || c == ':')
                && !text[at + word.len()..].starts_with(is_letter)
        };
        if word.is_empty() {
            return None;
        }
        let at = text
            .to_ascii_lowercase()
            .match_indices(&word.to_ascii_lowercase())
            .map(|(at, _)| at)
            .find(is_whole_word)?;
        let start = span.start + at;
        Some(span.file.span(start..start + word.len()))
    }

    /// Returns the span in the file of a byte range of a scalar's value.
    ///
    /// Quotes, indentation and folding make the value differ from its source, but the value's
    /// visible characters still appear there in order.
    pub fn locate(&self, scalar: &Spanned<String>, part: Range<usize>) -> Span {
        let Span { file, start, end } = scalar.span;
        let mut source = self.text.get(start..end).unwrap_or_default().char_indices();
        let mut found: Option<Range<usize>> = None;
        let visible = scalar
            .char_indices()
            .filter(|(_, character)| !character.is_whitespace());
        let part_end = part.end.max(part.start + 1);
        for (offset, character) in visible.take_while(|(offset, _)| *offset < part_end) {
            let Some((at, _)) = source.find(|(_, written)| *written == character) else {
                break;
            };
            if offset >= part.start {
                let range = found.get_or_insert(start + at..start + at);
                range.end = start + at + character.len_utf8();
            }
        }
        found.map_or(scalar.span, |range| file.span(range))
    }
}
