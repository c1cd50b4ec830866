//! What `routegate export map` prints.

use serde_json::json;

use super::chain::in_two_folders;
use super::{NONE, changes, findings, layered, merged};
use crate::support::{Mock, Project, tea_shop};

/// Saves the merged map beside the map, and checks that the two mean the same.
#[track_caller]
fn assert_exports_the_same(project: &Project) {
    let run = project.run(&["export", "map"]);
    assert_eq!(run.stderr, "");
    project.write("merged.yaml", &run.stdout);
    assert_eq!(changes(project, "routes.yaml", "merged.yaml"), NONE);
    assert_eq!(
        project.run(&["export", "map", "-c", "merged.yaml"]).stdout,
        run.stdout
    );
}

#[test]
fn the_merged_map_means_the_same() {
    assert_exports_the_same(&tea_shop());
    assert_exports_the_same(&in_two_folders("crm.invalid"));
}

#[test]
fn paths_lead_out_of_the_root_maps_folder() {
    let project = in_two_folders("crm.invalid");
    project.write("staging/routes.yaml", "version: 1\nextends: ../routes.yaml");
    let run = project.run(&["export", "map", "-c", "staging/routes.yaml"]);
    project.write("staging/merged.yaml", &run.stdout);
    assert_eq!(
        changes(&project, "staging/routes.yaml", "staging/merged.yaml"),
        NONE
    );
}

#[test]
fn a_path_that_cannot_move_is_named() {
    let project = Project::new("version: 1\nextends: sub/base.yaml").with(
        "sub/base.yaml",
        "sources: { db: { sqlite: '${DB:-a.db}' } }",
    );
    assert_eq!(
        merged(&project)["sources"]["db"]["sqlite"],
        "${DB:-sub/a.db}"
    );
    assert!(
        project
            .run(&["export", "map"])
            .stderr
            .contains("`source db`")
    );
}

#[test]
fn every_value_keeps_its_meaning() {
    let texts = [
        "",
        " ",
        "a: b",
        "a #b",
        "- a",
        "null",
        "~",
        "true",
        "1.10",
        "0x1F",
        "1e3",
        "'",
        "\"",
        "\\",
        "a,b",
        "[a]",
        "{a}",
        "a /{b}",
        "*a",
        "&a",
        "!a",
        "|",
        ">",
        "%a",
        "@a",
        "? a",
        "a:",
        "---",
        "a\nb",
        "a\nb\n",
        "a\n\n",
        "\na",
        " a\nb",
        "a\n b\n\nc \n",
        "a\n ",
        "a\n# b",
        "a\tb\nc",
        "a\r\nb",
        "\u{85}\u{2028}\u{7f}\u{feff}",
        "чай 🍵",
        "a\u{a0}",
    ];
    let keys: serde_json::Map<_, _> = texts
        .iter()
        .filter(|text| !text.is_empty())
        .map(|text| (text.to_string(), json!([text, [text], { "a": text }])))
        .collect();
    let value = json!([texts.to_vec(), keys, [[], {}, null, [[1.5, true]]]]);
    let written = value
        .to_string()
        .replace('\u{85}', "\\u0085")
        .replace('\u{2028}', "\\u2028")
        .replace('\u{7f}', "\\u007f")
        .replace('\u{feff}', "\\ufeff");
    let base = format!("routes: {{ GET /a: {{ public: true, respond: {{ json: {written} }} }} }}");
    let project = layered(&base, "users: { ann: { attrs: { version: 1.10 } } }");
    assert_eq!(
        merged(&project)["routes"]["GET /a"]["respond"]["json"],
        value
    );
    assert_exports_the_same(&project);
}

#[test]
fn variables_are_left_as_written() {
    let source = json!({
        "http": "https://${HOST:-crm.invalid}/2010-04-01/${HOOK}?key=${KEY}&format=json",
        "headers": {
            "Authorization": "Zoho-oauthtoken ${KEY:-}",
            "Cookie": "session_id=${secret:crm}",
            "Accept": "application/vnd.github.v3+json",
            "user-agent": "gateway/1.0",
        },
        "pins": { "account": "AC0123456789abcdef0123" },
    });
    let database =
        json!({ "postgres": "postgres://gateway:${PASSWORD}@db.invalid/shop?sslmode=require" });
    let sources = json!({ "crm": source, "db": database });
    let project = layered(&format!("sources: {sources}"), "").env("KEY", "marked");
    assert_eq!(merged(&project)["sources"], sources);
}

