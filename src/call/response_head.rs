//! The status and headers of an upstream's response, which templates see as `response`.

use std::sync::{Arc, OnceLock};

use http::HeaderMap;
use http::header::{LINK, SET_COOKIE};
use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::links;

#[derive(Debug)]
pub struct ResponseHead {
    status: u16,
    headers: Value,
    /// These are parsed on first use.
    links: OnceLock<Value>,
}

impl ResponseHead {
    pub const MEMBERS: [&str; 3] = ["status", "headers", "links"];

    /// Each header's value goes through `mask`. The values of a repeated header are joined.
    pub fn new(status: u16, headers: &HeaderMap, mask: impl Fn(&str) -> String) -> Self {
        // A cookie is a credential that the service gives to the gateway.
        let names = headers.keys().filter(|name| *name != SET_COOKIE);
        let headers = names.map(|name| {
            let values: Vec<_> = headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect();
            (name.as_str(), mask(&values.join(", ")))
        });
        Self {
            status,
            headers: Value::from_pairs(headers),
            links: OnceLock::new(),
        }
    }

    fn parse_links(&self) -> Value {
        let header = self.headers.get_attr(LINK.as_str()).unwrap_or_default();
        Value::from_pairs(links(header.as_str().unwrap_or_default()))
    }
}

impl Object for ResponseHead {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "status" => Some(self.status.into()),
            "headers" => Some(self.headers.clone()),
            "links" => Some(self.links.get_or_init(|| self.parse_links()).clone()),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&Self::MEMBERS)
    }
}
