//! Tests the password page and the consent page.

use serde_json::json;

use super::actors::{REDIRECT_URI, STATE, redirected};
use super::{App, Browser, MAP, Tokens, URL, project, serve};

const ALLOW: &[(&str, &str)] = &[("decision", "allow"), ("access", "write")];

#[test]
fn the_client_gets_its_state_and_the_issuer_with_the_code() {
    let server = serve();
    let address = "https://app.example/back?tenant=7";
    let app = App::register_with(&server, json!({ "redirect_uris": [address] }));
    let mut browser = Browser::new(&server);
    let page = browser.sign_in(&app.authorize_path(&[("redirect_uri", address)]), "anna");
    let answer = browser.submit(&page, ALLOW);
    let values = ["tenant", "state", "iss"].map(|name| redirected(&answer, name).unwrap());
    assert_eq!(values, ["7", STATE, URL]);
}

#[test]
fn the_page_shows_this_persons_tools_with_reading_first() {
    let server = serve();
    let path = App::register(&server).authorize_path(&[]);
    let page = Browser::new(&server).sign_in(&path, "anna").text;
    let parts = [
        "Notes App",
        "app.example",
        "value=\"read\" checked",
        "list_notes",
        "value=\"write\"",
        "add_note",
    ];
    let positions = parts.map(|part| page.find(part).expect(part));
    assert!(positions.is_sorted(), "{page}");
    let page = Browser::new(&server).sign_in(&path, "boris").text;
    assert!(page.contains("whoami") && !page.contains("_note"), "{page}");
}

#[test]
fn the_pages_speak_the_language_of_the_map() {
    let server = project(&format!("{MAP}project: {{ language: ru }}")).serve();
    let path = App::register(&server).authorize_path(&[]);
    let mut browser = Browser::new(&server);
    assert!(browser.open(&path).text.contains("Пароль"));
    assert!(
        browser
            .sign_in(&path, "anna")
            .text
            .contains("Только чтение")
    );
    assert!(
        browser
            .open("/oauth/authorize?client_id=x")
            .text
            .contains("не зарегистрировано")
    );
}

#[test]
fn text_from_a_stranger_stays_text() {
    let server = serve();
    let address = "https://app.example/\"><img>";
    let members = json!({ "client_name": "R&D \"tool\" &lt;b", "redirect_uris": [address] });
    let path = App::register_with(&server, members).authorize_path(&[("redirect_uri", address)]);
    let page = Browser::new(&server).sign_in(&path, "\"><img>").text;
    assert!(
        page.contains("R&amp;D &quot;tool&quot; &amp;lt;b"),
        "{page}"
    );
    assert!(!page.contains("<img"), "{page}");
}

#[test]
fn no_page_can_be_framed_or_cached() {
    let server = serve();
    let path = App::register(&server).authorize_path(&[]);
    let mut browser = Browser::new(&server);
    for page in [
        browser.open(&path),
        browser.sign_in(&path, "anna"),
        browser.open("/oauth/authorize"),
    ] {
        let policy = page.header("content-security-policy").unwrap();
        assert!(policy.contains("frame-ancestors 'none'") && policy.contains("default-src 'none'"));
        assert_eq!(page.header("cache-control"), Some("no-store"));
    }
    let page = browser.open(&path);
    let cookie = page.header("set-cookie").unwrap();
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("HttpOnly; SameSite=Lax; Secure"));
}

#[test]
fn a_form_from_another_site_or_browser_is_refused() {
    let server = serve();
    let path = App::register(&server).authorize_path(&[]);
    let mut browser = Browser::new(&server);
    let page = browser.sign_in(&path, "anna");
    for (name, value) in [
        ("Origin", "https://other.example"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
    ] {
        let forged = Browser {
            http: browser.http.header(name, value),
            cookie: browser.cookie.clone(),
        };
        assert_eq!(forged.submit(&page, ALLOW).status, 403, "{value}");
    }
    let mut other = Browser::new(&server);
    assert_eq!(other.submit(&page, ALLOW).status, 400);
    other.open(&path);
    assert_eq!(other.submit(&page, ALLOW).status, 400);
    assert_eq!(
        browser
            .submit(&page, &[("decision", "allow"), ("proof", "")])
            .status,
        400
    );
    assert_eq!(browser.submit(&page, ALLOW).status, 303);
}

#[test]
fn consent_cannot_come_before_the_password() {
    let server = serve();
    let mut browser = Browser::new(&server);
    let mut page = browser.open(&App::register(&server).authorize_path(&[]));
    page.text = page
        .text
        .replace("action=\"sign-in\"", "action=\"consent\"");
    assert_eq!(browser.submit(&page, ALLOW).status, 400);
}

#[test]
fn wrong_passwords_are_journalled_and_limited() {
    let server = serve();
    let mut browser = Browser::new(&server);
    let page = browser.open(&App::register(&server).authorize_path(&[]));
    let status = |password: &str| {
        browser
            .submit(&page, &[("username", "anna"), ("password", password)])
            .status
    };
    assert_eq!([status("guess"), status("anna-password")], [403, 200]);
    let record = &server.wait_for_journal(1)[0];
    assert_eq!(
        [&record["event"], &record["outcome"], &record["client"]],
        ["sign-in", "UNAUTHORIZED", "Notes App"]
    );
    assert!((0..30).any(|guess| status(&guess.to_string()) == 429));
    assert!(!server.log().contains("guess"));
}

#[test]
fn a_person_who_may_not_use_the_endpoint_is_told_so() {
    let server = serve();
    let page = Browser::new(&server).sign_in(&App::register(&server).authorize_path(&[]), "clerk");
    assert_eq!(page.status, 403);
    assert!(page.text.contains("error=access_denied") && !page.text.contains("<form"));
}

#[test]
fn a_no_is_final() {
    let server = serve();
    let mut browser = Browser::new(&server);
    let page = browser.sign_in(&App::register(&server).authorize_path(&[]), "anna");
    let answer = browser.submit(&page, &[("decision", "deny")]);
    assert!(answer.header("location").unwrap().starts_with(REDIRECT_URI));
    assert_eq!(
        redirected(&answer, "error").as_deref(),
        Some("access_denied")
    );
    assert_eq!(redirected(&answer, "code"), None);
    assert_eq!(browser.submit(&page, ALLOW).status, 400);
}

#[test]
fn a_double_click_gives_one_grant() {
    let server = serve();
    let app = App::register(&server);
    let mut browser = Browser::new(&server);
    let page = browser.sign_in(&app.authorize_path(&[]), "anna");
    let codes = [(); 2].map(|()| browser.consent(&page, "read"));
    assert_eq!(codes.map(|code| app.redeem(&code, &[]).status), [400, 200]);
    assert_eq!(browser.submit(&page, ALLOW).status, 400);
}

#[test]
fn a_client_that_asks_only_to_read_cannot_be_given_more() {
    let server = serve();
    let app = App::register(&server);
    let mut browser = Browser::new(&server);
    let page = browser.sign_in(&app.authorize_path(&[("scope", "openid read")]), "anna");
    assert!(!page.text.contains("add_note"));
    let response = app.redeem(&browser.consent(&page, "write"), &[]);
    assert_eq!(response.json()["scope"], "read");
    assert_eq!(
        server
            .bearer(&Tokens::of(&response).access)
            .post("/notes", json!({}))
            .status,
        403
    );
}
