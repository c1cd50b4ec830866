//! Tests signing in through an OpenID Connect provider.

mod claims;
mod console;
mod discovery;
mod mock;
mod refusals;
mod renewal;

use serde_json::json;

use self::mock::{CLIENT_SECRET, MockProvider};
use super::actors::{App, Browser, Tokens};
use super::{URL, project};
use crate::support::{Client, Response, Server};

const MAP: &str = "
version: 1
mcp: { enabled: true }
auth:
  sign_in:
    url: https://gw.example
    provider:
      issuer: ISSUER
      client_id: gateway
      client_secret: ${SECRET}
      user_claim: email
      groups: { Staff: [NATIVE_MCP_CLIENT], Sales Team: [SALES] }
groups: { SALES: {}, BOSSES: {} }
users:
  anna@example.com: { groups: [NATIVE_MCP_CLIENT, BOSSES] }
routes:
  GET /me: { type: mcp, groups: [AUTHENTICATED], mcp: { code: whoami, description: Who calls }, respond: { text: '{{ caller.name }}' } }
  GET /leads: { type: mcp, groups: [SALES], mcp: { code: leads, description: The leads }, respond: { text: leads } }
  GET /pay: { type: mcp, groups: [BOSSES], mcp: { code: pay, description: The salaries }, respond: { text: pay } }
";

/// A gateway with its provider and one registered client.
struct Company {
    server: Server,
    provider: MockProvider,
    app: App,
}

/// Returns the map with one more key of the provider.
fn map_with(key: &str) -> String {
    MAP.replace("user_claim:", &format!("{key}\n      user_claim:"))
}

fn map_with_scopes(scopes: &str) -> String {
    map_with(&format!("scopes: {scopes}"))
}

impl Company {
    fn new() -> Self {
        Self::with_map(MAP)
    }

    /// The provider knows one person, who is in its groups `Staff` and `Sales Team`.
    fn with_map(map: &str) -> Self {
        let provider = MockProvider::start();
        provider.change(|it| it.userinfo = json!({ "groups": ["Staff", "Sales Team"] }));
        Self::with_provider(map, provider)
    }

    fn with_provider(map: &str, provider: MockProvider) -> Self {
        let server = project(&map.replace("ISSUER", &provider.issuer))
            .env("SECRET", CLIENT_SECRET)
            .serve();
        Self {
            app: App::register(&server),
            server,
            provider,
        }
    }

    fn reload(&self, map: &str) {
        let map = map.replace("ISSUER", &self.provider.issuer);
        self.server.reload_map(&map);
    }

    /// Returns the gateway's answer to the client's authorization request.
    fn begin(&self) -> (Browser, Response) {
        let mut browser = Browser::new(&self.server);
        let response = browser.open(&self.app.authorize_path(&[]));
        (browser, response)
    }

    /// Goes to the provider, and returns the gateway's path that it sends the browser back to.
    fn visit_provider(&self) -> (Browser, String) {
        let (browser, response) = self.begin();
        assert_eq!(response.status, 303, "{}", response.text);
        let response = Client::without_redirects(response.header("location").unwrap()).get("");
        let callback = response.header("location").unwrap().strip_prefix(URL);
        (browser, callback.unwrap().into())
    }

    /// Returns the page that follows the provider's. Its status is 200 if it asks for consent.
    fn sign_in(&self) -> (Browser, Response) {
        let (mut browser, callback) = self.visit_provider();
        let page = browser.open(&callback);
        (browser, page)
    }

    fn connect(&self) -> Tokens {
        let (browser, page) = self.sign_in();
        assert_eq!(page.status, 200, "{}", page.text);
        Tokens::of(&self.app.redeem(&browser.consent(&page, "read"), &[]))
    }

    /// Returns the caller's name, and then the tools that need a group.
    fn access(&self, tokens: &Tokens) -> String {
        let client = self.server.bearer(&tokens.access);
        let mut words = client.tool_names();
        words.retain(|tool| ["leads", "pay"].contains(&&**tool));
        words.insert(0, client.call("whoami", json!({})).text().into());
        words.join(" ")
    }
}
