//! A MySQL or MariaDB connection URL.

use std::path::Path;

use mysql_async::{Opts, OptsBuilder, SslOpts};
use url::Url;

use crate::sources::tls::{self, Mode};

const MALFORMED: &str =
    "it is not a URL such as mysql://user:password@host:3306/name, or it has an unknown option";

pub struct Settings {
    pub(super) options: Opts,
    /// The options to use when TLS is only preferred and the server has none.
    pub(super) without_tls: Option<Opts>,
}

impl Settings {
    pub fn parse(address: &str, folder: &Path) -> Result<Self, &'static str> {
        let address = address
            .strip_prefix("mariadb:")
            .map_or(address.into(), |rest| format!("mysql:{rest}"));
        let original = Url::parse(&address).map_err(|_| MALFORMED)?;
        let mut url = original.clone();
        let mut tls = tls::Options::default();
        url.set_query(None);
        for (key, value) in original.query_pairs() {
            // The connection is always UTF-8.
            if !tls.take(&key, &value, folder)? && key != "charset" {
                url.query_pairs_mut().append_pair(&key, &value);
            }
        }
        let options = Opts::from_url(url.as_str()).map_err(|_| MALFORMED)?;
        let library_tls = options
            .ssl_opts()
            .cloned()
            .filter(|_| tls.mode.is_none() && tls.authority.is_none());
        // An UPDATE that finds its row counts it, changed or not, as on the other engines.
        let base = OptsBuilder::from_opts(options)
            .client_found_rows(true)
            .prefer_socket(false);
        let mode = tls.mode();
        let may_go_plain = mode == Mode::Prefer && library_tls.is_none();
        // The client library cannot check a chain without the name, so `verify-ca` checks both.
        let secure = library_tls.unwrap_or_else(|| {
            SslOpts::default()
                .with_danger_accept_invalid_certs(mode < Mode::VerifyCa)
                .with_disable_built_in_roots(tls.authority.is_some())
                .with_root_certs(tls.authority.into_iter().map(Into::into).collect())
        });
        let uses_tls =
            mode != Mode::Disable && original.query_pairs().all(|(key, _)| key != "socket");
        Ok(Self {
            options: base.clone().ssl_opts(uses_tls.then_some(secure)).into(),
            without_tls: may_go_plain.then(|| base.into()),
        })
    }
}
