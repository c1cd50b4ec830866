//! Tests that a client's refresh asks the provider about the person again.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Barrier;

use serde_json::json;

use super::{Company, map_with, map_with_scopes};
use crate::sign_in::actors::{Tokens, error_of};
use crate::support::eventually;

fn connected() -> (Company, Tokens) {
    let company = Company::with_map(&map_with_scopes("[groups, offline_access]"));
    let tokens = company.connect();
    (company, tokens)
}

impl Company {
    fn refreshed(&self, tokens: &Tokens) -> Tokens {
        Tokens::of(&self.app.refresh(&tokens.refresh, &[]))
    }

    fn refresh_error(&self, tokens: &Tokens) -> (u16, String) {
        error_of(&self.app.refresh(&tokens.refresh, &[]))
    }
}

fn unavailable() -> (u16, String) {
    (503, "temporarily_unavailable".into())
}

#[test]
fn without_offline_access_the_provider_is_not_asked_again() {
    let company = Company::new();
    let tokens = company.refreshed(&company.connect());
    assert_eq!(company.access(&tokens), "jwt:sub:u-17 leads");
    assert_eq!(company.provider.take("/token").len(), 1);
}

#[test]
fn each_refresh_brings_the_groups_of_that_moment() {
    let (company, mut tokens) = connected();
    for (groups, access) in [
        (json!(["Staff"]), "jwt:sub:u-17"),
        (json!(["Staff", "Sales Team"]), "jwt:sub:u-17 leads"),
    ] {
        let userinfo = json!({ "groups": groups });
        company.provider.change(|it| it.userinfo = userinfo);
        tokens = company.refreshed(&tokens);
        assert_eq!(company.access(&tokens), access);
    }
}

#[test]
fn groups_that_left_the_userinfo_do_not_come_back_from_the_first_id_token() {
    let (company, _) = connected();
    company.provider.change(|it| {
        it.id_token = it.userinfo.clone();
        it.renews_id_token = false;
    });
    let tokens = company.connect();
    company.provider.change(|it| it.userinfo = json!({}));
    assert_eq!(company.refreshed(&tokens).status_at(&company.server), 403);
}

#[test]
fn a_person_whom_the_provider_has_removed_loses_the_grant() {
    let (company, tokens) = connected();
    let error = Some("invalid_grant");
    company.provider.change(|it| it.token_error = error);
    assert_eq!(
        company.refresh_error(&tokens),
        (400, "invalid_grant".into())
    );
    assert_eq!(tokens.status_at(&company.server), 401);
}

#[test]
fn a_person_whose_address_has_changed_is_no_longer_that_user() {
    let (company, _) = connected();
    let set_address = |address: &str| {
        let userinfo = json!({ "email": address, "email_verified": true, "groups": ["Staff"] });
        company.provider.change(|it| it.userinfo = userinfo);
    };
    set_address("anna@example.com");
    let tokens = company.connect();
    set_address("former@example.com");
    assert_eq!(
        company.refresh_error(&tokens),
        (400, "invalid_grant".into())
    );
    assert_eq!(tokens.status_at(&company.server), 401);
}

#[test]
fn an_outage_or_a_wrong_client_secret_leaves_the_grant_usable() {
    let (company, tokens) = connected();
    for (down, error) in [(Some("/"), None), (None, Some("invalid_client"))] {
        let provider = &company.provider;
        provider.change(|it| (it.down, it.token_error) = (down, error));
        assert_eq!(company.refresh_error(&tokens), unavailable());
        assert_eq!(tokens.status_at(&company.server), 200);
    }
    company.provider.change(|it| it.token_error = None);
    assert_eq!(
        company.access(&company.refreshed(&tokens)),
        "jwt:sub:u-17 leads"
    );
}

#[test]
fn a_rotated_token_is_kept_when_the_userinfo_fails() {
    let (company, mut tokens) = connected();
    for statuses in [&[401][..], &[503, 503]] {
        for &status in statuses {
            company.provider.change(|it| it.userinfo_status = status);
            assert_eq!(company.refresh_error(&tokens), unavailable());
        }
        company.provider.change(|it| it.userinfo_status = 200);
        tokens = company.refreshed(&tokens);
    }
    assert_eq!(company.access(&tokens), "jwt:sub:u-17 leads");
}

#[test]
fn a_rotated_token_is_kept_when_the_id_token_cannot_be_read() {
    let (company, tokens) = connected();
    company
        .provider
        .change(|it| it.id_token = json!({ "amr": "pwd" }));
    assert_eq!(company.refresh_error(&tokens), unavailable());
    company.provider.change(|it| it.id_token = json!({}));
    assert_eq!(company.refreshed(&tokens).status_at(&company.server), 200);
}

#[test]
fn a_rotated_token_is_kept_when_the_client_leaves_during_the_renewal() {
    let (company, tokens) = connected();
    let Company {
        server,
        provider,
        app,
    } = &company;
    provider.take("/");
    let held = provider.hold_answers();
    let form = format!(
        "grant_type=refresh_token&client_id={}&refresh_token={}",
        app.id, tokens.refresh
    );
    let request = format!(
        "POST /oauth/token HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\
         Content-Type: application/x-www-form-urlencoded\r\n\r\n{form}",
        form.len()
    );
    let mut client = TcpStream::connect(&server.address).unwrap();
    client.write_all(request.as_bytes()).unwrap();
    eventually("the renewal", || provider.take("/token").pop());
    drop(client);
    eventually("the end of the client's request", || {
        (server.log().matches("/oauth/token").count() == 2).then_some(())
    });
    drop(held);
    let tokens = company.refreshed(&company.refreshed(&tokens));
    assert_eq!(tokens.status_at(server), 200);
}

#[test]
fn parallel_refreshes_share_one_renewal_and_its_tokens() {
    let (company, tokens) = connected();
    company.provider.take("/");
    let start = Barrier::new(4);
    let refresh = || {
        start.wait();
        company.refreshed(&tokens)
    };
    let answers = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(refresh))
            .map(|thread| thread.join().unwrap())
    });
    let pairs = answers.each_ref().map(|it| (&it.access, &it.refresh));
    assert_eq!(pairs, [pairs[0]; 4]);
    assert_eq!(company.provider.take("/token").len(), 1);
    assert_eq!(
        company.refreshed(&answers[0]).status_at(&company.server),
        200
    );
}

#[test]
fn access_type_offline_keeps_the_refresh_token_too() {
    let company = Company::with_map(&map_with("params: { access_type: offline }"));
    company.refreshed(&company.connect());
    assert_eq!(company.provider.take("/token").len(), 2);
}

#[test]
fn the_log_says_when_the_provider_gives_no_refresh_token() {
    let (company, _) = connected();
    company
        .provider
        .change(|it| it.tokens = json!({ "refresh_token": null }));
    company.connect();
    let remark = r#"sign-in of "jwt:sub:u-17": the provider gave no refresh token"#;
    company.server.wait_for_log(remark);
    assert_eq!(company.server.log().matches(remark).count(), 1);
}

#[test]
fn a_renewal_that_names_another_person_gives_no_token() {
    let (company, tokens) = connected();
    company.provider.change(|it| {
        it.id_token = json!({ "sub": "u-18" });
        it.userinfo["sub"] = "u-18".into();
    });
    assert_eq!(company.refresh_error(&tokens), unavailable());
}
