//! Makes a call wait until another person approves it, and serves the routes under `/requests`.

mod credential;
mod decide;
pub mod disclosure;
mod hold;
mod masking;
mod notify;
mod outdated;
mod restore;
mod view;

pub use credential::lacks_asker_settings;
pub use decide::{check_decider, result_json};
pub use hold::hold;
pub use restore::restore;
pub use view::{RequestView, find, waiting_for};

use serde_json::{Value, json};

use crate::call::{Failure, Reply};
use crate::handlers::{Call, HandlerOutput};
use crate::plan::RequestTask;

/// Runs a route under `/requests`. It is a part of the pipeline, because approving runs a call.
pub async fn serve(task: RequestTask, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let text = |name| {
        call.route
            .argument(&call.args, name)
            .and_then(Value::as_str)
    };
    let id = text("id").unwrap_or_default();
    match task {
        RequestTask::List => {
            let waiting = waiting_for(call).await?;
            let rows: Vec<_> = waiting
                .requests
                .iter()
                .map(|it| RequestView::of(it, call))
                .collect();
            Ok(Reply::json(waiting.list(json!(rows)).to_string()).into())
        }
        RequestTask::Status | RequestTask::StatusTool => {
            let request = find(call, id).await?;
            Ok(RequestView::of(&request, call)
                .reply_within(call.max_result)
                .into())
        }
        RequestTask::Approve => decide::approve(call, id).await,
        RequestTask::Reject => decide::reject(call, id, text("reason")).await,
    }
}
