//! Fetches the wanted rows of one source in as few requests as it can, and follows the paths of its
//! scope for all those rows at once.

use std::collections::BTreeSet;

use super::read::{Fetched, Stop, list, read, read_all, size_of_rows};
use super::requests::{Requests, Share};
use super::source::{Rule, Shape, Source};
use super::start::{Start, read_start};
use super::{MAX_BYTES, MAX_ROWS};
use crate::call::Failure;
use crate::objects::model::Hop;
use crate::objects::odata::Base;
use crate::objects::query::outline::Predicate;
use crate::sources::odata::EMPTY_REFERENCE;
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
        let mut fetched = match self.read_wanted(source, start).await {
            Err(Stop::Failed(failure))
                if let Some(plain) = self.without_strings(source, &failure) =>
            {
                self.read_wanted(&plain, start).await?
            }
            read => read?,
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

    /// The metadata of 1C does not tell a string from one that cannot be compared, such as the name
    /// of an enumeration's member. So a refused filter is tried again without its strings.
    fn without_strings<'s>(&self, source: &Source<'s>, failure: &Failure) -> Option<Source<'s>> {
        if !matches!(failure, Failure::UpstreamReported(error) if [400, 500, 501].contains(&error.status))
        {
            return None;
        }
        let plain = Source {
            sends_strings: false,
            ..source.clone()
        };
        let requests = |source| Requests::new(source, self.base.schema, None);
        let differs = !requests(source)?.has_same_filters(&requests(&plain)?);
        differs.then_some(plain)
    }

    async fn read_wanted(
        &mut self,
        source: &Source<'_>,
        start: Option<Start<'_>>,
    ) -> Result<Fetched, Stop> {
        let Some(requests) = Requests::new(source, self.base.schema, None) else {
            return Ok(Fetched::default());
        };
        match (requests.shares(self.remaining_shares), start) {
            (Some(shares), _) => self.read_shared(source, &requests, shares).await,
            (None, Some(start)) => read_start(self.base, source, start).await,
            (None, None) => read_all(self.base, source, requests.whole(), None).await,
        }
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
            sends_strings: true,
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
            let rows = read_all(self.base, source, address, own).await?.rows;
            bytes += size_of_rows(&rows);
            all.rows.extend(rows);
            if all.rows.len() > MAX_ROWS || bytes > MAX_BYTES {
                return Err(Stop::TooMany);
            }
        }
        Ok(all)
    }
}
