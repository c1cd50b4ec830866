//! A client application and a person's browser, over plain HTTP.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use super::URL;
use crate::support::{Client, Response, Server};

pub const REDIRECT_URI: &str = "https://app.example/callback";
pub const VERIFIER: &str = "a-verifier-of-more-than-forty-three-characters.~_";
pub const STATE: &str = "the client's own & odd = state";

/// Parameters that replace the usual ones. An empty value leaves a parameter out.
pub type Changes<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct App {
    pub http: Client,
    pub id: String,
}

pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

/// It keeps the gateway's cookie, and follows no redirect.
pub struct Browser {
    pub http: Client,
    pub cookie: String,
}

/// Returns a client for the paths outside `/api`.
pub fn root(server: &Server) -> Client {
    Client::without_redirects(&format!("http://{}", server.address))
}

fn encode(usual: Changes, changes: Changes) -> String {
    let is_kept = |(name, _): &&(&str, &str)| changes.iter().all(|(changed, _)| changed != name);
    let pairs = usual.iter().filter(is_kept).chain(changes);
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.filter(|(_, value)| !value.is_empty()))
        .finish()
}

fn post_form(http: &Client, path: &str, form: String) -> Response {
    http.header("Content-Type", "application/x-www-form-urlencoded")
        .send("POST", path, form)
}

/// Returns a parameter of the address that the response redirects to.
pub fn redirected(response: &Response, name: &str) -> Option<String> {
    assert_eq!(response.status, 303, "{}", response.text);
    let url = Url::parse(response.header("location").unwrap()).unwrap();
    let mut pairs = url.query_pairs();
    let found = pairs.find(|(found, _)| found == name);
    found.map(|(_, value)| value.into())
}

/// Returns the status and the OAuth error of a response.
pub fn error_of(response: &Response) -> (u16, String) {
    let error = response.json()["error"].as_str().map(String::from);
    (response.status, error.unwrap_or_default())
}

impl App {
    /// Registers a public client named Notes App, with these members added or replaced.
    pub fn try_register(server: &Server, members: Value) -> Response {
        let mut metadata = json!({
            "client_name": "Notes App",
            "redirect_uris": [REDIRECT_URI],
            "token_endpoint_auth_method": "none",
        });
        for (name, value) in members.as_object().unwrap() {
            metadata[name] = value.clone();
        }
        root(server).post("/oauth/register", metadata)
    }

    pub fn register(server: &Server) -> Self {
        Self::register_with(server, json!({}))
    }

    pub fn register_with(server: &Server, members: Value) -> Self {
        let response = Self::try_register(server, members);
        assert_eq!(response.status, 201, "{}", response.text);
        Self::with_id(server, response.json()["client_id"].as_str().unwrap())
    }

    pub fn with_id(server: &Server, id: &str) -> Self {
        Self {
            http: root(server),
            id: id.into(),
        }
    }

    /// Returns the path that the client sends a person to.
    pub fn authorize_path(&self, changes: Changes) -> String {
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT_URI),
            ("state", STATE),
            (
                "code_challenge",
                &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(VERIFIER)),
            ),
            ("code_challenge_method", "S256"),
            ("resource", &format!("{URL}/api/mcp")),
        ];
        format!("/oauth/authorize?{}", encode(&usual, changes))
    }

    pub fn redeem(&self, code: &str, changes: Changes) -> Response {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &self.id),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT_URI),
        ];
        post_form(&self.http, "/oauth/token", encode(&usual, changes))
    }

    pub fn refresh(&self, token: &str, changes: Changes) -> Response {
        let usual = [
            ("grant_type", "refresh_token"),
            ("client_id", &self.id),
            ("refresh_token", token),
        ];
        post_form(&self.http, "/oauth/token", encode(&usual, changes))
    }

    pub fn revoke(&self, token: &str) -> Response {
        let form = encode(&[("client_id", &self.id), ("token", token)], &[]);
        post_form(&self.http, "/oauth/revoke", form)
    }
}

impl Tokens {
    pub fn of(response: &Response) -> Self {
        assert_eq!(response.status, 200, "{}", response.text);
        let text = |name: &str| response.json()[name].as_str().unwrap_or_default().into();
        Self {
            access: text("access_token"),
            refresh: text("refresh_token"),
        }
    }

    /// Returns the status of a request to the MCP endpoint with the access token.
    pub fn status_at(&self, server: &Server) -> u16 {
        server
            .bearer(&self.access)
            .rpc("tools/list", json!({}))
            .status
    }
}

impl Browser {
    pub fn new(server: &Server) -> Self {
        Self {
            http: root(server),
            cookie: String::new(),
        }
    }

    pub fn open(&mut self, path: &str) -> Response {
        let response = self.http.header("Cookie", &self.cookie).get(path);
        if let Some(cookie) = response.header("set-cookie") {
            self.cookie = cookie.split(';').next().unwrap().into();
        }
        response
    }

    /// Submits the page's form, with its hidden fields and these.
    pub fn submit(&self, page: &Response, fields: Changes) -> Response {
        let attribute = |tag: &str, name: &str| -> String {
            let (_, rest) = tag.split_once(&format!(" {name}=\"")).expect(&page.text);
            rest.split('"').next().unwrap().into()
        };
        let inputs = page.text.split("<input type=\"hidden\"").skip(1);
        let hidden: Vec<_> = inputs
            .map(|tag| (attribute(tag, "name"), attribute(tag, "value")))
            .collect();
        let hidden: Vec<_> = hidden
            .iter()
            .map(|(name, value)| (&**name, &**value))
            .collect();
        let path = format!("/oauth/{}", attribute(&page.text, "action"));
        post_form(
            &self.http.header("Cookie", &self.cookie),
            &path,
            encode(&hidden, fields),
        )
    }

    /// Signs in with the password `USER-password`, and returns the next page.
    pub fn sign_in(&mut self, path: &str, user: &str) -> Response {
        let page = self.open(path);
        self.submit(
            &page,
            &[
                ("username", user),
                ("password", &format!("{user}-password")),
            ],
        )
    }

    /// Answers the consent page with yes, and returns the code.
    pub fn consent(&self, page: &Response, access: &str) -> String {
        let answer = self.submit(page, &[("decision", "allow"), ("access", access)]);
        redirected(&answer, "code").unwrap()
    }

    /// Goes through the password page and the consent page, and returns the code.
    pub fn allow(&mut self, app: &App, user: &str, access: &str) -> String {
        let page = self.sign_in(&app.authorize_path(&[]), user);
        self.consent(&page, access)
    }
}
