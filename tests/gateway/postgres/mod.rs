//! Tests the PostgreSQL driver: its round trips, and what it remembers from one call to the next.

mod memory;
mod round_trips;
mod sessions;
mod shared_reads;
