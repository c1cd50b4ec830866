//! Decides which web pages may call the gateway from a browser.

use std::net::IpAddr;

/// The map's CORS settings.
#[derive(Clone, Default)]
pub struct Cors {
    /// The allowed origins, in lower case. Each is `scheme://host[:port]` or `*`.
    pub origins: Vec<String>,
    pub headers: Vec<String>,
}

/// How much the gateway trusts the `Origin` header of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The header was not sent, so this is not a cross-site request from a browser.
    Absent,
    /// The map lists the origin.
    Listed,
    /// The page is on this machine, and the server listens on a loopback address.
    Local,
    /// The origin is allowed only because the map lists `*`.
    Wildcard,
    /// The origin is not allowed.
    Foreign,
}

impl Cors {
    pub fn classify(&self, origin: &str, listening_on_loopback: bool) -> Origin {
        let is_listed = |candidate: &str| {
            self.origins
                .iter()
                .any(|listed| listed.eq_ignore_ascii_case(candidate))
        };
        let Some((_, authority)) = origin.split_once("://") else {
            return Origin::Foreign;
        };
        if is_listed(origin) {
            Origin::Listed
        } else if is_listed("*") {
            Origin::Wildcard
        } else if listening_on_loopback && is_loopback(authority) {
            Origin::Local
        } else {
            Origin::Foreign
        }
    }
}

/// Whether `host[:port]` names this machine.
pub fn is_loopback(authority: &str) -> bool {
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    host.eq_ignore_ascii_case("localhost")
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}
