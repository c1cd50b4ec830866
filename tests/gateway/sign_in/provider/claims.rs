//! Tests who a person is, given the provider's claims.

use serde_json::{Value, json};

use super::mock::MockProvider;
use super::{Company, MAP};

const ANNA: &str = "anna@example.com";

fn access_with(company: &Company, id_token: Value, userinfo: Value) -> String {
    company.provider.change(|it| {
        it.id_token = id_token;
        it.userinfo = userinfo;
    });
    company.access(&company.connect())
}

#[test]
fn a_verified_address_makes_the_person_that_user_with_no_other_groups() {
    let claims = json!({ "email": ANNA, "email_verified": true, "groups": ["Sales Team"] });
    let access = access_with(&Company::new(), claims, json!({}));
    assert_eq!(access, "anna@example.com pay");
}

#[test]
fn an_address_that_is_not_verified_is_not_the_user() {
    let company = Company::new();
    for verified in [json!(false), json!(null), json!("true")] {
        let claims = json!({ "email": ANNA, "email_verified": verified, "groups": ["Staff"] });
        assert_eq!(access_with(&company, claims, json!({})), "jwt:sub:u-17");
    }
}

#[test]
fn a_flag_in_the_userinfo_that_is_no_boolean_leaves_the_signed_one() {
    let claims = |flag: Value| json!({ "email": ANNA, "email_verified": flag });
    let access = access_with(&Company::new(), claims(json!(true)), claims(json!("true")));
    assert_eq!(access, "anna@example.com pay");
}

#[test]
fn a_string_is_one_group_even_without_a_mapping() {
    let map: Vec<_> = MAP.lines().filter(|line| !line.contains("Staff")).collect();
    let company = Company::with_map(&map.join("\n"));
    for (groups, status) in [
        ("NATIVE_MCP_CLIENT", 200),
        ("Former NATIVE_MCP_CLIENT", 403),
    ] {
        company
            .provider
            .change(|it| it.userinfo = json!({ "groups": groups }));
        assert_eq!(company.sign_in().1.status, status, "{groups}");
    }
}

#[test]
fn the_log_says_why_a_person_was_not_matched() {
    let company = Company::new();
    let address = |flag: Value| json!({ "email": ANNA, "email_verified": flag });
    let other = json!({ "email": "b\nc", "email_verified": true, "groups": ["Chess"] });
    for (claims, line) in [
        (
            json!({}),
            r#"sign-in of "jwt:sub:u-17": no user matches: the claim `email` is missing"#,
        ),
        (json!({}), "no group matches: the claim `groups` is missing"),
        (address(json!(null)), "`email_verified` is missing"),
        (address(json!(false)), "`email_verified` is false"),
        (address(json!("true")), "`email_verified` is not a boolean"),
        (
            other.clone(),
            r#""jwt:b\nc": no user matches: the claim `email` is not exactly"#,
        ),
        (other, "the claim `groups` has no name that gives one"),
    ] {
        company.provider.change(|it| it.userinfo = claims);
        company.sign_in();
        company.server.wait_for_log(line);
    }
    let log = company.server.log();
    assert_eq!([ANNA, "Chess"].map(|value| log.contains(value)), [false; 2]);
}

#[test]
fn the_verification_of_one_address_does_not_count_for_another() {
    let company = Company::new();
    let own = json!({ "email": "eve@example.com", "email_verified": true, "groups": ["Staff"] });
    let typed = json!({ "email": ANNA });
    assert_eq!(
        access_with(&company, own.clone(), typed.clone()),
        "jwt:sub:u-17"
    );
    assert_eq!(access_with(&company, typed, own), "jwt:eve@example.com");
}

#[test]
fn a_person_who_is_no_user_has_only_the_mapped_groups() {
    let groups = ["Staff", "Sales Team", "BOSSES"];
    let claims = json!({ "email": "ben@example.com", "email_verified": true, "groups": groups });
    let access = access_with(&Company::new(), claims, json!({}));
    assert_eq!(access, "jwt:ben@example.com leads");
}

#[test]
fn a_person_with_no_mapped_group_gets_no_consent_page() {
    let company = Company::new();
    let groups = json!({ "groups": ["NATIVE_MCP_CLIENT"] });
    company.provider.change(|it| it.userinfo = groups);
    assert_eq!(company.sign_in().1.status, 403);
}

#[test]
fn claims_that_only_the_userinfo_has_count() {
    let claims = json!({ "email": ANNA, "email_verified": true });
    let access = access_with(&Company::new(), json!({}), claims);
    assert_eq!(access, "anna@example.com pay");
}

#[test]
fn a_provider_needs_no_userinfo_endpoint() {
    let company = Company::new();
    let changes = json!({ "userinfo_endpoint": null });
    company.provider.change(|it| it.discovery = changes);
    let id_token = json!({ "groups": ["Staff"] });
    let unread = json!({ "groups": ["Staff", "Sales Team"] });
    assert_eq!(access_with(&company, id_token, unread), "jwt:sub:u-17");
}

#[test]
fn a_changed_mapping_applies_to_existing_grants() {
    let company = Company::new();
    let tokens = company.connect();
    assert_eq!(company.access(&tokens), "jwt:sub:u-17 leads");
    company.reload(&MAP.replace("Sales Team: [SALES]", "Sales Team: [BOSSES]"));
    assert_eq!(company.access(&tokens), "jwt:sub:u-17 pay");
}

#[test]
fn a_grant_does_not_work_under_another_issuer_or_client_id() {
    let company = Company::with_map(&super::map_with_scopes("[offline_access]"));
    let tokens = company.connect();
    let other = MockProvider::start();
    for map in [
        MAP.replace("ISSUER", &other.issuer),
        MAP.replace("client_id: gateway", "client_id: other"),
    ] {
        company.reload(&map);
        assert_eq!(tokens.status_at(&company.server), 401);
        assert_eq!(company.app.refresh(&tokens.refresh, &[]).status, 400);
    }
    assert_eq!(other.take("/").len(), 0);
}
