//! Idempotency keys, each claimed in the same transaction as its write's first record.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Pruning, Record, Store, UndoRecord, micros, now};
use crate::call::{Failure, Reply, write_json};
use crate::plan::{Digest, digest};
use crate::sources::cipher;
use crate::sources::sql::InternalQuery;

const KEY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// One call's claim on an idempotency key. The store has only digests of the call, and the response
/// is encrypted with a digest that is never stored. So the store reveals no secret argument, even
/// one that the response repeats.
#[derive(Clone)]
pub struct Claim {
    id: String,
    fingerprint: String,
    rights: String,
    encryption_key: Digest,
    /// This distinguishes the call's row from the row of a later call with the same key.
    created: i64,
}

/// The update of a key after its write has ended. Storing it twice, or late, harms no other call.
pub struct Settlement {
    id: String,
    created: i64,
    /// If there is no response, the key is released.
    encrypted_response: Option<String>,
}

/// The state of the earlier call that has the key.
pub enum EarlierCall {
    Responded(Reply),
    /// The key is from a format that kept no rights.
    RespondedWithUnknownRights(Reply),
    OtherArguments,
    OtherRights,
    /// The call is running, was interrupted, or has just released the key.
    NoResponse,
}

impl Claim {
    /// `call` has the route and the arguments. `rights` has everything else about the caller that
    /// the response depends on.
    pub fn new(caller: &str, key: &str, call: &Value, rights: &Value) -> Self {
        // A tuple is written as a list, and needs no copy of the arguments.
        fn of(parts: (&str, &str, &str, impl Serialize)) -> Digest {
            let mut json = Vec::new();
            write_json(&mut json, &parts);
            digest(json)
        }
        Self {
            id: hex::encode(of(("id", caller, key, ()))),
            fingerprint: hex::encode(of(("fingerprint", caller, key, call))),
            rights: hex::encode(of(("rights", caller, key, (call, rights)))),
            encryption_key: of(("seal", caller, key, call)),
            created: now(),
        }
    }

    /// Returns `None` if the response cannot be encrypted. The key then stays claimed.
    pub fn settle_with(&self, reply: &Reply) -> Option<Settlement> {
        Some(Settlement {
            encrypted_response: Some(self.encrypt(reply)?),
            ..self.release()
        })
    }

    pub fn release(&self) -> Settlement {
        Settlement {
            id: self.id.clone(),
            created: self.created,
            encrypted_response: None,
        }
    }

    /// The statements that claim the key and give it its response, in one transaction.
    pub(super) fn statements_to_answer(&self, reply: &Reply) -> Vec<InternalQuery> {
        let settlement = self.settle_with(reply).map(|key| key.statement());
        [self.statement()].into_iter().chain(settlement).collect()
    }

    /// The statement that claims the key. It changes no row if another call has the key.
    fn statement(&self) -> InternalQuery {
        let insert = "INSERT INTO routegate_idempotency (id, fingerprint, rights, created) \
            VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let values = [
            json!(self.id),
            json!(self.fingerprint),
            json!(self.rights),
            json!(self.created),
        ];
        InternalQuery::new(insert, values).must_affect()
    }

    fn encrypt(&self, reply: &Reply) -> Option<String> {
        let (content_type, body) = reply.to_stored();
        let head = format!("{} {content_type}\n", reply.status);
        let bytes = [head.as_bytes(), &body].concat();
        cipher::encrypt(&self.encryption_key, bytes)
    }

    fn decrypt(&self, encrypted: &str) -> Option<Reply> {
        let plain = cipher::decrypt(&self.encryption_key, encrypted)?;
        let (head, body) = plain.split_at(plain.iter().position(|byte| *byte == b'\n')?);
        let (status, content_type) = str::from_utf8(head).ok()?.split_once(' ')?;
        Reply::from_stored(status.parse().ok()?, content_type, &body[1..])
    }
}

impl Settlement {
    pub fn size(&self) -> usize {
        100 + self.encrypted_response.as_ref().map_or(0, String::len)
    }

    fn statement(&self) -> InternalQuery {
        let row = [json!(self.id), json!(self.created)];
        match &self.encrypted_response {
            Some(response) => InternalQuery::new(
                "UPDATE routegate_idempotency SET answer = ? WHERE id = ? AND created = ?",
                [json!(response)].into_iter().chain(row).collect::<Vec<_>>(),
            ),
            None => InternalQuery::new(
                "DELETE FROM routegate_idempotency WHERE id = ? AND created = ?",
                row,
            ),
        }
    }
}

impl Store {
    /// Durably records that a write begins. Returns false, and records nothing, if another call has
    /// its key.
    pub async fn begin_write(
        &self,
        record: Option<Record>,
        claim: Option<&Claim>,
        undo: Option<&UndoRecord>,
    ) -> Result<bool, Failure> {
        let mut statements = self.record_statements(record.as_slice()).await?;
        if let Some(undo) = undo {
            let prepared = self.prepare_for_requests().await;
            prepared.map_err(Self::unavailable)?;
            statements.push(undo.insert_statement());
        }
        statements.extend(claim.map(Claim::statement));
        if !statements.is_empty() {
            self.require_room().await?;
        }
        self.change(statements).await
    }

    /// Stores records and settles keys, in one transaction.
    pub async fn save_outcomes(
        &self,
        records: &[Record],
        keys: &[Settlement],
    ) -> Result<(), Failure> {
        let mut statements = self.record_statements(records).await?;
        statements.extend(keys.iter().map(Settlement::statement));
        self.change(statements).await.map(drop)
    }

    /// Stores what has waited in the buffer. It can wait longer, so it does not take the last room.
    pub async fn save_buffered(
        &self,
        records: &[Record],
        keys: &[Settlement],
    ) -> Result<(), Failure> {
        self.require_room().await?;
        self.save_outcomes(records, keys).await
    }

    pub async fn earlier_call(&self, claim: &Claim) -> Result<EarlierCall, Failure> {
        #[derive(Deserialize)]
        struct Row {
            fingerprint: String,
            rights: Option<String>,
            answer: Option<String>,
        }
        let query = InternalQuery::new(
            "SELECT fingerprint, rights, answer FROM routegate_idempotency WHERE id = ?",
            [json!(claim.id)],
        );
        Ok(match self.select::<Row>(query).await?.pop() {
            None => EarlierCall::NoResponse,
            Some(row) if row.fingerprint != claim.fingerprint => EarlierCall::OtherArguments,
            Some(Row {
                rights: Some(rights),
                ..
            }) if rights != claim.rights => EarlierCall::OtherRights,
            Some(row) => match row.answer.and_then(|encrypted| claim.decrypt(&encrypted)) {
                Some(reply) if row.rights.is_some() => EarlierCall::Responded(reply),
                Some(reply) => EarlierCall::RespondedWithUnknownRights(reply),
                None => EarlierCall::NoResponse,
            },
        })
    }

    pub async fn prune_keys(&self) -> Result<(), Failure> {
        let oldest = now() - micros(KEY_LIFETIME);
        self.prune(Pruning::before(
            "routegate_idempotency",
            "id",
            "created",
            oldest,
        ))
        .await
    }
}
