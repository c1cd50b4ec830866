//! Tests `${file:PATH}`: how the file is read, and how a running server follows it.

use std::fs;

use crate::support::{Mock, Project, Server, eventually, respond};

fn map(mock: &Mock) -> String {
    format!(
        "
version: 1
users:
  ann: {{ token: '${{file:ann.token}}' }}
sources:
  crm: {{ http: 'http://{}', headers: {{ X-Key: 'key ${{file:key}}' }} }}
routes:
  GET /ping: {{ public: true, http: {{ path: /ping }} }}
  GET /me: {{ groups: [AUTHENTICATED], respond: {{ text: me }} }}
",
        mock.address
    )
}

fn project(mock: &Mock, key: impl AsRef<[u8]>) -> Project {
    Project::new(&map(mock))
        .with("ann.token", "first-token\n")
        .with("key", key)
}

fn sent_key(server: &Server, mock: &Mock) -> String {
    assert_eq!(server.anonymous().get("/ping").status, 200);
    mock.take_one().header("x-key").unwrap().into()
}

fn wait_for_key(server: &Server, mock: &Mock, key: &str) {
    eventually(key, || (sent_key(server, mock) == key).then_some(()));
}

#[test]
fn a_file_is_read_as_editors_and_shells_save_it() {
    let mock = Mock::always_ok();
    let map = map(&mock).replace("'key ${file:key}'", "'<${file:key}>'");
    let utf_16: Vec<_> = "\u{feff}a b\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        &b"a b"[..],
        b"a b\n",
        b"a b\r\n",
        b"a b\r",
        b"\xef\xbb\xbfa b\r\n",
        &utf_16,
    ] {
        let server = project(&mock, saved).with("routes.yaml", &map).serve();
        assert_eq!(sent_key(&server, &mock), "<a b>", "{saved:?}");
    }
}

#[test]
fn an_unusable_file_is_refused_with_its_cause() {
    let mock = Mock::always_ok();
    let refusal = |project: Project| {
        let run = project.run(&["call", "ping"]);
        assert_ne!(run.status, 0);
        run.stderr
    };
    for (contents, cause) in [
        (&b" \r\n"[..], "it is empty"),
        (b"caf\xe9", "it is not UTF-8 text"),
        (b"a\0b\0", "it is not UTF-8 text"),
        (&[b'a'; 65 << 10], "it is larger than 64 KiB"),
    ] {
        let stderr = refusal(project(&mock, contents));
        let expected = format!("the source `crm` cannot read `key`: {cause}");
        assert!(stderr.contains(&expected), "{stderr}");
    }
    let stderr = refusal(Project::new(&map(&mock)).with("key/inner", "x"));
    assert!(stderr.contains("it is not a regular file"), "{stderr}");
}

#[test]
fn lint_needs_no_file() {
    let diagnostics = Project::new(&map(&Mock::always_ok())).diagnostics();
    assert!(diagnostics.is_empty(), "{diagnostics:?}");
}

#[test]
fn a_path_is_relative_to_the_file_that_names_it() {
    let mock = Mock::always_ok();
    let server = Project::new("version: 1\ninclude: [crm/routes.yaml]")
        .with("crm/routes.yaml", map(&mock))
        .with("crm/key", "inner")
        .with("key", "outer")
        .serve();
    assert_eq!(sent_key(&server, &mock), "key inner");
}

#[test]
fn file_and_secret_are_still_names_of_variables_with_a_default() {
    let mock = Mock::always_ok();
    let map = map(&mock).replace("${file:key}", "${file:-one} ${secret:-two}");
    let server = Project::new(&map).env("secret", "set").serve();
    assert_eq!(sent_key(&server, &mock), "key one set");
}

#[test]
fn a_rewritten_or_renamed_file_is_used_without_a_restart() {
    let mock = Mock::always_ok();
    let server = project(&mock, "one").serve();
    server.reload(|project| project.write("key", "two\n"));
    assert_eq!(sent_key(&server, &mock), "key two");

    server.write("draft", "three\n");
    server.reload(|project| fs::rename(project.path("draft"), project.path("key")).unwrap());
    assert_eq!(sent_key(&server, &mock), "key three");
}

#[cfg(unix)]
#[test]
fn a_secret_volume_of_kubernetes_is_followed() {
    use std::os::unix::fs::symlink;
    let mock = Mock::always_ok();
    let project = Project::new(&map(&mock)).with("v0/key", "v0");
    symlink("v0", project.path("..data")).unwrap();
    symlink("..data/key", project.path("key")).unwrap();
    let server = project.serve();
    for version in ["v1", "v2"] {
        server.write(&format!("{version}/key"), version);
        symlink(version, server.path("..new")).unwrap();
        server.reload(|project| fs::rename(project.path("..new"), project.path("..data")).unwrap());
        assert_eq!(sent_key(&server, &mock), format!("key {version}"));
    }
}

