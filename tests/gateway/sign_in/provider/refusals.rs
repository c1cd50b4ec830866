//! Tests the answers of a provider that must sign nobody in.

use serde_json::json;

use super::Company;
use super::mock::{CLIENT_ID, Signature, basic_credentials};
use crate::jwt::Key;
use crate::support::eventually;

impl Company {
    /// Checks that a sign-in is refused, and that the log gives this reason.
    #[track_caller]
    fn refuses(&self, change_callback: impl FnOnce(String) -> String, reason: &str) {
        let before = self.server.log().len();
        let (mut browser, callback) = self.visit_provider();
        let page = browser.open(&change_callback(callback));
        assert_eq!(page.status, 403, "{reason}");
        eventually(reason, || {
            self.server.log()[before..].contains(reason).then_some(())
        });
    }
}

#[test]
fn a_forged_state_is_refused_before_the_code_is_used() {
    let company = Company::new();
    let (mut browser, callback) = company.visit_provider();
    for forged in ["state=0", "other="] {
        assert_eq!(
            browser.open(&callback.replace("state=", forged)).status,
            400
        );
    }
    assert_eq!(company.provider.take("/token").len(), 0);
}

#[test]
fn a_callback_works_only_in_the_browser_that_began_the_sign_in() {
    let company = Company::new();
    let (mut own, callback) = company.visit_provider();
    let (mut other, _) = company.visit_provider();
    assert_eq!(other.open(&callback).status, 400);
    other.cookie.clear();
    assert_eq!(other.open(&callback).status, 400);
    assert_eq!(own.open(&callback).status, 200);
}

#[test]
fn a_callback_works_once() {
    let company = Company::new();
    let (mut browser, callback) = company.visit_provider();
    let statuses = [(); 2].map(|()| browser.open(&callback).status);
    assert_eq!(statuses, [200, 400]);
    assert_eq!(company.provider.take("/token").len(), 1);
}

#[test]
fn the_code_of_another_sign_in_is_refused() {
    let company = Company::new();
    let (_, stolen) = company.visit_provider();
    let (code, _) = stolen.split_once('&').unwrap();
    let inject = |own: String| format!("{code}&{}", own.split_once('&').unwrap().1);
    company.refuses(inject, "invalid_grant");
}

#[test]
fn a_response_must_name_the_issuer_if_the_provider_advertises_that() {
    let company = Company::new();
    company.refuses(|it| it.replace("iss=", "other="), "has no `iss`");
    company.refuses(|it| it + "%2F", "the `iss` of another provider");
    assert_eq!(company.provider.take("/token").len(), 0);
}

#[test]
fn other_providers_may_leave_the_issuer_out_but_not_name_another() {
    let company = Company::new();
    let changes = json!({ "authorization_response_iss_parameter_supported": null });
    company.provider.change(|it| it.discovery = changes);
    let (mut browser, callback) = company.visit_provider();
    assert_eq!(
        browser.open(&callback.replace("iss=", "other=")).status,
        200
    );
    company.refuses(|it| it + "%2F", "the `iss` of another provider");
}

#[test]
fn an_id_token_with_a_wrong_claim_is_refused() {
    let company = Company::new();
    let now = jsonwebtoken::get_current_timestamp();
    for (changes, reason) in [
        (json!({ "nonce": "forged" }), "nonce mismatch"),
        (json!({ "nonce": null }), "missing nonce"),
        (json!({ "iss": "https://other.example" }), "Invalid issuer"),
        (json!({ "aud": "other" }), "Invalid audiences"),
        (json!({ "aud": null }), "Invalid audiences"),
        (json!({ "aud": [CLIENT_ID, "other"] }), "`azp`"),
        (json!({ "azp": "other" }), "`azp`"),
        (json!({ "exp": now - 1 }), "Expired"),
        (json!({ "exp": null }), "claim `exp` is missing"),
        (json!({ "nbf": now + 600 }), "`nbf`"),
        (json!({ "sub": "" }), "`sub` is empty"),
        (json!({ "bio": "x".repeat(70_000) }), "larger than 65536"),
    ] {
        company.provider.change(|it| it.id_token = changes);
        company.refuses(|callback| callback, reason);
    }
}

