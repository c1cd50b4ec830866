//! A stand-in for the standard OData interface of a 1C base, written from the vendor's guide and
//! from published measurements. It refuses what they do not describe, and shares no code with the
//! gateway.

mod address;
mod call;
mod changes;
mod configuration;
mod data;
mod faults;
mod filter;
mod handle;
mod http;
mod large;
mod metadata;
mod object;
mod reading;
mod refusal;
mod select;
mod server;
mod service;
mod terms;
mod tokens;
mod totals;
pub mod trade;
mod users;
mod values;
mod writing;

pub use configuration::Configuration;
pub use data::Data;
pub use faults::{Fault, Hold};
pub use handle::Base;
pub use http::Request;
pub use large::large_metadata;
pub use object::{Movements, Object};
pub use service::Switch;
pub use users::User;
pub use values::{EMPTY_DATE, EMPTY_KEY, Type, reference};
