//! `routegate journal`: prints the journal's records.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::Path;
use std::time::Duration;

use super::state::{StateFolder, require_existing, with_store};
use super::{CommandResult, Exit, parse_time, try_print};
use crate::observe::push_value;
use crate::store::{Filter, Record, Store, UNKNOWN, WriteOutcome, iso_time, now};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Replicas do not commit records in the order of their numbers, so each poll reads again what this
/// many earlier polls covered.
const OVERLAPPING_POLLS: usize = 8;

/// A counted record is watched for this many counting periods, because a replica may store it late.
const WATCHED_PERIODS: i64 = 5;

/// Show who called what, oldest first
#[derive(clap::Args)]
pub struct Journal {
    /// Only this user's calls
    #[arg(long, value_name = "USER")]
    user: Option<String>,
    /// Only from this time (ISO 8601, in UTC unless it says otherwise), or this long ago, such as 1h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<i64>,
    /// Keep printing calls as they end
    #[arg(long)]
    follow: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: StateFolder,
}

/// The counted records that can still grow, by their ids, as they were last printed.
#[derive(Default)]
struct OpenCounts(HashMap<String, Record>);

impl Journal {
    pub fn run(self, map: &Path) -> CommandResult {
        with_store(map, &self.state, async |store, _| {
            require_existing(store)?;
            let filter = Filter {
                user: self.user.clone(),
                since: self.since.unwrap_or(0),
                ..Filter::default()
            };
            let end = store.last_seq().await?;
            let mut counts = OpenCounts::default();
            let mut page = store.records(&filter, None).await?;
            while !page.is_empty() {
                // With `--follow`, records after `end` are left for `follow` to print.
                let records = page
                    .iter()
                    .filter(|record| record.seq <= end || !self.follow)
                    .filter_map(|record| counts.unprinted(record));
                if !self.print(records)? {
                    return Ok(());
                }
                page = store.records(&filter, page.last()).await?;
            }
            if self.follow {
                self.follow(store, &filter, end, counts).await
            } else {
                Ok(())
            }
        })
    }

    async fn follow(
        &self,
        store: &Store,
        filter: &Filter,
        start: i64,
        mut counts: OpenCounts,
    ) -> CommandResult {
        let mut cursors = VecDeque::from([start; OVERLAPPING_POLLS]);
        let mut seen = BTreeSet::new();
        let is_wanted = |record: &&Record| {
            record.outcome != UNKNOWN
                && record.time >= filter.since
                && (filter.user.is_none() || filter.user == record.caller)
        };
        loop {
            let mut cursor = cursors.pop_front().unwrap_or(start);
            seen = seen.split_off(&cursor);
            while let page @ [.., last] = &store.records_after(cursor).await?[..] {
                cursor = last.seq;
                let new_records = page
                    .iter()
                    .filter(is_wanted)
                    .filter(|record| seen.insert(record.seq))
                    .filter_map(|record| counts.unprinted(record));
                if !self.print(new_records)? {
                    return Ok(());
                }
            }
            cursors.push_back(cursor);
            let counted = counts.read_again(store).await?;
            if !self.print(counted.iter().filter_map(|record| counts.unprinted(record)))? {
                return Ok(());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns `false` once standard output is closed.
    fn print<'a>(&self, records: impl Iterator<Item = Cow<'a, Record>>) -> Result<bool, Exit> {
        let text: String = records
            .map(|record| {
                if self.json {
                    format!("{}\n", record.to_json())
                } else {
                    format_record(&record)
                }
            })
            .collect();
        try_print(text.as_bytes())
    }
}

impl OpenCounts {
    /// Returns what is new in a record, so that each call is printed once.
    fn unprinted<'a>(&mut self, record: &'a Record) -> Option<Cow<'a, Record>> {
        if !record.is_counted() {
            return Some(Cow::Borrowed(record));
        }
        let printed = self.0.remove(&record.id);
        if is_recent(record) {
            self.0.insert(record.id.clone(), record.clone());
        }
        match printed {
            Some(printed) => record.counted_since(&printed).map(Cow::Owned),
            None => Some(Cow::Borrowed(record)),
        }
    }

    async fn read_again(&mut self, store: &Store) -> Result<Vec<Record>, Exit> {
        self.0.retain(|_, record| is_recent(record));
        let records: Vec<_> = self.0.values().collect();
        Ok(store.records_again(&records).await?)
    }
}

fn is_recent(record: &Record) -> bool {
    Record::counting_period(now()) - Record::counting_period(record.time) < WATCHED_PERIODS
}

fn format_record(record: &Record) -> String {
    let mut line = iso_time(record.time);
    for value in [
        &record.id,
        record.caller.as_deref().unwrap_or("-"),
        &record.event,
        &record.outcome,
    ] {
        line.push(' ');
        push_value(&mut line, value);
    }
    let arguments = record
        .arguments
        .as_deref()
        .unwrap_or_default()
        .replace(char::is_control, " ");
    let comment = record
        .comment
        .as_ref()
        .map(|comment| format!(" {comment:?}"))
        .unwrap_or_default();
    let write = record
        .write_outcome
        .map(WriteOutcome::name)
        .map(|name| format!(" write={name}"))
        .unwrap_or_default();
    // The client follows the fields that scripts find by their position.
    let mut client = String::new();
    if let Some(name) = &record.client {
        client += " client=";
        push_value(&mut client, name);
    }
    format!(
        "{line} {:.3}ms {arguments}{comment}{client}{write}\n",
        record.duration as f64 / 1000.0
    )
}
