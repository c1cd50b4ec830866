//! Tests secrets that come from files and from callers, and that no secret is ever shown.

mod basic;
mod callers;
mod files;
mod leaks;
mod state;
