//! Fetches the rows of one source. Each row is tested against the scope when it arrives, whatever
//! the service was asked for.

use std::collections::BTreeSet;

use serde_json::Value;

use super::requests::{Requests, Share};
use super::source::{Rule, Shape, Source, value_of};
use super::{MAX_BYTES, MAX_ROWS};
use crate::call::Failure;
use crate::objects::model::{Hop, Row};
use crate::objects::odata::Base;
use crate::objects::query::outline::{Operand, Order, Predicate};
use crate::sources::odata::{Address, Comparison, EMPTY_REFERENCE};
use crate::sources::sql::scratch::Datum;

/// How many requests one query may spend on the parts of long lists.
const MAX_SHARES: usize = 200;
/// With more parts than this, it is first tried whether the table is small.
const FEW_SHARES: usize = 3;
const SMALL_TABLE: usize = 5000;

pub struct Fetcher<'a> {
    pub base: Base<'a>,
    remaining_shares: usize,
}

/// Asks only for the first rows of a source.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub rows: usize,
    pub order: Option<&'a Order>,
}

#[derive(Default)]
pub struct Fetched {
    pub rows: Vec<Vec<Datum>>,
    /// Whether later rows were left out.
    pub is_cut: bool,
    /// Whether the rows are in the order of their keys, as the service sorts those.
    pub is_ordered: bool,
}

/// Why a source gave no rows.
pub enum Stop {
    TooMany,
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::ResponseTooLarge { .. } => Self::TooMany,
            other => Self::Failed(other),
        }
    }
}

/// The values that the column at a position must have.
type List = (usize, BTreeSet<Datum>);

impl<'a> Fetcher<'a> {
    pub fn new(base: Base<'a>) -> Self {
        Self {
            base,
            remaining_shares: MAX_SHARES,
        }
    }

    /// Returns all the wanted rows that are in scope, or those up to some point if `start` allows.
    pub async fn fetch(
        &mut self,
        source: &Source<'_>,
        start: Option<Start<'_>>,
    ) -> Result<Fetched, Stop> {
        let Some(requests) = Requests::new(source, self.base.schema, None) else {
            return Ok(Fetched::default());
        };
        let mut fetched = match (requests.shares(self.remaining_shares), start) {
            (Some(shares), _) => self.read_shared(source, &requests, shares).await?,
            (None, Some(start)) => self.read_start(source, start).await?,
            (None, None) => self.read_all(source, requests.whole(), None).await?,
        };
        // A row that waits for the test of a path has its links after its columns.
        for rule in source.scope.iter().rev() {
            if let [hop, path @ ..] = rule.path {
                let links = fetched.rows.iter().filter_map(|row| row.last().cloned());
                let further = Rule {
                    column: &hop.column.name,
                    path,
                    ..*rule
                };
                let allowed = self.links_in_scope(hop, further, links.collect()).await?;
                fetched
                    .rows
                    .retain_mut(|row| row.pop().is_some_and(|link| allowed.contains(&link)));
            }
        }
        Ok(fetched)
    }

    async fn links_in_scope(
        &mut self,
        hop: &Hop,
        rule: Rule<'_>,
        links: BTreeSet<Datum>,
    ) -> Result<BTreeSet<Datum>, Stop> {
        let links = links.iter().map(Datum::to_json);
        let links = links.filter(|link| !link.is_null() && link != EMPTY_REFERENCE);
        let parents = Source {
            set: &self.base.schema.sets[&hop.table.id],
            shape: Shape::Entities,
            columns: vec![hop.key.clone()],
            scope: vec![rule],
            conditions: vec![Predicate::Among(hop.key.clone(), links.collect())],
            owner_conditions: Vec::new(),
        };
        let parents = Box::pin(self.fetch(&parents, None)).await?;
        Ok(parents.rows.into_iter().flatten().collect())
    }

    async fn read_shared(
        &mut self,
        source: &Source<'_>,
        requests: &Requests<'_>,
        shares: Vec<Share<'_>>,
    ) -> Result<Fetched, Stop> {
        if shares.len() > FEW_SHARES {
            match self.read(source, requests.whole(), SMALL_TABLE, None).await {
                Ok((fetched, _)) if !fetched.is_cut => return Ok(fetched),
                Ok(_) | Err(Stop::TooMany) => {}
                Err(failure) => return Err(failure),
            }
        }
        self.remaining_shares -= shares.len();
        let mut all = Fetched::default();
        let mut bytes = 0;
        for Share {
            address,
            column,
            values,
        } in shares
        {
            // A service that ignores the filter, or the case of a string, repeats a row.
            let own = list(source, column, values);
            let rows = self.read_all(source, address, own).await?.rows;
            bytes += size_of_rows(&rows);
            all.rows.extend(rows);
            if all.rows.len() > MAX_ROWS || bytes > MAX_BYTES {
                return Err(Stop::TooMany);
            }
        }
        Ok(all)
    }

