//! `routegate journal`: prints the journal's records.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::time::Duration;

use super::state::{StateFolder, require_existing, with_store};
use super::{CommandResult, Exit, parse_time, try_print};
use crate::observe::push_value;
use crate::store::{Filter, Record, Store, UNKNOWN, WriteOutcome, iso_time};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Replicas do not commit records in the order of their numbers, so each poll reads again what this
/// many earlier polls covered.
const OVERLAPPING_POLLS: usize = 8;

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
            let mut page = store.records(&filter, None).await?;
            while !page.is_empty() {
                // With `--follow`, records after `end` are left for `follow` to print.
                let records = page
                    .iter()
                    .filter(|record| record.seq <= end || !self.follow);
                if !self.print(records)? {
                    break;
                }
                page = store.records(&filter, page.last()).await?;
            }
            if self.follow {
                self.follow(store, &filter, end).await
            } else {
                Ok(())
            }
        })
    }

    async fn follow(&self, store: &Store, filter: &Filter, start: i64) -> CommandResult {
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
                    .filter(|record| seen.insert(record.seq));
                if !self.print(new_records)? {
                    return Ok(());
                }
            }
            cursors.push_back(cursor);
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns `false` once standard output is closed.
    fn print<'a>(&self, records: impl Iterator<Item = &'a Record>) -> Result<bool, Exit> {
        let text: String = records
            .map(|record| {
                if self.json {
                    format!("{}\n", record.to_json())
                } else {
                    format_record(record)
                }
            })
            .collect();
        try_print(text.as_bytes())
    }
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
