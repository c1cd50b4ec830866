//! Checks the `data` section against its OData service, for `lint --connect`.

use super::cache::read_saved;
use super::resolve;
use crate::diagnostic::Report;
use crate::plan::{self, Data};
use crate::sources::BACKGROUND;
use crate::sources::http::Service;
use crate::sources::odata::metadata::{self, Unanswered};

/// `services` has the service with each set of credentials that a user has.
pub fn lint(data: &Data, source: &plan::Service, services: &[Service], report: &mut Report) {
    let answered = if source.metadata.is_some() {
        lint_saved(data, source, report);
        as_any_user(services, metadata::probe)
    } else {
        let fetched = as_any_user(services, metadata::fetch);
        fetched.map(|fetched| drop(resolve::model(data, &fetched.schema, report)))
    };
    if let Err(cause) = answered {
        let message = format!("the source `{}` is unavailable: {cause}", source.name);
        report
            .error("source-unavailable", source.url.span, message)
            .hint("check the URL and the credentials, and that the base publishes OData");
    }
}

/// Checks the map against the saved metadata, if the source has any.
pub fn lint_saved(data: &Data, source: &plan::Service, report: &mut Report) {
    let file = source.metadata.as_ref();
    if let Some(schema) = file.and_then(|file| read_saved(file, report)) {
        resolve::model(data, &schema, report);
    }
}

/// Tries the next user's credentials only if the service refuses those of the one before.
fn as_any_user<T>(
    services: &[Service],
    ask: impl AsyncFn(&Service) -> Result<T, Unanswered>,
) -> Result<T, String> {
    let mut cause = "no user has a value for each of its secrets".to_owned();
    for service in services {
        match BACKGROUND.block_on(ask(service)) {
            Ok(answer) => return Ok(answer),
            Err(refusal) if matches!(refusal.status, Some(401 | 403)) => cause = refusal.cause,
            Err(other) => return Err(other.cause),
        }
    }
    Err(cause)
}
