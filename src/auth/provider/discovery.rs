//! The provider's discovery document and its keys. They are read at their first use, when they get
//! old, and when no key fits an ID token.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use openidconnect::core::CoreJsonWebKeySet;
use openidconnect::{AuthType, IssuerUrl};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::http::{self, Outage};
use crate::call::abridged;
use crate::plan::{is_secure, service_url};

const MAX_AGE: Duration = Duration::from_secs(5 * 60);
/// The provider is asked no more often than this, however many sign-ins begin.
const MIN_READ_INTERVAL: Duration = Duration::from_secs(1);

pub struct Discovery {
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub userinfo_endpoint: Option<Url>,
    pub keys: CoreJsonWebKeySet,
    pub client_authentication: AuthType,
    pub has_groups_scope: bool,
    /// Whether each authorization response names its issuer (RFC 9207).
    pub sends_issuer: bool,
    requested_at: Instant,
}

/// Only the fields that the gateway uses, so that a fault in another one stops no sign-in.
#[derive(Deserialize)]
struct Document {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    userinfo_endpoint: Option<String>,
    jwks_uri: String,
    scopes_supported: Option<Vec<String>>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    authorization_response_iss_parameter_supported: Option<bool>,
}

pub struct DiscoveryCache {
    issuer: IssuerUrl,
    cached: ArcSwapOption<Discovery>,
    /// The lock also allows only one read at a time.
    last_read: tokio::sync::Mutex<LastRead>,
}

#[derive(Default)]
struct LastRead {
    began: Option<Instant>,
    /// When and why a read last failed.
    failure: Option<(Instant, String)>,
}

/// Keeps what was discovered across each reload that leaves the issuer the same.
#[derive(Default)]
pub struct LatestDiscovery(parking_lot::Mutex<Weak<DiscoveryCache>>);

impl LatestDiscovery {
    pub(super) fn of(&self, issuer: &IssuerUrl) -> Arc<DiscoveryCache> {
        let mut latest = self.0.lock();
        let kept = latest.upgrade().filter(|cache| cache.issuer == *issuer);
        let cache = kept.unwrap_or_else(|| Arc::new(DiscoveryCache::new(issuer.clone())));
        *latest = Arc::downgrade(&cache);
        cache
    }
}

impl DiscoveryCache {
    fn new(issuer: IssuerUrl) -> Self {
        Self {
            issuer,
            cached: ArcSwapOption::empty(),
            last_read: tokio::sync::Mutex::default(),
        }
    }

    pub async fn get(&self) -> Result<Arc<Discovery>, Outage> {
        self.no_older_than(MAX_AGE).await
    }

    /// Returns what the provider publishes now.
    pub async fn read_again(&self) -> Result<Arc<Discovery>, Outage> {
        self.no_older_than(Duration::ZERO).await
    }

    /// Callers that wait for the same read share its outcome.
    async fn no_older_than(&self, max_age: Duration) -> Result<Arc<Discovery>, Outage> {
        let arrived = Instant::now();
        let usable = || {
            let cached = self.cached.load_full();
            cached.filter(|cached| cached.requested_at + max_age > arrived)
        };
        if let Some(discovery) = usable() {
            return Ok(discovery);
        }
        let mut last_read = self.last_read.lock().await;
        if let Some(discovery) = usable() {
            return Ok(discovery);
        }
        if let Some((ended, cause)) = &last_read.failure
            && *ended > arrived
        {
            return Err(Outage(cause.clone()));
        }
        if let Some(began) = last_read.began {
            tokio::time::sleep(MIN_READ_INTERVAL.saturating_sub(began.elapsed())).await;
        }
        // This is noted first, so that a read counts even if its caller disconnects.
        last_read.began = Some(Instant::now());
        let discovery = Discovery::read(&self.issuer).await.map(Arc::new);
        match &discovery {
            Ok(discovery) => self.cached.store(Some(discovery.clone())),
            Err(Outage(cause)) => last_read.failure = Some((Instant::now(), cause.clone())),
        }
        discovery
    }
}

impl Discovery {
    async fn read(issuer: &IssuerUrl) -> Result<Self, Outage> {
        let requested_at = Instant::now();
        let url = issuer.join(".well-known/openid-configuration");
        let url = url.map_err(|error| Outage(error.to_string()))?;
        let document: Document = read_json("the discovery document", &url).await?;
        if document.issuer != issuer.as_str() {
            return Err(Outage(format!(
                "the discovery document has the issuer `{}`; `issuer` must be exactly the same",
                abridged(&document.issuer, 200)
            )));
        }
        let endpoint = |name: &str, text: &str| {
            secure_url(text).ok_or_else(|| {
                Outage(format!(
                    "`{name}` of the discovery document must be an https URL, or one on loopback"
                ))
            })
        };
        let lists = |names: &Option<Vec<String>>, wanted: &str| {
            names.iter().flatten().any(|name| name == wanted)
        };
        let methods = &document.token_endpoint_auth_methods_supported;
        let needs_post =
            lists(methods, "client_secret_post") && !lists(methods, "client_secret_basic");
        let userinfo = document.userinfo_endpoint.as_deref();
        Ok(Self {
            authorization_endpoint: endpoint(
                "authorization_endpoint",
                &document.authorization_endpoint,
            )?,
            token_endpoint: endpoint("token_endpoint", &document.token_endpoint)?,
            userinfo_endpoint: userinfo
                .map(|text| endpoint("userinfo_endpoint", text))
                .transpose()?,
            keys: read_json("the key set", &endpoint("jwks_uri", &document.jwks_uri)?).await?,
            client_authentication: if needs_post {
                AuthType::RequestBody
            } else {
                AuthType::BasicAuth
            },
            has_groups_scope: lists(&document.scopes_supported, "groups"),
            sends_issuer: document.authorization_response_iss_parameter_supported == Some(true),
            requested_at,
        })
    }
}

/// Parses a URL to which secrets may be sent.
fn secure_url(text: &str) -> Option<Url> {
    let url = service_url(text).ok()?;
    (is_secure(&url) && !url.authority().contains('@')).then_some(url)
}

async fn read_json<T: DeserializeOwned>(what: &str, url: &Url) -> Result<T, Outage> {
    let answer = http::get(what, url, None).await?;
    if !answer.status.is_success() {
        let status = answer.status.as_u16();
        return Err(Outage(format!("{what} failed: it answered {status}")));
    }
    serde_json::from_str(&encoding_rs::UTF_8.decode(&answer.body).0).map_err(|error| {
        let reason = abridged(&error.to_string(), 200);
        Outage(format!("{what} cannot be read: {reason}"))
    })
}
