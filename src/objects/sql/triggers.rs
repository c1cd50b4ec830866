//! Reads the text of triggers to learn what they write. It does not follow the functions they call.

use serde::Deserialize;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::SqlStore;
use crate::call::Failure;
use crate::dialect::DataDialect;
use crate::objects::model::{Entity, Relation};

/// A trigger whose text contains the name of the target table.
#[derive(Deserialize)]
struct Trigger {
    /// The id of the table or the view that the trigger is on.
    owner: String,
    /// The name of the table that was searched for.
    target: String,
    /// The kind of the owner, which is `table` or `view`.
    kind: String,
    text: String,
}

impl SqlStore<'_> {
    /// Returns whether a trigger on one of the object's tables inserts into the table with this id.
    pub(super) async fn is_filled_by_triggers_of(
        &mut self,
        entity: &Entity,
        table: &str,
    ) -> Result<bool, Failure> {
        for trigger in self.triggers_naming(table).await? {
            let is_on_object = entity
                .relations()
                .any(|relation| relation.find_table(&trigger.owner).is_some());
            if is_on_object {
                let words = trigger.words(self.model.dialect);
                if !trigger.writes_to_target(&words, "into").is_empty() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Returns whether a trigger on another table sets this column.
    pub(super) async fn is_set_from_another_table(
        &mut self,
        relation: &Relation,
        name: &str,
    ) -> Result<bool, Failure> {
        let Some((table, column)) = relation.original(name) else {
            return Ok(false);
        };
        let column = column.name.to_lowercase();
        for trigger in self.triggers_naming(&table.id).await? {
            if trigger.owner != table.id && trigger.kind == "table" {
                let words = trigger.words(self.model.dialect);
                let updates = trigger.writes_to_target(&words, "update");
                if updates.iter().any(|update| sets_column(update, &column)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn triggers_naming(&mut self, table: &str) -> Result<Vec<Trigger>, Failure> {
        let mut binder = self.binder();
        let id = binder.value("table", &table.into());
        let query = self.model.dialect.triggers_query(&id);
        self.select(query, binder).await
    }
}

impl Trigger {
    /// Returns the words and punctuation of its text. Words are in lower case and have no quotes.
    fn words(&self, dialect: &dyn DataDialect) -> Vec<String> {
        let word = |token| match token {
            Token::Whitespace(_) => None,
            Token::Word(word) => Some(word.value.to_lowercase()),
            other => Some(other.to_string()),
        };
        let tokens = Tokenizer::new(dialect.parser(), &self.text).tokenize();
        let tokens = tokens.unwrap_or_default();
        tokens.into_iter().filter_map(word).collect()
    }

    /// Finds each place where `keyword` is followed by the target table. Returns, for each of them,
    /// the words after the table's name.
    fn writes_to_target<'w>(&self, words: &'w [String], keyword: &str) -> Vec<&'w [String]> {
        let target = self.target.to_lowercase();
        let mut writes = Vec::new();
        for (index, word) in words.iter().enumerate() {
            if word == keyword
                && let Some((name, rest)) = split_table_name(&words[index + 1..])
                && *name == target
            {
                writes.push(rest);
            }
        }
        writes
    }
}

/// Returns the name of the table that starts these words, and the words after it. A leading `ONLY`,
/// a clause such as `OR REPLACE`, and a schema are skipped.
fn split_table_name(words: &[String]) -> Option<(&String, &[String])> {
    let words = match words {
        [or, _, rest @ ..] if or == "or" => rest,
        [only, rest @ ..] if only == "only" => rest,
        words => words,
    };
    match words {
        [_, dot, rest @ ..] if dot == "." => rest.split_first(),
        words => words.split_first(),
    }
}

/// `update` holds the words that follow the table's name in an UPDATE.
fn sets_column(update: &[String], column: &str) -> bool {
    let assignments = update.split(|word| word == ";" || word == "where").next();
    let is_assignment = |words: &[String]| {
        (words[0] == "set" || words[0] == ",") && words[1] == column && words[2] == "="
    };
    assignments
        .unwrap_or_default()
        .windows(3)
        .any(is_assignment)
}
