//! Spoils, delays and holds chosen requests. The next request to arrive is number 1.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::handle::Base;
use super::http::Request;

type Hook = Arc<dyn Fn(&Base) + Send + Sync>;

/// "Before" and "after" tell whether the base has applied the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    CutBefore,
    CutAfter,
    /// A 502 without `odata.error`.
    BadGatewayBefore,
    BadGatewayAfter,
}

impl Fault {
    pub const ALL: [Self; 4] = [
        Self::CutBefore,
        Self::CutAfter,
        Self::BadGatewayBefore,
        Self::BadGatewayAfter,
    ];

    pub fn is_applied(self) -> bool {
        matches!(self, Self::CutAfter | Self::BadGatewayAfter)
    }

    pub fn is_cut(self) -> bool {
        matches!(self, Self::CutBefore | Self::CutAfter)
    }
}

/// What is to happen to the requests that have not arrived yet.
#[derive(Default)]
pub struct Plan {
    arrived: usize,
    /// Each fault comes with whether the base stays down after it.
    faults: HashMap<usize, (Fault, bool)>,
    outage: Option<Fault>,
    hooks: HashMap<usize, Hook>,
    metadata_hook: Option<Hook>,
}

impl Plan {
    /// Counts a request, and returns its number and what is planned for it.
    pub fn arrive(&mut self, request: &Request) -> (usize, Option<Hook>, Option<Fault>) {
        self.arrived += 1;
        let for_metadata = self
            .metadata_hook
            .clone()
            .filter(|_| request.target.contains("/$metadata"));
        let hook = self.hooks.remove(&self.arrived).or(for_metadata);
        let planned = self.faults.remove(&self.arrived);
        let fault = self.outage.or(planned.map(|(fault, _)| fault));
        if let Some((fault, true)) = planned {
            self.outage = Some(if fault.is_cut() {
                Fault::CutBefore
            } else {
                Fault::BadGatewayBefore
            });
        }
        (self.arrived, hook, fault)
    }
}

/// Keeps requests waiting, before they are applied, until it is dropped.
#[must_use]
#[derive(Default)]
pub struct Hold(Arc<(Mutex<Gate>, Condvar)>);

#[derive(Default)]
struct Gate {
    is_reached: bool,
    is_open: bool,
}

impl Hold {
    /// Returns whether a request has come to wait here.
    pub fn is_reached(&self) -> bool {
        self.0.0.lock().is_reached
    }

    fn hook(&self) -> impl Fn(&Base) + use<> {
        let shared = self.0.clone();
        move |_| {
            let mut gate = shared.0.lock();
            gate.is_reached = true;
            shared.1.wait_while(&mut gate, |gate| !gate.is_open);
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.0.lock().is_open = true;
        self.0.1.notify_all();
    }
}

impl Base {
    pub fn fail(&self, nth: usize, fault: Fault) {
        self.plan_fault(nth, fault, false);
    }

    /// Every later request fails in the same way, and is not applied, until [`Base::restore`].
    pub fn fail_and_stay_down(&self, nth: usize, fault: Fault) {
        self.plan_fault(nth, fault, true);
    }

    fn plan_fault(&self, nth: usize, fault: Fault, stays_down: bool) {
        let mut plan = self.0.plan.lock();
        let number = plan.arrived + nth;
        plan.faults.insert(number, (fault, stays_down));
    }

    /// Ends an outage, and forgets the faults and delays that are still planned.
    pub fn restore(&self) {
        let mut plan = self.0.plan.lock();
        *plan = Plan {
            arrived: plan.arrived,
            ..Plan::default()
        };
    }

    /// Runs `action` just before a request is applied, as another program might.
    pub fn before(&self, nth: usize, action: impl Fn(&Base) + Send + Sync + 'static) {
        let mut plan = self.0.plan.lock();
        let number = plan.arrived + nth;
        plan.hooks.insert(number, Arc::new(action));
    }

    pub fn delay(&self, nth: usize, time: Duration) {
        self.before(nth, move |_| std::thread::sleep(time));
    }

    pub fn hold(&self, nth: usize) -> Hold {
        let hold = Hold::default();
        self.before(nth, hold.hook());
        hold
    }

    /// Delays every request for `$metadata`.
    pub fn delay_metadata(&self, time: Duration) {
        self.0.plan.lock().metadata_hook = Some(Arc::new(move |_| std::thread::sleep(time)));
    }

    /// Holds every request for `$metadata`.
    pub fn hold_metadata(&self) -> Hold {
        let hold = Hold::default();
        self.0.plan.lock().metadata_hook = Some(Arc::new(hold.hook()));
        hold
    }
}
