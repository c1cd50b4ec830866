//! Serves a stand-in for a 1C base with a small trading company in it. It keeps its data in memory.

#[path = "mod.rs"]
#[allow(dead_code, unused_imports, reason = "the controls are for the tests")]
mod base;

use std::net::TcpListener;

use base::{Base, trade};

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:8025")?;
    let base = Base::serve(listener, trade::configuration());
    trade::seed(&base);
    println!("The stand-in base is at {}", base.url());
    for (name, password) in trade::USERS {
        println!("User {name}, password {password}");
    }
    loop {
        std::thread::park();
    }
}
