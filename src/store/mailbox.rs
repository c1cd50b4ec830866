//! Carries a short message to the call that waits for it, on this replica or on another.
//!
//! A message for another replica is a row of `routegate_meta`. The row's name is the address, and
//! its value is the time of sending and the encrypted message.

use std::time::Duration;

use aws_lc_rs::hmac::Key;
use dashmap::DashMap;
use dashmap::mapref::entry::Entry;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Pruning, Store, micros, now};
use crate::call::Failure;
use crate::plan::Digest;
use crate::sources::sql::InternalQuery;

/// The number is the format. A later format uses other names, so it never misreads these.
const PREFIX: &str = "mail:1:";
const COLUMN: &str = "mail";
const TIME_DIGITS: usize = 20;
/// A row that is still there after this long is deleted.
const LIFETIME: Duration = Duration::from_secs(30);
/// How often a replica looks for rows. A call that ends sooner causes no query.
pub const MAIL_INTERVAL: Duration = Duration::from_millis(200);

/// The calls of this process that wait for a message, by address.
#[derive(Default)]
pub struct Mailbox {
    local: Waiters,
    shared: Waiters,
}

type Waiters = DashMap<Digest, Vec<Waiter>>;

/// Which messages a call waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Senders {
    ThisReplica,
    /// The address is used once, and its first message counts.
    AnyReplica,
    /// The address may have been in use before, so a message that was sent earlier is ignored. Calls
    /// on several replicas may wait there, so the latest message stays stored until it is pruned.
    AnyReplicaFromNow,
}

struct Waiter {
    sender: oneshot::Sender<Value>,
    senders: Senders,
    since: i64,
}

/// A call's wait for one message. Dropping it ends the wait.
pub struct ExpectedMail<'a> {
    waiters: &'a Waiters,
    address: Digest,
    receiver: oneshot::Receiver<Value>,
}

impl Mailbox {
    pub fn expect(&self, address: Digest, senders: Senders) -> ExpectedMail<'_> {
        let waiters = match senders {
            Senders::ThisReplica => &self.local,
            Senders::AnyReplica | Senders::AnyReplicaFromNow => &self.shared,
        };
        let (sender, receiver) = oneshot::channel();
        waiters.entry(address).or_default().push(Waiter {
            sender,
            senders,
            since: now(),
        });
        ExpectedMail {
            waiters,
            address,
            receiver,
        }
    }

    /// Delivers to a call that waits only for this replica. If several wait at the address, none
    /// gets the message.
    pub fn deliver(&self, address: &Digest, message: &Value) {
        if let Some((_, one)) = self.local.remove_if(address, |_, all| all.len() == 1) {
            send(one, message);
        }
    }

    /// Delivers to every call of this process that the message is meant for. Returns whether there
    /// was one.
    pub fn deliver_shared(&self, address: &Digest, message: &Value, sent: i64) -> bool {
        let is_meant = |it: &mut Waiter| it.senders == Senders::AnyReplica || it.since <= sent;
        let waiters = self.shared.get_mut(address);
        let meant = waiters.map(|mut all| all.extract_if(.., is_meant).collect());
        send(meant.unwrap_or_default(), message)
    }
}

fn send(waiters: Vec<Waiter>, message: &Value) -> bool {
    let mut is_received = false;
    for waiter in waiters {
        is_received |= waiter.sender.send(message.clone()).is_ok();
    }
    is_received
}

fn row_name(address: &Digest) -> String {
    format!("{PREFIX}{}", hex::encode(address))
}

impl ExpectedMail<'_> {
    pub async fn receive(&mut self) -> Value {
        (&mut self.receiver).await.unwrap_or_default()
    }
}

impl Drop for ExpectedMail<'_> {
    fn drop(&mut self) {
        self.receiver.close();
        if let Entry::Occupied(mut entry) = self.waiters.entry(self.address) {
            entry.get_mut().retain(|waiter| !waiter.sender.is_closed());
            if entry.get().is_empty() {
                entry.remove();
            }
        }
    }
}

impl Store {
    /// The key that signs the ids of MCP sessions. The first replica that needs it creates it.
    pub async fn session_key(&self) -> Result<&Key, Failure> {
        let fetch = async || self.stored_key("session").await;
        self.session_key.get_or_try_init(fetch).await
    }

    /// Leaves a message for the other replicas.
    pub async fn post_mail(
        &self,
        address: &Digest,
        message: &Value,
        sent: i64,
        senders: Senders,
    ) -> Result<(), Failure> {
        let name = row_name(address);
        let encrypted = self.key().await?.encrypt(COLUMN, &name, message)?;
        let value = format!("{sent:0TIME_DIGITS$}:{encrypted}");
        let action = match senders {
            Senders::AnyReplicaFromNow => "UPDATE SET value = excluded.value",
            Senders::AnyReplica | Senders::ThisReplica => "NOTHING",
        };
        let insert = format!(
            "INSERT INTO routegate_meta (name, value) VALUES (?, ?) ON CONFLICT (name) DO {action}"
        );
        let query = InternalQuery::new(insert, [json!(name), json!(value)]);
        self.change(vec![query]).await.map(drop)
    }

    /// Delivers the messages that other replicas have left for this one's calls.
    pub async fn collect_mail(&self) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Row {
            name: String,
        }
        let waiters = &self.mailbox.shared;
        let is_old = |waiter: &Waiter| waiter.since + micros(MAIL_INTERVAL) <= now();
        if !waiters.iter().any(|all| all.iter().any(is_old)) {
            return Ok(());
        }
        let query = InternalQuery::new(
            "SELECT name FROM routegate_meta WHERE name LIKE ?",
            [json!(format!("{PREFIX}%"))],
        );
        for Row { name } in self.select(query).await? {
            let mut address = Digest::default();
            let digits = name.strip_prefix(PREFIX).unwrap_or_default();
            if hex::decode_to_slice(digits, &mut address).is_ok() {
                self.collect_mail_at(&address).await?;
            }
        }
        Ok(())
    }

    /// Delivers the message that is stored for this address, if a call of this process waits there.
    pub async fn collect_mail_at(&self, address: &Digest) -> Result<(), Failure> {
        let waiters = &self.mailbox.shared;
        let Some(senders) = waiters
            .get(address)
            .and_then(|all| Some(all.first()?.senders))
        else {
            return Ok(());
        };
        let name = row_name(address);
        let Some((sent, message)) = self.read_mail(&name).await? else {
            return Ok(());
        };
        self.mailbox.deliver_shared(address, &message, sent);
        if senders == Senders::AnyReplica {
            let removal = "DELETE FROM routegate_meta WHERE name = ?";
            self.change(vec![InternalQuery::new(removal, [json!(name)])])
                .await?;
        }
        Ok(())
    }

    /// Returns the time of sending and the message, if the row can be read.
    async fn read_mail(&self, name: &str) -> Result<Option<(i64, Value)>, Failure> {
        let key = self.key().await?;
        Ok(self.meta(name).await?.and_then(|value| {
            let (sent, encrypted) = value.split_once(':')?;
            let message = key.decrypt(COLUMN, name, encrypted).ok()?;
            Some((sent.parse().ok()?, message))
        }))
    }

    pub async fn prune_mail(&self) -> Result<(), Failure> {
        let is_old = format!("name LIKE ? AND substr(value, 1, {TIME_DIGITS}) < ?");
        let oldest = format!("{:0TIME_DIGITS$}", now() - micros(LIFETIME));
        let values = [json!(format!("{PREFIX}%")), json!(oldest)];
        self.prune(Pruning::matching("routegate_meta", "name", is_old, values))
            .await
    }
}
