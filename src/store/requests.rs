//! Stores the requests for approval. A status changes only by compare-and-swap, so one replica
//! wins each change.
//!
//! Only the two encrypted columns are trusted. The others repeat parts of them, to find rows.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{Request, RequestStatus, StoredCall};
use super::{Claim, Pruning, StateKey, Store, Unreadable, micros, now};
use crate::call::{Failure, Pending};
use crate::sources::sql::InternalQuery;

const OPEN_OF_ASKER: &str = "asker = ? AND ends > ? AND call_digest IS NOT NULL";
const ERASE_CALL: &str = "call_digest = NULL, call_data = NULL";
const DETAILS: &str = "requests.details";
const CALL: &str = "requests.call_data";
/// A running request reads as unknown this long after its gateway last gave a sign of life.
const LEASE: Duration = Duration::from_secs(8);
const KEEP_AFTER_END: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_LISTED: usize = 1000;
const MAX_LISTED_BYTES: usize = 16 << 20;

/// The column `ends` has the time at which a pending request expires, a running one loses its
/// lease, or any other ended.
#[derive(Deserialize)]
struct Row {
    id: String,
    asker: String,
    route: String,
    status: String,
    created: i64,
    ends: i64,
    details: String,
    #[serde(default)]
    call_data: Option<String>,
}

impl Row {
    fn read(self, key: &StateKey) -> Request {
        let call = self.call_data.as_ref();
        let call: Option<StoredCall> = call.and_then(|text| key.decrypt(CALL, &self.id, text).ok());
        let mut request = match key.decrypt::<Request>(DETAILS, &self.id, &self.details) {
            Ok(request) => request,
            Err(cause) => return self.unreadable(cause),
        };
        let has_lost_call = self.call_data.is_some() && call.is_none();
        if request.status.name() != self.status
            || request.asker != self.asker
            || request.route != self.route
        {
            return self.unreadable(Unreadable::Edited);
        }
        match request.status {
            RequestStatus::Pending if request.expires.min(self.ends) <= now() => {
                request.status = RequestStatus::Expired
            }
            RequestStatus::Pending if has_lost_call => {
                return self.unreadable(Unreadable::Edited);
            }
            RequestStatus::Running if self.ends <= now() => request.status = RequestStatus::Unknown,
            _ => {}
        }
        Request { call, ..request }
    }

    /// A request that may have run must not read as failed, because that would invite a repeat.
    fn unreadable(self, cause: Unreadable) -> Request {
        let has_not_run = [RequestStatus::Pending, RequestStatus::Failed]
            .iter()
            .any(|status| status.name() == self.status);
        Request {
            id: self.id,
            asker: self.asker,
            route: self.route,
            created: self.created,
            expires: self.ends,
            status: if has_not_run {
                RequestStatus::Failed
            } else {
                RequestStatus::Unknown
            },
            unreadable: Some(cause),
            ..Request::default()
        }
    }
}