#[test]
fn what_only_mentions_a_credential_is_printed() {
    let project = layered(
        "users: { ann: { attrs: { crm: '' } } }
sources:
  crm:
    http: https://crm.invalid
    user: ann
    password: '${PASSWORD}'
    pins: { access_token: caller.crm }
    errors: [{ when: result.auth_error=='expired', code: FORBIDDEN, message: Sign in again }]
routes:
  GET /a:
    groups: [AUTHENTICATED]
    params: { access_token: string, sort_key: { type: string, default: name } }
    http: {}",
        "",
    );
    assert_exports_the_same(&project);
}

#[test]
fn an_allowed_warning_stays_allowed() {
    let base = "routes:
  # routegate-allow public-write: it only counts visits
  POST /visits: { public: true, sql: { query: 'INSERT INTO visits VALUES (1)' } }
sources: { db: { sqlite: a.db } }";
    let project = layered(base, "");
    project.write("merged.yaml", project.run(&["export", "map"]).stdout);
    assert_eq!(
        project.run(&["lint", "-c", "merged.yaml"]).stdout,
        "No problems found.\n"
    );
}

#[test]
fn no_written_secret_is_printed() {
    let base = "
x-unused: { password: MARK }
users:
  ann: { token: MARK1, password: MARK, secrets: { crm: MARK }, attrs: { api_key: MARK, desk: MARK, key: MARK0123456789 } }
  bob: { token: '${BOB:-MARK2}', password: 'MARK${SUFFIX}', attrs: { more: { token: MARK } } }
state: { postgres: 'postgres://a:MARK@db.invalid/state', redis: '${REDIS:-redis://:MARK@db.invalid}' }
sources:
  x-spare: { headers: { Key: MARK } }
  db: { postgres: 'postgres://a:${PASSWORD:-MARK}@db.invalid/a?password=MARK' }
  hook: { http: 'https://crm.invalid/rest/1/MARK0123456789ab/?api_key=MARK&code=MARK0123456789ab' }
  basic: { http: 'https://MARK:@crm.invalid', proxy: 'http://a:MARK@proxy.invalid' }
  login: { http: '${BASE}/MARK0123456789ab', user: ann, password: MARK }
  lone: { http: 'https://crm.invalid', user: MARK }
  blank: { http: 'https://crm.invalid', user: '${KEY:-MARK}', password: '' }
  oauth:
    http: https://crm.invalid
    oauth: { token_url: 'https://id.invalid/?secret=MARK', client_id: a, client_secret: MARK, refresh_token: MARK }
  crm:
    http: https://crm.invalid
    pins: { access_token: MARK, key: MARK0123456789 }
    headers:
      Authorization: Bearer MARK
      X-Key: '${KEY:-MARK}'
      X-Signed: MARK0123${KEY}
      X-Shop: Basic MARK
      X-Session: MARK
      X-Phrase: MARK and more
      X-Desk: '${DESK:-MARK}'
      X-Code: MARK-0123456789-abcdef
      X-Account: MARK0123456789/abcdefgh+i==
      Cookie: 'a=MARK; b=${KEY}'
routes:
  POST /a:
    groups: [AUTHENTICATED]
    params:
      access_token: string
      key: string
      code: { type: string, secret: true, default: MARK }
    http:
      source: crm
      path: /a?token=MARK
      query: { api_key: MARK }
      headers: { X-Token: '{{ caller.desk }}', X-Secret: MARK }
      body: { login: { password: MARK } }
  POST /b:
    groups: [AUTHENTICATED]
    params:
      other: { type: string, as: api_key, default: MARK }
      login: { type: object, properties: { password: { type: string, default: MARK } } }
    http: { source: lone, path: '/b?key=MARK0123456789', headers: { X-Auth: MARK } }
  GET /off: { enabled: false, http: { headers: { Authorization: MARK } } }";
    let project = layered(base, "");
    let run = project.run(&["export", "map"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    let printed = format!("{}{}", run.stdout, run.stderr);
    assert!(!printed.contains("MARK"), "{printed}");
    project.write("routes.yaml", run.stdout);
    assert_eq!(findings(&project), NONE);
}

#[test]
fn the_merged_map_works_once_its_named_variables_are_set() {
    let mock = Mock::always_ok();
    let base = format!(
        "users: {{ ann: {{ token: sesame }} }}
sources: {{ crm: {{ http: 'http://{}', headers: {{ Authorization: Bearer written }} }} }}
routes: {{ GET /a: {{ groups: [AUTHENTICATED], http: {{}} }} }}",
        mock.address
    );
    let run = layered(&base, "").run(&["export", "map"]);
    assert_eq!(
        run.stderr,
        "warning: a secret in `sources.crm.headers.Authorization` is left out: \
         set SECRET_CRM_HEADERS_AUTHORIZATION\n"
    );
    let server = Project::new(&run.stdout)
        .env("SECRET_CRM_HEADERS_AUTHORIZATION", "written")
        .serve();
    server.bearer("sesame").get("/a").json();
    assert_eq!(
        mock.take_one().header("authorization"),
        Some("Bearer written")
    );
}

#[test]
fn a_written_token_and_its_digest_are_the_same_to_diff() {
    let project = layered("users: { ann: { token: sesame } }", "");
    assert_exports_the_same(&project);
    project.write("base.yaml", "users: { ann: { token: other } }");
    assert_eq!(
        changes(&project, "merged.yaml", "routes.yaml"),
        ["widened user ann"]
    );
}

/// Returns a project that has this connection string both as a source and as its state.
fn with_connection_string(text: &str) -> Project {
    let database = json!({ "postgres": text });
    let base = format!("sources:\n  db: {database}\nstate: {database}");
    layered(&base, "")
}

/// Each connection string has a written password, and is followed by what is printed for it.
const CONNECTION_STRINGS: [(&str, &str); 12] = [
    ("host=h password=MARK user=u", "host=h password=$ user=u"),
    ("password = MARK host=h", "password = $ host=h"),
    (
        "host=h\tpassword=MARK\nuser=u",
        "host=h\tpassword=$\nuser=u",
    ),
    ("password='MARK MARK' host=h", "password='$' host=h"),
    (r"password='é\' MARK\\'host=h", "password='$'host=h"),
    (r"password=MARK\ MARK&MARK?MARK host=h", "password=$ host=h"),
    ("password='a://b MARK' host=h", "password='$' host=h"),
    ("host=h sslpassword = 'a MARK'", "host=h sslpassword = '$'"),
    ("${START} password = MARK", "${START} password = $"),
    (
        "DATABASE_URL=postgres://u:MARK@h/d",
        "DATABASE_URL=postgres://u:$@h/d",
    ),
    // The end of the password is not known in a malformed string.
    ("host=h password='MARK MARK", "host=h password='$"),
    ("password=MARK MARK host=h", "password=$"),
];

#[test]
fn no_password_of_a_connection_string_is_printed() {
    for (written, printed) in CONNECTION_STRINGS {
        let map = merged(&with_connection_string(written));
        for (database, variable) in [
            (&map["sources"]["db"], "${SECRET_DB_POSTGRES}"),
            (&map["state"], "${SECRET_POSTGRES}"),
        ] {
            let text = database["postgres"].as_str().unwrap();
            assert_eq!(text.replace(variable, "$"), printed);
        }
    }
}

#[test]
fn the_password_of_a_pasted_url_may_have_a_space() {
    let map = merged(&with_connection_string("URL=postgres://u:MARK MARK@h/d"));
    assert_eq!(
        map["state"]["postgres"],
        "URL=postgres://u:${SECRET_POSTGRES}@h/d"
    );
}

#[test]
fn lint_warns_of_the_password_of_a_connection_string() {
    for (written, _) in CONNECTION_STRINGS {
        let report = with_connection_string(written).run(&["lint"]).stdout;
        let warnings = report.matches("is written in the map").count();
        assert_eq!(warnings, 2, "{written}: {report}");
        assert!(!report.contains("MARK"), "{report}");
    }
}

#[test]
fn a_connection_string_without_a_written_password_is_left_alone() {
    for text in [
        "host=h password = '${PASSWORD}' user=u",
        "host=h password=${PASSWORD:-} user=u",
        "host=h password='' user=u",
        "host=h password=${HEAD}${TAIL}",
        "URL=postgres://u:${PASSWORD}@h/d",
        "${URL}?sslmode=require",
    ] {
        let project = with_connection_string(text);
        assert_eq!(merged(&project)["state"]["postgres"], text);
        let report = project.run(&["lint"]).stdout;
        assert!(!report.contains("literal-secret"), "{report}");
    }
}
