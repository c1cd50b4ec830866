//! How often, and how many at once: which counters a call is charged to.

use std::net::IpAddr;
use std::time::Duration;

use super::{Caller, Plan, Route};

#[derive(Clone, Copy, PartialEq)]
pub struct Rate {
    pub calls: u32,
    pub per: Duration,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Quota {
    pub rate: Option<Rate>,
    pub concurrent: Option<u32>,
}

/// One counter and its limits. The name says who and where and not how much, so a changed limit keeps its count.
pub struct Charge {
    pub counter: String,
    pub quota: Quota,
}

impl Quota {
    fn is_set(self) -> bool {
        self.rate.is_some() || self.concurrent.is_some()
    }
}

impl Plan {
    /// A call must pass all of them, which is how the stricter of a route's limit and a user's wins.
    pub fn charges(&self, route: &Route, caller: &Caller, address: Option<IpAddr>) -> Vec<Charge> {
        let (own, users, maps) = (route.limits.quota, caller.limits.quota, self.quota);
        let general = Quota {
            rate: users.rate.or(maps.rate.filter(|_| own.rate.is_none())),
            concurrent: users
                .concurrent
                .or(maps.concurrent.filter(|_| own.concurrent.is_none())),
        };
        let mut charges = Vec::new();
        // A handshake is no call, a tool call is charged as its route, and a health check must get through.
        if general.is_set() && !route.is_routine() {
            charges.push(Charge {
                counter: identity(caller.name.as_deref(), address),
                quota: general,
            });
        }
        if own.is_set() {
            let name = caller.name.as_deref().filter(|_| !route.is_public());
            // Renaming a placeholder does not make it another route.
            let place: String = route.key.split(['{', '}']).step_by(2).collect();
            charges.push(Charge {
                counter: format!("{place}\n{}", identity(name, address)),
                quota: own,
            });
        }
        charges
    }

    /// The caller's address: the last one before the proxies that the map trusts.
    pub fn client_address<'a>(
        &self,
        peer: IpAddr,
        forwarded: impl DoubleEndedIterator<Item = &'a str>,
    ) -> IpAddr {
        let mut address = peer.to_canonical();
        for hop in forwarded.rev().map(str::trim) {
            let parsed = hop.parse().or_else(|_| {
                hop.parse()
                    .map(|with_port: std::net::SocketAddr| with_port.ip())
            });
            match parsed {
                Ok(earlier)
                    if self
                        .trusted_proxies
                        .iter()
                        .any(|proxy| proxy.contains(&address)) =>
                {
                    address = earlier.to_canonical()
                }
                _ => break,
            }
        }
        address
    }
}

/// A user by name, and anyone else by address. One IPv6 host has a whole /64 to choose from.
pub fn identity(name: Option<&str>, address: Option<IpAddr>) -> String {
    match (name, address) {
        (Some(name), _) => format!("user {name}"),
        (None, Some(IpAddr::V6(address))) => format!("address {:x}", address.to_bits() >> 64),
        (None, Some(address)) => format!("address {address}"),
        (None, None) => "address unknown".into(),
    }
}
