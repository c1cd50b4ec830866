//! One suite of tests of rights, which runs unchanged on every store of business objects.
//!
//! The stores have the same objects, the same rows and the same `rights.yaml`. Only `fixture` knows
//! which store a test runs on.

/// Runs each function on every store.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        on_every_store!(sqlite, Store::Sql(crate::support::Engine::Sqlite), [], $($test)*);
        on_every_store!(postgres, Store::Sql(crate::support::Engine::Postgres), [ignore = "needs PostgreSQL"], $($test)*);
        on_every_store!(odata, Store::OData, [], $($test)*);
        on_every_store!(odata_that_ignores_filters, Store::ODataThatIgnoresFilters, [], $($test)*);
    };
    ($name:ident, $store:expr, $attributes:tt, $($test:ident)*) => {
        mod $name {
            use crate::rights_suite::{firm::Firm, fixture::Store};
            $(on_every_store!($store => $attributes $test);)*
        }
    };
    ($store:expr => [$($attribute:meta)?] $test:ident) => {
        #[test]
        $(#[$attribute])?
        fn $test() {
            super::$test(&Firm::open($store))
        }
    };
}

mod firm;
mod fixture;
mod groups;
mod hidden;
mod hostile;
mod queries;
mod rows;
mod scope;
