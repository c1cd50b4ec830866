//! The lint rules that check a whole map, with one file for each rule. They run after the plan is
//! built, and they only report diagnostics.

mod approvers;
mod argument_key;
mod editable_claim;
mod hidden_sign_in_path;
mod ignored_publication;
mod insecure_issuer;
mod large_tool_list;
pub mod license_expiry;
mod literal_secret;
mod loose_schema;
mod operator_name;
mod public_write;
mod quoted_argument;
mod read_only_bypass;
mod same_name_argument;
mod shared_recorder;
mod shared_token;
mod two_issuers;
mod unconditional_write;
mod unguarded_register;
pub mod unguarded_write;
mod unknown_template_name;
mod unportable_schema;
mod unreachable_route;
mod unrecorded_write;
mod unusable_attribute;
mod unusable_resource;
mod unusable_sign_in;
mod unused_argument;
mod unused_group;
mod unused_secret;
mod unused_source;
mod weak_description;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

type Rule = fn(&RouteMap, &Plan, &mut Report);

const RULES: &[Rule] = &[
    approvers::check,
    argument_key::check,
    editable_claim::check,
    hidden_sign_in_path::check,
    ignored_publication::check,
    insecure_issuer::check,
    large_tool_list::check,
    literal_secret::check,
    loose_schema::check,
    operator_name::check,
    public_write::check,
    quoted_argument::check,
    read_only_bypass::check,
    same_name_argument::check,
    shared_recorder::check,
    shared_token::check,
    two_issuers::check,
    unconditional_write::check,
    unguarded_register::check,
    unknown_template_name::check,
    unportable_schema::check,
    unreachable_route::check,
    unrecorded_write::check,
    unusable_attribute::check,
    unusable_resource::check,
    unusable_sign_in::check,
    unused_argument::check,
    unused_group::check,
    unused_secret::check,
    unused_source::check,
    weak_description::check,
];

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for rule in RULES {
        rule(map, plan, report);
    }
}
