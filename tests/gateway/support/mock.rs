//! Provides an HTTP service on loopback that records its requests, and can respond as badly as a
//! test needs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use super::{Client, HEAD, Project, Server};

pub trait Socket: Read + Write {}

impl<T: Read + Write> Socket for T {}

/// A handler that returns an error closes the connection.
type Handler = dyn Fn(&ReceivedRequest, &mut dyn Socket) -> io::Result<()> + Send + Sync;

#[derive(Clone, Debug)]
pub struct ReceivedRequest {
    pub method: String,
    /// The path and the query string.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct ReceivedPart {
    pub name: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
    pub content: Vec<u8>,
}

pub struct Mock {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    handler: Box<Handler>,
    tls: Option<Arc<ServerConfig>>,
    received: Mutex<Vec<ReceivedRequest>>,
    sockets: Mutex<Vec<TcpStream>>,
    open: AtomicUsize,
    stopped: AtomicBool,
}

pub fn respond(
    socket: &mut dyn Socket,
    status: u16,
    headers: &str,
    body: impl AsRef<[u8]>,
) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n",
        body.as_ref().len()
    );
    socket.write_all(&[head.as_bytes(), body.as_ref()].concat())
}

impl Mock {
    pub fn always_ok() -> Self {
        Self::new(|_, socket| respond(socket, 200, "Content-Type: application/json\r\n", "{}"))
    }

    pub fn new(
        handler: impl Fn(&ReceivedRequest, &mut dyn Socket) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::at(0, None, handler)
    }

    pub fn at(
        port: u16,
        tls: Option<ServerConfig>,
        handler: impl Fn(&ReceivedRequest, &mut dyn Socket) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener =
            super::eventually("the port", || TcpListener::bind(("127.0.0.1", port)).ok());

        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            tls: tls.map(Arc::new),
            received: Mutex::default(),
            sockets: Mutex::default(),
            open: AtomicUsize::default(),
            stopped: AtomicBool::default(),
        });
        let mock = Self {
            address: listener.local_addr().unwrap(),
            shared: shared.clone(),
        };
        std::thread::spawn(move || {
            for socket in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.stopped.load(SeqCst))
            {
                shared
                    .sockets
                    .lock()
                    .unwrap()
                    .push(socket.try_clone().unwrap());
                let shared = shared.clone();
                std::thread::spawn(move || shared.serve_connection(&socket));
            }
        });
        mock
    }

    /// Serves `routes` with this mock as the only source. Its base path is `/v2/`, and its key is
    /// `sesame-street`.
    pub fn serve(&self, routes: &str) -> (Server, Client) {
        let source = format!(
            "http: 'http://{}/v2/', headers: {{ X-Key: '${{KEY}}', X-Unset: 'Bearer ${{NO_KEY:-}}' }}",
            self.address
        );
        let map = format!(
            "{}routes:{routes}",
            HEAD.replace("sqlite: data.db, init: data.sql", &source)
        );
        let server = Project::new(&map)
            .env("KEY", "sesame-street")
            .env("HTTP_PROXY", "http://127.0.0.1:1")
            .serve();
        let agent = server.bearer("agent");
        (server, agent)
    }

    /// Returns the requests that have arrived since the last call.
    pub fn take(&self) -> Vec<ReceivedRequest> {
        std::mem::take(&mut self.shared.received.lock().unwrap())
    }

    #[track_caller]
    pub fn take_one(&self) -> ReceivedRequest {
        let [only] = self.take().try_into().expect("exactly one request");
        only
    }

    pub fn total_connections(&self) -> usize {
        self.shared.sockets.lock().unwrap().len()
    }

    pub fn open_connections(&self) -> usize {
        self.shared.open.load(SeqCst)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
        for socket in self.shared.sockets.lock().unwrap().iter() {
            let _ = socket.shutdown(std::net::Shutdown::Both);
        }
    }
}

impl Shared {
    fn serve_connection(&self, stream: &TcpStream) {
        self.open.fetch_add(1, SeqCst);
        let mut socket: BufReader<Box<dyn Socket>> = BufReader::new(match &self.tls {
            Some(tls) => Box::new(StreamOwned::new(
                ServerConnection::new(tls.clone()).unwrap(),
                stream,
            )),
            None => Box::new(stream),
        });
        while let Some(request) = ReceivedRequest::read(&mut socket) {
            self.received.lock().unwrap().push(request.clone());
            if (self.handler)(&request, socket.get_mut()).is_err() {
                break;
            }
        }
        let _ = stream.shutdown(std::net::Shutdown::Both);
        self.open.fetch_sub(1, SeqCst);
    }
}

impl ReceivedRequest {
    fn read(socket: &mut impl BufRead) -> Option<Self> {
        let mut lines = socket
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let start = lines.next()?;
        let header = |line: String| {
            line.split_once(':')
                .map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        };
        let headers = lines.filter_map(header).collect();
        let mut words = start.split(' ').map(str::to_owned);
        let mut request = Self {
            method: words.next()?,
            target: words.next()?,
            headers,
            body: Vec::new(),
        };
        request.body.resize(
            request
                .header("content-length")
                .map_or(0, |length| length.parse().unwrap()),
            0,
        );
        socket.read_exact(&mut request.body).ok().map(|()| request)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(header_name, _)| header_name == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    /// Reads a multipart body with multer, which shares no code with the gateway.
    pub fn parts(&self) -> Vec<ReceivedPart> {
        let boundary = multer::parse_boundary(self.header("content-type").unwrap()).unwrap();
        let body = futures_util::stream::iter([io::Result::Ok(self.body.clone())]);
        let mut multipart = multer::Multipart::new(body, boundary);
        let read = async {
            let mut parts = Vec::new();
            while let Some(field) = multipart.next_field().await.unwrap() {
                parts.push(ReceivedPart {
                    name: field.name().unwrap().into(),
                    filename: field.file_name().map(Into::into),
                    content_type: field.content_type().map(ToString::to_string),
                    content: field.bytes().await.unwrap().into(),
                });
            }
            parts
        };
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.unwrap().block_on(read)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}
