//! Counts repeated refusals, so that a flood of them adds little to the journal.
//!
//! The first refusals of a kind keep their own records, and the rest of that minute share one
//! counted record. Each user has budgets for new records, and all anonymous callers share the same.
//! One address can spend only a share of those. When a budget is spent, refusals are counted with
//! less detail. None is left out.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use crate::plan::caller_key;
use crate::store::{Record, Storing, WriteOutcome};

/// How many refusals of one kind keep their own records in one minute.
const WHOLE_RECORDS: u32 = 10;
/// The bytes that the budgets start with, in the order of [`Detail`].
const BUDGETS: Budgets = [96 << 10, 64 << 10, 32 << 10];
/// How much of the anonymous callers' budgets one address can spend.
const SHARES: Budgets = [24 << 10, 4 << 10, 8 << 10];
/// A budget or a share regains all its bytes in this many minutes.
const MINUTES_TO_REGAIN: usize = 6;
/// While this many counts of past minutes wait for the store, no new minute begins.
const MAX_UNSTORED_COUNTS: usize = 20_000;
/// The `event` and `route` of a record that counts the calls of many routes.
const ANY: &str = "*";
const RATE_LIMITED: &str = "RATE_LIMITED";

type Budgets = [usize; 3];

#[derive(Default)]
pub struct Refusals {
    minute: i64,
    /// What this minute has had of each kind, by the kind's hash.
    kinds: HashMap<u64, Kind>,
    hasher: RandomState,
    /// The bytes that each caller has spent.
    spent: HashMap<Option<String>, Budgets>,
    /// The bytes that anonymous callers have spent from each address.
    spent_shares: HashMap<String, Budgets>,
    /// The counts of this minute, and the earlier ones that are not stored yet.
    counts: BTreeMap<u64, Count>,
    next_count: u64,
}

#[derive(Default)]
struct Kind {
    whole_records: u32,
    count: Option<u64>,
}

struct Count {
    record: Record,
    minute: i64,
    calls: i64,
    total_duration: i64,
    stored_calls: i64,
}

/// How much of a refusal a counted record tells.
#[derive(Clone, Copy, Hash)]
enum Detail {
    All,
    Address,
    Route,
    Outcome,
}

/// Whether a record may be counted. A user's call that passed its checks always keeps its record,
/// unless a limit refused it. So does any write that may have been made.
pub fn is_countable(record: &Record) -> bool {
    record.level != "info"
        && matches!(record.write_outcome, None | Some(WriteOutcome::NotMade))
        && (record.caller.is_none() || record.arguments.is_none() || record.outcome == RATE_LIMITED)
}

impl Refusals {
    /// Counts a refusal, or returns false if it keeps its own record. It does that only if it
    /// `may_stay_whole`.
    pub fn count(&mut self, record: &Record, now: i64, may_stay_whole: bool) -> bool {
        self.begin_minute(Record::counting_period(now));
        for detail in [Detail::All, Detail::Address, Detail::Route, Detail::Outcome] {
            let hash = self.hash(record, detail);
            let kind = self.kinds.get(&hash);
            if let Some(count) = kind.and_then(|kind| self.counts.get_mut(&kind.count?)) {
                count.add(record);
                return true;
            }
            let is_whole = may_stay_whole
                && matches!(detail, Detail::All)
                && kind.is_none_or(|kind| kind.whole_records < WHOLE_RECORDS);
            if is_whole && self.spend(record, detail) {
                self.kinds.entry(hash).or_default().whole_records += 1;
                return false;
            }
            let counted = counted_record(record, detail);
            if self.spend(&counted, detail) {
                let mut count = Count {
                    record: counted,
                    minute: self.minute,
                    calls: 0,
                    total_duration: 0,
                    stored_calls: 0,
                };
                count.add(record);
                self.next_count += 1;
                self.counts.insert(self.next_count, count);
                self.kinds.entry(hash).or_default().count = Some(self.next_count);
                break;
            }
        }
        true
    }

    /// Returns the counted records that have changed since they were stored, with their numbers.
    pub fn unstored(&self) -> (Vec<u64>, Vec<Record>) {
        let changed = self.counts.iter().filter(|(_, count)| count.has_changed());
        changed
            .map(|(number, count)| (*number, count.to_record()))
            .unzip()
    }

    pub fn unstored_records(&self) -> usize {
        let counts = self.counts.values();
        counts.filter(|count| count.has_changed()).count()
    }

    pub fn mark_stored(&mut self, numbers: &[u64], records: &[Record]) {
        for (number, record) in numbers.iter().zip(records) {
            if let Some(count) = self.counts.get_mut(number) {
                count.stored_calls = record.count();
                count.record.storing = Storing::UpdateCount;
            }
        }
        self.forget_stored();
    }

    fn forget_stored(&mut self) {
        let minute = self.minute;
        self.counts
            .retain(|_, count| count.minute == minute || count.has_changed());
    }

    fn begin_minute(&mut self, minute: i64) {
        if minute == self.minute {
            return;
        }
        let is_open = |count: &Count| count.minute == self.minute;
        let oldest_open = self.counts.values().nth(MAX_UNSTORED_COUNTS);
        if oldest_open.is_some_and(|count| !is_open(count)) {
            return;
        }
        // A clock that is set back gives nothing.
        let passed = usize::try_from(minute - self.minute).unwrap_or(0);
        self.spent.retain(|_, spent| regain(spent, BUDGETS, passed));
        self.spent_shares
            .retain(|_, spent| regain(spent, SHARES, passed));
        self.minute = minute;
        self.kinds.clear();
        self.forget_stored();
    }

