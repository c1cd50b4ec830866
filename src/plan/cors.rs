//! Which web pages may reach the gateway through a browser.

use std::net::IpAddr;

#[derive(Clone, Default)]
pub struct Cors {
    /// In lower case, as `scheme://host[:port]` or `*`.
    pub origins: Vec<String>,
    pub headers: Vec<String>,
}

/// How far a request's `Origin` is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Not sent, so not a cross-site browser request.
    Absent,
    Listed,
    /// A page on this machine, while the server listens on loopback.
    Local,
    /// Allowed only because `*` is listed.
    Anyone,
    Foreign,
}

impl Cors {
    pub fn judge(&self, origin: &str, listening_on_loopback: bool) -> Origin {
        let is_listed = |wanted: &str| {
            self.origins
                .iter()
                .any(|listed| listed.eq_ignore_ascii_case(wanted))
        };
        let Some((_, authority)) = origin.split_once("://") else {
            return Origin::Foreign;
        };
        if is_listed(origin) {
            Origin::Listed
        } else if is_listed("*") {
            Origin::Anyone
        } else if listening_on_loopback && is_loopback(authority) {
            Origin::Local
        } else {
            Origin::Foreign
        }
    }
}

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
