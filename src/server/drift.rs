//! Compares each MCP server with the served map in the background, and logs what has changed.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::sleep;

use crate::drift::{self, Finding};
use crate::plan::{Digest, digest};
use crate::runtime::{LiveSnapshot, Snapshot};
use crate::sources::mcp::Server;

/// A server is asked at most this often, however many changes it announces.
const TICK: Duration = Duration::from_secs(1);
/// Not every server announces its changes. An open one is asked this often, or once in each
/// `idle_timeout` if that is shorter.
const INTERVAL: Duration = Duration::from_secs(5 * 60);

/// What has been done for one source.
#[derive(Default)]
struct Watch {
    /// The snapshot, the server's count of changes and the time, when it was last asked.
    asked: Option<(Weak<Snapshot>, u64, Instant)>,
    /// The findings that the log already has.
    logged: HashSet<Digest>,
}

/// Each server has a task of its own, so a slow one delays no other.
pub async fn watch(live: Arc<LiveSnapshot>) {
    let mut tasks: HashMap<String, JoinHandle<Watch>> = HashMap::new();
    loop {
        sleep(TICK).await;
        let snapshot = live.snapshot();
        let sources = &snapshot.plan.servers;
        snapshot
            .state
            .comparisons
            .forget_removed_sources(&snapshot.plan);
        tasks.retain(|name, task| {
            let is_kept = sources.iter().any(|source| source.name == *name);
            if !is_kept {
                task.abort();
            }
            is_kept
        });
        for (index, source) in sources.iter().enumerate() {
            if tasks.get(&source.name).is_some_and(|it| !it.is_finished()) {
                continue;
            }
            let watch = match tasks.remove(&source.name) {
                Some(finished) => finished.await.unwrap_or_default(),
                None => Watch::default(),
            };
            tasks.insert(
                source.name.clone(),
                tokio::spawn(watch.run(snapshot.clone(), index)),
            );
        }
    }
}

impl Watch {
    async fn run(mut self, snapshot: Arc<Snapshot>, index: usize) -> Self {
        let (plan, comparisons) = (&snapshot.plan, &snapshot.state.comparisons);
        let (source, servers) = (&plan.servers[index], &snapshot.servers[index].all);
        let changes = servers.iter().map(Server::changes).sum();
        let is_current = self.asked.as_ref().is_some_and(|(then, seen, time)| {
            then.as_ptr() == Arc::as_ptr(&snapshot)
                && *seen == changes
                && time.elapsed() < INTERVAL.min(source.idle_timeout)
        });
        if is_current && !comparisons.is_requested(&source.name)
            || !comparisons.refresh(plan, index, servers).await
        {
            return self;
        }
        self.asked = Some((Arc::downgrade(&snapshot), changes, Instant::now()));
        // Comparing compiles every schema of the server, which would hold up other tasks.
        let compared = spawn_blocking(move || {
            self.log_new_findings(&snapshot, index);
            self
        });
        compared.await.unwrap_or_default()
    }

    fn log_new_findings(&mut self, snapshot: &Snapshot, index: usize) {
        let plan = &snapshot.plan;
        let Some((_, offer)) = snapshot.state.comparisons.latest(plan, index).offer else {
            return;
        };
        let findings = drift::compare(plan, index, &offer, &snapshot.servers[index].all);
        // The hint has the digest, so a definition that changes again is logged again.
        let identity = |it: &Finding| digest(format!("{}{}", it.message, it.hint));
        if let Some(new) = findings
            .iter()
            .find(|it| !self.logged.contains(&identity(it)))
        {
            snapshot.state.log.notice(&format!(
                "server-drift: the source `{}` differs from the map, and `lint --connect` lists every difference: {}",
                plan.servers[index].name, new.message
            ));
        }
        self.logged = findings.iter().map(identity).collect();
    }
}
