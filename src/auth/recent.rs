//! A copy of something in the store that is never more than half a second old.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::call::Failure;
use crate::store::Store;

/// An older copy is never used, so a token works only while the store can confirm that it is not
/// revoked.
const MAX_AGE: Duration = Duration::from_millis(500);

pub struct Recent<T> {
    copy: ArcSwapOption<Reading<T>>,
    /// When and why a read of the store last failed. The lock also allows only one read at a time.
    last_failure: tokio::sync::Mutex<Option<(Instant, String)>>,
}

pub struct Reading<T> {
    requested_at: Instant,
    pub value: T,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self {
            copy: ArcSwapOption::empty(),
            last_failure: tokio::sync::Mutex::default(),
        }
    }
}

impl<T> Recent<T> {
    /// Drops the copy, so that what this replica has revoked stops working here at once.
    pub async fn invalidate(&self) {
        let _no_read_in_progress = self.last_failure.lock().await;
        self.copy.store(None);
    }

    /// Returns the copy, if it is recent enough for a request that arrived at this time.
    pub fn get(&self, arrived: Instant) -> Option<Arc<Reading<T>>> {
        let copy = self.copy.load_full();
        copy.filter(|copy| arrived < copy.requested_at + MAX_AGE)
    }

    /// Returns a recent copy that `will_do`, or else one that was asked for after the request
    /// arrived. Requests that wait together share one read. `read` gets the last copy.
    pub async fn get_or_read<F: Future<Output = Result<T, Failure>>>(
        &self,
        arrived: Instant,
        will_do: impl Fn(&T) -> bool,
        read: impl FnOnce(Option<Arc<Reading<T>>>) -> F,
    ) -> Result<Arc<Reading<T>>, Failure> {
        let usable = || {
            let copy = self.get(arrived);
            copy.filter(|copy| will_do(&copy.value) || arrived <= copy.requested_at)
        };
        if let Some(copy) = usable() {
            return Ok(copy);
        }
        let mut last_failure = self.last_failure.lock().await;
        if let Some(copy) = usable() {
            return Ok(copy);
        }
        if let Some((failed_at, cause)) = &*last_failure
            && *failed_at > arrived
        {
            return Err(Store::unavailable(cause));
        }
        let requested_at = Instant::now();
        let value = read(self.copy.load_full()).await.inspect_err(|failure| {
            *last_failure = Some((Instant::now(), failure.for_operator()));
        })?;
        let copy = Arc::new(Reading {
            requested_at,
            value,
        });
        self.copy.store(Some(copy.clone()));
        Ok(copy)
    }
}
