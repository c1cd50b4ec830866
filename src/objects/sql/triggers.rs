//! Reads from the text of triggers what they write. It does not follow the functions that they call.

use serde::Deserialize;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::call::Failure;
use crate::dialect::DataDialect;
use crate::objects::model::Entity;
use crate::objects::model::Relation;
use crate::objects::sql::SqlStore;

/// A trigger whose text has the name of some table in it.
#[derive(Deserialize)]
struct Trigger {
    /// The id of the table or the view that it is on.
    owner: String,
    /// The name of the table that was asked about.
    target: String,
    /// `table` or `view`, for its owner.
    kind: String,
    text: String,
}

impl SqlStore<'_> {
    /// Whether a trigger of one of the object's own tables inserts into the table with this id.
    pub async fn is_filled_by_triggers_of(
        &mut self,
        entity: &Entity,
        table: &str,
    ) -> Result<bool, Failure> {
        let is_own = |trigger: &&Trigger| {
            let mut find_table = entity
                .relations()
                .flat_map(|own| [&own.table].into_iter().chain(&own.underlying));
            find_table.any(|table| table.id == trigger.owner)
        };
        let triggers = self.triggers_naming(table).await?;
        Ok(triggers.iter().filter(is_own).any(|own| {
            own.writes(&own.words(self.model.dialect), "into")
                .next()
                .is_some()
        }))
    }

    /// Whether a trigger of another table sets this column.
    pub async fn is_set_from_another_table(
        &mut self,
        relation: &Relation,
        name: &str,
    ) -> Result<bool, Failure> {
        let Some((table, column)) = relation.original(name) else {
            return Ok(false);
        };
        let column = column.name.to_lowercase();
        let sets_it = |statement: &[String]| {
            let assignments = statement
                .split(|word| word == ";" || word == "where")
                .next()
                .unwrap_or_default();
            assignments
                .windows(3)
                .any(|own| (own[0] == "set" || own[0] == ",") && own[1] == column && own[2] == "=")
        };
        let triggers = self.triggers_naming(&table.id).await?;
        let mut others = triggers
            .iter()
            .filter(|trigger| trigger.owner != table.id && trigger.kind == "table");
        Ok(others.any(|trigger| {
            trigger
                .writes(&trigger.words(self.model.dialect), "update")
                .any(sets_it)
        }))
    }

    async fn triggers_naming(&mut self, table: &str) -> Result<Vec<Trigger>, Failure> {
        let mut binder = self.binder();
        let id = binder.value("table", &table.into());
        let query = self.model.dialect.triggers_query(&id);
        self.select(query, binder).await
    }
}

impl Trigger {
    /// Its words and signs in lower case, with no quotes around names.
    fn words(&self, dialect: &dyn DataDialect) -> Vec<String> {
        let word = |token| match token {
            Token::Whitespace(_) => None,
            Token::Word(word) => Some(word.value.to_lowercase()),
            other => Some(other.to_string()),
        };
        Tokenizer::new(dialect.parser(), &self.text)
            .tokenize()
            .unwrap_or_default()
            .into_iter()
            .filter_map(word)
            .collect()
    }

    /// What follows each place where the target is named after `keyword`.
    fn writes<'w>(
        &'w self,
        words: &'w [String],
        keyword: &'w str,
    ) -> impl Iterator<Item = &'w [String]> {
        (0..words.len())
            .filter(move |at| words[*at] == keyword)
            .filter_map(|at| {
                let rest = match &words[at + 1..] {
                    [or, _, rest @ ..] if or == "or" => rest,
                    [only, rest @ ..] if only == "only" => rest,
                    rest => rest,
                };
                let (name, rest) = match rest {
                    [_, dot, rest @ ..] if dot == "." => rest.split_first()?,
                    rest => rest.split_first()?,
                };
                (*name == self.target.to_lowercase()).then_some(rest)
            })
    }
}
