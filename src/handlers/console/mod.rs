//! The handlers behind the console's pages.

mod catalogue;
mod grants;
mod journal;
mod oversight;
mod servers;
mod tokens;

use super::{Call, HandlerOutput};
use crate::call::{Failure, Reply};
use crate::plan::ConsoleTask;

pub async fn run(task: ConsoleTask, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let body = match task {
        ConsoleTask::Overview => catalogue::overview(call),
        ConsoleTask::Catalogue => catalogue::routes(call)?,
        ConsoleTask::Journal => journal::latest(call).await?,
        ConsoleTask::JournalCsv => return journal::csv(call).await.map(HandlerOutput::from),
        ConsoleTask::Activity => journal::activity(call).await?,
        ConsoleTask::Sources => oversight::sources(call).await,
        ConsoleTask::Edits => oversight::edits(call).await?,
        ConsoleTask::Servers => servers::run(call).await?,
        ConsoleTask::Rights => oversight::rights(call).await?,
        ConsoleTask::Tokens => tokens::list(call).await?,
        ConsoleTask::CreateToken => return tokens::create(call).await,
        ConsoleTask::RevokeToken => return tokens::revoke(call).await,
        ConsoleTask::Grants => grants::list(call).await?,
        ConsoleTask::RevokeGrant => return grants::revoke(call).await,
        // The pipeline serves these itself.
        ConsoleTask::Inbox(_) => return Err(Failure::NoRoute),
    };
    Ok(Reply::json(body.to_string()).into())
}
