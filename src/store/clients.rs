//! Stores the clients that have registered themselves, and copies of clients' metadata documents.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Store, now};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

pub const CLIENT_SECRET_PREFIX: &str = "rg_secret_";
/// Anyone can register, so only this many clients that have no grant are kept.
const MAX_CLIENTS_WITHOUT_GRANT: usize = 10_000;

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
    /// If there is no room, the clients that would expire first are forgotten.
    pub async fn save_client(&self, client: &Client, expires: i64) -> Result<(), Failure> {
        self.prepare_for_grants().await?;
        let make_room = format!(
            "DELETE FROM routegate_clients WHERE id IN (SELECT id FROM routegate_clients AS client \
             WHERE NOT EXISTS (SELECT 1 FROM routegate_grants WHERE client_id = client.id) \
             ORDER BY expires DESC LIMIT 100 OFFSET {})",
            MAX_CLIENTS_WITHOUT_GRANT - 1
        );
        let upsert = "INSERT INTO routegate_clients (id, expires, details) VALUES (?, ?, ?) \
            ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, details = excluded.details";
        let details = json!(client).to_string();
        let statements = vec![
            InternalQuery::new(make_room, []),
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
