//! Compiles `mcp.toolsets`, the named subsets of the tools, resources and prompts.

use std::collections::{BTreeSet, HashMap};

use crate::compile::Compiler;
use crate::diagnostic::Spanned;
use crate::plan::{RouteId, Toolset, is_portable_name};

impl Compiler<'_> {
    pub(in crate::compile) fn toolsets(
        &mut self,
        codes: &HashMap<String, RouteId>,
    ) -> Vec<Toolset> {
        let mut toolsets = Vec::new();
        for definition in &self.map.mcp.toolsets {
            let name = &definition.name;
            if !is_portable_name(name) {
                self.report
                    .error(
                        "invalid-value",
                        name.span,
                        "a toolset's name goes into a URL",
                    )
                    .hint("use 1 to 64 Latin letters, digits, `_`, `.` and `-`");
            }
            let mut members: BTreeSet<_> = definition
                .body
                .iter()
                .flatten()
                .flat_map(|pattern| self.routes_matching(pattern, codes))
                .collect();
            if members
                .iter()
                .any(|id| self.may_wait(&self.map.routes[*id]))
            {
                members.extend(self.status_tool().map(|(id, _)| id));
            }
            toolsets.push(Toolset {
                name: name.value.clone(),
                members,
            });
        }
        toolsets
    }

    /// Returns the routes whose code equals the pattern, or matches it as a glob.
    fn routes_matching(
        &mut self,
        pattern: &Spanned<String>,
        codes: &HashMap<String, RouteId>,
    ) -> BTreeSet<RouteId> {
        let found: BTreeSet<_> = match (codes.get(&pattern.value), glob::Pattern::new(pattern)) {
            (Some(id), _) => [*id].into(),
            (None, Ok(glob)) => codes
                .iter()
                .filter(|(code, _)| glob.matches(code))
                .map(|(_, id)| *id)
                .collect(),
            (None, Err(_)) => BTreeSet::new(),
        };
        if found.is_empty() {
            let unknown = self.report.warning(
                "unknown-code",
                pattern.span,
                format!("nothing is published as `{}`", pattern.value),
            );
            unknown.suggest(
                pattern,
                codes.keys().map(String::as_str),
                "write a code, or a pattern such as `order_*`",
            );
        }
        found
    }
}
