//! The header `WWW-Authenticate`, which tells a client how to get credentials that will do.

use crate::call::{Failure, SignInProblem};
use crate::runtime::Snapshot;

const BASIC: &str = ", Basic realm=\"routegate\", charset=\"UTF-8\"";

/// A missing right has no challenge, because a new token would not give that right.
pub fn of(failure: &Failure, snapshot: &Snapshot) -> Option<String> {
    let error = match failure {
        Failure::TokenRefused(refusal) if refusal.missing_scope().is_some() => {
            Some("insufficient_scope")
        }
        Failure::TokenRefused(_) | Failure::Unauthorized(SignInProblem::WrongToken) => {
            Some("invalid_token")
        }
        Failure::Unauthorized(_) => None,
        _ => return None,
    };
    let parameters: Vec<_> = (snapshot.resource.iter())
        .flat_map(|resource| resource.challenge_parameters())
        .chain(error.map(|error| ("error", error)))
        .map(|(name, value)| format!(" {name}=\"{value}\""))
        .collect();
    // The official MCP clients read the header only if `Bearer` is its first word.
    let mut challenge = format!("Bearer{}", parameters.join(","));
    if failure.status() == 401 && snapshot.accounts.accepts_passwords() {
        challenge += BASIC;
    }
    Some(challenge)
}
