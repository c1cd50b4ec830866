//! `routegate token`: creates, lists and revokes stored tokens. It also lists and revokes the
//! grants of connected clients.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::state::{StateFolder, require_existing, with_store};
use super::{CommandResult, Exit, caller_named, compile_plan, print, print_to_stderr};
use crate::call::Failure;
use crate::observe::push_value;
use crate::pipeline::RecordedOutcome;
use crate::plan::{JournalSettings, OPERATOR_NAME, UndoMethod, parse_duration};
use crate::store::{self, Grant, Record, Store, WriteOutcome, iso_second, now, random_text};

/// Give a user a token, list tokens and connected clients, or take one back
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
        #[arg(long, value_name = "TIME", value_parser = parse_lifetime)]
        expires: Option<Duration>,
        /// Let it call only routes that read
        #[arg(long)]
        read_only: bool,
    },
    /// List the tokens that are not revoked and the connected clients, oldest first
    List {
        /// Only this user's
        #[arg(long, value_name = "USER")]
        user: Option<String>,
        #[arg(long)]
        json: bool,
    },
    /// Revoke a token or a client's access for good
    Revoke {
        /// As `routegate token list` shows it
        id: String,
    },
}

impl Token {
    pub fn run(self, map: &Path) -> CommandResult {
        if let Action::Create { user, .. } = &self.action {
            caller_named(&compile_plan(map)?, user)?;
        }
        with_store(map, &self.state, async |store, journal| {
            self.action.perform(store, journal).await
        })
    }
}

impl Action {
    async fn perform(self, store: &Store, journal: JournalSettings) -> CommandResult {
        if !matches!(self, Self::Create { .. }) {
            require_existing(store)?;
        }
        match self {
            Self::Create {
                user,
                expires,
                read_only,
            } => {
                let lifetime = expires.map(|lifetime| format!("{}s", lifetime.as_secs_f64()));
                let arguments =
                    json!({ "user": user, "expires": lifetime, "read_only": read_only });
                let record = |id: &str| {
                    journal
                        .enabled
                        .then(|| success_record("token create", arguments, format!("token {id}")))
                };
                let (id, token) = store
                    .create_token(&user, expires, read_only, record)
                    .await?;
                print_to_stderr(&format!("To take it back: routegate token revoke {id}\n"));
                print(&format!("{token}\n"))
            }
            Self::List { user, json } => list(user.as_deref(), json, store).await,
            Self::Revoke { id } => revoke(&id, store, journal).await,
        }
    }
}

fn parse_lifetime(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("give a time with a unit, such as 30d")
}

async fn list(user: Option<&str>, as_json: bool, store: &Store) -> CommandResult {
    let mut tokens = store.tokens().await?;
    tokens.retain(|token| user.is_none_or(|user| user == token.caller));
    let grants = grants(user, store).await?;
    let tokens = tokens.iter();
    let mut entries: Vec<_> = tokens
        .map(|token| (token.created, token.to_json(), format_token(token)))
        .chain(
            grants
                .iter()
                .map(|grant| (grant.created, grant.to_json(), format_grant(grant))),
        )
        .collect();
    // A script can still find the token that it has just created at the end.
    entries.sort_by_key(|(created, ..)| *created);
    let entries = entries.into_iter();
    if as_json {
        let list: Value = entries.map(|(_, json, _)| json).collect();
        print(&format!("{list}\n"))
    } else {
        print(&entries.map(|(.., line)| line).collect::<String>())
    }
}

/// A state that could not be upgraded has no grants, and its tokens must still be manageable.
async fn grants(user: Option<&str>, store: &Store) -> Result<Vec<Grant>, Failure> {
    if store.can_hold_grants().await? {
        store.grants(user).await
    } else {
        Ok(Vec::new())
    }
}

async fn revoke(id: &str, store: &Store, journal: JournalSettings) -> CommandResult {
    const EVENT: &str = "token revoke";
    let record = |comment| {
        journal
            .enabled
            .then(|| success_record(EVENT, json!({ "id": id }), comment))
    };
    let token_record = record(format!("token {id}"));
    if store.revoke_token(id, token_record).await? {
        return Ok(());
    }
    let grants = grants(None, store).await?;
    if let Some(grant) = grants.iter().find(|grant| grant.id == id)
        && store
            .revoke_grant(id, None, record(grant.description()))
            .await?
    {
        return Ok(());
    }
    // The id is left out of the record and the message, in case the operator gave the token itself
    // by mistake.
    let message = "no token has that id; `routegate token list` shows them";
    let refused = RecordedOutcome::of(&Failure::NothingChanged).conclude(
        new_record(EVENT, WriteOutcome::NotMade),
        Some(message.into()),
    );
    store
        .save_outcomes(journal.enabled.then_some(refused).as_slice(), &[])
        .await?;
    Err(Exit::Failure(message.into()))
}

fn success_record(event: &str, arguments: Value, comment: String) -> Record {
    let record = Record {
        arguments: Some(arguments.to_string()),
        ..new_record(event, WriteOutcome::Made)
    };
    RecordedOutcome::OK.conclude(record, Some(comment))
}

fn new_record(event: &str, outcome: WriteOutcome) -> Record {
    Record {
        id: format!("{}-0", random_text::<6>()),
        time: now(),
        caller: Some(OPERATOR_NAME.into()),
        event: event.into(),
        route: event.into(),
        writes: 1,
        write_outcome: Some(outcome),
        reversal: Some(UndoMethod::NotNeeded),
        ..Record::default()
    }
}

fn format_token(token: &store::Token) -> String {
    let verb = if token.has_expired() {
        "expired"
    } else {
        "expires"
    };
    let end = token.expires.map_or("never expires".into(), |expires| {
        format!("{verb} {}", iso_second(expires))
    });
    let rights = if token.is_read_only() {
        "  read-only"
    } else {
        ""
    };
    format!(
        "{}  {}  created {}  {end}{rights}\n",
        token.id,
        token.caller,
        iso_second(token.created)
    )
}

/// The line starts like that of a token. Strangers choose the texts in it, so each is escaped.
fn format_grant(grant: &Grant) -> String {
    let mut user = String::new();
    push_value(&mut user, &grant.caller);
    let rights = if grant.is_read_only() {
        "  read-only"
    } else {
        ""
    };
    let last_use = grant.last_used.map_or("never used".into(), |time| {
        format!("last used {}", iso_second(time))
    });
    format!(
        "{}  {user}  created {}  expires {}{rights}  {last_use}  client {:?}  at {:?}\n",
        grant.id,
        iso_second(grant.created),
        iso_second(grant.expires),
        grant.client_name,
        grant.redirect_uri,
    )
}
