//! The named statements of a direct connection, which spare the server from parsing and planning a
//! frequent read again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_postgres::types::Type;

use super::error::Error;
use super::wire::Wire;

/// The server may settle on one plan for a named statement, so none is kept for long.
const MAX_AGE: Duration = Duration::from_secs(5);
const MAX_STATEMENTS: usize = 256;
const MAX_TEXT_BYTES: usize = 16 << 10;

pub struct Prepared {
    /// This is set while a batch that uses names has not succeeded. The server skips what follows a
    /// failure, so it is not known which statements exist.
    pub is_in_doubt: bool,
    by_text: HashMap<String, Vec<Named>>,
    count: usize,
    since: Instant,
    /// The number in the next name. It starts at random, so that a name stands for one statement
    /// even on a server process that several gateways reach.
    next_number: u64,
}

struct Named {
    types: Vec<Type>,
    name: Arc<str>,
}

impl Prepared {
    pub fn new() -> Self {
        Self {
            is_in_doubt: false,
            by_text: HashMap::new(),
            count: 0,
            since: Instant::now(),
            next_number: getrandom::u64().unwrap_or_default() >> 1,
        }
    }

    /// Returns the name to run the statement by, and queues its parsing if it is new. Returns `None`
    /// if it must go without a name.
    pub fn name(
        &mut self,
        text: &str,
        types: &[Type],
        wire: &mut Wire,
    ) -> Result<Option<Arc<str>>, Error> {
        let mut variants = self.by_text.get(text).into_iter().flatten();
        if let Some(named) = variants.find(|named| named.types == types) {
            return Ok(Some(named.name.clone()));
        }
        if self.count == MAX_STATEMENTS || text.len() > MAX_TEXT_BYTES || may_name_a_moment(text) {
            return Ok(None);
        }
        let name: Arc<str> = format!("routegate_{:x}", self.next_number).into();
        self.next_number += 1;
        self.count += 1;
        self.by_text.entry(text.into()).or_default().push(Named {
            types: types.into(),
            name: name.clone(),
        });
        wire.parse(&name, text, types).map(|()| Some(name))
    }

    /// Queues the closing of all statements, if they are old.
    pub fn expire(&mut self, wire: &mut Wire) -> Result<(), Error> {
        if self.since.elapsed() > MAX_AGE {
            for named in self.by_text.values().flatten() {
                wire.close_statement(&named.name)?;
            }
            self.by_text.clear();
            self.count = 0;
            self.since = Instant::now();
        }
        Ok(())
    }
}

/// The server reads a literal such as `'now'` once, when it parses the statement.
fn may_name_a_moment(text: &str) -> bool {
    // The function `now()` is evaluated at each run.
    let text = text.to_ascii_lowercase().replace("now(", "(");
    let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(|word| ["now", "today", "tomorrow", "yesterday"].contains(&word))
}
