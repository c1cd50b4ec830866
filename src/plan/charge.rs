//! Decides which rate and concurrency counters a call is charged to.

use std::net::{IpAddr, SocketAddr};

use super::{Caller, Plan, Quota, Route};

/// One counter and its limits. The counter's name identifies the caller and the route but not the
/// limit, so the count is kept when the limit changes.
pub struct Charge {
    pub counter: String,
    pub quota: Quota,
}

impl Plan {
    /// Returns the counters that a call is charged to. The call must pass all of them, so the
    /// stricter of a route's limit and a user's limit applies.
    pub fn charges(&self, route: &Route, caller: &Caller, address: Option<IpAddr>) -> Vec<Charge> {
        let route_quota = route.limits.quota;
        let user_quota = caller.limits.quota;
        // The map's limit is only a default. A limit of the user or of the route replaces it.
        let default_rate = self.quota.rate.filter(|_| route_quota.rate.is_none());
        let default_concurrent = self
            .quota
            .concurrent
            .filter(|_| route_quota.concurrent.is_none());
        let caller_quota = Quota {
            rate: user_quota.rate.or(default_rate),
            concurrent: user_quota.concurrent.or(default_concurrent),
        };
        let mut charges = Vec::new();
        // Infrastructure routes are exempt: an MCP handshake is not a call, a tool call is charged
        // to the tool's own route, and a health check must always get through.
        if caller_quota.is_set() && !route.is_infrastructure() {
            charges.push(Charge {
                counter: caller_key(caller.name.as_deref(), address),
                quota: caller_quota,
            });
        }
        if route_quota.is_set() {
            let name = caller.name.as_deref().filter(|_| !route.is_public());
            // Placeholder names are left out, so that renaming a placeholder keeps the count.
            let route_key: String = route.key.split(['{', '}']).step_by(2).collect();
            charges.push(Charge {
                counter: format!("{route_key}\n{}", caller_key(name, address)),
                quota: route_quota,
            });
        }
        charges
    }

    /// Returns the caller's address. It follows the forwarded addresses backwards from `peer`, for
    /// as long as they were added by a trusted proxy.
    pub fn client_address<'a>(
        &self,
        peer: IpAddr,
        forwarded: impl DoubleEndedIterator<Item = &'a str>,
    ) -> IpAddr {
        let mut address = peer.to_canonical();
        for hop in forwarded.rev().map(str::trim) {
            let is_trusted = self
                .trusted_proxies
                .iter()
                .any(|proxy| proxy.contains(&address));
            let parsed = hop
                .parse::<IpAddr>()
                .or_else(|_| hop.parse::<SocketAddr>().map(|socket| socket.ip()));
            match parsed {
                Ok(forwarded_for) if is_trusted => address = forwarded_for.to_canonical(),
                _ => break,
            }
        }
        address
    }
}

/// Returns the key that identifies a caller: the name if there is one, and otherwise the address.
/// An IPv6 address is reduced to its /64 prefix, because one host can use any address in it.
pub fn caller_key(name: Option<&str>, address: Option<IpAddr>) -> String {
    match (name, address) {
        (Some(name), _) => format!("user {name}"),
        (None, Some(IpAddr::V6(address))) => format!("address {:x}", address.to_bits() >> 64),
        (None, Some(address)) => format!("address {address}"),
        (None, None) => "address unknown".into(),
    }
}
