//! The web console: its files, its security rules, and the form that tries a route.

pub mod assets;
pub mod security;
pub mod try_call;
