//! Keeps the SQL of a test inside the test's own database.
//!
//! This guards against mistakes, such as a name with its database. Only an account's privileges can
//! stop SQL that is written to get past it.

use std::collections::HashSet;

use sqlparser::tokenizer::Token;

use super::refused;
use crate::dialect::Engine;
use crate::dialect::lex::{Lexeme, lex};

/// A name after one of these may be that of an object that does not exist yet.
const BEFORE_NEW_NAME: [&str; 13] = [
    "TABLE",
    "VIEW",
    "SEQUENCE",
    "PROCEDURE",
    "FUNCTION",
    "TRIGGER",
    "EVENT",
    "PACKAGE",
    "BODY",
    "EXISTS",
    "RENAME",
    "TO",
    "AS",
];

const BEFORE_DEFINER: [&str; 6] = [
    "CREATE",
    "REPLACE",
    "ALTER",
    "UNDEFINED",
    "MERGE",
    "TEMPTABLE",
];
const AFTER_DEFINER: [&str; 8] = [
    "SQL",
    "VIEW",
    "TRIGGER",
    "PROCEDURE",
    "FUNCTION",
    "AGGREGATE",
    "PACKAGE",
    "EVENT",
];
/// An account with an unquoted host has several tokens.
const MAX_DEFINER_TOKENS: usize = 16;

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
        let mut confined = sql.to_owned();
        let lexemes = without_comment_ends(lexed.lexemes);
        let lexemes = without_definers(lexemes, &mut confined);
        let texts: Vec<_> = lexemes
            .iter()
            .map(|it| &visible[it.range.clone()])
            .collect();
        if let Some(words) = refused::find(&texts) {
            return Err(format!(
                "a test cannot run `{words}`, which could change the server's own data; \
                 if this is a name, put it in backticks"
            ));
        }
        let original = self.original.to_lowercase();
        let is_followed_by_dot =
            |at: usize| texts.get(at + 1).is_some_and(|next| next.starts_with('.'));
        let is_bare_original = |at: usize| {
            name_of(&lexemes[at]).as_ref() == Some(&original) && !is_followed_by_dot(at)
        };
        // With a table or an alias of the same name, `shop.id` may be a column.
        let is_also_a_table = self.objects.contains(&(original.clone(), original.clone()))
            || (0..lexemes.len()).any(is_bare_original);
        for (at, lexeme) in lexemes.iter().enumerate().rev() {
            let before = at.checked_sub(1).map(|at| &lexemes[at]);
            let is_qualifier =
                is_followed_by_dot(at) && before.is_none_or(|before| before.token != Token::Period);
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

/// The end of an opened comment is read as `*` and `/`, which would part the words around it.
fn without_comment_ends(lexemes: Vec<Lexeme>) -> Vec<Lexeme> {
    let mut kept: Vec<Lexeme> = Vec::with_capacity(lexemes.len());
    for lexeme in lexemes {
        let is_end = |last: &mut Lexeme| last.token == Token::Mul && lexeme.token == Token::Div;
        if kept.pop_if(is_end).is_none() {
            kept.push(lexeme);
        }
    }
    kept
}

/// Blanks each `DEFINER = account` in `sql`, so that the object has only the rights of the test's
/// account. No offset changes.
fn without_definers(mut lexemes: Vec<Lexeme>, sql: &mut String) -> Vec<Lexeme> {
    for at in (1..lexemes.len()).rev() {
        if let [before, first, equals, _, rest @ ..] = &lexemes[at - 1..]
            && before.is_any(&BEFORE_DEFINER)
            && first.is("DEFINER")
            && equals.token == Token::Eq
            && let Some(more) =
                (rest.iter().take(MAX_DEFINER_TOKENS)).position(|it| it.is_any(&AFTER_DEFINER))
        {
            for Lexeme { range, .. } in lexemes.drain(at..at + 3 + more) {
                sql.replace_range(range.clone(), &" ".repeat(range.len()));
            }
        }
    }
    lexemes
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
            "ALTER TABLE users DROP role, CHANGE master b INT",
            "UPDATE users SET global = 1, password = 2, definer = 3 WHERE `flush`",
            "SELECT global, outfile, t.use, @@global.read_only FROM t USE KEY (a)",
            "SELECT shop.id, shop.* FROM orders shop",
        ] {
            assert_eq!(confine(sql).as_deref(), Ok(sql));
        }
    }

    #[test]
    fn a_definer_is_left_out() {
        for (sql, confined) in [
            ("create definer=`a`@`%` trigger t", "create trigger t"),
            (
                "CREATE DEFINER = a@127.0.0.1 PROCEDURE shop.p",
                "CREATE PROCEDURE `copy`.p",
            ),
            ("CREATE DEFINER=CURRENT_USER() VIEW v", "CREATE VIEW v"),
            (
                "/*!1 CREATE ALGORITHM=MERGE */ /*!2 DEFINER='ё'@'h' SQL SECURITY DEFINER */",
                "/*!1 CREATE ALGORITHM=MERGE */ /*!2 SQL SECURITY DEFINER */",
            ),
        ] {
            let words = confine(sql).unwrap();
            assert_eq!(Vec::from_iter(words.split_whitespace()).join(" "), confined);
        }
    }

    #[test]
    fn a_refusal_does_not_depend_on_what_comes_before() {
        for before in [
            "",
            "ALTER TABLE t DROP a; UPDATE t SET a = 1; ",
            "/*M!999999\\- enable the sandbox mode */\n",
            "SET STATEMENT lock_wait_timeout=5 FOR ",
            "CREATE PROCEDURE p() ",
            "again: LOOP ",
        ] {
            for sql in [
                "USE shop",
                "DROP DATABASE shop",
                "/*!40000 DROP*/ /*!40000 SCHEMA shop*/",
                "CREATE TABLE /*!32312 IF NOT EXISTS*/ orders.new (id INT)",
                "DROP USER ann",
                "SET NAMES utf8mb4, GLOBAL max_connections=77",
                "SET @a = 1, @@GLOBAL.max_connections:=-1",
                "SET @a = 1, PERSIST hot.key_buffer_size = 1",
                "SET GLOBAL TRANSACTION READ ONLY",
                "SET PASSWORD = 'a'",
                "FLUSH TABLES",
                "RESET MASTER",
                "CHANGE MASTER TO MASTER_PORT = 1",
                "STOP SLAVE",
            ] {
                assert!(confine(&format!("{before}{sql}")).is_err(), "{before}{sql}");
            }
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
