//! Tests a source's `user` and `password`.

use crate::support::{Mock, Project};

fn project(mock: &Mock, keys: &str) -> Project {
    Project::new(&format!(
        "
version: 1
users:
  ann: {{ token: ann, secrets: {{ login: Анна, key: 'a:b c' }} }}
  bob: {{ token: bob, secrets: {{ login: 'root:x', key: key }} }}
sources:
  crm: {{ http: 'http://{}', {keys} }}
routes:
  GET /ping: {{ public: true, http: {{}} }}
",
        mock.address
    ))
}

fn authorization(keys: &str) -> Option<String> {
    let mock = Mock::always_ok();
    let server = project(&mock, keys).env("PASSWORD", "p@ss%41").serve();
    assert_eq!(server.bearer("ann").get("/ping").status, 200);
    mock.take_one().header("authorization").map(str::to_owned)
}

#[test]
fn a_password_is_sent_as_it_is_written() {
    let sent = authorization("user: app, password: '${PASSWORD}'");
    assert_eq!(sent.unwrap(), "Basic YXBwOnBAc3MlNDE=");
}

#[test]
fn a_callers_own_name_and_password_are_sent_in_utf_8() {
    let sent = authorization("user: '${secret:login}', password: '${secret:key}'");
    assert_eq!(sent.unwrap(), "Basic 0JDQvdC90LA6YTpiIGM=");
}

#[test]
fn either_key_works_without_the_other() {
    assert_eq!(authorization("user: key").unwrap(), "Basic a2V5Og==");
    assert_eq!(authorization("password: key").unwrap(), "Basic OmtleQ==");
}

#[test]
fn nothing_is_sent_if_both_are_empty() {
    let sent = authorization("user: '${NO_USER:-}', password: '${NO_PASSWORD:-}'");
    assert_eq!(sent, None);
}

#[test]
fn a_name_with_a_colon_closes_the_source_to_its_user() {
    let keys = "user: '${secret:login}', password: '${secret:key}'";
    let server = project(&Mock::always_ok(), keys).serve();
    server.bearer("bob").get("/ping").fails(403, "FORBIDDEN");
    server.wait_for_log("`bob` cannot use the source `crm`: `user` holds `:`");
}
