//! Adds the built-in route `GET /ready`, unless a route of the map has that path.

use super::builtin::read_builtin;
use super::requests::covers;
use super::route::{HANDLER_KEYS, Route, has_any_key};
use super::route_key::RouteKey;
use super::yaml::{self, Node};
use crate::diagnostic::{BUILT_IN, Report};

const KEY: &str = "GET /ready";
const DEFINITION: &str = "{ type: service, public: true, x-handler: ready }";

/// What the map says about the built-in route.
pub enum Ready {
    Unchanged,
    Overridden(RouteKey, Node),
    /// The map has a route of its own under this key, even if that one is switched off.
    Replaced,
}

pub fn has_key(key: &RouteKey) -> bool {
    key.identity() == KEY
}

impl Ready {
    /// Takes an override out of the map's routes.
    pub fn take(written: &mut Vec<(RouteKey, Node)>) -> Self {
        match written.iter().position(|(key, _)| has_key(key)) {
            None => Self::Unchanged,
            Some(position) if has_any_key(&written[position].1, &HANDLER_KEYS) => Self::Replaced,
            Some(position) => {
                let (key, node) = written.remove(position);
                Self::Overridden(key, node)
            }
        }
    }

    /// Returns the built-in route, if it is served beside the routes `own`.
    pub fn route(self, own: &[Route], report: &mut Report) -> Option<Route> {
        let file = report.add_file(BUILT_IN.into(), DEFINITION);
        let builtin = yaml::parse(file, report)?;
        match self {
            Self::Replaced => None,
            // An override asks for the route, so it wins over a placeholder.
            Self::Overridden(key, node) => read_builtin(key, &builtin, Some(&node), report),
            Self::Unchanged => {
                let key = RouteKey::read(&builtin.span.with_value(KEY.into()), report)?;
                if own.iter().any(|route| covers(route, &key)) {
                    return None;
                }
                read_builtin(key, &builtin, None, report)
            }
        }
    }
}
