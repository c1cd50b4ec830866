//! Runs an undo's statements in its transaction, and caches what they learn of the schema.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::table::{Image, Place, Statement};
use crate::call::Failure;
use crate::dialect::{RecordingDialect, Reference, Savepoint, TableLookup, TableShape, fields_of};
use crate::objects::sql::Binder;
use crate::plan::{Deadline, Shape};
use crate::sources::sql::{Job, More, QueryResult, Role, Transaction, schema};

/// The most statements in one round trip.
const BATCH_SIZE: usize = 100;

pub struct Session<'a> {
    pub transaction: &'a mut Transaction,
    pub dialect: &'static dyn RecordingDialect,
    pub role: Role,
    pub deadline: Deadline,
    pub schema: &'a mut Schema,
}

#[derive(Default)]
pub struct Schema {
    shapes: HashMap<(TableLookup, String), Option<Arc<TableShape>>>,
    references: Option<Arc<[Reference]>>,
    /// The results of [`Session::texts`], by the query and its values.
    texts: HashMap<(&'static str, Vec<String>), Vec<String>>,
}

impl Session<'_> {
    pub fn binder(&self) -> Binder {
        Binder::new(self.dialect)
    }

    pub async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        let result = self.transaction.run_all(vec![job], More::MayFollow).await?;
        let result = result.into_iter().next();
        result.ok_or_else(|| Failure::internal("a job gave no result"))
    }

    /// Runs the statements in few round trips, and returns their results in order.
    pub async fn run_all(
        &mut self,
        statements: Vec<Statement>,
        shape: Shape,
    ) -> Result<Vec<QueryResult>, Failure> {
        let mut results = Vec::new();
        let mut statements = statements.into_iter().peekable();
        while statements.peek().is_some() {
            let job = |(text, binder): Statement| binder.job(text, shape, self.role, self.deadline);
            let jobs = statements.by_ref().take(BATCH_SIZE).map(job).collect();
            results.extend(self.transaction.run_all(jobs, More::MayFollow).await?);
        }
        Ok(results)
    }

    pub async fn query(&mut self, text: String, binder: Binder) -> Result<QueryResult, Failure> {
        let shape = Shape::Rows { limit: None };
        self.run(binder.job(text, shape, self.role, self.deadline))
            .await
    }

    pub async fn select<T: DeserializeOwned>(
        &mut self,
        text: String,
        binder: Binder,
    ) -> Result<Vec<T>, Failure> {
        self.query(text, binder).await?.rows()
    }

    pub async fn has_rows(&mut self, (text, binder): Statement) -> Result<bool, Failure> {
        Ok(!self.select::<IgnoredAny>(text, binder).await?.is_empty())
    }

    /// Returns the number of rows that the statement has changed.
    pub async fn execute(&mut self, (text, binder): Statement) -> Result<u64, Failure> {
        let job = binder.job(text, Shape::Affected, self.role, self.deadline);
        Ok(self.run(job).await?.affected.iter().sum())
    }

    pub async fn begin_savepoint(&mut self, name: &str) -> Result<(), Failure> {
        let create = self.dialect.savepoint(Savepoint::Create, name);
        self.run_commands([create]).await
    }

    pub async fn end_savepoint(&mut self, name: &str, keeps: bool) -> Result<(), Failure> {
        let roll_back = (!keeps).then(|| self.dialect.savepoint(Savepoint::RollBack, name));
        let release = self.dialect.savepoint(Savepoint::Release, name);
        self.run_commands(roll_back.into_iter().chain([release]))
            .await
    }

    /// Checks what would be checked at the commit, and then defers all that can be deferred.
    pub async fn check_deferred_constraints(&mut self) -> Result<(), Failure> {
        let checks = self.dialect.deferred_constraint_checks().iter();
        self.run_commands(Vec::from_iter(checks.map(ToString::to_string)))
            .await
    }

    async fn run_commands(
        &mut self,
        commands: impl IntoIterator<Item = String>,
    ) -> Result<(), Failure> {
        let statements = commands.into_iter().map(|text| (text, self.binder()));
        let statements = statements.collect();
        self.run_all(statements, Shape::Affected).await.map(drop)
    }

    pub async fn has_own_table(&mut self, name: &'static str) -> Result<bool, Failure> {
        let query = format!("SELECT 1 AS one FROM {}", self.dialect.table_lookup(name));
        self.has_rows((query, self.binder())).await
    }

    pub async fn shape(
        &mut self,
        lookup: TableLookup,
        table: &str,
    ) -> Result<Option<Arc<TableShape>>, Failure> {
        #[derive(Deserialize)]
        struct Found {
            shape: String,
        }
        let entry = (lookup, table.to_owned());
        if let Some(shape) = self.schema.shapes.get(&entry) {
            return Ok(shape.clone());
        }
        let mut binder = self.binder();
        binder.value("table", &table.into());
        let query = self.dialect.shape_query(lookup);
        let found: Option<Found> = self.select(query, binder).await?.pop();
        let shape = found.map(|found| serde_json::from_str(&found.shape).map(Arc::new));
        let shape = shape.transpose().map_err(Failure::internal)?;
        self.schema.shapes.insert(entry, shape.clone());
        Ok(shape)
    }

    pub async fn references(&mut self) -> Result<Arc<[Reference]>, Failure> {
        if let Some(references) = &self.schema.references {
            return Ok(references.clone());
        }
        let query = self.dialect.references_query().into();
        let pairs = self.query(query, self.binder()).await?.rows()?;
        let references = schema::join_pairs(&pairs).into();
        Ok(self.schema.references.insert(references).clone())
    }

    /// Returns the column `text` of a query about the schema.
    pub async fn texts(
        &mut self,
        query: &'static str,
        values: &[&String],
    ) -> Result<Vec<String>, Failure> {
        #[derive(Deserialize)]
        struct Found {
            text: String,
        }
        let entry = (query, values.iter().copied().cloned().collect());
        if let Some(texts) = self.schema.texts.get(&entry) {
            return Ok(texts.clone());
        }
        let mut binder = self.binder();
        for value in values {
            binder.value("name", &value.as_str().into());
        }
        let found: Vec<Found> = self.select(query.into(), binder).await?;
        let texts = Vec::from_iter(found.into_iter().map(|found| found.text));
        self.schema.texts.insert(entry, texts.clone());
        Ok(texts)
    }

    /// Reads and locks each row. A key must match exactly, whatever its columns' collations are.
    pub async fn read_all(&mut self, places: &[Place<'_>]) -> Result<Vec<Option<Image>>, Failure> {
        let queries = places.iter().map(Place::select).collect();
        let results = self.run_all(queries, Shape::Rows { limit: None }).await?;
        let mut images = Vec::new();
        for (Place { table, key, .. }, result) in places.iter().zip(results) {
            let is_wanted =
                |image: &Image| image.len() == table.columns().len() && table.key_of(image) == *key;
            images.push(images_in(&result)?.into_iter().find(is_wanted));
        }
        Ok(images)
    }

    pub async fn read(&mut self, place: Place<'_>) -> Result<Option<Image>, Failure> {
        Ok(self.read_all(&[place]).await?.pop().flatten())
    }
}

/// Returns the fields of each text in the column `image`.
pub fn images_in(result: &QueryResult) -> Result<Vec<Image>, Failure> {
    #[derive(Deserialize)]
    struct Found {
        image: String,
    }
    let fields = |found: &Found| {
        fields_of(&found.image).ok_or_else(|| Failure::internal("a row's text cannot be read"))
    };
    result.rows()?.iter().map(fields).collect()
}
