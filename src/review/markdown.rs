//! A map's own words in Markdown, where they must stay text.

/// In a code span nothing is markup, a link or a mention, and it cannot end a table's cell or row.
pub fn code(text: &str) -> String {
    format!("`{}`", one_line(text).replace('`', "'").replace('|', "\\|"))
}

/// Prose whose names are already in backticks.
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

pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
