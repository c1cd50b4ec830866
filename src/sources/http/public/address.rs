//! Decides whether an IP address belongs to the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

/// IANA's registry of special-purpose IPv4 addresses, with multicast.
const SPECIAL_V4: [Ipv4Net; 19] = [
    v4([0, 0, 0, 0], 8),
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10),
    v4([127, 0, 0, 0], 8),
    // This one is not in the registry. Azure serves each machine's settings there.
    v4([168, 63, 129, 16], 32),
    v4([169, 254, 0, 0], 16),
    v4([172, 16, 0, 0], 12),
    v4([192, 0, 0, 0], 24),
    v4([192, 0, 2, 0], 24),
    v4([192, 31, 196, 0], 24),
    v4([192, 52, 193, 0], 24),
    v4([192, 88, 99, 0], 24),
    v4([192, 168, 0, 0], 16),
    v4([192, 175, 48, 0], 24),
    v4([198, 18, 0, 0], 15),
    v4([198, 51, 100, 0], 24),
    v4([203, 0, 113, 0], 24),
    v4([224, 0, 0, 0], 4),
    v4([240, 0, 0, 0], 4),
];

/// Every public IPv6 address is in this range.
const GLOBAL_UNICAST: Ipv6Net = v6([0x2000, 0, 0], 3);

/// The special-purpose ranges inside `GLOBAL_UNICAST`. The first has Teredo and the third is 6to4.
/// Both are tunnels to an IPv4 address, and no public service needs them.
const SPECIAL_V6: [Ipv6Net; 6] = [
    v6([0x2001, 0, 0], 23),
    v6([0x2001, 0xdb8, 0], 32),
    v6([0x2002, 0, 0], 16),
    v6([0x2620, 0x4f, 0x8000], 48),
    v6([0x3ffe, 0, 0], 16),
    v6([0x3fff, 0, 0], 20),
];

/// A network that has only IPv6 reaches every IPv4 host through this range.
const NAT64: Ipv6Net = v6([0x64, 0xff9b, 0], 96);

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            is_public([a, b, c, d].into())
        }
        IpAddr::V6(address) => {
            GLOBAL_UNICAST.contains(&address)
                && !SPECIAL_V6.iter().any(|range| range.contains(&address))
        }
    }
}

const fn v4([a, b, c, d]: [u8; 4], prefix_length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix_length)
}

const fn v6([a, b, c]: [u16; 3], prefix_length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, c, 0, 0, 0, 0, 0), prefix_length)
}

#[cfg(test)]
mod tests {
    use super::is_public;

    /// Returns the addresses for which the rule gives this answer. Nothing connects to them.
    fn judged(addresses: &str, answer: bool) -> Vec<&str> {
        let addresses = addresses.split_whitespace();
        addresses
            .filter(|address| is_public(address.parse().unwrap()) == answer)
            .collect()
    }

    #[test]
    fn special_purpose_addresses_are_not_public() {
        let addresses = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255
            127.0.0.1 127.255.255.255 168.63.129.16 169.254.0.0 169.254.255.255 172.16.0.0
            172.31.255.255 192.0.0.255 192.0.2.1 192.31.196.1 192.52.193.1 192.88.99.1 192.168.0.0
            192.168.255.255 192.175.48.1 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1
            224.0.0.0 239.255.255.255 240.0.0.0 255.255.255.255
            :: ::1 100::1 2001:2::1 2001:1ff::1 2001:db8::1 2620:4f:8000::1 3ffe::1 3fff:fff::1
            5f00::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1";
        assert_eq!(judged(addresses, true), [""; 0]);
    }

    #[test]
    fn a_private_address_inside_an_ipv6_address_is_not_public() {
        let addresses = "::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1
            64:ff9b::127.0.0.1 64:ff9b::192.168.0.1 64:ff9b:1::10.0.0.1 2002:7f00:1::1
            2002:a00:1::1 2001:0:4136:e378:8000:63bf:f5ff:fffe";
        assert_eq!(judged(addresses, true), [""; 0]);
    }

    #[test]
    fn the_neighbours_of_special_ranges_are_public() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255
            128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0
            192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255
            2001:200::1 2001:db9::1 2003::1 2a00::1 ::ffff:11.0.0.0 64:ff9b::11.0.0.0";
        assert_eq!(judged(addresses, false), [""; 0]);
    }
}
