//! Keeps the SQL of a test inside the test's own database.
//!
//! This guards against mistakes, such as a name with its database. Only an account's privileges can
//! stop SQL that is written to get past it.

use std::collections::HashSet;

use sqlparser::tokenizer::Token;

use crate::dialect::Engine;
use crate::dialect::lex::{Lexeme, lex};

/// A name after one of these may be that of an object that does not exist yet.
const BEFORE_NEW_NAME: [&str; 10] = [
    "TABLE",
    "VIEW",
    "SEQUENCE",
    "PROCEDURE",
    "FUNCTION",
    "TRIGGER",
    "EXISTS",
    "RENAME",
    "TO",
    "AS",
];

/// The runs of words that reach beyond one database, or hide SQL in a string. `|` separates choices,
/// `*` is any token, and `^` is the start of a statement.
const REFUSED: [&str; 9] = [
    "GRANT|REVOKE|KILL|PURGE|OUTFILE",
    "INTO DUMPFILE",
    "^ USE|FLUSH|RESET|SHUTDOWN|INSTALL|UNINSTALL|XA|BINLOG|CHANGE|STOP",
    "^ CREATE|ALTER|DROP|RENAME DATABASE|SCHEMA|USER|ROLE|SERVER|TABLESPACE|INSTANCE|EVENT",
    "OR REPLACE DATABASE|SCHEMA|USER|ROLE|SERVER|EVENT",
    "^ SET GLOBAL|PERSIST|PERSIST_ONLY|PASSWORD|@@GLOBAL|@@PERSIST|@@PERSIST_ONLY",
    "ON SCHEDULE",
    "PREPARE * FROM",
    "EXECUTE IMMEDIATE",
];

const BEFORE_STATEMENT: &str = ";|BEGIN|THEN|ELSE|DO";

pub struct Confinement {
    /// The test's database.
    pub copy: String,
    /// The database that the URL names. A name in it is redirected to the copy.
    pub original: String,
    /// The server's databases, in lower case.
    pub databases: HashSet<String>,
    /// The database and the name of each table and routine on the server, in lower case.
    pub objects: HashSet<(String, String)>,
}

impl Confinement {
    /// Returns the text to send in place of `sql`, or why it must not be sent.
    pub fn confine(&self, sql: &str) -> Result<String, String> {
        let visible = with_comments_opened(sql);
        let lexed = lex(&visible, Engine::Mysql.dialect()).map_err(|error| error.problem)?;
        let lexemes = &lexed.lexemes;
        let texts: Vec<_> = lexemes
            .iter()
            .map(|it| &visible[it.range.clone()])
            .collect();
        if let Some(words) = find_refused(&texts) {
            return Err(format!(
                "a test cannot run `{words}`, which could change the server's own data"
            ));
        }
        let original = self.original.to_lowercase();
        // Then `shop.id` may be a column.
        let is_also_a_table = self.objects.contains(&(original.clone(), original.clone()));
        let mut confined = sql.to_owned();
        for (at, lexeme) in lexemes.iter().enumerate().rev() {
            let before = at.checked_sub(1).map(|at| &lexemes[at]);
            let is_qualifier = texts.get(at + 1).is_some_and(|next| next.starts_with('.'))
                && before.is_none_or(|before| before.token != Token::Period);
            let Some(database) = name_of(lexeme).filter(|_| is_qualifier) else {
                continue;
            };
            let object = lexemes.get(at + 2).filter(|_| texts[at + 1] == ".");
            let exists = |object| self.objects.contains(&(database.clone(), object));
            // A name that starts with a digit is read as a number, together with its dot.
            let names_an_object = before.is_some_and(|before| before.is_any(&BEFORE_NEW_NAME))
                || object.is_none_or(|object| name_of(object).is_some_and(exists));
            if database == original && (names_an_object || !is_also_a_table) {
                confined.replace_range(lexeme.range.clone(), &format!("`{}`", self.copy));
            } else if names_an_object && self.databases.contains(&database) {
                return Err(format!(
                    "the SQL names the database `{database}`, which a test must leave as it is"
                ));
            }
        }
        Ok(confined)
    }
}

