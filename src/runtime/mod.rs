//! What a plan needs in order to run: a `Snapshot` for each reload, and one `State` that outlives
//! them.

mod connect;
mod live;
mod snapshot;
mod sources;
mod state;
mod stores;
mod transport;

pub use connect::{LoneServer, connect};
pub use live::LiveSnapshot;
pub use snapshot::{Snapshot, gate_now, has_license_file};
pub use sources::{DataSource, ODataData, SqlData};
pub use state::State;
pub use stores::{StateLocation, Stores};
