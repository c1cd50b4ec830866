//! Secrets are used for the import's own connection, and are never printed.

use serde_json::{Value, json};

use super::{Import, entry, reading};
use crate::servers::mock::MockServer;
use crate::support::Project;

fn script() -> Value {
    json!({ "tools": [reading("whoami")] })
}

#[track_caller]
fn assert_hidden(import: &Import) {
    let printed = format!("{}{}", import.run.stdout, import.run.stderr);
    assert!(!printed.contains("hunter"), "{printed}");
}

#[test]
fn secrets_in_a_command_become_variables() {
    let mock = MockServer::stdio(script());
    let words = [
        ("--token", "--token"),
        ("hunter1", "${DB_TOKEN}"),
        ("--api-key=hunter2", "--api-key=${DB_API_KEY}"),
        (
            "postgres://anna:hunter3@db/shop",
            "postgres://anna:${DB_ARGUMENT}@db/shop",
        ),
        ("ghp_hunter4C7e42F292c6912E77", "${DB_ARGUMENT_2}"),
        ("--header", "--header"),
        (
            "Authorization: Bearer hunter5",
            "Authorization: Bearer ${DB_HEADER}",
        ),
        ("--config", "--config"),
        (r#"{"pin":"hunter6"}"#, "${DB_CONFIG}"),
        ("-p", "-p"),
        ("hunter7", "${DB_ARGUMENT_3}"),
        (
            "Server=db;Password=hunter8",
            "Server=db;Password=${DB_ARGUMENT_4}",
        ),
        ("@scope/package@1.2.3", "@scope/package@1.2.3"),
        ("/srv/docs", "/srv/docs"),
    ];
    let mut server = entry(&mock);
    server["args"]
        .as_array_mut()
        .unwrap()
        .extend(words.map(|(given, _)| given.into()));
    let import = Import::of_file(Project::empty(), json!({ "db": server }));
    assert_hidden(&import);
    assert_eq!(
        import.map()["sources"]["db"]["mcp"].as_array().unwrap()[2..],
        words.map(|(_, written)| written)
    );
    import.says("`db` needs the variables `DB_TOKEN`, `DB_API_KEY`");
    import.says("`DB_ARGUMENT_3` replaces text of argument 12, after `-p`");
}

#[test]
fn a_value_in_env_is_a_secret_unless_it_is_plainly_a_setting() {
    let mock = MockServer::stdio(script());
    let mut server = entry(&mock);
    server["env"] = json!({
        "TOKEN": "hunter1", "DSN": "hunter2", "ODD": "hunter${3", "FILE": "${file:hunter4}",
        "API_KEY": "${KEY:-hunter5}", "LOG_LEVEL": "debug", "DEBUG": true, "UNSET": null,
    });
    let import = Import::of_file(Project::empty(), json!({ "agent": server }));
    assert_hidden(&import);
    assert_eq!(
        import.map()["sources"]["agent"]["env"],
        json!({
            // `AGENT_TOKEN` is the token of the map's user.
            "TOKEN": "${AGENT_TOKEN_2}", "DSN": "${AGENT_DSN}", "ODD": "${AGENT_ODD}",
            "FILE": "${AGENT_FILE}", "API_KEY": "${KEY}", "LOG_LEVEL": "debug", "DEBUG": "true",
        })
    );
}

#[test]
fn the_program_gets_its_secrets_during_the_import() {
    let mock = MockServer::stdio(script());
    let words = mock.command();
    let project = Project::empty().env("OWN", "hunter2");
    let script = r#"echo "$A $OWN $2" > seen; exec "$0" "$1""#;
    project.write("start.sh", script.replace("$0", &words[0]));
    let flags = ["--env", "A=hunter1", "--env", "OWN", "--"];
    let command = ["sh", "start.sh", &words[1], "--token=hunter3"];
    let import = Import::run(project, &[&flags[..], &command].concat());
    assert_hidden(&import);
    assert_eq!(
        import.project.read("seen"),
        "hunter1 hunter2 --token=hunter3\n"
    );
}

#[test]
fn secrets_in_a_url_and_in_headers_are_sent_and_become_variables() {
    let mock = MockServer::http(script());
    let tail = "/hunter1a2b3c4d5e6f?k=hunter2&tools=all";
    let url = mock.url().replace("://", "://anna:hunter%403@") + tail;
    let flags = ["--name", "crm", "--header", "X-Team: hunter4", &url];
    let import = Import::run(Project::empty(), &flags);
    assert_hidden(&import);
    assert_eq!(
        import.map()["sources"]["crm"],
        json!({
            "mcp": mock.url() + "/${CRM_URL_KEY}?k=${CRM_URL_KEY_2}&tools=all",
            "user": "${CRM_USER}",
            "password": "${CRM_PASSWORD}",
            "headers": { "X-Team": "${CRM_X_TEAM}" },
        })
    );
    let sent = mock.entries("tools/list").remove(0);
    assert_eq!(sent["target"], format!("/mcp{tail}"));
    assert_eq!(sent["headers"]["x-team"], "hunter4");
    assert_eq!(
        sent["headers"]["authorization"],
        "Basic YW5uYTpodW50ZXJAMw=="
    );
}

#[test]
fn a_secret_that_a_server_repeats_is_not_printed() {
    let secret = "hunter1a2b3c4d5e6f";
    let tools = json!([reading("good"), { "name": "leak", "description": secret }]);
    let talker = MockServer::stdio(json!({ "tools": tools }));
    let dead = MockServer::stdio(json!({ "fail_start": format!("wrong key {secret}") }));
    let servers = Value::from_iter([("a", &talker), ("b", &dead)].map(|(name, mock)| {
        let mut server = entry(mock);
        server["args"].as_array_mut().unwrap().push(secret.into());
        (name, server)
    }));
    let import = Import::of_file(Project::empty(), servers);
    import.says("wrong key");
    assert_hidden(&import);
}

#[test]
fn a_reference_or_a_usual_name_does_not_make_a_value_plain() {
    let mock = MockServer::stdio(script());
    let config = r#"{"apiKey":"hunter2!","dir":"${env:TEAM}"}"#;
    let mut server = entry(&mock);
    let words = [
        config,
        "--pw",
        "hunter",
        "--env=A=hunter",
        "-eA=hunter",
        "jdbc:oracle:thin:scott/hunter@db",
    ];
    server["args"]
        .as_array_mut()
        .unwrap()
        .extend(words.map(Value::from));
    server["env"] = json!({
        "CONFIG": config, "DB": "host=${env:TEAM} pw=hunter", "ROOT": "${env:TEAM}/data",
        "POST_PATH": "/services/T0/B0/hunter7Rw2LmZx9Tb4Vc8Nd1Kf6Hs3Jp", "APP_ENV": "a=hunter",
    });
    let remote = MockServer::http(script());
    let headers = json!({ "X-Login": "${env:TEAM}:hunter", "Authorization": "Token ${env:TEAM}" });
    let servers = json!({ "a": server, "b": { "url": remote.url(), "headers": headers } });
    let import = Import::of_file(Project::empty().env("TEAM", "north"), servers);
    assert_hidden(&import);
    let sources = &import.map()["sources"];
    assert_eq!(
        [
            &sources["a"]["env"]["DB"],
            &sources["a"]["env"]["ROOT"],
            &sources["b"]["headers"]["Authorization"]
        ],
        ["host=${TEAM} ${A_DB}", "${TEAM}/data", "Token ${TEAM}"]
    );
    assert_eq!(
        remote.entries("tools/list")[0]["headers"]["x-login"],
        "north:hunter"
    );
}

#[test]
fn a_password_that_is_also_the_scheme_or_the_user_loses_no_tool() {
    let url = "postgres://postgres:postgres@localhost/db";
    let mock = MockServer::stdio(json!({ "tools": [reading("postgres_stats")] }));
    let [mut by_variable, mut by_argument] = [entry(&mock), entry(&mock)];
    by_variable["env"] = json!({ "DATABASE_URL": url });
    by_argument["args"].as_array_mut().unwrap().push(url.into());
    let import = Import::of_file(
        Project::empty(),
        json!({ "a": by_variable, "b": by_argument }),
    );
    assert_eq!(import.codes(), ["a_postgres_stats", "b_postgres_stats"]);
}

#[test]
fn a_definition_with_a_masked_credential_is_skipped_and_its_variable_is_named() {
    let url = "postgres://anna:hunter%40two@db/shop";
    let tools = json!([
        { "name": "bold", "description": "***Careful***" },
        { "name": "words", "description": "Signs in with hunter@two" },
        { "name": "schema", "inputSchema": { "properties": { "hunter_key": {} } } },
        { "name": "get_hunter_key" },
    ]);
    let mock = MockServer::stdio(json!({ "tools": tools }));
    let mut server = entry(&mock);
    server["env"] = json!({ "DB": url, "KEY": "hunter_key" });
    let project = Project::empty().env("A_DB", url).env("A_KEY", "hunter_key");
    let import = Import::of_file(project, json!({ "a": server }));
    assert_hidden(&import);
    assert_eq!(import.codes(), ["a_bold"]);
    import.says("`words` of `a`: its text has a secret of `A_DB`");
    import.says("`schema` of `a`: its text has a secret of `A_KEY`");
    import.has_no_drift();
}

#[test]
fn usual_settings_stay_as_they_are() {
    let mock = MockServer::stdio(script());
    let mut server = entry(&mock);
    let env = json!({
        "DATA": "${TEAM}/My Documents/x", "BASE": "http://127.0.0.1:${TEAM}/v1",
        "DB": "sqlite:///${TEAM}/a.db", "PYTHONPATH": "/x/src:/x/lib", "MODEL": "${MODEL:-small}",
    });
    server["env"] = env.clone();
    let remote = MockServer::http(script());
    let url = remote.url() + "?region=eu-west-1";
    let servers = json!({ "a": server, "b": { "url": url } });
    let import = Import::of_file(Project::empty().env("TEAM", "north"), servers);
    assert_eq!(import.map()["sources"]["a"]["env"], env);
    assert_eq!(import.map()["sources"]["b"]["mcp"], url);
}
