//! Accepts connections, and gives each a thread.

use std::collections::HashMap;
use std::io::BufReader;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use super::faults::Fault;
use super::handle::Base;
use super::http::{Request, Response};

pub struct Listening {
    stopping: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Base {
    pub(super) fn listen(&self, listener: TcpListener) {
        let stopping = Arc::new(AtomicBool::new(false));
        let (base, flag) = (self.clone(), stopping.clone());
        let thread = thread::spawn(move || base.accept(&listener, &flag));
        *self.0.listening.lock() = Some(Listening { stopping, thread });
    }

    /// Closes the port and every connection. The data stays.
    pub fn stop(&self) {
        if let Some(Listening { stopping, thread }) = self.0.listening.lock().take() {
            stopping.store(true, Ordering::SeqCst);
            // A connection wakes the thread that waits for one.
            drop(TcpStream::connect(self.0.address));
            thread.join().expect("the listener ends cleanly");
        }
    }

    pub fn start_again(&self) {
        self.listen(TcpListener::bind(self.0.address).expect("the port is still free"));
    }

    fn accept(&self, listener: &TcpListener, stopping: &AtomicBool) {
        let open = Arc::new(Mutex::new(HashMap::new()));
        let streams = listener
            .incoming()
            .take_while(|_| !stopping.load(Ordering::SeqCst));
        for (number, stream) in streams.flatten().map(Arc::new).enumerate() {
            open.lock().insert(number, stream.clone());
            let (base, open) = (self.clone(), open.clone());
            thread::spawn(move || {
                base.converse(&stream);
                open.lock().remove(&number);
            });
        }
        for stream in open.lock().values() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn converse(&self, mut stream: &TcpStream) {
        let mut reader = BufReader::new(stream);
        while let Some(response) =
            Request::read(&mut reader).and_then(|request| self.respond(request))
        {
            if response.write(&mut stream).is_err() {
                break;
            }
        }
    }

    /// Returns nothing if the link is to be cut.
    fn respond(&self, mut request: Request) -> Option<Response> {
        request.user = (self.0.service.lock().configuration.users.iter())
            .find(|user| request.header("authorization") == Some(&user.authorization()))
            .map(|user| user.name.clone());
        self.0.log.lock().push(request.clone());
        let (number, hook, fault) = self.0.plan.lock().arrive(&request);
        if let Some(hook) = hook {
            hook(self);
        }
        let response = (fault.is_none_or(Fault::is_applied))
            .then(|| self.0.service.lock().answer(&request, number));
        match fault {
            Some(fault) => (!fault.is_cut()).then(|| Response::page(502, "Bad Gateway")),
            None => response,
        }
    }
}