#[test]
fn the_log_names_a_claim_of_the_wrong_type_but_not_its_value() {
    let company = Company::new();
    for (name, value) in [
        ("amr", json!("private")),
        ("address", json!("private")),
        ("name", json!(["private"])),
    ] {
        company
            .provider
            .change(|it| it.id_token = json!({ name: value }));
        company.refuses(
            |callback| callback,
            &format!("claim `{name}` does not have the type"),
        );
    }
    assert_eq!(company.server.log().matches("private").count(), 0);
}

#[test]
fn only_the_tokens_in_the_answer_of_the_token_endpoint_matter() {
    let company = Company::new();
    let odd = json!({ "expires_in": "3599", "scope": ["openid"], "token_type": null });
    company.provider.change(|it| it.tokens = odd);
    assert_eq!(company.sign_in().1.status, 200);
    for (changes, reason) in [
        (json!({ "access_token": null }), "with `access_token`"),
        (json!({ "id_token": 7 }), "at `id_token`"),
        (json!({ "id_token": "a.b.c.d.e" }), "it is encrypted"),
    ] {
        company.provider.change(|it| it.tokens = changes);
        company.refuses(|callback| callback, reason);
    }
}

#[test]
fn an_id_token_may_have_other_audiences_if_it_was_issued_to_the_gateway() {
    let company = Company::new();
    let changes = json!({ "aud": ["other", CLIENT_ID], "azp": CLIENT_ID });
    company.provider.change(|it| it.id_token = changes);
    assert_eq!(company.sign_in().1.status, 200);
}

#[test]
fn an_id_token_that_no_published_key_signed_is_refused() {
    let company = Company::new();
    for (signature, reason) in [
        (Signature::OtherKey(Key::new("one").into()), "Crypto error"),
        (
            Signature::OtherKey(Key::new("two").into()),
            "No matching key",
        ),
        (Signature::ClientSecret, "Disallowed signature algorithm"),
        (Signature::Empty("none"), "No signature"),
        (Signature::Empty("ES512"), "algorithm `ES512`"),
        (Signature::Empty("ES256K"), "algorithm `ES256K`"),
    ] {
        company.provider.change(|it| it.signature = signature);
        company.refuses(|callback| callback, reason);
    }
}

#[test]
fn the_userinfo_of_another_person_is_refused() {
    let company = Company::new();
    for sub in [json!("u-18"), json!(null)] {
        let changes = json!({ "sub": sub, "groups": ["Staff"] });
        company.provider.change(|it| it.userinfo = changes);
        company.refuses(|callback| callback, "another `sub`");
    }
}

#[test]
fn a_denial_at_the_provider_ends_the_sign_in_with_a_link_that_tells_the_client() {
    let company = Company::new();
    let (mut browser, callback) = company.visit_provider();
    let page = browser.open(&callback.replace("code=", "error=access_denied&other="));
    assert_eq!(page.status, 403);
    assert!(
        page.text.contains("callback?error=access_denied"),
        "{}",
        page.text
    );
    assert_eq!(browser.open(&callback).status, 400);
}

#[test]
fn no_secret_reaches_a_page_the_log_or_the_state() {
    let company = Company::with_map(&super::map_with_scopes("[offline_access]"));
    let tokens = company.connect();
    // The provider repeats each request in its error.
    let error = Some("invalid_client");
    company.provider.change(|it| it.token_error = error);
    let mut texts = vec![
        company.app.refresh(&tokens.refresh, &[]).text,
        company.sign_in().1.text,
    ];
    eventually("both refusals in the log", || {
        let log = company.server.log();
        (log.matches("grant_type=").count() == 2).then_some(())
    });
    texts.push(company.server.log());
    texts.push(eventually("the refusal in the journal", || {
        let journal = json!(company.server.journal(&[])).to_string();
        journal.contains("invalid_client").then_some(journal)
    }));
    let state = company.server.state();
    let query = "SELECT identity FROM routegate_grants";
    texts.push(state.query_row(query, [], |row| row.get(0)).unwrap());
    texts.retain(|text| text.contains("hush") || text.contains(&basic_credentials()));
    assert_eq!(texts, [""; 0]);
}

#[test]
fn a_secret_that_is_longer_than_the_quoted_error_is_masked_too() {
    let secret = format!("hush{}", "x".repeat(400));
    let company = Company::with_map(&super::MAP.replace("${SECRET}", &secret));
    company.provider.change(|it| {
        it.discovery["token_endpoint_auth_methods_supported"] = json!(["client_secret_post"]);
        it.token_error = Some("invalid_client");
    });
    company.sign_in();
    company.server.wait_for_log("client_secret=");
    assert!(!company.server.log().contains("hush"));
}
