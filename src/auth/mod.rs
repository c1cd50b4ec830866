//! Authentication: the credentials that the gateway accepts, and the caller that each belongs to.
//!
//! What a caller may do is decided by the requirements in `plan`.

mod accounts;
mod authorization_server;
mod claim_path;
mod claims;
mod grant_cache;
mod grants;
mod jwt;
mod password_throttle;
mod passwords;
mod provider;
mod recent;
mod resource;
mod state;
mod stored_tokens;

pub use accounts::Accounts;
pub use authorization_server::AuthorizationServer;
pub use grants::{Grants, Identity};
#[cfg(any(fuzzing, test))]
pub use jwt::fuzz;
pub use jwt::{Issuer, claims_of_accepted};
pub use password_throttle::PasswordThrottle;
pub use provider::{Challenge, Person, ProviderError};
pub use resource::ProtectedResource;
pub use state::AuthState;
pub use stored_tokens::StoredTokens;
