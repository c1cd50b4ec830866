//! Provides an OpenID Connect provider that signs everyone in at once, and can misbehave.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::jwt::{Key, changed};
use crate::support::{Mock, ReceivedRequest, respond};

pub const CLIENT_ID: &str = "gateway";
/// Every secret that the provider knows or issues starts with `hush`.
pub const CLIENT_SECRET: &str = "hush+client/secret";

type Fields = HashMap<String, String>;

pub struct MockProvider {
    pub issuer: String,
    mock: Mock,
    state: Arc<Mutex<State>>,
    gate: Arc<Mutex<()>>,
}

pub enum Signature {
    PublishedKey,
    OtherKey(Box<Key>),
    /// HS256, with the client secret as the key.
    ClientSecret,
    /// No signature, under a header with this `alg`.
    Empty(&'static str),
}

pub struct State {
    pub key: Key,
    pub signature: Signature,
    /// Changes to a valid discovery document. A null removes a field.
    pub discovery: Value,
    /// Changes to a valid ID token, which has no claim about the person but `sub`.
    pub id_token: Value,
    /// Changes to a userinfo that has only `sub`.
    pub userinfo: Value,
    /// Changes to a valid answer of the token endpoint.
    pub tokens: Value,
    pub userinfo_status: u16,
    pub renews_id_token: bool,
    /// The paths that start with this answer 503.
    pub down: Option<&'static str>,
    /// The token endpoint refuses with this error, and repeats its request in the description.
    pub token_error: Option<&'static str>,
    /// The authorization request of each code that has not been used.
    codes: HashMap<String, Fields>,
    /// Each works once.
    refresh_tokens: Vec<String>,
    issued: usize,
}

impl MockProvider {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State {
            key: Key::new("one"),
            signature: Signature::PublishedKey,
            discovery: json!({}),
            id_token: json!({}),
            userinfo: json!({}),
            tokens: json!({}),
            userinfo_status: 200,
            renews_id_token: true,
            down: None,
            token_error: None,
            codes: HashMap::new(),
            refresh_tokens: Vec::new(),
            issued: 0,
        }));
        let gate = Arc::<Mutex<()>>::default();
        let (shared, shared_gate) = (state.clone(), gate.clone());
        let mock = Mock::new(move |request, socket| {
            let (status, body) = shared.lock().unwrap().answer(request);
            drop(shared_gate.lock());
            match status {
                302 => respond(socket, status, &format!("Location: {body}\r\n"), ""),
                _ => respond(socket, status, "Content-Type: application/json\r\n", body),
            }
        });
        Self {
            issuer: format!("http://{}", mock.address),
            mock,
            state,
            gate,
        }
    }

    /// Until the result is dropped, requests take effect but get no answer.
    pub fn hold_answers(&self) -> MutexGuard<'_, ()> {
        self.gate.lock().unwrap()
    }

    pub fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap());
    }

    /// Returns the requests for this path since the last call, and forgets all requests.
    pub fn take(&self, path: &str) -> Vec<ReceivedRequest> {
        let mut requests = self.mock.take();
        requests.retain(|request| request.target.starts_with(path));
        requests
    }
}

impl State {
    fn answer(&mut self, request: &ReceivedRequest) -> (u16, String) {
        let issuer = format!("http://{}", request.header("host").unwrap());
        let target = &request.target;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        match path {
            _ if self.down.is_some_and(|start| path.starts_with(start)) => (503, String::new()),
            "/.well-known/openid-configuration" => (200, self.document(&issuer).to_string()),
            "/keys" => (200, self.key.key_set()),
            "/authorize" => (302, self.authorize(&issuer, fields(query))),
            "/token" => match self.token(&issuer, request) {
                Ok(tokens) => (200, changed(tokens, &self.tokens).to_string()),
                Err(error) => {
                    let echo = format!("{:?} {}", request.header("authorization"), request.text());
                    let body = json!({ "error": error, "error_description": echo });
                    (400, body.to_string())
                }
            },
            "/userinfo" if request.header("authorization") == Some("Bearer hush-access") => {
                let userinfo = changed(json!({ "sub": "u-17" }), &self.userinfo);
                (self.userinfo_status, userinfo.to_string())
            }
            _ => (404, String::new()),
        }
    }

