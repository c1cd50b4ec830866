//! A PostgreSQL connection string, as a URL or as `key=value` words.

use std::error::Error;
use std::path::Path;

use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::plan::ConnectionString;
use crate::sources::tls::{self, Mode, Trust};
use crate::sources::url_option::UrlOption;

const MALFORMED: &str = "it is not a URL such as postgres://user:password@host:5432/name";

pub struct Settings {
    pub(super) config: Config,
    tls: tls::Settings,
}

/// A connection string that is split into its options and what comes before them.
struct Parts<'a> {
    start: String,
    separator: &'static str,
    /// Each option as it is written, and then its decoded key and value.
    options: Vec<(&'a str, (String, String))>,
}

impl Settings {
    pub fn parse(address: &str, folder: &Path) -> Result<Self, String> {
        let parts = if address.starts_with("postgres://") || address.starts_with("postgresql://") {
            Parts::of_url(address)
        } else {
            Parts::of_words(address).ok_or(MALFORMED)?
        };
        let mut config: Config = parts.start.parse().map_err(|_| MALFORMED)?;
        let (written, pairs): (Vec<_>, _) = parts.options.into_iter().unzip();
        let mut kept = parts.start;
        let mut tls = tls::Options::default();
        let mut schema = None;
        for (text, option) in written.into_iter().zip(UrlOption::list(pairs)) {
            if option.key == "schema" {
                schema = Some(option.value);
            } else if !tls.take(&option, folder)? && !option.is_needless()? {
                // The library reads one more option each time, so that a failure is that option's.
                kept.push_str(text);
                config = kept.parse().map_err(|error| refusal(&option, &error))?;
                kept.push_str(parts.separator);
            }
        }
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(MALFORMED.into());
        }
        let tls = tls.finish(Trust::System)?;
        config.ssl_mode(match tls.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        });
        if config.get_application_name().is_none() {
            config.application_name(env!("CARGO_PKG_NAME"));
        }
        // `public` is the server's default, and a pooler may refuse any setting at login.
        if let Some(schema) = schema.filter(|schema| schema != "public") {
            let others = config.get_options().unwrap_or_default();
            config.options(format!("{others} -c search_path={}", login_name(&schema)));
        }
        Ok(Self { config, tls })
    }

    pub(super) fn tls_config(&self) -> Result<ClientConfig, String> {
        self.tls.client_config()
    }
}

impl<'a> Parts<'a> {
    /// The library takes everything before the first `@` as the user and the password. It never
    /// sees the TLS options, so the path in one of them may have that sign.
    fn of_url(url: &'a str) -> Self {
        let is_in_tls_option = |at: usize| {
            let options = url[..at].split_once('?').map_or("", |(_, options)| options);
            let last = options.rsplit('&').next().unwrap_or_default();
            last.starts_with("ssl") && last.contains('=')
        };
        let host = url
            .find('@')
            .filter(|at| !is_in_tls_option(*at))
            .unwrap_or(0);
        let (start, query) = match url[host..].find('?') {
            Some(mark) => (&url[..host + mark], &url[host + mark + 1..]),
            None => (url, ""),
        };
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let option = |text: &'a str| {
            let (key, value) = text.split_once('=').unwrap_or((text, ""));
            (text, (decode(key), decode(value)))
        };
        let options = query.split('&').filter(|text| !text.is_empty());
        Self {
            start: format!("{start}?"),
            separator: "&",
            options: options.map(option).collect(),
        }
    }

    fn of_words(text: &'a str) -> Option<Self> {
        let words = ConnectionString::parse(text).filter(|words| words.is_well_formed)?;
        let options = words.options.into_iter();
        Some(Self {
            start: String::new(),
            separator: " ",
            options: options
                .map(|option| (option.written, (option.key.into(), option.value)))
                .collect(),
        })
    }
}

fn refusal(option: &UrlOption, error: &tokio_postgres::Error) -> String {
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    if cause.starts_with("invalid value") {
        option.takes("another value; see the connection parameters in PostgreSQL's manual")
    } else {
        option.unknown()
    }
}

/// Quotes a name, and escapes it for the settings that are sent at login, which spaces separate.
fn login_name(name: &str) -> String {
    let quoted = format!("\"{}\"", name.replace('"', "\"\""));
    let escaped = quoted.replace('\\', "\\\\");
    escaped.replace(|c: char| c.is_ascii_whitespace(), "\\ ")
}
