//! Calls routes and tools over HTTP.

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

#[derive(Debug)]
pub struct ToolResult(pub Value);

impl Client {
    pub fn new(url: &str) -> Self {
        Self::with_redirects(url, 10)
    }

    pub fn without_redirects(url: &str) -> Self {
        Self::with_redirects(url, 0)
    }

    fn with_redirects(url: &str, most: u32) -> Self {
        let config = Agent::config_builder()
            .max_redirects(most)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .proxy(None);
        Self {
            agent: config.build().into(),
            url: url.into(),
            headers: Vec::new(),
        }
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Response {
        self.try_send(method, path, body).unwrap()
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        body: impl AsRef<[u8]>,
    ) -> Result<Response, ureq::Error> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let (head, mut body) = self
            .agent
            .run(request.body(body.as_ref()).unwrap())?
            .into_parts();
        let text = String::from_utf8_lossy(&body.read_to_vec()?).into_owned();
        Ok(Response {
            status: head.status.as_u16(),
            headers: head.headers,
            text,
        })
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.header("Content-Type", "application/json")
            .send("POST", path, body.to_string())
    }

    pub fn rpc(&self, method: &str, params: Value) -> Response {
        self.post(
            "/mcp",
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }),
        )
    }

    pub fn tools(&self) -> Vec<Value> {
        self.rpc("tools/list", json!({})).json()["result"]["tools"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tools()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn tool(&self, name: &str) -> Value {
        self.tools()
            .into_iter()
            .find(|tool| tool["name"] == name)
            .unwrap()
    }

    pub fn call(&self, name: &str, arguments: Value) -> ToolResult {
        let response = self.rpc(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        );
        assert_eq!(response.status, 200, "{response:?}");
        assert!(response.json()["result"].is_object(), "{response:?}");
        ToolResult(response.json()["result"].take())
    }
}

impl Response {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Checks the status and code of an error, and returns its message.
    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) -> String {
        let error = &self.json()["error"];
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(error["code"], json!(code), "{}", self.text);
        error["message"].as_str().unwrap().into()
    }
}

impl ToolResult {
    pub fn is_error(&self) -> bool {
        self.0["isError"].as_bool().unwrap()
    }

    pub fn text(&self) -> &str {
        self.0["content"][0]["text"].as_str().unwrap()
    }

    pub fn warning(&self) -> Option<&str> {
        self.0["content"][1]["text"].as_str()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(!self.is_error(), "{}", self.text());
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub fn fails_with(&self, part: &str) {
        assert!(self.is_error(), "expected `{part}` in {self:?}");
        assert!(self.text().contains(part), "expected `{part}` in {self:?}");
    }
}
