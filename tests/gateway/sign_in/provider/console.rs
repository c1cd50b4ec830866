//! Tests the token that the console gets for a person from the provider.

use serde_json::json;

use super::super::actors::redirected;
use super::super::{App, Browser, Tokens, URL};
use super::{Company, MAP};
use crate::support::{Client, Response};

/// Returns the console as a client, and the redirect that ends its sign-in.
fn sign_in(company: &Company) -> (App, Response) {
    let console = App::with_id(&company.server, "console");
    let mut browser = Browser::new(&company.server);
    let response = browser.open(&console.authorize_path(&[("redirect_uri", "")]));
    let response = Client::without_redirects(response.header("location").unwrap()).get("");
    let callback = response.header("location").unwrap().strip_prefix(URL);
    (console, browser.open(callback.unwrap()))
}

#[test]
fn the_consoles_token_works_only_in_the_console() {
    let company = Company::new();
    let (console, answer) = sign_in(&company);
    let code = redirected(&answer, "code").unwrap();
    let tokens = Tokens::of(&console.redeem(&code, &[("redirect_uri", "")]));
    let person = company.server.bearer(&tokens.access);
    let overview = || person.post("/console/api/overview", json!({})).status;
    assert_eq!(
        [
            overview(),
            person.get("/me").status,
            tokens.status_at(&company.server)
        ],
        [200, 403, 403]
    );
    company.reload(&format!("{MAP}  GET /console: {{ profile: admin }}"));
    assert_eq!(overview(), 403);
}

#[test]
fn a_person_for_whom_the_console_has_no_page_gets_no_token() {
    let company = Company::with_map(&format!("{MAP}  GET /console: {{ profile: admin }}"));
    let (_, answer) = sign_in(&company);
    assert_eq!(
        redirected(&answer, "error").as_deref(),
        Some("access_denied")
    );
    assert_eq!(redirected(&answer, "code"), None);
}
