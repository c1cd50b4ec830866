//! What the pages of all handlers share: their cursors, and the end of their reply.

mod cursor;

pub use self::cursor::CursorKey;
use super::{Call, HandlerOutput};
use crate::call::{Advice, Failure, Reply, Truncation};

/// A handler's own way to name each place in a page.
pub trait Places: Send + Sync {
    /// Returns the place after this many of the page's rows. There must be more rows after it.
    fn after(&self, rows: usize) -> Result<Vec<u8>, Failure>;
}

/// Makes the cursor that goes on after any row of a page.
pub struct Cursors {
    key: CursorKey,
    places: Box<dyn Places>,
}

impl Cursors {
    pub fn new(key: CursorKey, places: impl Places + 'static) -> Self {
        let places = Box::new(places);
        Self { key, places }
    }

    pub fn after(&self, rows: usize) -> Result<String, Failure> {
        self.key.seal(self.places.after(rows)?)
    }
}

/// `json` has `rows` and `truncated`. If there is a next page, `ends_after` is the number of rows.
pub fn page_reply(
    mut json: Vec<u8>,
    ends_after: Option<usize>,
    cursors: Cursors,
    call: &Call,
) -> Result<HandlerOutput, Failure> {
    let mut truncation = None;
    if let Some(rows) = ends_after {
        let next = cursors.after(rows)?;
        json.pop();
        json.extend(format!(",\"next\":\"{next}\"}}").bytes());
        let cursor = (!call.route.returns_handler_result()).then_some(next);
        truncation = Some(Truncation::to_rows(rows, Advice::NextPage(cursor)));
    }
    let reply = Reply {
        truncation,
        ..Reply::json(json)
    };
    Ok(HandlerOutput {
        cursors: Some(Box::new(cursors)),
        ..reply.into()
    })
}
