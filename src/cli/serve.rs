use std::num::NonZeroUsize;
use std::path::Path;

use super::{Exit, Outcome};
use crate::http::Listener;
use crate::runtime::State;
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
}

impl Serve {
    pub fn run(self, map: &Path) -> Outcome {
        let listen = &self.listen;
        let listener = Listener::resolve(listen).map_err(|error| {
            Exit::Usage(format!("`--listen {listen}` is not an address such as 127.0.0.1:8080: {error}"))
        })?;
        if self.dev && !listener.is_loopback() {
            return Err(Exit::Usage("`--dev` prints tokens for every user, so it listens only on loopback".into()));
        }
        let state = State::new(self.dev);
        let workers = self.workers.and_then(|workers| NonZeroUsize::new(workers.into()));
        let served = server::serve(map, &state, listener, workers);
        state.close();
        served.map_err(|error| match error {
            StartError::MapRefused => Exit::Findings,
            StartError::Listen(error) => {
                Exit::Failure(format!("cannot listen on {listen}: {error}; choose another address with `--listen`"))
            }
        })
    }
}
