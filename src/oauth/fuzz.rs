//! The part of the fuzz target `sign_in` that reads a client's requests and metadata.

use url::Url;

use super::client_metadata::ClientMetadata;
use super::parameters::Parameters;
use super::redirect_uri;

const REGISTERED: &str = "http://127.0.0.1:7777/callback?app=1";

/// Checks that no client gets a name with markup, or a redirect that leaks a code.
pub fn client(input: &[u8]) -> bool {
    let client =
        ClientMetadata::parse(input).and_then(|metadata| metadata.into_client("id".into()));
    if let Ok(client) = client {
        assert!(!client.name.contains(['<', '>']), "{}", client.name);
        for uri in &client.redirect_uris {
            let url = Url::parse(uri).unwrap();
            assert_eq!((url.username(), url.fragment()), ("", None));
            assert!(!["javascript", "data", "file"].contains(&url.scheme()));
            if url.scheme() == "http" {
                assert!(is_this_machine(&url), "{url}");
            }
        }
        return true;
    }
    let parameters = Parameters::parse(input).ok();
    let Some(requested) = parameters.as_ref().and_then(|it| it.get("redirect_uri")) else {
        return false;
    };
    if redirect_uri::matches(REGISTERED, requested) {
        let mut url = Url::parse(requested).unwrap();
        url.set_port(Some(7777)).unwrap();
        assert_eq!(url.as_str(), REGISTERED);
    }
    true
}

fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
