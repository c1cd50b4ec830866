//! Fetches the wanted rows of one source in as few requests as it can, and follows the paths of its
//! scope for all those rows at once.

use std::collections::BTreeSet;

use super::read::{Fetched, Stop, list, read, read_all, size_of_rows};
use super::requests::{Requests, Share};
use super::source::{Filtering, Rule, Shape, Source};
use super::start::Start;
use super::{MAX_BYTES, MAX_ROWS};
use crate::call::Failure;
use crate::objects::model::{Hop, to_text};
use crate::objects::odata::Base;
use crate::objects::query::outline::Predicate;
use crate::sources::odata::{EMPTY_REFERENCE, is_refused_query};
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
        if let Some(rule) = requests.long_rule() {
            return Box::pin(self.fetch_long_scope(source, rule)).await;
        }
        match self.read_wanted(source, &requests, start).await {
            Err(Stop::Failed(failure))
                if let Some(simpler) = self.simpler(source, &requests, &failure) =>
            {
                Box::pin(self.fetch(&simpler, start)).await
            }
            read => read,
        }
    }

    async fn read_wanted(
        &mut self,
        source: &Source<'_>,
        requests: &Requests<'_>,
        start: Option<Start<'_>>,
    ) -> Result<Fetched, Stop> {
        match (requests.shares(self.remaining_shares), start) {
            (Some(shares), _) => self.read_shared(source, requests, shares).await,
            (None, Some(start)) => self.read_start(source, start).await,
            (None, None) => self.read_whole(source, requests).await,
        }
    }

    /// A small table is read with no filter, and so is one for which the parts of the scope fail.
    async fn fetch_long_scope(
        &mut self,
        source: &Source<'_>,
        rule: usize,
    ) -> Result<Fetched, Stop> {
        let unfiltered = Source {
            filtering: Filtering::None,
            ..source.clone()
        };
        let Some(requests) = Requests::new(&unfiltered, self.base.schema, None) else {
            return Ok(Fetched::default());
        };
        match read(self.base, source, requests.whole(), SMALL_TABLE, None).await {
            Ok(small) if !small.is_cut => return self.follow_paths(source, small).await,
            Ok(_) | Err(Stop::TooMany) => {}
            Err(Stop::Failed(failure)) if failure.status() == 403 => {}
            Err(failure) => return Err(failure),
        }
        match self.fetch_in_halves(source, rule).await {
            Err(Stop::Failed(failure)) if !is_refused_query(&failure) => Err(failure.into()),
            Err(_) => self.read_whole(source, &requests).await,
            fetched => fetched,
        }
    }

    /// Fetches the rows for each half of the values that one rule of the scope allows.
    async fn fetch_in_halves(&mut self, source: &Source<'_>, rule: usize) -> Result<Fetched, Stop> {
        self.remaining_shares = self.remaining_shares.checked_sub(1).ok_or(Stop::TooMany)?;
        // A value that is in both halves would bring its rows twice.
        let mut seen = BTreeSet::new();
        let mut allowed = source.scope[rule].allowed.to_vec();
        allowed.retain(|value| seen.insert(to_text(value)));
        let mut all = Fetched::default();
        for allowed in allowed.chunks(allowed.len().div_ceil(2)) {
            let mut half = source.clone();
            half.scope[rule].allowed = allowed;
            let Some(requests) = Requests::new(&half, self.base.schema, None) else {
                continue;
            };
            let fetched = match requests.long_rule() {
                Some(rule) => Box::pin(self.fetch_in_halves(&half, rule)).await?,
                None => self.read_wanted(&half, &requests, None).await?,
            };
            all.rows.extend(fetched.rows);
        }
        if all.rows.len() > MAX_ROWS || size_of_rows(&all.rows) > MAX_BYTES {
            return Err(Stop::TooMany);
        }
        Ok(all)
    }

    /// Only rows in scope decide where the start ends. The query could show where that is, and so
    /// tell which rows outside the scope meet its conditions.
    async fn read_start(&mut self, source: &Source<'_>, start: Start<'_>) -> Result<Fetched, Stop> {
        let schema = self.base.schema;
        let Some(requests) = Requests::new(source, schema, Some(&start.terms(source))) else {
            return Ok(Fetched::default());
        };
        let mut tops = start.tops();
        let mut first = loop {
            let top = tops.next().ok_or(Stop::TooMany)?;
            let first = read(self.base, source, requests.whole(), top, None).await?;
            let first = self.follow_paths(source, first).await?;
            if !first.is_cut || first.rows.len() >= start.rows {
                break first;
            }
        };
        first.is_cut = first.rows.len() >= start.rows;
        first.is_ordered = start.order.is_none();
        first.rows.truncate(start.rows);
        if first.is_ordered || !first.is_cut {
            return Ok(first);
        }
        // The service's order is not trusted. It only suggests a value, and then all the rows up to
        // that value are fetched.
        let bound = start.bound(source, &first.rows);
        let is_cut = bound.is_some();
        let mut source = source.clone();
        source.conditions.extend(bound);
        let Some(requests) = Requests::new(&source, schema, None) else {
            return Ok(Fetched::default());
        };
        let fetched = self.read_whole(&source, &requests).await?;
        Ok(Fetched { is_cut, ..fetched })
    }

    async fn read_whole(
        &mut self,
        source: &Source<'_>,
        requests: &Requests<'_>,
    ) -> Result<Fetched, Stop> {
        let fetched = read_all(self.base, source, requests.whole(), None).await?;
        self.follow_paths(source, fetched).await
    }

    /// Keeps the rows whose links lead into the scope.
    async fn follow_paths(
        &mut self,
        source: &Source<'_>,
        mut fetched: Fetched,
    ) -> Result<Fetched, Stop> {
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

    /// The metadata of 1C does not tell a string from one that cannot be compared, such as the name
    /// of an enumeration's member. So a refused filter is tried again with less in it.
    fn simpler<'s>(
        &self,
        source: &Source<'s>,
        refused: &Requests,
        failure: &Failure,
    ) -> Option<Source<'s>> {
        let has_scope = !source.scope.is_empty();
        let filterings = [Filtering::WithoutStrings].into_iter();
        filterings
            .chain(has_scope.then_some(Filtering::None))
            .filter(|filtering| *filtering > source.filtering && is_refused_query(failure))
            .map(|filtering| Source {
                filtering,
                ..source.clone()
            })
            .find(|simpler| {
                let requests = Requests::new(simpler, self.base.schema, None);
                requests.is_some_and(|requests| !requests.has_same_filters(refused))
            })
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
            filtering: Filtering::Full,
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
        // The base computes a virtual table anew for each request, which can take many seconds.
        let is_virtual = matches!(source.shape, Shape::Virtual { .. });
        if shares.len() > FEW_SHARES || is_virtual {
            let top = if is_virtual { MAX_ROWS } else { SMALL_TABLE };
            match read(self.base, source, requests.whole(), top, None).await {
                Ok(fetched) if !fetched.is_cut => return self.follow_paths(source, fetched).await,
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
            let rows = read_all(self.base, source, address, own).await?.rows;
            bytes += size_of_rows(&rows);
            all.rows.extend(rows);
            if all.rows.len() > MAX_ROWS || bytes > MAX_BYTES {
                return Err(Stop::TooMany);
            }
        }
        self.follow_paths(source, all).await
    }
}
