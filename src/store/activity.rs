//! Sums over the journal, for charts.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::journal::IS_QUESTION;
use super::outcome::WRITE_OUTCOME;
use super::{Filter, Store, counts};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// With this limit, a chart takes the same time however busy the gateway is.
const MAX_SUMMED_RECORDS: usize = 100_000;
const MAX_GROUPS: usize = 15;

#[derive(Clone, Copy)]
pub enum Grouping {
    /// Groups by the number of whole steps since 1970. The value is a step in microseconds.
    Time(i64),
    Event,
    User,
}

#[derive(Deserialize, Serialize)]
pub struct Sums {
    name: Value,
    calls: i64,
    refusals: i64,
    failures: i64,
    questions: i64,
    made_writes: i64,
    unknown_writes: i64,
    /// This field and the next are in microseconds.
    mean: i64,
    slowest: i64,
}

impl Store {
    /// The time of the oldest record that is summed, if that is later than `since`.
    pub async fn start_of_sums(&self, since: i64) -> Result<Option<i64>, Failure> {
        let query = format!(
            "SELECT time AS number FROM routegate_journal WHERE time >= ? \
             ORDER BY time DESC LIMIT 1 OFFSET {MAX_SUMMED_RECORDS}"
        );
        self.number(InternalQuery::new(query, [json!(since)])).await
    }

    /// When grouping by event or user, it returns only the busiest groups.
    pub async fn sums(&self, filter: &Filter, grouping: Grouping) -> Result<Vec<Sums>, Failure> {
        let busiest = format!("calls DESC, name LIMIT {MAX_GROUPS}");
        let (name, order) = match grouping {
            Grouping::Time(step) => (format!("time / {step}"), "name"),
            Grouping::Event => ("event".into(), &*busiest),
            // With a bare column here, SQLite would read the whole index of callers to avoid a
            // sort.
            Grouping::User => ("coalesce(caller, '')".into(), &*busiest),
        };
        let (condition, values) = filter.condition(filter.period(), self.dialect);
        self.backfill().await?;
        let [calls, duration] = counts::expressions(self.dialect);
        let sum = |condition: &str| {
            format!("CAST(coalesce(sum({calls}) FILTER (WHERE {condition}), 0) AS BIGINT)")
        };
        let refusals = sum(&format!("level = 'warning' AND {IS_QUESTION} IS NOT TRUE"));
        let failures = sum("level = 'error'");
        let query = format!(
            "SELECT {name} AS name, CAST(sum({calls}) AS BIGINT) AS calls,
               {refusals} AS refusals, {failures} AS failures,
               count(*) FILTER (WHERE {IS_QUESTION} OR outcome = 'PENDING') AS questions,
               count(*) FILTER (WHERE {WRITE_OUTCOME} = 'made') AS made_writes,
               count(*) FILTER (WHERE {WRITE_OUTCOME} = 'unknown') AS unknown_writes,
               CAST(sum({duration}) / sum({calls}) AS BIGINT) AS mean, max(duration) AS slowest
             FROM routegate_journal WHERE {condition} GROUP BY 1 ORDER BY {order}"
        );
        self.scan(InternalQuery::new(query, values)).await
    }
}
