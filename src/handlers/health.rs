//! Decides whether each source is up, and serves `GET /ready`.
//!
//! No check sends a request to a service or starts a program, because either may cost money or
//! change something.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Call;
use crate::call::{Failure, Reply};
use crate::observe::Health;
use crate::plan::{CredentialKind, SourceId};
use crate::runtime::{Snapshot, State};
use crate::sources::sql::InternalQuery;
use crate::store::Store;

const DATABASE_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the health of the databases, then the services, then the MCP servers.
pub async fn of_sources(snapshot: &Arc<Snapshot>) -> Vec<(SourceId, Health)> {
    let plan = &snapshot.plan;
    let sources = (0..plan.databases.len())
        .map(SourceId::Database)
        .chain((0..plan.services.len()).map(SourceId::Service))
        .chain((0..plan.servers.len()).map(SourceId::Server));
    let health = async |source| {
        let name = plan.source_name(source);
        let traffic = snapshot.state.traffic(name);
        let subject = format!("the source `{name}`");
        let run = || check(snapshot.clone(), source);
        (
            source,
            traffic
                .probe
                .latest(&subject, &snapshot.state.log, run)
                .await,
        )
    };
    join_all(sources.map(health)).await
}

/// A source that is down does not make a replica unready, because the others would do no better.
pub async fn ready(call: &Call<'_>) -> Reply {
    let Call {
        snapshot, caller, ..
    } = call;
    let state = &snapshot.state;
    state.readiness.is_watched.store(true, Relaxed);
    let is_client = matches!(caller.credential, CredentialKind::Grant { .. });
    if !caller.rights.can_see_all_events() || is_client {
        let store = of_store(state).await;
        return reply(state, store, json!({}));
    }
    let (store, redis, sources) =
        tokio::join!(of_store(state), of_redis(state), of_sources(snapshot));
    let word = |health: Health| if health.is_ok() { "up" } else { "down" };
    let mut details = json!({ "state": word(store) });
    if let Some(redis) = redis {
        details["redis"] = word(redis).into();
    }
    let named = |(source, health)| (snapshot.plan.source_name(source), word(health));
    details["sources"] = sources.into_iter().map(named).collect();
    reply(state, store, details)
}

fn reply(state: &State, store: Health, mut body: Value) -> Reply {
    let (status, word) = match store {
        _ if state.readiness.is_stopping.load(Relaxed) => (503, "stopping"),
        Err(_) => (503, "unavailable"),
        Ok(()) => (200, "ready"),
    };
    if let Some(members) = body.as_object_mut() {
        members.shift_insert(0, "status".into(), word.into());
    }
    Reply {
        status,
        ..Reply::json(body.to_string())
    }
}

async fn of_store(state: &Arc<State>) -> Health {
    let owner = state.clone();
    let run = || async move { owner.store().check().await };
    let probe = &state.readiness.store;
    probe.now("the state store", &state.log, run).await
}

async fn of_redis(state: &Arc<State>) -> Option<Health> {
    state.redis()?;
    let owner = state.clone();
    let run = || async move {
        match owner.redis() {
            Some(redis) if redis.is_reachable().await => Ok(()),
            _ => Err(Store::unavailable("it gives no answer")),
        }
    };
    Some(state.readiness.redis.now("Redis", &state.log, run).await)
}

/// Where users have their own secrets, the first user's settings stand for all.
async fn check(snapshot: Arc<Snapshot>, source: SourceId) -> Result<(), Failure> {
    let unusable = || Failure::SourceUnavailable {
        source: snapshot.plan.source_name(source).into(),
        cause: "no user has its secrets".into(),
    };
    match source {
        SourceId::Database(index) => {
            let query = InternalQuery::new("SELECT 1 AS one", []);
            let rows = snapshot.databases[index].select::<IgnoredAny>(query, DATABASE_TIMEOUT);
            rows.await.map(drop)
        }
        SourceId::Service(index) => {
            let service = snapshot.services[index].all.first();
            service.ok_or_else(unusable)?.check().await
        }
        SourceId::Server(index) => {
            let server = snapshot.servers[index].all.first();
            server.ok_or_else(unusable)?.check().await
        }
    }
}
