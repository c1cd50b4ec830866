//! Ends the pending requests that could only fail, without waiting for an approver.
//!
//! The failure is stored, so that no replica runs a request that has been reported as failed.

use std::sync::Arc;

use super::{lacks_asker_settings, restore};
use crate::call::{ApprovalError, Failure};
use crate::runtime::Snapshot;
use crate::store::{Request, RequestStatus};

/// Returns whether the request is outdated, because its credential no longer allows its call.
pub async fn fail_if_revoked(snapshot: &Arc<Snapshot>, request: &Request) -> Result<bool, Failure> {
    if request.status != RequestStatus::Pending || lacks_asker_settings(snapshot, request) {
        return Ok(false);
    }
    match restore(snapshot, request).await {
        Err(refusal @ (Failure::Approval(ApprovalError::Revoked) | Failure::Forbidden)) => {
            fail(snapshot, request.clone(), &refusal)
                .await
                .map(|_| true)
        }
        _ => Ok(false),
    }
}

/// Ends the asker's requests whose routes are gone, so that they do not count towards the limit.
pub async fn make_room(snapshot: &Snapshot, asker: &str) -> Result<(), Failure> {
    let store = snapshot.state.store();
    for (id, route) in store.open_requests_of(asker).await? {
        if snapshot.plan.guarded_route(&route).is_none()
            && let Some(request) = store.request(&id).await?
        {
            fail(snapshot, request, &ApprovalError::RouteChanged.into()).await?;
        }
    }
    Ok(())
}

/// Returns the failed request, or `None` if it was no longer pending. A refusal has nothing of a
/// source, so everyone may read it.
pub async fn fail(
    snapshot: &Snapshot,
    request: Request,
    refusal: &Failure,
) -> Result<Option<Request>, Failure> {
    let request = Request {
        status: RequestStatus::Failed,
        error: Some(refusal.to_json(snapshot.plan.project.language)["error"].take()),
        ..request
    };
    let store = snapshot.state.store();
    let is_first = store
        .change_request(&request, RequestStatus::Pending)
        .await?;
    Ok(is_first.then_some(request))
}
