//! The requests that count against a source's rate. It does no I/O, and reads no clock.
//!
//! A rate of N requests has N slots. A request holds one from before it is sent until the service has
//! seen it, and the slot is free again one period after that. So no period contains more than N
//! requests, however long each took to arrive.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::Rate;

/// The requests of one period are kept in about this many groups, however high the rate is.
const GROUPS: i64 = 64;
/// If a replica dies, its slot counts as used at the end of this time. It is longer than connecting
/// and sending can take.
pub const HOLD_TIME: Duration = Duration::from_secs(10);
/// A replica loses its place in the line if it does not ask again within this time.
const PLACE_TIME: Duration = Duration::from_secs(2);

/// Microseconds, on the clock of whoever keeps the window.
pub type Time = i64;

/// Replicas store this as JSON, so a change to it needs a new format in the stores' keys.
#[derive(Default, Serialize, Deserialize)]
pub struct Window {
    /// Groups of requests: when the service had seen them at the latest, and their number. The oldest
    /// is first.
    seen: Vec<(Time, u64)>,
    /// The requests that hold a slot, with the end of their hold.
    held: Vec<(u64, Time)>,
    /// The next request of each replica that waits, with the time at which it loses its place.
    line: Vec<(u64, Time)>,
}

impl Window {
    /// Gives the request a slot and returns zero, or puts it in the line and returns the least time
    /// that it is likely to wait.
    pub fn ask(&mut self, id: u64, rate: Rate, now: Time) -> Duration {
        let wait = self.wait(id, rate, now);
        let place = self.line.iter().position(|(waiting, _)| *waiting == id);
        let kept_until = now + micros(PLACE_TIME);
        match place {
            _ if wait.is_zero() => self.hold(id, now),
            Some(place) => self.line[place].1 = kept_until,
            None => self.line.push((id, kept_until)),
        }
        wait
    }

    /// The time until a slot is free for this request and for each that is before it in the line.
    pub fn wait(&mut self, id: u64, rate: Rate, now: Time) -> Duration {
        self.expire(rate, now);
        let before = self.line.iter().take_while(|(waiting, _)| *waiting != id);
        let seen: u64 = self.seen.iter().map(|(_, count)| count).sum();
        let wanted = seen + (self.held.len() + before.count() + 1) as u64;
        let mut missing = wanted.saturating_sub(rate.calls.into());
        if missing == 0 {
            return Duration::ZERO;
        }
        for (time, count) in &self.seen {
            missing = missing.saturating_sub(*count);
            if missing == 0 {
                return Duration::from_micros((time + micros(rate.per)).abs_diff(now));
            }
        }
        rate.per
    }

    pub fn hold(&mut self, id: u64, now: Time) {
        self.remove(id);
        self.held.push((id, now + micros(HOLD_TIME)));
    }

    /// Ends a request's hold or wait. If it was not sent, its slot is free at once.
    pub fn finish(&mut self, id: u64, seen_by: Option<Time>, rate: Rate) {
        self.remove(id);
        let Some(time) = seen_by else { return };
        let group = |time: Time| time / (micros(rate.per) / GROUPS).max(1);
        let index = self
            .seen
            .partition_point(|(at, _)| group(*at) < group(time));
        match self.seen.get_mut(index) {
            Some((at, count)) if group(*at) == group(time) => {
                *at = time.max(*at);
                *count += 1;
            }
            _ => self.seen.insert(index, (time, 1)),
        }
    }

    fn remove(&mut self, id: u64) {
        self.held.retain(|(holder, _)| *holder != id);
        self.line.retain(|(waiting, _)| *waiting != id);
    }

    fn expire(&mut self, rate: Rate, now: Time) {
        // A clock that was set back must not close the source until it has caught up.
        let seen = self.seen.iter_mut().map(|(time, _)| time);
        let unsent = self.held.iter_mut().chain(&mut self.line);
        for time in seen.chain(unsent.map(|(_, until)| until)) {
            *time = (*time).min(now + micros(HOLD_TIME));
        }
        while let Some(&(id, until)) = self.held.iter().find(|(_, until)| *until <= now) {
            self.finish(id, Some(until), rate);
        }
        self.line.retain(|(_, until)| *until > now);
        self.seen.retain(|(time, _)| time + micros(rate.per) > now);
    }
}

pub fn micros(duration: Duration) -> Time {
    duration.as_micros() as Time
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Time = 1_000_000;

    fn per_second(calls: u32) -> Rate {
        let per = Duration::from_secs(1);
        Rate { calls, per }
    }

    #[test]
    fn a_slot_is_free_one_period_after_the_service_saw_its_request() {
        let rate = per_second(1);
        let mut window = Window::default();
        window.hold(1, 0);
        window.finish(1, Some(3 * SECOND), rate);
        assert_eq!(window.wait(2, rate, 4 * SECOND - 1).as_micros(), 1);
        assert_eq!(window.wait(2, rate, 4 * SECOND), Duration::ZERO);
    }

    #[test]
    fn a_free_slot_is_kept_for_the_replica_that_asked_first() {
        let rate = per_second(1);
        let mut window = Window::default();
        window.finish(1, Some(0), rate);
        window.ask(2, rate, SECOND / 2);
        assert_eq!(window.ask(3, rate, SECOND), rate.per);
        assert_eq!(window.ask(2, rate, SECOND), Duration::ZERO);
    }

    #[test]
    fn a_dead_replica_loses_its_place_and_its_slot() {
        let rate = per_second(1);
        let mut window = Window::default();
        window.ask(1, rate, 0);
        window.ask(2, rate, 0);
        let free_at = micros(HOLD_TIME) + SECOND;
        assert_eq!(window.wait(3, rate, free_at - 1).as_micros(), 1);
        assert_eq!(window.wait(3, rate, free_at), Duration::ZERO);
    }

    #[test]
    fn a_clock_that_is_set_back_delays_a_request_only_briefly() {
        let rate = per_second(1);
        let mut window = Window::default();
        let before = 3600 * SECOND;
        window.finish(1, Some(before), rate);
        window.hold(2, before);
        window.ask(3, rate, before);
        window.ask(4, rate, 0);
        let free_at = micros(HOLD_TIME) + SECOND;
        assert_eq!(window.ask(4, rate, free_at), Duration::ZERO);
    }

    #[test]
    fn a_high_rate_keeps_its_count_in_little_space() {
        let rate = per_second(10_000);
        let mut window = Window::default();
        for id in 0..10_000 {
            assert_eq!(window.ask(id, rate, id as Time * 99), Duration::ZERO);
            window.finish(id, Some(id as Time * 99), rate);
        }
        assert_ne!(window.wait(0, rate, SECOND - 1), Duration::ZERO);
        assert_eq!(window.seen.len(), 64);
    }
}