#[test]
fn a_source_keeps_its_key_while_the_file_is_missing_or_empty() {
    let mock = Mock::always_ok();
    let server = project(&mock, "one").serve();
    server.reload(|project| fs::remove_file(project.path("key")).unwrap());
    assert_eq!(sent_key(&server, &mock), "key one");
    server.wait_for_log("stale-secret");

    server.reload(|project| project.write("key", ""));
    assert_eq!(sent_key(&server, &mock), "key one");

    server.reload(|project| project.write("key", "two"));
    assert_eq!(sent_key(&server, &mock), "key two");
}

#[test]
fn a_users_token_stops_working_when_its_file_changes_or_goes() {
    let server = project(&Mock::always_ok(), "one").serve();
    let status = |token| server.bearer(token).get("/me").status;
    server.reload(|project| project.write("ann.token", "second-token\r\n"));
    assert_eq!([status("first-token"), status("second-token")], [401, 200]);

    server.reload(|project| fs::remove_file(project.path("ann.token")).unwrap());
    assert_eq!(status("second-token"), 401);
}

#[test]
fn a_users_token_is_revoked_while_a_sources_file_is_unusable() {
    let mock = Mock::always_ok();
    let server = project(&mock, "one").serve();
    server.refuse_reload(|project| project.write("key", "two\nlines"));
    fs::remove_file(server.path("ann.token")).unwrap();
    eventually("the revocation", || {
        (server.bearer("first-token").get("/me").status == 401).then_some(())
    });
    assert_eq!(sent_key(&server, &mock), "key one");
    server.write("key", "three");
    wait_for_key(&server, &mock, "key three");
}

#[test]
fn a_token_that_two_users_get_works_for_neither_and_holds_back_no_revocation() {
    let mock = Mock::always_ok();
    let users = "users:\n  bob: { token: bob-token }\n  eve: { token: '${file:eve.token}' }";
    let server = project(&mock, "one")
        .with("routes.yaml", map(&mock).replace("users:", users))
        .with("eve.token", "eve-token")
        .serve();
    let status = |token| server.bearer(token).get("/me").status;
    server.refuse_reload(|project| project.write("eve.token", "bob-token"));
    fs::remove_file(server.path("ann.token")).unwrap();
    eventually("the revocation", || {
        (status("first-token") == 401).then_some(())
    });
    assert_eq!(["eve-token", "bob-token"].map(status), [401, 401]);
    server.reload(|project| project.write("eve.token", "new-token"));
    assert_eq!(["new-token", "bob-token"].map(status), [200, 200]);
}

#[test]
fn a_cursor_does_not_keep_an_old_key_in_use() {
    let mock = Mock::new(|request, socket| {
        let headers = format!(
            "Content-Type: application/json\r\nLink: <{}/2>; rel=next\r\n",
            request.target
        );
        respond(socket, 200, &headers, "[1]")
    });
    let page = "page: { items: '{{ result }}', next: '{{ response.links.next }}' }";
    let map = map(&mock).replace("', headers", "/${file:key}', headers")
        + &format!("  GET /pages: {{ public: true, http: {{}}, {page} }}");
    let server = project(&mock, "old-key").with("routes.yaml", map).serve();
    let first = server.anonymous().get("/pages").json();
    let second = format!("/pages?cursor={}", first["next"].as_str().unwrap());
    server.reload(|project| project.write("key", "new-key"));
    assert_eq!(server.anonymous().get(&second).status, 400);
    assert_eq!(mock.take_one().target, "/old-key/pages");
}

#[test]
fn a_rotation_takes_effect_while_the_map_on_disk_is_refused() {
    let mock = Mock::always_ok();
    let server = project(&mock, "one").serve();
    server.refuse_reload(|project| project.write("routes.yaml", "version: ["));
    for key in ["two", "three"] {
        server.write("key", key);
        wait_for_key(&server, &mock, &format!("key {key}"));
    }
}

#[test]
fn diff_compares_paths_from_the_folder_of_each_map() {
    let map = map(&Mock::always_ok());
    let project = Project::empty()
        .with("old/routes.yaml", &map)
        .with("same/routes.yaml", &map)
        .with(
            "moved/routes.yaml",
            "version: 1\ninclude: [crm/routes.yaml]",
        )
        .with("moved/crm/routes.yaml", &map);
    let has_new_token = |new| {
        let run = project.run(&["diff", "old/routes.yaml", new]);
        assert_eq!(run.stderr, "");
        run.stdout.contains("a new token signs in")
    };
    assert!(!has_new_token("same/routes.yaml"));
    assert!(has_new_token("moved/routes.yaml"));
}
