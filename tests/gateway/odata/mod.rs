//! Tests the `odata` source against the stand-in 1C base in `examples/goshaai/base`.

#[path = "../../../examples/goshaai/base/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the benchmarks use other parts")]
pub mod base;

mod cuts;
pub mod gateway;
mod guide;
mod history;
mod import;
mod journey;
mod metadata;
mod pipeline;
mod presentations;
mod queries;
mod source;
mod stand_in;
mod toolchain;
mod v4;
mod writes;

use self::base::{Base, User};
use crate::support::Client;

/// Returns a client that reaches the OData root of the base without the gateway.
pub fn direct(base: &Base, (name, password): (&str, &str)) -> Client {
    Client::new(&base.url()).header("Authorization", &User::new(name, password).authorization())
}
