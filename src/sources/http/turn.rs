//! Waits until a request may be sent: for the source's `connections`, its `rate` and its token.

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::SemaphorePermit;

use super::access_token::AccessToken;
use super::pace::Slot;
use super::{Request, Service};
use crate::call::Failure;
use crate::plan::Deadline;

/// What one request holds while it is sent.
#[derive(Default)]
pub struct Turn<'a> {
    pub permit: Option<SemaphorePermit<'a>>,
    pub slot: Option<Slot>,
    pub token: Option<Arc<AccessToken>>,
}

impl Service {
    pub(super) fn has_turns(&self) -> bool {
        self.pace.is_some() || self.connections.is_limited() || self.oauth.is_some()
    }

    /// The token comes last, because it could expire or be replaced during the other waits.
    pub(super) async fn wait_for_turn(
        &self,
        request: &Request,
        caller: &str,
        deadline: Deadline,
    ) -> Result<Turn<'_>, Failure> {
        loop {
            let mut turn = self.wait_for_limits(caller, deadline).await?;
            let Some(oauth) = &self.oauth else {
                return Ok(turn);
            };
            turn.token = oauth.token_for(request, deadline).await?;
            if !turn.slot.as_ref().is_some_and(Slot::is_stale) {
                return Ok(turn);
            }
        }
    }

    async fn wait_for_limits(&self, caller: &str, deadline: Deadline) -> Result<Turn<'_>, Failure> {
        let permit = self.connections.permit();
        let (permit, slot) = match &self.pace {
            Some(pace) => {
                let waited = pace.wait(caller, permit, deadline).await;
                let (permit, slot) = waited.map_err(|wait| Failure::NoTurn {
                    source: self.name.clone(),
                    wait,
                })?;
                (permit, Some(slot))
            }
            None => (deadline.bound(permit.map(Ok)).await?, None),
        };
        Ok(Turn {
            permit,
            slot,
            token: None,
        })
    }
}
