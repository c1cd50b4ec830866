//! Stores the clients that have registered themselves, and copies of clients' metadata documents.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::quota::Quota;
use super::{Store, now};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

pub const CLIENT_SECRET_PREFIX: &str = "rg_secret_";
/// Anyone can register. A client that has a grant is always kept.
const QUOTA: Quota = Quota {
    table: "routegate_clients",
    condition: "NOT EXISTS (SELECT 1 FROM routegate_grants WHERE client_id = routegate_clients.id)",
    max_ordinary_bytes: 500,
};

/// What a client says about itself.
#[derive(Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub name: String,
    pub redirect_uris: Vec<String>,
    /// The digest of its secret. A public client has none.
    pub secret: Option<String>,
    pub can_refresh: bool,
}

impl Store {
    /// If the quota is spent, the clients that would expire first are forgotten.
    pub async fn save_client(&self, client: &Client, expires: i64) -> Result<(), Failure> {
        self.prepare_for_grants().await?;
        self.require_ample_room()?;
        let upsert = "INSERT INTO routegate_clients (id, expires, details) VALUES (?, ?, ?) \
            ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, details = excluded.details";
        let details = json!(client).to_string();
        let statements = vec![
            QUOTA.make_room(&details),
            InternalQuery::new(upsert, [json!(client.id), json!(expires), json!(details)]),
        ];
        self.change(statements).await.map(drop)
    }

    pub async fn client(&self, id: &str) -> Result<Option<Client>, Failure> {
        #[derive(Deserialize)]
        struct Row {
            details: String,
        }
        let query = InternalQuery::new(
            "SELECT details FROM routegate_clients WHERE id = ? AND expires > ?",
            [json!(id), json!(now())],
        );
        let row = self.look_up::<Row>(query).await?;
        Ok(row.and_then(|row| serde_json::from_str(&row.details).ok()))
    }

    /// Keeps a registration until at least this time.
    pub async fn keep_client(&self, id: &str, until: i64) -> Result<(), Failure> {
        let update = InternalQuery::new(
            "UPDATE routegate_clients SET expires = ? WHERE id = ? AND expires < ?",
            [json!(until), json!(id), json!(until)],
        );
        self.change(vec![update]).await.map(drop)
    }
}
