//! The web console: its files, its security rules, and the form that tries a route.

pub mod assets;
pub mod decision;
pub mod security;
pub mod try_call;
