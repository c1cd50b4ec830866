//! Escapes text from a map for Markdown reports, so that it is never read as markup.

/// Wraps the text in a code span, where nothing is markup, a link or a mention. The result cannot
/// end the cell or the row of a table.
pub fn code(text: &str) -> String {
    format!("`{}`", one_line(text).replace('`', "'").replace('|', "\\|"))
}

/// Escapes a sentence in which names are already in backticks.
pub fn prose(text: &str) -> String {
    let escaped = |plain: &str| {
        one_line(plain)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('@', "@&#8203;")
            .replace('[', "\\[")
            .replace('|', "\\|")
    };
    text.split('`')
        .enumerate()
        .map(|(index, part)| {
            if index % 2 == 1 {
                code(part)
            } else {
                escaped(part)
            }
        })
        .collect()
}

/// Replaces line breaks and other control characters with spaces.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
