//! What `routegate test` needs from a database server: data that a test may change, and that nobody
//! else ever sees.

use futures_util::future::LocalBoxFuture;

/// What a test's database holds at first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Empty,
    /// The tables and rows that the server's database has.
    Existing,
}

/// Keeps a test's changes from the server's own data. They are lost when this and its database are
/// dropped, or when the process dies.
pub trait Isolation {
    /// Runs the statements of a test's set-up, so that its calls see their changes.
    fn run_script<'a>(&'a self, script: &'a str) -> LocalBoxFuture<'a, Result<(), String>>;

    /// Names the server's objects that the test lacks, because the account may not read them.
    fn left_out(&self) -> &[String] {
        &[]
    }
}
