//! The revisions of the protocol, and the two eras that they belong to.

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: [&str; 3] = ["2025-11-25", "2025-06-18", "2025-03-26"];
pub const SUPPORTED: [&str; 4] = [MODERN, LEGACY[0], LEGACY[1], LEGACY[2]];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// The client starts with `initialize`.
    Legacy,
    /// There is no handshake. Each request names its revision, and repeats its method in headers.
    Modern,
}
