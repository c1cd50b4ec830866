//! Fetches the tables of a query one after another, so that each can narrow those joined to it.

use std::collections::BTreeSet;

use super::fetch::Fetcher;
use super::mention::Mention;
use super::read::{Fetched, Stop, size_of_rows};
use super::source::Source;
use super::start::Start;
use super::{MAX_BYTES, MAX_ROWS, sums};
use crate::call::{DataError, Failure};
use crate::objects::query::outline::{Link, Part, Predicate};
use crate::objects::rules::hiding::redact_hidden_names;
use crate::plan::ObjectKind;
use crate::sources::odata::{Comparison, Edm};
use crate::sources::sql::scratch::{Datum, Table};

/// A table is narrowed by at most so many joins, because each copies a column of another table.
const MAX_LINKS: usize = 4;

/// How few rows a table is likely to give, from the fewest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Keys,
    Joined,
    Range,
    Start,
    Whole,
}

/// Returns the tables, and whether they have all their rows. The table at the position in `start`
/// may have only its first rows.
pub async fn fetch(
    fetcher: &mut Fetcher<'_>,
    mentions: &[Mention<'_>],
    start: Option<(usize, Start<'_>)>,
) -> Result<(Vec<Table>, bool), Failure> {
    let base = fetcher.base;
    let start = start.filter(|(at, start)| start.suits(&mentions[*at], base.schema.protocol));
    let start_of = |at| {
        start
            .filter(|(first, _)| *first == at)
            .map(|(_, start)| start)
    };
    let mut done: Vec<Option<Fetched>> = mentions.iter().map(|_| None).collect();
    // A table that was too large is tried again only when more of its joins can narrow it.
    let mut needed_links = vec![0; mentions.len()];
    let (mut rows, mut bytes) = (0, 0);
    while let Some(waiting) = done.iter().position(Option::is_none) {
        let links = |at: usize| usable_links(&mentions[at], &done).count();
        let ready =
            (0..mentions.len()).filter(|at| done[*at].is_none() && links(*at) >= needed_links[*at]);
        let next = ready.min_by_key(|at| {
            let mention = &mentions[*at];
            // A catalog is most often there to give the names for other rows.
            let is_catalog = mention.entity.object.kind == ObjectKind::Catalog;
            (
                reach(mention, links(*at) > 0, start_of(*at).is_some()),
                is_catalog,
            )
        });
        let at = next.ok_or_else(|| too_many(&mentions[waiting]))?;
        let mention = &mentions[at];
        let source = narrowed(mention, mentions, &done);
        match fetcher.fetch(&source, start_of(at)).await {
            Ok(mut fetched) => {
                if let Some(dimensions) = &mention.summed_by {
                    fetched.rows = sums::by_dimensions(fetched.rows, dimensions);
                }
                rows += fetched.rows.len();
                bytes += size_of_rows(&fetched.rows);
                if rows > MAX_ROWS || bytes > MAX_BYTES {
                    return Err(too_many(mention));
                }
                done[at] = Some(fetched);
            }
            Err(Stop::TooMany) if links(at) == mention.need.links.len() => {
                return Err(too_many(mention));
            }
            Err(Stop::TooMany) => needed_links[at] = links(at) + 1,
            Err(Stop::Failed(failure)) => {
                return Err(redact_hidden_names(base.model, mention.entity, failure));
            }
        }
    }
    let is_whole = done.iter().flatten().all(|fetched| !fetched.is_cut);
    let tables = mentions.iter().zip(done.into_iter().flatten());
    let tables = tables.map(|(mention, fetched)| mention.table(fetched.rows, fetched.is_ordered));
    Ok((tables.collect(), is_whole))
}

fn usable_links<'m>(
    mention: &'m Mention,
    done: &'m [Option<Fetched>],
) -> impl Iterator<Item = (&'m Link, &'m Fetched)> {
    let links = mention.need.links.iter();
    links.filter_map(|link| Some((link, done[link.source].as_ref()?)))
}

/// Adds the conditions that follow from the rows of the tables which are already here.
fn narrowed<'a>(
    mention: &Mention<'a>,
    mentions: &[Mention],
    done: &[Option<Fetched>],
) -> Source<'a> {
    let mut source = mention.source.clone();
    for (link, fetched) in usable_links(mention, done).take(MAX_LINKS) {
        let other = &mentions[link.source];
        let mut columns = other.source.columns.iter();
        let Some(at) = columns.position(|name| *name == link.source_column) else {
            continue;
        };
        let values = fetched.rows.iter().map(|row| &row[at]);
        let values: BTreeSet<_> = values.filter(|value| **value != Datum::Null).collect();
        let values = values.into_iter().map(Datum::to_json).collect();
        source
            .conditions
            .push(Predicate::Among(link.column.clone(), values));

        // The lines of many documents come in one request, by the conditions on those documents.
        let is_owner = other.need.entity == mention.need.entity
            && other.need.part == Part::Head
            && source.owner_key(&link.column).is_some()
            && other.entity.key == [link.source_column.clone()];
        if is_owner {
            source
                .owner_conditions
                .extend_from_slice(&other.source.conditions);
        }
    }
    source
}

fn reach(mention: &Mention, is_joined: bool, has_start: bool) -> Reach {
    let source = &mention.source;
    let edm = |column: &str| source.testable(column).map(|property| property.edm);
    let of_condition = |condition: &Predicate| match condition {
        Predicate::Among(column, _) if edm(column) == Some(Edm::Guid) => Reach::Keys,
        Predicate::Compare(operand, comparison, _) => match (edm(&operand.column), comparison) {
            (None | Some(Edm::Boolean), _) | (_, Comparison::NotEqual) => Reach::Whole,
            (Some(Edm::Guid), Comparison::Equal) => Reach::Keys,
            _ => Reach::Range,
        },
        Predicate::Among(..) | Predicate::Like(..) => Reach::Range,
        Predicate::All(_) | Predicate::Any(_) => Reach::Whole,
    };
    let reaches = source.conditions.iter().map(of_condition);
    let reaches = reaches
        .chain(is_joined.then_some(Reach::Joined))
        .chain(has_start.then_some(Reach::Start));
    reaches.min().unwrap_or(Reach::Whole)
}

/// The refusal has no count, because the rows that were counted may be out of scope.
fn too_many(mention: &Mention) -> Failure {
    DataError::TooManyRows {
        table: mention.need.title.clone(),
        limit: MAX_ROWS,
    }
    .into()
}
