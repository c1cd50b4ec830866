//! Stores the access that people have given to clients. Only digests of the tokens are kept, and a
//! grant that ends loses its row.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Pruning, Record, Store, iso_second, journal, meta, now, random_text};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The row of `routegate_meta` that changes with each revocation.
const REVOCATION_MARK: &str = "grants:1";

/// One person's permission for one client.
#[derive(Clone, Deserialize)]
pub struct Grant {
    pub id: String,
    pub caller: String,
    pub client_id: String,
    /// The client has chosen this name itself.
    pub client_name: String,
    pub redirect_uri: String,
    pub resource: String,
    pub read_only: u8,
    pub created: i64,
    pub expires: i64,
    /// It may be up to two minutes behind.
    pub last_used: Option<i64>,
    /// How the person signed in, encrypted.
    pub identity: String,
}

impl Grant {
    pub const LAST_USE_PRECISION: Duration = Duration::from_secs(60);

    pub fn is_read_only(&self) -> bool {
        self.read_only != 0
    }

    /// Whether this is a person's sign-in to the console, and not a connected client.
    pub fn is_console(&self) -> bool {
        self.client_id == crate::plan::CONSOLE_CLIENT_ID
    }

    /// Any client can take any name, so the grant's id tells them apart.
    pub fn client_label(&self) -> String {
        format!("{} ({})", self.client_name, self.id)
    }

    /// Names the grant in the journal, which is kept for longer than the grant's row.
    pub fn description(&self) -> String {
        format!(
            "grant {} of {} to {}",
            self.id, self.caller, self.client_name
        )
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "user": self.caller,
            "client": self.client_name,
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "read_only": self.is_read_only(),
            "created": iso_second(self.created),
            "expires": iso_second(self.expires),
            "last_used": self.last_used.map(iso_second),
        })
    }
}

impl Store {
    /// Returns the grants of one user or of all, oldest first.
    pub async fn grants(&self, user: Option<&str>) -> Result<Vec<Grant>, Failure> {
        self.prepare_for_grants().await?;
        let query = "SELECT * FROM routegate_grants \
            WHERE expires > ? AND caller = coalesce(?, caller) ORDER BY created";
        self.select(InternalQuery::new(query, [json!(now()), json!(user)]))
            .await
    }

    /// Returns false if there is no such grant, or if it is not `user`'s. Otherwise `record` is
    /// stored in the same transaction.
    pub async fn revoke_grant(
        &self,
        id: &str,
        user: Option<&str>,
        record: Option<Record>,
    ) -> Result<bool, Failure> {
        self.prepare_for_grants().await?;
        let removal = "DELETE FROM routegate_grants WHERE id = ? AND caller = coalesce(?, caller)";
        let mut statements = vec![
            InternalQuery::new(removal, [json!(id), json!(user)]).must_affect(),
            meta::upsert(REVOCATION_MARK, &random_text::<16>()),
        ];
        statements.extend(journal::insert_statements(record.as_slice()));
        self.write(statements).await
    }

    /// Returns a text that changes whenever a grant is revoked.
    pub async fn revocation_mark(&self) -> Result<Option<String>, Failure> {
        self.meta(REVOCATION_MARK).await
    }

    /// Deletes the grants, registrations and sign-ins that have expired.
    pub async fn prune_grants(&self) -> Result<(), Failure> {
        for table in ["routegate_grants", "routegate_sign_ins"] {
            self.prune(Pruning::matching(
                table,
                "id",
                "expires < ?",
                [json!(now())],
            ))
            .await?;
        }
        self.prune(Pruning::before("routegate_clients", "id", "expires", now()))
            .await
    }
}
