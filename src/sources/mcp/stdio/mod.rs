//! A server that is a child process, with one JSON-RPC message on each line.
//!
//! Each process has a thread of its own, so whatever it prints delays nothing else. The calls of all
//! workers meet that thread in a `mailbox`.

mod group;
mod hang;
mod mailbox;
mod output;
mod process;
mod run;

use std::path::PathBuf;

pub(super) use self::process::Process;

/// A command with its settings expanded.
pub struct Program {
    /// The program and its arguments.
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    pub folder: PathBuf,
    /// The values to mask in errors, and in whatever the log says about the program.
    pub secrets: Vec<String>,
}