/// A server in the mode ANSI_QUOTES reads double quotes as a name.
fn name_of(lexeme: &Lexeme) -> Option<String> {
    match &lexeme.token {
        Token::DoubleQuotedString(name) => Some(name.to_lowercase()),
        _ => lexeme.name().map(str::to_lowercase),
    }
}

/// Blanks the start of each comment whose content the server runs. No offset changes.
fn with_comments_opened(sql: &str) -> String {
    let mut opened = sql.to_owned();
    for (at, marker) in sql.match_indices("/*!").chain(sql.match_indices("/*M!")) {
        let version = sql[at + marker.len()..].bytes();
        let length = marker.len() + version.take_while(u8::is_ascii_digit).count();
        opened.replace_range(at..at + length, &" ".repeat(length));
    }
    opened
}

fn find_refused(texts: &[&str]) -> Option<String> {
    let is_among = |text: &str, choices: &str| {
        let mut choices = choices.split('|');
        choices.any(|choice| choice == "*" || choice.eq_ignore_ascii_case(text))
    };
    let match_at = |at: usize, pattern: &str| {
        let words = pattern.trim_start_matches("^ ");
        let starts_statement = || at == 0 || is_among(texts[at - 1], BEFORE_STATEMENT);
        let found = texts.get(at..at + words.split(' ').count())?;
        let mut pairs = words.split(' ').zip(found);
        let matches = pairs.all(|(word, text)| is_among(text, word));
        (matches && (words == pattern || starts_statement())).then(|| found.join(" "))
    };
    (0..texts.len()).find_map(|at| REFUSED.iter().find_map(|pattern| match_at(at, pattern)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confine(sql: &str) -> Result<String, String> {
        let objects = [("shop", "orders"), ("orders", "archive")];
        let confinement = Confinement {
            copy: "copy".into(),
            original: "Shop".into(),
            databases: ["shop", "orders"].map(String::from).into(),
            objects: objects.map(|(a, b)| (a.into(), b.into())).into(),
        };
        confinement.confine(sql)
    }

    #[test]
    fn a_name_in_the_original_is_redirected() {
        for (sql, confined) in [
            ("DELETE FROM shop.orders", "DELETE FROM `copy`.orders"),
            (
                "SELECT `SHOP` /**/ . `new`.id",
                "SELECT `copy` /**/ . `new`.id",
            ),
            (
                "/*!40000 TRUNCATE shop.orders */",
                "/*!40000 TRUNCATE `copy`.orders */",
            ),
        ] {
            assert_eq!(confine(sql).as_deref(), Ok(confined));
        }
    }

    #[test]
    fn what_only_looks_dangerous_is_kept() {
        for sql in [
            "SELECT orders.id, orders.*, 'ann@shop.example' FROM orders USE INDEX (a) -- shop.orders",
            "UPDATE users SET password = 'GRANT', reset = 1",
            "ALTER TABLE users DROP role, CHANGE a b INT",
        ] {
            assert_eq!(confine(sql).as_deref(), Ok(sql));
        }
    }

    #[test]
    fn what_reaches_beyond_the_copy_is_refused() {
        for sql in [
            "DELETE FROM orders.archive",
            "DELETE FROM \"orders\".\"archive\"",
            "CREATE TABLE orders.new (id INT)",
            "RENAME TABLE a TO orders.new",
            "SELECT 1; use shop",
            "/*!50000 DROP DATABASE shop */",
            "CREATE OR REPLACE DATABASE shop",
            "SET GLOBAL read_only = 1",
            "SET @@global.read_only = 1",
            "CREATE PROCEDURE p() PREPARE s FROM @sql",
            "SELECT 1 INTO OUTFILE 'a'",
            "SELECT 'unclosed",
        ] {
            assert!(confine(sql).is_err(), "{sql}");
        }
    }
}
