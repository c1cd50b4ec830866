//! `routegate serve`: serves the map over HTTP.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::state::StateFolder;
use super::{CommandResult, Exit};
use crate::http::Listener;
use crate::observe::Log;
use crate::plan::parse_duration;
use crate::server::{self, StartError};

/// Serve the map, and reload it whenever it is saved
///
/// Each route answers as REST, and each published one as an MCP tool too. An edit with errors is
/// reported in the log, and the last good map keeps serving.
#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    listen: String,

    /// How many threads serve requests [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
    workers: Option<u16>,

    /// Print a throwaway token for each user, and a client configuration (loopback only)
    #[arg(long)]
    dev: bool,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How long to go on serving after SIGTERM while /ready answers 503, such as 10s or 0
    /// [default: 2s once /ready has been asked]
    #[arg(long, value_name = "TIME", value_parser = parse_drain)]
    drain: Option<Duration>,
    /// How to write the log
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    #[command(flatten)]
    state: StateFolder,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Serve {
    pub fn run(self, map: &Path) -> CommandResult {
        let listen = &self.listen;
        let mut listener = Listener::resolve(listen).map_err(|error| {
            Exit::Usage(format!(
                "`--listen {listen}` is not an address such as 127.0.0.1:8080: {error}"
            ))
        })?;
        if self.dev && !listener.is_loopback() {
            return Err(Exit::Usage(
                "`--dev` prints tokens for every user, so it listens only on loopback".into(),
            ));
        }
        if let (Some(chain), Some(key)) = (self.tls_cert, self.tls_key) {
            let unusable = |error| {
                Exit::Failure(format!(
                    "cannot serve HTTPS with `{}` and `{}`: {error}",
                    chain.display(),
                    key.display()
                ))
            };
            listener.secure(&chain, &key).map_err(unusable)?;
        }
        let log = Log::start(matches!(self.log_format, LogFormat::Json));
        let loaded = server::load_first(map, self.state.location(map), log.clone(), self.dev);
        log.diagnostics(&loaded.report);
        let workers = self
            .workers
            .and_then(|workers| NonZeroUsize::new(workers.into()));
        let served = server::serve(map, loaded, listener, workers, self.drain);
        log.flush();
        let describe_io_error = |error| {
            format!("cannot listen on {listen}: {error}; choose another address with `--listen`")
        };
        served.map_err(|error| start_failure(error, describe_io_error))
    }
}

fn parse_drain(text: &str) -> Result<Duration, &'static str> {
    match text {
        "0" | "0s" => Ok(Duration::ZERO),
        _ => parse_duration(text).ok_or("write a time such as 10s, or 0"),
    }
}

pub(super) fn start_failure(
    error: StartError,
    describe_io_error: impl FnOnce(io::Error) -> String,
) -> Exit {
    match error {
        StartError::MapRefused => Exit::Findings,
        StartError::NewerState(newer) => {
            Exit::Failure(format!("the state store is left untouched: {newer}"))
        }
        StartError::Listen(error) => Exit::Failure(describe_io_error(error)),
    }
}
