//! A PostgreSQL connection string, as a URL or as `key=value` words.

use std::path::Path;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::sources::tls::{self, Mode};

const MALFORMED: &str =
    "it is not a URL such as postgres://user:password@host:5432/name, or it has an unknown option";

pub struct Settings {
    pub(super) config: Config,
    tls: tls::Options,
}

impl Settings {
    pub fn parse(address: &str, folder: &Path) -> Result<Self, &'static str> {
        let (start, options, separator) = if address.contains("://") {
            let (start, options) = address.split_once('?').unwrap_or((address, ""));
            (start, options, "&")
        } else {
            ("", address, " ")
        };
        // The client library supports neither `verify-full` nor `sslrootcert`, so TLS options are
        // read here.
        let mut tls = tls::Options::default();
        let mut other_options = Vec::new();
        for option in options.split(separator) {
            let (key, value) = option.split_once('=').unwrap_or_default();
            if !tls.take(key, &percent_decode_str(value).decode_utf8_lossy(), folder)? {
                other_options.push(option);
            }
        }
        let mark = if start.is_empty() { "" } else { "?" };
        let mut config: Config = format!("{start}{mark}{}", other_options.join(separator))
            .parse()
            .map_err(|_| MALFORMED)?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(MALFORMED);
        }
        config.ssl_mode(match tls.mode() {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        });
        if config.get_application_name().is_none() {
            config.application_name(env!("CARGO_PKG_NAME"));
        }
        Ok(Self { config, tls })
    }

    pub(super) fn tls_config(&self) -> Result<rustls::ClientConfig, String> {
        self.tls.client_config()
    }
}
