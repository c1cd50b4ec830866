//! Gives an HTTP source its proxy, and the limits that it shares across reloads and replicas.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::State;
use crate::plan::{self, Rate};
use crate::sources::Binding;
use crate::sources::http::{Limit, Pace, Proxy, Transport, WindowStore};

/// A SQLite state waits for the disk twice for each request that it counts. That would hold back a
/// source whose rate allows more requests in a second than this.
const MAX_RATE_IN_FILE: u32 = 20;

/// Returns `None` after it has reported that the proxy cannot be used.
pub fn bind(
    source: &plan::Service,
    state: &Arc<State>,
    binding: &mut Binding,
) -> Option<Transport> {
    let proxy = match &source.proxy {
        Some(setting) => {
            let url = binding.expand(setting)?.url();
            binding.usable(setting.span, Proxy::new(&url))?
        }
        None => None,
    };
    let traffic = state.traffic(&source.name);
    Some(Transport {
        limit: source.connections.map(|count| Limit {
            count,
            pool: traffic.pool.clone(),
        }),
        pace: source.rate.map(|rate| Pace {
            source: source.name.as_str().into(),
            rate,
            pacer: traffic.pacer.clone(),
            store: is_shared(rate, state).then(|| state.clone() as _),
        }),
        proxy: proxy.map(Arc::new),
        redirects: source.redirects,
    })
}

/// Whether all processes that use this state count their requests together.
fn is_shared(rate: Rate, state: &State) -> bool {
    let is_in_file = state.redis().is_none() && state.store().folder().is_some();
    !is_in_file || rate.per * MAX_RATE_IN_FILE >= Duration::from_secs(rate.calls.into())
}

/// The windows are in Redis if there is one, and otherwise in the state database.
impl WindowStore for State {
    fn read<'a>(&'a self, source: &'a str) -> BoxFuture<'a, Result<(String, i64), String>> {
        Box::pin(async move {
            match self.redis() {
                Some(redis) => redis.rate_window(source).await,
                None => {
                    let window = self.store().rate_window(source).await;
                    window.map_err(|failure| failure.for_operator())
                }
            }
        })
    }

    fn replace<'a>(
        &'a self,
        source: &'a str,
        old: &'a str,
        new: &'a str,
        keep: Duration,
    ) -> BoxFuture<'a, Result<bool, String>> {
        Box::pin(async move {
            match self.redis() {
                Some(redis) => redis.replace_rate_window(source, old, new, keep).await,
                None => {
                    let replaced = self.store().replace_rate_window(source, old, new).await;
                    replaced.map_err(|failure| failure.for_operator())
                }
            }
        })
    }

    fn run_to_end(&self, work: BoxFuture<'static, ()>) {
        self.detach(work);
    }

    fn notice(&self, text: &str) {
        self.log.notice(text);
    }
}
