//! A MySQL or MariaDB connection URL.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::confinement::Confinement;
use crate::sources::tls::{self, Trust};
use crate::sources::url_option::UrlOption;

const MALFORMED: &str = "it is not a URL such as mysql://user:password@host:3306/name";
const DEFAULT_PORT: u16 = 3306;

/// These tune the pool and the caches of the client library mysql_async. URLs that were written for
/// it keep working.
const WITHOUT_EFFECT: [&str; 12] = [
    "abs_conn_ttl",
    "abs_conn_ttl_jitter",
    "client_found_rows",
    "conn_ttl",
    "inactive_connection_ttl",
    "pool_max",
    "pool_min",
    "prefer_socket",
    "reset_connection",
    "stmt_cache_size",
    "ttl_check_interval",
    "wait_timeout",
];

pub struct Settings {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) user: String,
    pub(super) password: String,
    pub(super) database: Option<String>,
    pub(super) tls: tls::Settings,
    pub(super) tuning: Tuning,
    /// This is set only by `routegate test`.
    pub(super) confinement: Option<Arc<Confinement>>,
}

#[derive(Default)]
pub struct Tuning {
    pub socket: Option<PathBuf>,
    pub connect_timeout: Option<Duration>,
    pub keepalive: Option<Duration>,
    pub delays_packets: bool,
    pub compression: Option<Compression>,
    pub max_packet: Option<usize>,
    pub allows_clear_password: bool,
    pub allows_old_password: bool,
}

impl Settings {
    pub fn parse(address: &str, folder: &Path) -> Result<Self, String> {
        let url = Url::parse(address)
            .ok()
            .filter(|url| ["mysql", "mariadb"].contains(&url.scheme()))
            .ok_or(MALFORMED)?;
        let host = match url.host().ok_or(MALFORMED)? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let mut tls = tls::Options::default();
        let mut tuning = Tuning::default();
        for option in UrlOption::list(url.query_pairs().into_owned().collect()) {
            if !tls.take(&option, folder)? && !option.is_needless()? {
                tuning.take(&option)?;
            }
        }
        let mut tls = tls.finish(Trust::BuiltIn)?;
        // Hosts tell their users to name the system's whole list of authorities as `ssl-ca`.
        tls.checks_listed_names = true;
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let database = url.path_segments().and_then(|mut path| path.next());
        Ok(Self {
            host,
            port: url.port().unwrap_or(DEFAULT_PORT),
            user: decode(url.username()),
            password: decode(url.password().unwrap_or_default()),
            database: database.filter(|name| !name.is_empty()).map(decode),
            tls,
            tuning,
            confinement: None,
        })
    }
}

impl Tuning {
    fn take(&mut self, option: &UrlOption) -> Result<(), String> {
        match &*option.key {
            "socket" => self.socket = Some(option.value.clone().into()),
            "connect_timeout" => {
                let limit = Duration::from_secs(option.number()?);
                self.connect_timeout = Some(limit).filter(|limit| !limit.is_zero());
            }
            "tcp_keepalive" => self.keepalive = Some(Duration::from_millis(option.number()?)),
            "tcp_nodelay" => self.delays_packets = !option.flag()?,
            "compression" => self.compression = Some(compression(option)?),
            "max_allowed_packet" => self.max_packet = Some(option.number::<usize>()?.max(1024)),
            "enable_cleartext_plugin" => self.allows_clear_password = option.flag()?,
            "secure_auth" => self.allows_old_password = !option.flag()?,
            "schema" => return Err(option.refused("write the database's name as the URL's path")),
            key if WITHOUT_EFFECT.contains(&key) => {}
            _ => return Err(option.unknown()),
        }
        Ok(())
    }
}

fn compression(option: &UrlOption) -> Result<Compression, String> {
    match (&*option.value, option.number()) {
        ("fast", _) => Ok(Compression::fast()),
        ("on" | "true", _) => Ok(Compression::default()),
        ("best", _) => Ok(Compression::best()),
        (_, Ok(level @ 0..=9)) => Ok(Compression::new(level)),
        _ => Err(option.takes("on, fast, best or a digit")),
    }
}
