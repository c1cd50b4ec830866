//! Makes a call wait until another person approves it, and serves the routes under `/requests`.

mod credential;
mod decide;
mod hold;
mod masking;
mod notify;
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
            let (requests, truncated) = waiting_for(call).await?;
            let rows: Vec<_> = requests
                .iter()
                .map(|it| RequestView::of(it, call))
                .collect();
            Ok(Reply::json(json!({ "rows": rows, "truncated": truncated }).to_string()).into())
        }
        RequestTask::Status | RequestTask::StatusTool => {
            Ok(RequestView::of(&find(call, id).await?, call).reply().into())
        }
        RequestTask::Approve => decide::approve(call, id).await,
        RequestTask::Reject => decide::reject(call, id, text("reason")).await,
    }
}
