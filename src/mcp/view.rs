//! Which toolset a client has chosen, and whether it uses search mode.

use bytes::Bytes;

use super::error::truncate_for_echo;
use super::search;
use crate::call::{Failure, Problem};
use crate::diagnostic::nearest;
use crate::plan::{List, Listings, Plan, Publication, PublicationKind, Route};

/// The choice as it is written in the endpoint's URL or on the command line.
#[derive(Clone, Default)]
pub struct ViewChoice {
    pub toolset: Option<String>,
    pub search: Option<bool>,
}

/// A choice that has been resolved against one plan.
#[derive(Clone, Copy)]
pub struct View {
    pub toolset: Option<usize>,
    pub is_search_mode: bool,
}

impl ViewChoice {
    /// A misspelt choice is refused, because ignoring it would show every tool.
    pub fn from_query(query: &str) -> Result<Self, Failure> {
        let mut choice = Self::default();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            let wrong = |expected: &str| Failure::invalid(&name, Problem::Format(expected.into()));
            match &*name {
                "toolset" if choice.toolset.is_none() => choice.toolset = Some(value.into()),
                "search" => {
                    choice.search = Some(value.parse().map_err(|_| wrong("true or false"))?)
                }
                _ if nearest(&name, ["toolset"]).is_some() => {
                    return Err(wrong("one `toolset=NAME`"));
                }
                _ => {}
            }
        }
        Ok(choice)
    }

    pub fn view(&self, plan: &Plan) -> Result<View, Failure> {
        let index = |name: &String| {
            let index = plan
                .toolsets
                .iter()
                .position(|toolset| toolset.name == *name);
            index.ok_or_else(|| Failure::NoToolset(truncate_for_echo(name).into()))
        };
        Ok(View {
            toolset: self.toolset.as_ref().map(index).transpose()?,
            is_search_mode: self.search.unwrap_or(plan.mcp.search),
        })
    }
}

impl View {
    /// Returns the list as a JSON array.
    pub fn list(self, listings: &Listings, list: List) -> Bytes {
        match list {
            List::Tools if self.is_search_mode => search::list(listings.has_writing_tool).into(),
            _ => listings.list(list),
        }
    }

    /// Finds a publication by its code. One that is outside the toolset is not found.
    pub fn find<'p>(
        self,
        plan: &'p Plan,
        kind: PublicationKind,
        code: &str,
    ) -> Option<(&'p Route, &'p Publication)> {
        plan.published(code)
            .filter(|(route, found)| found.kind == kind && plan.is_in_toolset(route, self.toolset))
    }
}
