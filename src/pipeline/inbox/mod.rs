//! Serves the console's inbox. It is a part of the pipeline, because a preview runs a call.
//!
//! The routes under `/requests` decide who may see what. These tasks follow their access rules, but
//! the page repeats them every few seconds, so they are not journalled.

mod preview;

use serde::Serialize;
use serde_json::{Value, json};

use super::approval::{self, RequestView};
use crate::call::{Failure, Reply, write_json};
use crate::handlers::Call;
use crate::plan::{InboxTask, RequestTask};
use crate::store::{Request, iso_second};

#[derive(Serialize)]
struct Shown<'a> {
    request: RequestView<'a>,
    /// Why the viewer may not decide the request.
    refusal: Option<String>,
}

pub async fn serve(task: InboxTask, call: &Call<'_>) -> Result<Reply, Failure> {
    let id = call.route.argument(&call.args, "id");
    let id = id.and_then(Value::as_str).unwrap_or_default();
    let mut body = Vec::new();
    match task {
        InboxTask::List => {
            authorize(call, RequestTask::List)?;
            let waiting = approval::waiting_for(call).await?;
            let rows = waiting.requests.iter().map(list_entry).collect();
            write_json(&mut body, &waiting.list(rows));
        }
        InboxTask::Request => {
            let request = find(call, id).await?;
            let language = call.snapshot.plan.project.language;
            let refusal = check_approver(call, &request).err();
            let shown = Shown {
                request: RequestView::of(&request, call),
                refusal: refusal.map(|refusal| refusal.message(language)),
            };
            write_json(&mut body, &shown);
        }
        InboxTask::Preview => {
            let request = find(call, id).await?;
            check_approver(call, &request)?;
            write_json(&mut body, &preview::of(&request, call).await?);
        }
    }
    Ok(Reply::json(body))
}

/// An entry has no arguments, because they may be large.
fn list_entry(request: &Request) -> Value {
    json!({
        "id": request.id,
        "user": request.asker,
        "route": request.route,
        "tool": request.tool,
        "summary": request.summary,
        "expires": iso_second(request.expires),
    })
}

async fn find(call: &Call<'_>, id: &str) -> Result<Request, Failure> {
    authorize(call, RequestTask::Status)?;
    approval::find(call, id).await
}

fn check_approver(call: &Call, request: &Request) -> Result<(), Failure> {
    approval::check_decider(call, request)?;
    authorize(call, RequestTask::Approve)
}

fn authorize(call: &Call, task: RequestTask) -> Result<(), Failure> {
    let route = call.snapshot.plan.request_route(task);
    let route = route.ok_or(Failure::NoRoute)?;
    route.authorize(call.snapshot.gate(), &call.caller.rights)
}
