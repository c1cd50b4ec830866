//! A link to a server on loopback that counts round trips, and can make each of them slow.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

pub struct Relay {
    pub port: u16,
    round_trips: Arc<AtomicUsize>,
}

impl Relay {
    /// `delay` is added to each round trip. The relay runs until the process ends.
    pub fn new(server_port: u16, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            round_trips: Arc::default(),
        };
        let round_trips = relay.round_trips.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(("127.0.0.1", server_port)).unwrap();
                let is_answered = Arc::new(AtomicBool::new(true));
                let is_new_request = is_answered.clone();
                let round_trips = round_trips.clone();
                forward(&client, &server, delay / 2, move || {
                    round_trips.fetch_add(is_new_request.swap(false, SeqCst).into(), SeqCst);
                });
                forward(&server, &client, delay / 2, move || {
                    is_answered.store(true, SeqCst);
                });
            }
        });
        relay
    }

    /// Returns how many times so far a client has spoken after hearing from the server.
    pub fn round_trips(&self) -> usize {
        self.round_trips.load(SeqCst)
    }
}

/// Passes bytes on in one direction. It calls `on_bytes` just before it delivers some.
fn forward(
    from: &TcpStream,
    to: &TcpStream,
    delay: Duration,
    on_bytes: impl Fn() + Send + 'static,
) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    to.set_nodelay(true).unwrap();
    let (sender, in_transit) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (arrival, bytes) in in_transit {
            thread::sleep(arrival.saturating_duration_since(Instant::now()));
            on_bytes();
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
