//! `routegate password`: hashes a password for the map.

use std::io::{self, IsTerminal};

use argon2::{Argon2, PasswordHasher};

use super::{CommandResult, Exit, print};

/// Read a password and print its Argon2 hash, for a user's `password`
///
/// At a terminal it asks twice and shows nothing. Otherwise it reads one line of standard input.
#[derive(clap::Args)]
pub struct Password;

impl Password {
    pub fn run(self) -> CommandResult {
        let password =
            read().map_err(|error| Exit::Failure(format!("cannot read the password: {error}")))?;
        if password.is_empty() {
            return Err(Exit::Failure("the password is empty".into()));
        }
        let hash = Argon2::default()
            .hash_password(password.as_bytes())
            .map_err(|error| Exit::Failure(error.to_string()))?;
        print(&format!("{hash}\n"))
    }
}

fn read() -> io::Result<String> {
    if !io::stdin().is_terminal() {
        let line = io::stdin().lines().next().transpose()?.unwrap_or_default();
        return Ok(line.trim_start_matches('\u{feff}').into());
    }
    let password = rpassword::prompt_password("Password: ")?;
    if password != rpassword::prompt_password("Once more: ")? {
        return Err(io::Error::other("the two entries differ"));
    }
    Ok(password)
}