impl Store {
    /// Stores a pending request, and gives it to the idempotency key. Returns false, and stores
    /// nothing, if the key is taken, an open request has this digest, or the asker already has
    /// `max_open` requests.
    pub async fn add_request(
        &self,
        request: &Request,
        call_digest: &str,
        claim: Option<&Claim>,
        max_open: usize,
    ) -> Result<bool, Failure> {
        let key = self.requests_key().await?;
        // Replicas take turns at this row, so that each counts the other's requests.
        let lock = "INSERT INTO routegate_meta (name, value) VALUES ('requests', '') \
            ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        let room = format!(
            "UPDATE routegate_meta SET value = '' WHERE name = 'requests' AND \
             (SELECT count(*) FROM routegate_requests WHERE {OPEN_OF_ASKER}) < {max_open}"
        );
        let insert = "INSERT INTO routegate_requests \
            (id, asker, route, status, created, ends, details, call_digest, call_data) \
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let values = [
            json!(request.id),
            json!(request.asker),
            json!(request.route),
            json!(request.status.name()),
            json!(request.created),
            json!(request.expires),
            json!(key.encrypt(DETAILS, &request.id, request)?),
            json!(call_digest),
            json!(key.encrypt(CALL, &request.id, &request.call)?),
        ];
        let mut statements = vec![
            InternalQuery::new(lock, []),
            InternalQuery::new(room, [json!(request.asker), json!(now())]).must_affect(),
            InternalQuery::new(insert, values).must_affect(),
        ];
        statements.extend(answer_statements(claim, &request.id));
        self.change(statements).await
    }

    /// Gives a request that exists to an idempotency key. Returns false if the key is taken.
    pub async fn join_request(&self, id: &str, claim: Option<&Claim>) -> Result<bool, Failure> {
        self.change(answer_statements(claim, id)).await
    }

    pub async fn request(&self, id: &str) -> Result<Option<Request>, Failure> {
        self.request_where("id", id).await
    }

    /// Returns the pending or running request for the same call. One that is no longer so gives up
    /// its digest.
    pub async fn open_request(&self, call_digest: &str) -> Result<Option<Request>, Failure> {
        match self.request_where("call_digest", call_digest).await? {
            Some(request) if !request.status.is_open() => {
                let release = format!("UPDATE routegate_requests SET {ERASE_CALL} WHERE id = ?");
                let release = InternalQuery::new(release, [json!(request.id)]);
                self.change(vec![release]).await.map(|_| None)
            }
            found => Ok(found),
        }
    }

    /// Returns the id and the route of each pending or running request of the asker.
    pub async fn open_requests_of(&self, asker: &str) -> Result<Vec<(String, String)>, Failure> {
        #[derive(Deserialize)]
        struct Open {
            id: String,
            route: String,
        }
        let query = format!("SELECT id, route FROM routegate_requests WHERE {OPEN_OF_ASKER}");
        let query = InternalQuery::new(query, [json!(asker), json!(now())]);
        let rows = self.select::<Open>(query).await?;
        Ok(rows.into_iter().map(|row| (row.id, row.route)).collect())
    }

    /// Returns the oldest pending requests of these routes, without their calls, and whether there
    /// are more. Those that have another key are among them.
    pub async fn pending_requests(
        &self,
        routes: &[&str],
        except_asker: &str,
    ) -> Result<(Vec<Request>, bool), Failure> {
        #[derive(Deserialize)]
        struct Listed {
            #[serde(flatten)]
            row: Row,
            total: usize,
        }
        let key = self.requests_key().await?;
        let markers = vec!["?"; routes.len()].join(", ");
        let query = format!(
            "SELECT id, asker, route, status, created, ends, details, total
             FROM routegate_requests JOIN (
               SELECT id AS listed, count(*) OVER () AS total,
                 sum(octet_length(details)) OVER (ORDER BY created, id) - octet_length(details) AS earlier
               FROM routegate_requests
               WHERE status = 'pending' AND ends > ? AND asker <> ? AND route IN ({markers})
             ) AS waiting ON listed = id
             WHERE earlier < {MAX_LISTED_BYTES} ORDER BY created, id LIMIT {MAX_LISTED}"
        );
        let mut values = vec![json!(now()), json!(except_asker)];
        values.extend(routes.iter().map(|route| json!(route)));
        let rows: Vec<Listed> = self.select(InternalQuery::new(query, values)).await?;
        let has_more = rows.first().is_some_and(|first| first.total > rows.len());
        let requests = rows.into_iter().map(|listed| listed.row.read(key));
        let pending = requests.filter(|request| {
            request.status == RequestStatus::Pending
                || request.unreadable == Some(Unreadable::OtherKey)
        });
        Ok((pending.collect(), has_more))
    }

    /// Stores the request with its new status, and erases its call. Returns false, and changes
    /// nothing, unless the stored status is `from`.
    pub async fn change_request(
        &self,
        request: &Request,
        from: RequestStatus,
    ) -> Result<bool, Failure> {
        let key = self.requests_key().await?;
        let (erase, ends) = match request.status {
            RequestStatus::Running => ("call_data = NULL", now() + micros(LEASE)),
            _ => (ERASE_CALL, now()),
        };
        let mut update = format!(
            "UPDATE routegate_requests SET status = ?, ends = ?, details = ?, {erase} \
             WHERE id = ? AND status = ?"
        );
        let mut values = vec![
            json!(request.status.name()),
            json!(ends),
            json!(key.encrypt(DETAILS, &request.id, request)?),
            json!(request.id),
            json!(from.name()),
        ];
        if from == RequestStatus::Pending {
            update += " AND ends > ? AND call_data IS NOT NULL";
            values.push(json!(now()));
        }
        let update = InternalQuery::new(update, values).must_affect();
        self.change(vec![update]).await
    }

    /// Ends a pending request that cannot be read, so that no replica runs it later.
    pub async fn fail_edited_request(&self, id: &str) -> Result<(), Failure> {
        let update = format!(
            "UPDATE routegate_requests SET status = 'failed', ends = ?, {ERASE_CALL} \
             WHERE id = ? AND status = 'pending'"
        );
        let update = InternalQuery::new(update, [json!(now()), json!(id)]);
        self.change(vec![update]).await.map(drop)
    }

    /// Shows that a request is still running.
    pub async fn renew_request(&self, id: &str) -> Result<(), Failure> {
        let update = InternalQuery::new(
            "UPDATE routegate_requests SET ends = ? WHERE id = ? AND status = 'running'",
            [json!(now() + micros(LEASE)), json!(id)],
        );
        self.change(vec![update]).await.map(drop)
    }

    /// Erases the calls of expired requests, and deletes the requests that ended long ago.
    pub async fn prune_requests(&self) -> Result<(), Failure> {
        let has_expired = "call_data IS NOT NULL AND ends < ?";
        let expired = Pruning::matching("routegate_requests", "id", has_expired, [json!(now())]);
        self.prune(expired.erasing(ERASE_CALL)).await?;
        let oldest = now() - micros(KEEP_AFTER_END);
        self.prune(Pruning::before("routegate_requests", "id", "ends", oldest))
            .await
    }

    /// Returns the key, once the table of requests exists.
    pub async fn requests_key(&self) -> Result<&StateKey, Failure> {
        let prepared = self.prepare_for_requests().await;
        prepared.map_err(Self::unavailable)?;
        self.key().await
    }

    async fn request_where(&self, column: &str, value: &str) -> Result<Option<Request>, Failure> {
        let key = self.requests_key().await?;
        let query = format!("SELECT * FROM routegate_requests WHERE {column} = ?");
        let rows = self.select::<Row>(InternalQuery::new(query, [Value::from(value)]));
        let read = |row: Row| {
            let has_call = row.call_data.is_some();
            let request = row.read(key);
            // A pending request that has lost its call cannot run.
            if request.status == RequestStatus::Pending && !has_call {
                return Request {
                    status: RequestStatus::Failed,
                    unreadable: Some(Unreadable::Edited),
                    ..request
                };
            }
            request
        };
        Ok(rows.await?.pop().map(read))
    }
}

fn answer_statements(claim: Option<&Claim>, id: &str) -> Vec<InternalQuery> {
    let answer = Pending { request: id.into() }.to_stored();
    claim.map_or_else(Vec::new, |claim| claim.statements_to_answer(&answer))
}
