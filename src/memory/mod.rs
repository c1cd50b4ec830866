//! The memory that callers' requests and answers may take, together and for each caller.

mod account;
mod budget;
mod meter;
mod weight;

pub use account::{Account, SMALL_BYTES};
pub use budget::{BUDGET, Holder};
pub use meter::Meter;
pub use weight::{weight_of_form, weight_of_json, weight_of_xml};
