//! Checks that look at a whole map, a file for each. They only report; the plan is already built.

mod argument_key;
mod ignored_publication;
mod literal_secret;
mod loose_schema;
mod read_only_bypass;
mod shared_recorder;
mod shared_token;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

type Rule = fn(&RouteMap, &Plan, &mut Report);

const RULES: &[Rule] = &[
    argument_key::check,
    ignored_publication::check,
    literal_secret::check,
    loose_schema::check,
    read_only_bypass::check,
    shared_recorder::check,
    shared_token::check,
];

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for rule in RULES {
        rule(map, plan, report);
    }
}
