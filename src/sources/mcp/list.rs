//! Reads all pages of one of a server's lists.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Response;
use crate::call::Failure;
use crate::call::rpc_code::METHOD_NOT_FOUND;

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 10_000;
pub const MAX_LIST_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    ResourceTemplates,
}

impl ListKind {
    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::ResourceTemplates => "resources/templates/list",
        }
    }

    /// Returns the name of the list in a result.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::ResourceTemplates => "resourceTemplates",
        }
    }

    /// Some servers forget to declare their tools, so every server is asked for those.
    pub(super) fn is_offered(self, capabilities: &Value) -> bool {
        match self {
            Self::Tools => true,
            Self::Prompts => !capabilities["prompts"].is_null(),
            Self::Resources | Self::ResourceTemplates => !capabilities["resources"].is_null(),
        }
    }
}

/// `fetch` sends the kind's request with the given parameters.
pub async fn read_pages<Page: Future<Output = Result<Response, Failure>>>(
    source: &str,
    kind: ListKind,
    fetch: impl Fn(Map<String, Value>) -> Page,
) -> Result<Vec<Value>, Failure> {
    let failure =
        |problem: &str| Failure::no_answer(source, format!("`{}` {problem}", kind.method()));
    let mut items = Vec::new();
    let mut cursors = HashSet::new();
    let mut bytes = 0;
    let mut params = Map::new();
    loop {
        let page = match fetch(params).await? {
            Response::Result(page) => page,
            Response::Error { code, .. } if code == METHOD_NOT_FOUND && cursors.is_empty() => {
                return Ok(items);
            }
            Response::Error { code, message } => {
                return Err(failure(&format!("failed with {code}: {message}")));
            }
        };
        bytes += page.len();
        let mut page: Map<String, Value> = serde_json::from_slice(&page)
            .map_err(|error| failure(&format!("cannot be read: {error}")))?;
        match page.remove(kind.key()) {
            Some(Value::Array(more)) => items.extend(more),
            Some(Value::Null) => {}
            _ => return Err(failure(&format!("has no list `{}`", kind.key()))),
        }
        if items.len() > MAX_ITEMS || cursors.len() >= MAX_PAGES || bytes > MAX_LIST_BYTES {
            let mebibytes = MAX_LIST_BYTES >> 20;
            return Err(failure(&format!(
                "has more than {MAX_ITEMS} items, {MAX_PAGES} pages or {mebibytes} MiB"
            )));
        }
        let cursor = match page.remove("nextCursor") {
            Some(Value::String(cursor)) if !cursor.is_empty() => cursor,
            _ => return Ok(items),
        };
        if !cursors.insert(cursor.clone()) {
            return Err(failure("repeats a cursor, so it would never end"));
        }
        params = Map::from_iter([("cursor".into(), cursor.into())]);
    }
}
