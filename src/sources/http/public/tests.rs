//! Each test fetches from a TLS server of its own on loopback.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use url::Url;

use super::{PRODUCT, Policy, PublicDocument, fetch};
use crate::sources::tls::strict_client_config;

const MAX_BYTES: usize = 100;
const TIMEOUT: Duration = Duration::from_secs(30);

struct Server {
    url: Url,
    /// A configuration that trusts the server.
    tls: ClientConfig,
    /// The head of the request on each connection.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Sends `response` as it is, and then keeps the connection open.
    async fn sending(response: Vec<u8>) -> Self {
        let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let certificate = identity.cert.der().clone();
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let provider = Arc::new(default_provider());
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.clone()], key.into());
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        let mut roots = RootCertStore::empty();
        roots.add(certificate).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                seen.lock().push(String::new());
                let Ok(stream) = acceptor.accept(socket).await else {
                    continue;
                };
                let mut stream = BufReader::new(stream);
                let mut head = String::new();
                while stream.read_line(&mut head).await.unwrap_or(0) > 2 {}
                *seen.lock().last_mut().unwrap() = head;
                let _ = stream.write_all(&response).await;
                let _ = stream.flush().await;
                let _ = stream.read_u8().await;
            }
        });
        let url = format!("https://localhost:{port}/client.json?v=1#part");
        Self {
            url: url.parse().unwrap(),
            tls: ClientConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_root_certificates(roots)
                .with_no_client_auth(),
            requests,
        }
    }

    async fn answering(head: &str, body: &[u8]) -> Self {
        let length = body.len();
        let head = format!("HTTP/1.1 {head}\r\nContent-Length: {length}\r\n\r\n");
        Self::sending([head.as_bytes(), body].concat()).await
    }

    fn policy(&self) -> Policy {
        Policy {
            allows: |address| address.is_loopback(),
            tls: self.tls.clone(),
        }
    }

    async fn fetch(&self) -> Result<PublicDocument, String> {
        self.policy().fetch(&self.url, MAX_BYTES, TIMEOUT).await
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_document_is_fetched_with_one_plain_request() {
    let server = Server::answering("200 OK\r\nConnection: close", b"{}").await;
    assert_eq!(server.fetch().await.unwrap().body, "{}");
    let host = server.url.authority();
    let expected = format!(
        "GET /client.json?v=1 HTTP/1.1\r\nhost: {host}\r\naccept: application/json\r\n\
         user-agent: {PRODUCT}\r\n\r\n"
    );
    assert_eq!(*server.requests.lock(), [expected]);
}

#[tokio::test]
async fn loopback_gets_no_connection() {
    let server = Server::answering("200 OK", b"{}").await;
    let error = fetch(&server.url, MAX_BYTES, TIMEOUT).await.err().unwrap();
    assert!(error.ends_with("is not public"), "{error}");
    assert_eq!(server.requests.lock().len(), 0);
}

#[tokio::test]
async fn a_url_with_plain_http_or_a_password_gets_no_connection() {
    let server = Server::answering("200 OK", b"{}").await;
    for (start, expected) in [
        ("http://", "it is not an https URL"),
        ("https://ann:secret@", "it has a user or a password"),
    ] {
        let url = server.url.as_str().replace("https://", start);
        let url = url.parse().unwrap();
        let fetched = server.policy().fetch(&url, MAX_BYTES, TIMEOUT).await;
        assert_eq!(fetched.err().unwrap(), expected);
    }
    assert_eq!(server.requests.lock().len(), 0);
}

#[tokio::test]
async fn a_certificate_that_the_system_does_not_trust_gets_no_request() {
    let mut server = Server::answering("200 OK", b"{}").await;
    server.tls = strict_client_config();
    assert!(server.fetch().await.is_err());
    assert_eq!(*server.requests.lock(), [""]);
}

#[tokio::test]
async fn only_status_200_is_accepted_and_no_redirect_is_followed() {
    for status in [203, 302, 307, 404] {
        let server = Server::answering(&format!("{status} X\r\nLocation: /other"), b"{}").await;
        let error = server.fetch().await.err().unwrap();
        assert_eq!(error, format!("it answered {status}"));
        assert_eq!(server.requests.lock().len(), 1);
    }
}

#[tokio::test]
async fn the_size_limit_applies_to_the_unpacked_body() {
    let packed = "200 OK\r\nContent-Encoding: gzip";
    let too_large = Err("it is larger than 100 bytes".to_owned());
    for (head, body, expected) in [
        ("200 OK", vec![b' '; 100], Ok(100)),
        ("200 OK", vec![b' '; 101], too_large.clone()),
        (packed, gzip(&[b' '; 100]), Ok(100)),
        (packed, gzip(&[b' '; 10_000]), too_large),
    ] {
        let fetched = Server::answering(head, &body).await.fetch().await;
        assert_eq!(fetched.map(|document| document.body.len()), expected);
    }
}

#[tokio::test]
async fn a_body_that_never_ends_runs_out_of_time() {
    let server = Server::sending(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{".into()).await;
    let timeout = Duration::from_millis(300);
    let fetched = server.policy().fetch(&server.url, MAX_BYTES, timeout).await;
    assert_eq!(fetched.err().unwrap(), "no whole answer came within 300ms");
}

#[tokio::test]
async fn cache_control_says_how_long_a_document_may_be_kept() {
    for (directives, seconds) in [
        ("public", None),
        ("public, Max-Age=300", Some(300)),
        ("max-age=\"60\", s-maxage=5", Some(60)),
        ("max-age=300, no-cache", Some(0)),
        ("max-age=300\r\nCache-Control: no-store", Some(0)),
        ("max-age=-1", Some(0)),
    ] {
        let head = format!("200 OK\r\nCache-Control: {directives}");
        let document = Server::answering(&head, b"{}").await.fetch().await.unwrap();
        assert_eq!(
            document.max_age,
            seconds.map(Duration::from_secs),
            "{directives}"
        );
    }
}
