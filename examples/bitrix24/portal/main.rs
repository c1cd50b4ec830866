//! A stand-in for a Bitrix24 portal, written from the vendor's documentation. It keeps its deals
//! and contacts in memory.

mod access;
mod crm;
mod server;

use std::net::TcpListener;

use server::{CLOUD_BURST, Portal};

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:8024")?;
    println!(
        "The stand-in portal is at http://{}",
        listener.local_addr()?
    );
    server::serve(listener, Portal::new(CLOUD_BURST))
}
