//! Tests what follows a service's 401.

use super::provider::{Answer, Provider};
use super::{CLIENT, agent, item, read};
use crate::support::Server;

/// Serves a source whose token has just expired at the service, which answers it with `refusal`.
fn with_expired_token(refusal: Answer) -> (Provider, Server) {
    let provider = Provider::start();
    let server = provider.project(CLIENT).serve();
    assert_eq!(read(&server), 200);
    provider.api.take();
    provider.expire_token();
    provider.state().refusal = refusal;
    (provider, server)
}

fn bare_401() -> Answer {
    (401, "", String::new())
}

#[test]
fn a_read_is_sent_again_with_a_new_token_each_time_that_one_expires() {
    let (provider, server) = with_expired_token(bare_401());
    for _ in 0..5 {
        assert_eq!(read(&server), 200);
        assert_eq!(provider.api.take().len(), 2);
        provider.expire_token();
    }
}

#[test]
fn a_read_is_sent_again_only_once() {
    let (provider, server) = with_expired_token(bare_401());
    provider.state().refuses_every_token = true;
    agent(&server).get("/items").fails(502, "UPSTREAM_ERROR");
    assert_eq!(provider.api.take().len(), 2);
}

#[test]
fn a_write_is_sent_again_if_the_service_blames_its_token() {
    let challenge = "WWW-Authenticate: Bearer realm=\"crm\",error=\"invalid_token\"\r\n";
    for (headers, body) in [
        (challenge, ""),
        ("", r#"{"error":"expired_token"}"#),
        ("", r#"{"error":"invalid_token"}"#),
        ("", r#"{"error":{"code":"InvalidAuthenticationToken"}}"#),
        ("", r#"[{"errorCode":"INVALID_SESSION_ID"}]"#),
    ] {
        let (provider, server) = with_expired_token((401, headers, body.into()));
        assert_eq!(agent(&server).post("/items", item()).status, 200, "{body}");
        let bodies: Vec<_> = provider.api.take().iter().map(|sent| sent.json()).collect();
        assert_eq!(bodies, [item(), item()]);
    }
}

#[test]
fn any_other_refusal_of_a_write_is_final() {
    for (status, headers, body) in [
        (401, "", ""),
        (
            401,
            "WWW-Authenticate: Bearer realm=\"invalid_token\"\r\n",
            "",
        ),
        (
            401,
            "",
            r#"{"error":"bank_refused","detail":"invalid_token"}"#,
        ),
        (403, "", r#"{"error":"invalid_token"}"#),
        (500, "", r#"{"error":"expired_token"}"#),
    ] {
        let (provider, server) = with_expired_token((status, headers, body.into()));
        let response = agent(&server).post("/items", item());
        response.fails(502, "UPSTREAM_ERROR");
        assert_eq!(provider.api.take().len(), 1, "{status} {headers} {body}");
    }
}

#[test]
fn the_write_after_a_refused_one_has_a_new_token() {
    let (_provider, server) = with_expired_token(bare_401());
    let statuses = [(); 2].map(|()| agent(&server).post("/items", item()).status);
    assert_eq!(statuses, [502, 200]);
}

#[test]
fn a_service_that_refuses_every_token_causes_few_renewals() {
    let (provider, server) = with_expired_token(bare_401());
    provider.state().refuses_every_token = true;
    assert_eq!([(); 40].map(|()| read(&server)), [502; 40]);
    assert!(provider.token_requests() <= 6);
}

#[test]
fn a_refused_write_that_gets_no_new_token_is_not_made() {
    let refusal = (401, "", r#"{"error":"expired_token"}"#.into());
    let (provider, server) = with_expired_token(refusal);
    provider.state().failure = Some((500, "", String::new()));
    let response = agent(&server).post("/items", item());
    let message = response.fails(503, "SOURCE_UNAVAILABLE");
    assert!(message.contains("was not carried out"), "{message}");
    assert_eq!(server.wait_for_journal(2)[1]["write_outcome"], "not_made");
}
