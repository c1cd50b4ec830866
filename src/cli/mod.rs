//! The command line, with one file for each command.
//!
//! The `///` comments on the types that derive from clap are the `--help` text.

mod call;
mod completions;
mod diff;
mod export;
mod import;
mod import_mcp;
mod init;
mod journal;
mod lint;
mod local;
mod password;
mod requests;
mod rights;
mod serve;
mod state;
mod stdio;
mod test;
mod test_source;
mod token;
mod tools;
mod undo;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};

use crate::compile::compile;
use crate::diagnostic::{Report, nearest};
use crate::disk::Disk;
use crate::plan::{Caller, Plan};
use crate::store;

/// Serves one YAML route map as guarded REST routes and MCP tools.
#[derive(Parser)]
#[command(
    version,
    after_help = "New here? Run `routegate init`, then `routegate serve --dev`."
)]
struct Cli {
    /// The route map [default: routes.yaml]
    #[arg(short, long = "config", value_name = "FILE", global = true)]
    config: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Serve(serve::Serve),
    Stdio(stdio::Stdio),
    Lint(lint::Lint),
    Test(test::Test),
    Rights(rights::Rights),
    Diff(diff::Diff),
    Tools(tools::Tools),
    Call(call::Call),
    #[command(subcommand)]
    Import(import::Import),
    #[command(subcommand)]
    Export(export::Export),
    Token(token::Token),
    Journal(journal::Journal),
    Undo(undo::Undo),
    Requests(requests::Requests),
    Approve(requests::Approve),
    Reject(requests::Reject),
    Password(password::Password),
    Completions(completions::Completions),
}

/// The output formats of `rights` and `diff`.
#[derive(Clone, Copy, clap::ValueEnum)]
enum ReviewFormat {
    Text,
    Json,
    Markdown,
}

/// Why a command did not finish.
enum Exit {
    /// The command found problems, and has already printed them.
    Findings,
    Failure(String),
    Usage(String),
}

type CommandResult = Result<(), Exit>;

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    crate::sources::sql::limit_heap();
    let Cli { config, command } = Cli::parse();
    let map = config.clone().unwrap_or_else(|| "routes.yaml".into());
    let outcome = match command {
        Command::Init(init) => init.run(&map),
        Command::Serve(serve) => serve.run(&map),
        Command::Stdio(stdio) => stdio.run(&map),
        Command::Lint(lint) => lint.run(map, config.is_some()),
        Command::Test(test) => test.run(config.as_deref()),
        Command::Rights(rights) => rights.run(&map),
        Command::Diff(diff) => diff.run(),
        Command::Completions(completions) => completions.run(),
        Command::Tools(tools) => tools.run(&map),
        Command::Call(call) => call.run(&map),
        Command::Import(import) => import.run(),
        Command::Export(export) => export.run(&map),
        Command::Token(token) => token.run(&map),
        Command::Journal(journal) => journal.run(&map),
        Command::Undo(undo) => undo.run(&map),
        Command::Requests(requests) => requests.run(&map),
        Command::Approve(approve) => approve.run(&map),
        Command::Reject(reject) => reject.run(&map),
        Command::Password(password) => password.run(),
    };
    let (status, message) = match outcome {
        Ok(()) => (0, None),
        Err(Exit::Findings) => (1, None),
        Err(Exit::Failure(message)) => (1, Some(message)),
        Err(Exit::Usage(message)) => (2, Some(message)),
    };
    if let Some(message) = message {
        print_to_stderr(&format!("error: {message}\n"));
    }
    ExitCode::from(status)
}

/// Prints to standard output. It is not a failure if a reader such as `head` closes it early.
fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> CommandResult {
    try_print(text.as_ref()).map(drop)
}

/// Like `print`, but returns `false` once standard output is closed.
fn try_print(text: &[u8]) -> Result<bool, Exit> {
    match io::stdout()
        .write_all(text)
        .and_then(|()| io::stdout().flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Exit::Failure(format!("cannot print: {error}")))
        }
        written => Ok(written.is_ok()),
    }
}

fn print_to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn compile_plan(map: &Path) -> Result<Plan, Exit> {
    let (plan, report) = compile(map, &mut Disk::default());
    or_print_errors(plan, &report)
}

/// Returns the value. If there is none, prints the report and fails.
fn or_print_errors<T>(value: Option<T>, report: &Report) -> Result<T, Exit> {
    value.ok_or_else(|| {
        print_to_stderr(&report.to_text(&io::stderr()));
        Exit::Findings
    })
}

fn parse_time(text: &str) -> Result<i64, &'static str> {
    store::parse_time(text).ok_or("give a time such as 2026-01-31T09:00, or an age such as 1h")
}

/// Returns the caller that `--as` names.
fn caller_named(plan: &Plan, name: &str) -> Result<Arc<Caller>, Exit> {
    let user = plan.user(name).ok_or_else(|| {
        unknown_name(
            "user",
            name,
            plan.users.iter().map(|user| user.name.as_str()),
        )
    })?;
    Ok(user.caller.clone())
}

fn unknown_name<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Exit {
    let suggestion = nearest(name, known)
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default();
    Exit::Failure(format!("the map has no {what} `{name}`{suggestion}"))
}
