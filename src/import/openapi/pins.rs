//! Writes the `pins` that `--pin` asks for, on each source that has a use for them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::diagnostic::nearest;
use crate::import::draft::Draft;
use crate::plan::{SchemaView, is_pinned_name};

/// The wanted pins, and the names that the imported routes have for them to fill.
pub struct Pins<'a> {
    wanted: &'a [(String, String)],
    /// For each source, the names of the arguments of each of its routes.
    routes: BTreeMap<String, Vec<BTreeSet<String>>>,
}

impl<'a> Pins<'a> {
    pub fn new(wanted: &'a [(String, String)]) -> Self {
        Self {
            wanted,
            routes: BTreeMap::new(),
        }
    }

    pub fn includes(&self, argument: &str) -> bool {
        let mut names = self.wanted.iter().map(|(name, _)| name);
        names.any(|name| is_pinned_name(name, argument))
    }

    pub fn add_route(&mut self, source: &str, params: &Map<String, Value>) {
        let mut names = BTreeSet::new();
        for (key, param) in params {
            names.insert(key.clone());
            names.extend(param["as"].as_str().map(str::to_owned));
            if param["in"] == "whole_body" {
                let members = SchemaView::of(param).members();
                names.extend(members.into_iter().map(|(name, _)| name.to_owned()));
            }
        }
        self.routes.entry(source.into()).or_default().push(names);
    }

    /// Fails if a pin is given twice, or if no route has its name.
    pub fn write(&self, draft: &mut Draft) -> Result<(), String> {
        for (index, (name, value)) in self.wanted.iter().enumerate() {
            let is_its_name = |argument: &String| is_pinned_name(name, argument);
            if self.wanted[..index]
                .iter()
                .any(|(earlier, _)| is_its_name(earlier))
            {
                return Err(format!("`{name}` is pinned twice"));
            }
            let is_filled = |route: &&BTreeSet<String>| route.iter().any(is_its_name);
            let all_routes = self.routes.values().flatten();
            let filled = all_routes.clone().filter(is_filled).count();
            if filled == 0 {
                return Err(self.unknown(name));
            }
            for (source, routes) in &self.routes {
                if routes.iter().any(|route| is_filled(&route)) {
                    draft.sources[source]["pins"][name] = value.as_str().into();
                }
            }
            let total = all_routes.count();
            if filled < total {
                draft.note(&format!(
                    "`{name}` is pinned in {filled} of {total} operations; it does not limit the others"
                ));
            }
            if let Some(attribute) = value.strip_prefix("caller.").filter(|name| *name != "name") {
                draft.note(&format!(
                    "a user sees the tools that have `{name}` only with `{attribute}` in their `attrs`"
                ));
            }
        }
        Ok(())
    }

    fn unknown(&self, name: &str) -> String {
        let known = self.routes.values().flatten().flatten();
        let suggestion = nearest(name, known.map(String::as_str))
            .map(|name| format!("; did you mean `{}`?", name.escape_debug()))
            .unwrap_or_default();
        format!("no imported operation has an argument `{name}` to pin{suggestion}")
    }
}