    /// Charges a new record to its caller's budget, or returns false. Outcomes are few, so the
    /// records with the least detail need no budget.
    fn spend(&mut self, record: &Record, detail: Detail) -> bool {
        let index = detail as usize;
        let Some(budget) = BUDGETS.get(index) else {
            return true;
        };
        let cost = cost(record);
        let spent = &mut self.spent.entry(record.caller.clone()).or_default()[index];
        if *spent + cost > *budget {
            return false;
        }
        if record.caller.is_none() {
            let address = record.address.as_ref().and_then(|text| text.parse().ok());
            let key = caller_key(None, address);
            let share = self.spent_shares.get(&key).map_or(0, |spent| spent[index]);
            if share + cost > SHARES[index] {
                return false;
            }
            self.spent_shares.entry(key).or_default()[index] += cost;
        }
        *spent += cost;
        true
    }

    fn hash(&self, record: &Record, detail: Detail) -> u64 {
        let outcome = (detail, &record.caller, &record.outcome, &record.level);
        let route = (&record.event, &record.route, record.writes);
        let origin = (&record.address, &record.client);
        // The message of a limit has the seconds to wait, which differ from call to call.
        let reason =
            (record.outcome != RATE_LIMITED).then_some((&record.comment, &record.arguments));
        match detail {
            Detail::All => self
                .hasher
                .hash_one((outcome, route, origin, &record.subject, reason)),
            Detail::Address => self.hasher.hash_one((outcome, route, origin)),
            Detail::Route => self.hasher.hash_one((outcome, route)),
            Detail::Outcome => self.hasher.hash_one(outcome),
        }
    }
}

impl Count {
    fn add(&mut self, call: &Record) {
        self.calls += 1;
        self.total_duration += call.duration;
        self.record.duration = self.record.duration.max(call.duration);
    }

    fn has_changed(&self) -> bool {
        self.calls != self.stored_calls
    }

    fn to_record(&self) -> Record {
        let mut record = self.record.clone();
        record.set_count(self.calls, self.total_duration);
        record
    }
}

fn counted_record(first: &Record, detail: Detail) -> Record {
    let mut record = first.clone().into_counted();
    if !matches!(detail, Detail::All) {
        record.subject = None;
        record.comment = None;
    }
    if matches!(detail, Detail::Route | Detail::Outcome) {
        record.address = None;
        record.client = None;
    }
    if matches!(detail, Detail::Outcome) {
        record.event = ANY.into();
        record.route = ANY.into();
        record.writes = 0;
        record.write_outcome = None;
    }
    record
}

/// Returns whether any of the budgets is still partly spent after these minutes.
fn regain(spent: &mut Budgets, budgets: Budgets, minutes: usize) -> bool {
    for (spent, budget) in spent.iter_mut().zip(budgets) {
        *spent = spent.saturating_sub(minutes.saturating_mul(budget / MINUTES_TO_REGAIN));
    }
    *spent != Budgets::default()
}

/// More than a database needs for the record, with its indexes and the unused rest of its page.
fn cost(record: &Record) -> usize {
    200 + 2 * record.text_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::micros;

    /// Returns the bytes of the records of an hour's flood, and the calls that they stand for.
    fn flood(per_minute: i64, refusal: impl Fn(i64) -> Record) -> (usize, i64) {
        let mut refusals = Refusals::default();
        let mut journal = HashMap::new();
        for call in 0..60 * per_minute {
            let record = Record {
                id: format!("0123456789ab-{call:x}"),
                level: "warning".into(),
                ..refusal(call)
            };
            let time = call * micros(Record::COUNTING_PERIOD) / per_minute;
            if !refusals.count(&record, time, true) {
                journal.insert(record.id.clone(), record);
            }
            if (call + 1) % (per_minute / 2) == 0 {
                let (numbers, records) = refusals.unstored();
                refusals.mark_stored(&numbers, &records);
                journal.extend(records.into_iter().map(|it| (it.id.clone(), it)));
            }
        }
        let records = || journal.values();
        (
            records().map(cost).sum(),
            records().map(Record::count).sum(),
        )
    }

    #[test]
    fn an_hour_of_refusals_that_all_differ_is_counted_in_under_4_mb() {
        for length in [1, 1000] {
            let (bytes, calls) = flood(1000, |call| Record {
                address: Some(format!("2001:db8:{call:x}::1")),
                event: format!("{call:length$}"),
                outcome: format!("OUTCOME_NUMBER_{}", call % 30),
                comment: Some("x".repeat(length)),
                ..Record::default()
            });
            assert_eq!(calls, 60_000);
            assert!(bytes < 4_000_000, "{bytes}");
        }
    }

    #[test]
    fn a_flood_of_strangers_takes_no_detail_from_a_user() {
        let mut refusals = Refusals::default();
        let refusal = |caller: Option<&str>, number: u32| Record {
            caller: caller.map(Into::into),
            event: number.to_string(),
            ..Record::default()
        };
        for number in 0..5000 {
            refusals.count(&refusal(None, number), 0, true);
        }
        let is_counted =
            [None, Some("ann")].map(|caller| refusals.count(&refusal(caller, 5000), 0, true));
        assert_eq!(is_counted, [true, false]);
    }
}
