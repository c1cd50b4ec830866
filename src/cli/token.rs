use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::state::{StateFolder, require_existing, with_store};
use super::{Exit, Outcome, caller_named, plan_of, print, remark};
use crate::plan::long_time;
use crate::store::{self, Store, iso_second};

/// Give a user a token, list tokens, or take one back
///
/// A token has the rights that its user has in the map at each call. A running server follows within a second.
#[derive(clap::Args)]
pub struct Token {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    state: StateFolder,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a new token. Only its digest is stored, so it cannot be shown again
    Create {
        user: String,
        /// How long it lasts, such as 12h or 30d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = |text: &str| long_time(text).ok_or("give a time with a unit, such as 30d"))]
        expires: Option<Duration>,
        /// Let it call only routes that read
        #[arg(long)]
        read_only: bool,
    },
    /// List the tokens that are not revoked
    List {
        #[arg(long)]
        json: bool,
    },
    /// Revoke a token for good
    Revoke {
        /// As `routegate token list` shows it
        id: String,
    },
}

impl Token {
    pub fn run(self, map: &Path) -> Outcome {
        if let Action::Create { user, .. } = &self.action {
            caller_named(&plan_of(map)?, user)?;
        }
        with_store(map, &self.state, async |store| self.action.perform(store).await)
    }
}

impl Action {
    async fn perform(self, store: &Store) -> Outcome {
        if !matches!(self, Self::Create { .. }) {
            require_existing(store)?;
        }
        match self {
            Self::Create { user, expires, read_only } => {
                let (id, token) = store.create_token(&user, expires, read_only).await?;
                remark(&format!("To take it back: routegate token revoke {id}\n"));
                print(&format!("{token}\n"))
            }
            Self::List { json: true } => {
                print(&format!("{}\n", store.tokens().await?.iter().map(store::Token::to_json).collect::<Value>()))
            }
            Self::List { json: false } => print(&store.tokens().await?.iter().map(line).collect::<String>()),
            Self::Revoke { id } if store.revoke_token(&id).await? => Ok(()),
            // Not the id itself, in case it is the token.
            Self::Revoke { .. } => Err(Exit::Failure("no token has that id; `routegate token list` shows them".into())),
        }
    }
}

fn line(token: &store::Token) -> String {
    let verb = if token.has_expired() { "expired" } else { "expires" };
    let end = token.expires.map_or("never expires".into(), |expires| format!("{verb} {}", iso_second(expires)));
    let rights = if token.is_read_only() { "  read-only" } else { "" };
    format!("{}  {}  created {}  {end}{rights}\n", token.id, token.caller, iso_second(token.created))
}
