//! Finds out which revision of the protocol a server speaks.

use std::pin::pin;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::link::Link;
use super::message::{CLIENT_INFO, LEGACY, MODERN};
use super::{RequestError, Response, Terms};
use crate::call::Failure;
use crate::plan::Deadline;

/// How long one of the two first requests may be without an answer before the other one counts.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    Modern,
    Legacy,
}

/// What a handshake has found.
pub struct Agreement {
    pub revision: &'static str,
    pub capabilities: Value,
}

pub struct Handshake<'a> {
    pub link: &'a Link,
    pub endpoint: &'a Endpoint,
    pub deadline: Deadline,
}

impl Agreement {
    pub fn generation(&self) -> Generation {
        match self.revision {
            MODERN => Generation::Modern,
            _ => Generation::Legacy,
        }
    }

    /// Returns the parameters of `subscriptions/listen`, if the server needs that request.
    pub fn subscription(&self) -> Option<Map<String, Value>> {
        let kinds = ["tools", "prompts", "resources"].into_iter();
        let wanted: Map<_, _> = kinds
            .filter(|kind| self.capabilities[kind]["listChanged"] == true)
            .map(|kind| (format!("{kind}ListChanged"), true.into()))
            .collect();
        let is_needed = self.revision == MODERN && !wanted.is_empty();
        is_needed.then(|| Map::from_iter([("notifications".into(), wanted.into())]))
    }
}

impl Handshake<'_> {
    /// `expected` is what worked last time. The error is a cause for the log.
    pub async fn run(&self, expected: Option<Generation>) -> Result<Agreement, String> {
        match expected {
            Some(Generation::Legacy) => self.initialize().await,
            Some(Generation::Modern) => self.or_initialize(self.discover().await).await,
            None => self.probe().await,
        }
    }

    /// A slow start looks the same as an old server that ignores `server/discover`. So after a
    /// short silence `initialize` is sent too, and neither request is given up.
    async fn probe(&self) -> Result<Agreement, String> {
        let mut discovery = pin!(self.discover());
        if let Ok(discovered) = timeout(PATIENCE, &mut discovery).await {
            return self.or_initialize(discovered).await;
        }
        // A server that accepts `initialize` may hold the session to it, so that answer decides.
        let mut initialization = pin!(self.initialize());
        tokio::select! {
            discovered = &mut discovery => match discovered {
                Ok(Some(modern)) => {
                    let legacy = timeout(PATIENCE, initialization).await;
                    Ok(legacy.ok().and_then(Result::ok).unwrap_or(modern))
                }
                _ => initialization.await,
            },
            initialized = &mut initialization => match initialized {
                Ok(legacy) => Ok(legacy),
                Err(cause) => match timeout(PATIENCE, discovery).await {
                    Ok(Ok(Some(modern))) => Ok(modern),
                    _ => Err(cause),
                },
            },
        }
    }

    async fn or_initialize(
        &self,
        discovered: Result<Option<Agreement>, String>,
    ) -> Result<Agreement, String> {
        match discovered? {
            Some(modern) => Ok(modern),
            None => self.initialize().await,
        }
    }

    /// Returns `None` if the server refuses in any way, and fails if it cannot be reached.
    async fn discover(&self) -> Result<Option<Agreement>, String> {
        let mut result = match self.ask("server/discover", Map::new(), Some(MODERN)).await {
            Ok(Response::Result(result)) => object(&result),
            Err(RequestError::Failed(failure)) if failure.status() == 503 => {
                return Err(failure.for_operator());
            }
            Ok(Response::Error { .. }) | Err(_) => return Ok(None),
        };
        let revisions = result.get("supportedVersions").and_then(Value::as_array);
        let is_modern = revisions.is_some_and(|all| all.iter().any(|it| it == MODERN));
        Ok(is_modern.then(|| Agreement {
            revision: MODERN,
            capabilities: result.remove("capabilities").unwrap_or_default(),
        }))
    }

    async fn initialize(&self) -> Result<Agreement, String> {
        let params = Map::from_iter([
            ("protocolVersion".into(), LEGACY[0].into()),
            ("capabilities".into(), json!({})),
            ("clientInfo".into(), CLIENT_INFO.clone()),
        ]);
        let mut result = match self.ask("initialize", params, None).await {
            Ok(Response::Result(result)) => object(&result),
            Ok(Response::Error { code, message }) => {
                let message = self.endpoint.excerpt(&message);
                return Err(format!("it refused `initialize` with {code}: {message}"));
            }
            Err(RequestError::SessionGone { cause, .. }) => return Err(cause),
            Err(RequestError::Failed(failure)) => return Err(self.cause_of(&failure)),
        };
        let named = result.remove("protocolVersion").unwrap_or_default();
        let Some(revision) = LEGACY.into_iter().find(|known| named == *known) else {
            let named = self.endpoint.excerpt(&named.to_string());
            return Err(format!("it speaks the unknown revision {named} of MCP"));
        };
        let confirmed = self.link.confirm(revision, self.deadline).await;
        confirmed.map_err(|failure| self.cause_of(&failure))?;
        Ok(Agreement {
            revision,
            capabilities: result.remove("capabilities").unwrap_or_default(),
        })
    }

    async fn ask(
        &self,
        method: &'static str,
        params: Map<String, Value>,
        revision: Option<&'static str>,
    ) -> Result<Response, RequestError> {
        let request = self.link.request(method, &params, revision);
        let terms = Terms::own(self.deadline);
        self.link.exchange(&request, terms).await
    }

    fn cause_of(&self, failure: &Failure) -> String {
        match failure {
            Failure::Timeout { limit } => format!("it answered no handshake within {limit:?}"),
            _ => failure.for_operator(),
        }
    }
}

fn object(json: &[u8]) -> Map<String, Value> {
    serde_json::from_slice(json).unwrap_or_default()
}