    /// The service's order is not trusted. It only suggests a value, and then all the rows up to
    /// that value are fetched.
    async fn read_start(
        &self,
        source: &Source<'_>,
        Start { rows, order }: Start<'_>,
    ) -> Result<Fetched, Stop> {
        let schema = self.base.schema;
        let terms = match order {
            Some(Order {
                column,
                is_descending: true,
                ..
            }) => format!("{column} desc"),
            Some(Order { column, .. }) => column.clone(),
            None => source.sortable_key().join(","),
        };
        let Some(requests) = Requests::new(source, schema, Some(&terms)) else {
            return Ok(Fetched::default());
        };
        let (first, last) = self.read(source, requests.whole(), rows, None).await?;
        let Some(order) = order else {
            return Ok(Fetched {
                is_ordered: true,
                ..first
            });
        };
        if !first.is_cut {
            return Ok(first);
        }
        let mut source = source.clone();
        let bound = value_of(&last, &order.column, source.row_type(), schema.protocol);
        let is_cut = !bound.is_null();
        if is_cut {
            let operand = Operand {
                column: order.column.clone(),
                length: None,
            };
            let side = if order.is_descending {
                Comparison::AtLeast
            } else {
                Comparison::AtMost
            };
            source
                .conditions
                .push(Predicate::Compare(operand, side, bound));
        }
        let rows = match Requests::new(&source, schema, None) {
            Some(requests) => self.read_all(&source, requests.whole(), None).await?.rows,
            None => Vec::new(),
        };
        Ok(Fetched {
            rows,
            is_cut,
            is_ordered: false,
        })
    }

    async fn read_all(
        &self,
        source: &Source<'_>,
        address: Address,
        share: Option<List>,
    ) -> Result<Fetched, Stop> {
        // The number is the same for every query. If it were what is left of the query's bound, a
        // caller could tune it, and learn from a refusal whether one row out of scope matches.
        let (fetched, _) = self.read(source, address, MAX_ROWS + 1, share).await?;
        if fetched.is_cut {
            Err(Stop::TooMany)
        } else {
            Ok(fetched)
        }
    }

    /// Reads at most `top` entities. Also returns the last of them, which may be out of scope.
    async fn read(
        &self,
        source: &Source<'_>,
        address: Address,
        top: usize,
        share: Option<List>,
    ) -> Result<(Fetched, Row), Stop> {
        let lists = source
            .lists()
            .filter_map(|(column, values)| list(source, column, values));
        let lists: Vec<_> = lists.chain(share).collect();
        let is_listed =
            |row: &Vec<Datum>| lists.iter().all(|(at, values)| values.contains(&row[*at]));
        let (mut rows, mut last) = (Vec::new(), Row::new());
        let visit = |entity: Row| {
            rows.extend(self.rows_in(source, &entity)?.into_iter().filter(is_listed));
            last = entity;
            if rows.len() > MAX_ROWS + 1 {
                return Err(Failure::ResponseTooLarge { limit: MAX_ROWS });
            }
            Ok(())
        };
        let is_cut = self.base.client.scan(address, top, visit).await? == top;
        Ok((
            Fetched {
                rows,
                is_cut,
                is_ordered: false,
            },
            last,
        ))
    }

    /// Returns no row of an entity that is out of scope by one of its own fields.
    fn rows_in(&self, source: &Source, entity: &Row) -> Result<Vec<Vec<Datum>>, Failure> {
        let protocol = self.base.schema.protocol;
        let field = |name: &str| value_of(entity, name, source.entity_type(), protocol);
        let mut links = Vec::new();
        for rule in &source.scope {
            let value = field(rule.column);
            if !rule.path.is_empty() {
                links.push(Datum::from(value));
            } else if !rule.restriction.allows(&value) {
                return Ok(Vec::new());
            }
        }
        let row = |own: &Row| {
            let value = |name: &String| match source.owner_key(name) {
                Some(key) => field(&key.name),
                None => value_of(own, name, source.row_type(), protocol),
            };
            let values = source.columns.iter().map(value).map(Datum::from);
            values.chain(links.iter().cloned()).collect()
        };
        let Shape::Lines(section) = source.shape else {
            return Ok(vec![row(entity)]);
        };
        let name = &section.name;
        let has_more = entity.contains_key(&format!("{name}@odata.nextLink"));
        match entity.get(name) {
            Some(Value::Array(lines)) if !has_more => {
                Ok(lines.iter().filter_map(Value::as_object).map(row).collect())
            }
            _ => Err(Failure::UpstreamFailed {
                source: self.base.client.service.name().into(),
                status: None,
                cause: format!(
                    "an entity of `{}` came without all of `{name}`",
                    source.set.name
                ),
                retry_after: None,
            }),
        }
    }
}

pub fn size_of_rows(rows: &[Vec<Datum>]) -> usize {
    rows.iter().flatten().map(Datum::bytes).sum()
}

fn list(source: &Source, column: &str, values: &[Value]) -> Option<List> {
    let position = source.columns.iter().position(|name| name == column)?;
    Some((position, values.iter().cloned().map(Datum::from).collect()))
}
