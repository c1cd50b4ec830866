//! Reports a YAML syntax error, with a hint about the mistake that usually causes it.

use crate::diagnostic::{FileId, Report, Span};

/// Some editors show these characters as line breaks. YAML reads them as text, so they do not end a
/// comment.
pub const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// Returns the offset of each Unicode break that is followed by what looks like a line of the map.
pub fn find_unicode_breaks(text: &str) -> impl Iterator<Item = usize> {
    let hides_a_line = |(at, mark): (usize, &str)| {
        let next = text[at + mark.len()..]
            .trim_start_matches([' ', '\t'])
            .chars()
            .next()?;
        (!['\n', '#'].contains(&next) && !UNICODE_BREAKS.contains(&next)).then_some(at)
    };
    // ASCII text cannot contain one, so the slower search is skipped.
    let searched = if text.is_ascii() { "" } else { text };
    searched
        .match_indices(UNICODE_BREAKS)
        .filter_map(hides_a_line)
}

pub fn report_unicode_break(span: Span, report: &mut Report) {
    let hint = "replace this Unicode line separator with a plain line break, or remove it";
    report
        .error("syntax", span, "what follows is still part of the comment")
        .hint(hint);
}

/// Reports the parser's error `problem` at a byte offset.
pub fn report(file: FileId, offset: usize, problem: &str, report: &mut Report) {
    let text = report.file(file).text.clone();
    let offset = text.floor_char_boundary(offset);
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    // A no-break space after a colon keeps the key from ending. The parser notices that only at the
    // next key, so the error is moved back to the space.
    let (offset, line) = match text[..start].rfind(":\u{a0}") {
        Some(colon) if problem.contains("mapping values") => (colon + 1, "\u{a0}"),
        _ => (offset, line),
    };
    report
        .error(
            "syntax",
            file.span(offset..offset),
            format!("this is not valid YAML: {problem}"),
        )
        .hint(hint(line, problem));
}

fn hint(line: &str, problem: &str) -> &'static str {
    let content = line.trim_start();
    let indentation = &line[..line.len() - content.len()];
    let value = content
        .split_once(": ")
        .map_or("", |(_, value)| value.trim_start());
    if indentation.contains('\t') || problem.contains("tab") {
        "indent with spaces: YAML does not allow tabs"
    } else if content.starts_with("```") {
        "this is a Markdown fence, copied with the map: remove it and the closing one"
    } else if line.contains('\u{a0}') {
        "this line holds a no-break space, as pasted text often does: replace it with a plain space"
    } else if line.contains(['“', '”', '‘', '’']) {
        "YAML knows only straight quotes: replace the curly ones"
    } else if problem.contains("escape") {
        "inside double quotes `\\` starts an escape: use single quotes, or write `\\\\`"
    } else if problem.contains("quoted scalar") {
        "a quote is not closed, on this line or above it; inside single quotes, write `'` as `''`"
    } else if line.contains("${") {
        "quote a value that holds a variable: \"${NAME}\""
    } else if line.contains("{{") || line.contains("{%") {
        "quote a value that holds a template: \"{{ name }}\""
    } else if line.contains("/{") {
        "quote a path that holds a placeholder: \"/orders/{id}\""
    } else if problem.contains("anchor") || problem.contains("alias") {
        "an alias needs an `&anchor` earlier in the same file; \
         quote a value that starts with `*` or `&`"
    } else if value.starts_with(['@', '`', '%', '"', '\''])
        || (value.contains(": ") && !value.starts_with(['{', '[']))
    {
        "quote the whole value, or write it as a block under `|`"
    } else {
        "check the indentation, brackets and colons of this line and the one above it; \
         quote text that holds YAML's signs"
    }
}
