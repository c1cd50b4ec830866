//! A mock token endpoint, and a mock service that accepts only the latest token that it issued.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use url::form_urlencoded;

use crate::support::{Mock, Project, ReceivedRequest, eventually, respond};

pub struct Provider {
    pub endpoint: Mock,
    pub api: Mock,
    state: Arc<Mutex<State>>,
}

/// A status, header lines and a body.
pub type Answer = (u16, &'static str, String);

pub struct State {
    /// Each answer of the endpoint has these fields too.
    pub fields: Value,
    /// If this is set, the endpoint answers with it and issues nothing.
    pub failure: Option<Answer>,
    /// While this is set, the endpoint holds back its answers.
    pub is_stalled: bool,
    pub rotates: bool,
    pub refuses_every_token: bool,
    /// What the service answers to a token that it does not accept.
    pub refusal: Answer,
    pub access_token: Option<String>,
    /// Sending any other revokes the grant.
    pub refresh_token: Option<String>,
    token_requests: usize,
}

impl Provider {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State {
            fields: json!({ "expires_in": 3600 }),
            failure: None,
            is_stalled: false,
            rotates: true,
            refuses_every_token: false,
            refusal: (401, "", String::new()),
            access_token: None,
            refresh_token: Some(super::FIRST_REFRESH_TOKEN.into()),
            token_requests: 0,
        }));
        let shared = state.clone();
        let endpoint = Mock::new(move |request, socket| {
            let (status, headers, body) = shared.lock().unwrap().issue(request);
            eventually("the test to release the answer", || {
                (!shared.lock().unwrap().is_stalled).then_some(())
            });
            respond(socket, status, headers, body)
        });
        let shared = state.clone();
        let api = Mock::new(move |request, socket| {
            let (status, headers, body) = shared.lock().unwrap().serve(request);
            respond(socket, status, headers, body)
        });
        Self {
            endpoint,
            api,
            state,
        }
    }

    pub fn project(&self, keys: &str) -> Project {
        self.add_to(Project::empty(), keys)
    }

    pub fn add_to(&self, project: Project, keys: &str) -> Project {
        let api = format!("http://{}", self.api.address);
        super::with_source(
            project,
            keys,
            &api,
            &format!("http://{}/token", self.endpoint.address),
        )
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn expire_token(&self) {
        self.state().access_token = None;
    }

    pub fn token_requests(&self) -> usize {
        self.state().token_requests
    }

    pub fn wait_for_token_requests(&self, count: usize) {
        eventually("a token request", || {
            (self.token_requests() >= count).then_some(())
        });
    }
}

impl State {
    fn issue(&mut self, request: &ReceivedRequest) -> Answer {
        self.token_requests += 1;
        if let Some(failure) = &self.failure {
            return failure.clone();
        }
        let number = self.token_requests;
        self.access_token = Some(format!("access-token-{number}"));
        let mut body = json!({ "access_token": self.access_token, "token_type": "Bearer" });
        if let Some(sent) = field(request, "refresh_token") {
            if self.refresh_token.as_ref() != Some(&sent) {
                (self.access_token, self.refresh_token) = (None, None);
                return (400, "", json!({ "error": "invalid_grant" }).to_string());
            }
            if self.rotates {
                self.refresh_token = Some(format!("refresh-token-{number}"));
                body["refresh_token"] = json!(self.refresh_token);
            }
        }
        for (name, value) in self.fields.as_object().unwrap() {
            body[name] = value.clone();
        }
        (200, "Content-Type: application/json\r\n", body.to_string())
    }

    fn serve(&self, request: &ReceivedRequest) -> Answer {
        let header = request.header("authorization");
        let bearer = header.and_then(|value| Some(value.strip_prefix("Bearer ")?.to_owned()));
        let token = bearer.or_else(|| field(request, "auth"));
        if token.is_some() && token == self.access_token && !self.refuses_every_token {
            (200, "Content-Type: application/json\r\n", "{}".into())
        } else {
            self.refusal.clone()
        }
    }
}

/// Returns a field of the request's query or form.
fn field(request: &ReceivedRequest, name: &str) -> Option<String> {
    let query = request.target.split_once('?').unwrap_or_default().1;
    let mut fields =
        form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(&request.body));
    let (_, value) = fields.find(|(key, _)| key == name)?;
    Some(value.into())
}
