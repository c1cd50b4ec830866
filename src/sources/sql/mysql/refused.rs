//! The words that reach beyond one database, or hide SQL in a string.
//!
//! A statement can start in many places, such as after a comment, a label or `SET STATEMENT … FOR`.
//! So each rule holds wherever its words are.

/// In these runs of words, `|` separates choices and `*` is any token.
const ALWAYS: [&str; 15] = [
    "GRANT|REVOKE|KILL|PURGE|FLUSH|SHUTDOWN|BINLOG|UNINSTALL",
    "INTO OUTFILE|DUMPFILE",
    "CREATE|ALTER|DROP|RENAME|REPLACE DATABASE|SCHEMA",
    "OR REPLACE USER|ROLE|SERVER|EVENT",
    "GLOBAL|PERSIST|PERSIST_ONLY * =|:=|.",
    "@@GLOBAL|@@PERSIST|@@PERSIST_ONLY . * =|:=|.",
    "GLOBAL TRANSACTION",
    "DEFAULT ROLE",
    "RESET MASTER|SLAVE|REPLICA|BINARY|PERSIST|QUERY",
    "START|STOP SLAVE|REPLICA|ALL|GROUP_REPLICATION",
    "INSTALL PLUGIN|SONAME|COMPONENT",
    "XA START|BEGIN|PREPARE|COMMIT|ROLLBACK",
    "ON SCHEDULE AT|EVERY",
    "PREPARE * FROM",
    "EXECUTE IMMEDIATE",
];

/// Each run is about a column if one of the other words has come since the last semicolon.
const UNLESS_AFTER: [(&str, &str); 3] = [
    (
        "CREATE|ALTER|DROP|RENAME USER|ROLE|SERVER|TABLESPACE|INSTANCE|EVENT",
        "TABLE",
    ),
    ("CHANGE MASTER|REPLICATION", "TABLE"),
    (
        "SET|, PASSWORD =|:=|FOR",
        "SELECT|INSERT|UPDATE|REPLACE|LOAD",
    ),
];

/// Returns the first refused run among the texts of a script's tokens.
pub fn find(texts: &[&str]) -> Option<String> {
    texts.split(|text| *text == ";").find_map(|statement| {
        let found = (0..statement.len()).find_map(|at| {
            let (before, rest) = statement.split_at(at);
            // After a dot, even a reserved word is a name.
            refused_start(before, rest).filter(|_| before.last() != Some(&"."))
        });
        found.map(|words| words.join(" "))
    })
}

fn refused_start<'a>(before: &[&str], rest: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let starting = |pattern: &str| {
        let found = rest.get(..pattern.split(' ').count())?;
        let mut pairs = found.iter().zip(pattern.split(' '));
        pairs
            .all(|(text, choices)| is_among(text, choices))
            .then_some(found)
    };
    let unless_after = |(pattern, words)| {
        starting(pattern).filter(|_| !before.iter().any(|text| is_among(text, words)))
    };
    starting("USE")
        .filter(|_| starting("USE INDEX|KEY").is_none())
        .or_else(|| ALWAYS.into_iter().find_map(starting))
        .or_else(|| UNLESS_AFTER.into_iter().find_map(unless_after))
}

fn is_among(text: &str, choices: &str) -> bool {
    let mut choices = choices.split('|');
    choices.any(|choice| choice == "*" || choice.eq_ignore_ascii_case(text))
}