    fn document(&self, issuer: &str) -> Value {
        let document = json!({
            "issuer": issuer,
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "userinfo_endpoint": format!("{issuer}/userinfo"),
            "jwks_uri": format!("{issuer}/keys"),
            "authorization_response_iss_parameter_supported": true,
        });
        changed(document, &self.discovery)
    }

    fn authorize(&mut self, issuer: &str, request: Fields) -> String {
        let code = self.new_secret();
        let state = &*request["state"];
        let response = [("code", &*code), ("state", state), ("iss", issuer)];
        let callback = Url::parse_with_params(&request["redirect_uri"], response).unwrap();
        self.codes.insert(code, request);
        callback.into()
    }

    /// It gives a refresh token even if none was asked for, as some providers do.
    fn token(&mut self, issuer: &str, request: &ReceivedRequest) -> Result<Value, &'static str> {
        if let Some(error) = self.token_error {
            return Err(error);
        }
        let form = fields(request.text());
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        let methods = &self.discovery["token_endpoint_auth_methods_supported"];
        let is_our_client = match methods[0].as_str() {
            Some("none") => field("client_id") == CLIENT_ID,
            Some("client_secret_post") => {
                (field("client_id"), field("client_secret")) == (CLIENT_ID, CLIENT_SECRET)
            }
            _ => request.header("authorization") == Some(&format!("Basic {}", basic_credentials())),
        };
        if !is_our_client {
            return Err("invalid_client");
        }
        let id_token = if field("grant_type") == "refresh_token" {
            let mut known = self.refresh_tokens.iter();
            let known = known.position(|token| token == field("refresh_token"));
            self.refresh_tokens.remove(known.ok_or("invalid_grant")?);
            self.renews_id_token.then(|| self.sign(issuer, None))
        } else {
            let asked = self.codes.remove(field("code")).ok_or("invalid_grant")?;
            let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field("code_verifier")));
            if asked["code_challenge"] != challenge
                || asked["redirect_uri"] != field("redirect_uri")
            {
                return Err("invalid_grant");
            }
            Some(self.sign(issuer, Some(&asked["nonce"])))
        };
        let refresh_token = self.new_secret();
        self.refresh_tokens.push(refresh_token.clone());
        let tokens = json!({ "token_type": "Bearer", "access_token": "hush-access", "refresh_token": refresh_token });
        Ok(changed(tokens, &json!({ "id_token": id_token })))
    }

    fn sign(&self, issuer: &str, nonce: Option<&str>) -> String {
        let now = jsonwebtoken::get_current_timestamp();
        let claims = json!({ "iss": issuer, "aud": CLIENT_ID, "sub": "u-17", "iat": now, "exp": now + 600, "nonce": nonce });
        let claims = changed(claims, &self.id_token);
        let part = |json: &Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
        match &self.signature {
            Signature::PublishedKey => self.key.sign_exactly(&claims),
            Signature::OtherKey(key) => key.sign_exactly(&claims),
            Signature::ClientSecret => {
                let key = EncodingKey::from_secret(CLIENT_SECRET.as_bytes()).unwrap();
                jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).unwrap()
            }
            Signature::Empty(name) => {
                format!("{}.{}.", part(&json!({ "alg": name })), part(&claims))
            }
        }
    }

    fn new_secret(&mut self) -> String {
        self.issued += 1;
        format!("hush-{}-issued", self.issued)
    }
}

pub fn basic_credentials() -> String {
    let secret: String = form_urlencoded::byte_serialize(CLIENT_SECRET.as_bytes()).collect();
    BASE64_STANDARD.encode(format!("{CLIENT_ID}:{secret}"))
}

fn fields(form: &str) -> Fields {
    form_urlencoded::parse(form.as_bytes())
        .into_owned()
        .collect()
}
