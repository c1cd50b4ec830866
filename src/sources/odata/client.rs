//! Sends one caller's requests to an OData service.

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Address, ErrorRules, Protocol, Row, error};
use crate::call::Failure;
use crate::memory::{Account, weight_of_json};
use crate::plan::{Deadline, Method};
use crate::sources::http::{Answer, Request, Service, Terms, retry};

/// The most JSON that one read may bring, in all its pages.
pub const MAX_READ_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 5000;

#[derive(Clone, Copy)]
pub struct Client<'a> {
    /// The service, with the caller's credentials.
    pub service: &'a Service,
    pub protocol: Protocol,
    /// The source's `retry`, which applies to reads.
    pub retries: u32,
    pub error_rules: Option<&'a dyn ErrorRules>,
    /// Under a `rate`, callers with different names take turns.
    pub sender: &'a str,
    pub deadline: Deadline,
    pub memory: &'a Account,
}

/// A request that changes data.
#[derive(Clone)]
pub struct Write {
    pub method: Method,
    pub address: Address,
    pub body: Option<Row>,
    /// The version that the entity must still have. 1C ignores it.
    pub if_match: Option<String>,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    value: Vec<&'a RawValue>,
    #[serde(rename = "@odata.nextLink", alias = "odata.nextLink")]
    next: Option<String>,
}

impl Write {
    /// Its method and its path below the service's root, for a person to read.
    pub fn title(&self) -> String {
        let path = self.address.request(self.method, "").path;
        let path = percent_decode_str(path.trim_start_matches('/')).decode_utf8_lossy();
        format!("{} {path}", self.method.name())
    }
}

impl Client<'_> {
    /// Returns the entity as the service sent it, or `None` if it does not exist.
    pub async fn get(&self, address: Address) -> Result<Option<Row>, Failure> {
        let is_missing = |answer: &Answer| error::is_missing_entity(answer, self.protocol);
        let address = self.in_json(address);
        let answer = self.read(&address, MAX_READ_BYTES, is_missing).await?;
        let exists = answer.status.is_success();
        self.memory.take(weight_of_json(&answer.body))?;
        exists.then(|| self.object_in(&answer)).transpose()
    }

    /// Returns the first `limit` entities of a set, as the service sent them. They are asked for in
    /// one request, so that no row can move between two pages.
    pub async fn list(&self, address: Address, limit: usize) -> Result<Vec<Row>, Failure> {
        let mut rows = Vec::new();
        let keep = |row| {
            rows.push(row);
            Ok(())
        };
        self.scan(address, limit, keep).await?;
        Ok(rows)
    }

    /// Like [`Self::list`], but parses one entity at a time. Returns how many there were.
    pub async fn scan(
        &self,
        address: Address,
        limit: usize,
        mut visit: impl FnMut(Row) -> Result<(), Failure>,
    ) -> Result<usize, Failure> {
        let address = match self.protocol {
            // Without this, one row that the caller's rights in 1C forbid fails the whole read.
            // Only a set takes the option.
            Protocol::OneC if address.is_of_set() => address.option("allowedOnly", "true"),
            Protocol::OneC | Protocol::V4 => address,
        };
        let mut page = self.in_json(address.option("$top", &limit.to_string()));
        let mut count = 0;
        let mut bytes_left = MAX_READ_BYTES;
        for _ in 0..MAX_PAGES {
            let answer = self.read(&page, bytes_left, |_| false).await?;
            let unusable = || self.service.unusable_answer(&answer);
            bytes_left = bytes_left.saturating_sub(answer.body.len());
            let Page { value, next } = self.object_in(&answer)?;
            for entity in value.into_iter().take(limit - count) {
                visit(serde_json::from_str(entity.get()).map_err(|_| unusable())?)?;
                count += 1;
                // A long list must not keep the worker from its other calls.
                tokio::task::coop::consume_budget().await;
            }
            match next {
                Some(link) if count < limit => {
                    page = page.with_query_of(&link).ok_or_else(unusable)?;
                }
                _ => return Ok(count),
            }
        }
        Err(Failure::ResponseTooLarge {
            limit: MAX_READ_BYTES,
        })
    }

    /// Sends a write once. Returns the entity in the answer, if there is one. A failure that is
    /// not [`Failure::AfterWrite`] has changed nothing.
    pub async fn write(&self, write: &Write) -> Result<Option<Row>, Failure> {
        let terms = self.terms(true, MAX_READ_BYTES);
        let answer = self.service.send(&self.request_for(write), terms).await?;
        if !answer.status.is_success() {
            return Err(self.failure(&answer, true).await);
        }
        if answer.body.trim_ascii().is_empty() {
            return Ok(None);
        }
        // A web server may send its own page with 200, whatever became of the request.
        let entity = self.object_in(&answer);
        entity.map(Some).map_err(|error| error.after_write(false))
    }

    fn request_for(&self, write: &Write) -> Request {
        let address = self.in_json(write.address.clone());
        let if_match = write.if_match.iter().cloned();
        let body = write.body.as_ref().map(|body| Value::from(body.clone()));
        Request {
            headers: if_match.map(|tag| ("If-Match".into(), tag)).collect(),
            body: body.map(|body| ("application/json", body.to_string().into())),
            ..address.request(write.method, self.service.query())
        }
    }

    /// Fails unless the answer is a success, or an error that `is_expected`.
    async fn read(
        &self,
        address: &Address,
        max_bytes: usize,
        is_expected: impl Fn(&Answer) -> bool,
    ) -> Result<Answer, Failure> {
        let request = address.request(Method::Get, self.service.query());
        let attempt = || async {
            let terms = self.terms(false, max_bytes);
            match self.service.send(&request, terms).await? {
                answer if answer.status.is_success() || is_expected(&answer) => Ok(answer),
                answer => Err(self.failure(&answer, false).await),
            }
        };
        match attempt().await {
            Err(failure) => retry::repeat(failure, self.retries, self.deadline, attempt).await,
            answer => answer,
        }
    }

    async fn failure(&self, answer: &Answer, writes: bool) -> Failure {
        let by_rule = match self.error_rules {
            Some(rules) => rules.failure(answer).await,
            None => None,
        };
        error::failure(self.service, answer, writes, by_rule)
    }

    /// 1C answers in Atom unless the query asks for JSON. Version 4 goes by the header `Accept`.
    fn in_json(&self, address: Address) -> Address {
        match self.protocol {
            Protocol::OneC => address.option("$format", "json"),
            Protocol::V4 => address,
        }
    }

    fn object_in<'b, T: Deserialize<'b>>(&self, answer: &'b Answer) -> Result<T, Failure> {
        let body = answer.body.strip_prefix("\u{feff}".as_bytes());
        serde_json::from_slice(body.unwrap_or(&answer.body))
            .map_err(|_| self.service.unusable_answer(answer))
    }

    fn terms(&self, writes: bool, max_bytes: usize) -> Terms<'_> {
        Terms {
            packs_body: false,
            caller: self.sender,
            writes,
            max_bytes,
            deadline: self.deadline,
            memory: self.memory,
        }
    }
}
