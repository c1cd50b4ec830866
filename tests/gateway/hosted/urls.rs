//! Tests the connection URLs that hosts and other clients hand out.

use super::ask;
use crate::support::{Database, Engine, Project};

/// Returns what the gateway says when it refuses to start with this source.
fn refusal(engine: &str, address: &str) -> String {
    let map = format!("version: 1\nsources:\n  erp:\n    {engine}: ${{DB}}");
    let project = Project::new(&map).env("DB", address);
    let run = project.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(run.status, 1, "{}", run.stderr);
    assert!(
        run.stderr.contains("the source `erp` cannot be used"),
        "{}",
        run.stderr
    );
    run.stderr
}

#[test]
fn a_refused_option_is_named_with_what_to_write() {
    let cases = [
        (
            "connection_limit=5",
            "`connection_limit` is not supported; write `connections`",
        ),
        (
            "pool_timeout=5",
            "`pool_timeout` is not supported; write `timeout`",
        ),
        ("colour=red", "`colour` is not supported; remove it"),
        (
            "sslcrl=list.pem",
            "`sslcrl` is not supported; the TLS options are",
        ),
        ("sslsni=0", "`sslsni` is not supported"),
        ("sslidentity=me.p12", "write `sslcert=FILE&sslkey=FILE`"),
        (
            "sslcert=ca.pem",
            "for the server's authority, write `sslrootcert=FILE`",
        ),
        ("sslkey=me.key", "`sslkey` needs `sslcert=FILE`"),
        ("sslmode=always", "`sslmode` takes disable, prefer, require"),
        ("ssl=maybe", "`ssl` takes true or false"),
        ("connect_timeout=soon", "`connect_timeout` takes"),
        (
            "sslmode=disable&ssl=true",
            "`sslmode` turns TLS off, and `ssl` needs it",
        ),
        (
            "sslmode=disable&sslrootcert=system",
            "and `sslrootcert` needs it",
        ),
    ];
    for engine in ["postgres", "mysql"] {
        for (options, expected) in cases {
            let message = refusal(engine, &format!("{engine}://u:p@127.0.0.1:1/d?{options}"));
            assert!(message.contains(expected), "{options}: {message}");
        }
    }
}

#[test]
fn a_malformed_address_is_reported_without_its_password() {
    let addresses = [
        ("postgres", "postgres://u:hunter2@127.0.0.1:port/d"),
        ("postgres", "hunter2"),
        ("postgres", "postgres://u:a@127.0.0.1?hunter2=c@127.0.0.1/d"),
        ("postgres", "postgres://127.0.0.1/d?password=a&hunter2=c"),
        ("postgres", "postgres://127.0.0.1/d?sslpassword=hunter2"),
        ("postgres", "host=127.0.0.1 password=a hunter2=c"),
        ("postgres", "host=127.0.0.1 password=a hunter2 port=1"),
        ("mysql", "mysql://u:hunter2@127.0.0.1/d?what=1"),
        ("mysql", "mysql://127.0.0.1:1?hunter2@127.0.0.1/d"),
        ("mysql", "mysql://127.0.0.1/d?password=hunter2"),
        ("mysql", "u:hunter2@tcp(127.0.0.1)/d"),
        ("http", "u:hunter2@127.0.0.1"),
    ];
    for (engine, address) in addresses {
        let message = refusal(engine, address);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
#[ignore = "needs the database servers"]
fn the_options_that_hosts_hand_out_are_accepted() {
    let postgres = [
        "sslmode=require&channel_binding=require",
        "pgbouncer=true&schema=public&connect_timeout=15",
        "sslmode=require&supa=base-pooler.x",
        "sslmode=no-verify&application_name=shop",
        "ssl=true&gssencmode=disable&client_encoding=utf8",
    ];
    let mysql = [
        "ssl-mode=REQUIRED",
        "ssl=true&connect_timeout=15",
        "reconnect=true&charset=utf8mb4",
        "useSSL=true&verifyServerCertificate=false",
        "tls=skip-verify&parseTime=true",
        "pool_max=5&stmt_cache_size=0&tcp_keepalive=60000&tcp_nodelay=false",
    ];
    for (engine, cases) in [(Engine::Postgres, &postgres[..]), (Engine::Mysql, &mysql)] {
        let database = Database::new(engine, "");
        for options in cases {
            let address = format!("{}?{options}", database.address_at(database.port));
            let response = ask(Project::empty(), &database, &address, "SELECT 1 AS n");
            assert_eq!(response, r#"{"n":1}"#, "{address}");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn schema_chooses_where_tables_are_found() {
    let database = Database::new(
        Engine::Postgres,
        r#"CREATE SCHEMA "My ""shop\"; CREATE TABLE "My ""shop\".t AS SELECT 1 AS n; CREATE TABLE t AS SELECT 2 AS n"#,
    );
    let address = database.address_at(database.port) + "?schema=My%20%22shop%5C";
    let response = ask(Project::empty(), &database, &address, "SELECT n FROM t");
    assert_eq!(response, r#"{"n":1}"#);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_tls_option_counts_however_the_connection_string_is_written() {
    let database = Database::new(Engine::Postgres, "");
    let port = database.port;
    let query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    for option in [
        " sslmode=disable",
        " sslmode = disable",
        "\nsslmode='disable'",
    ] {
        let words = format!(
            "host=127.0.0.1 port={port} user=tester password='secret' dbname=postgres{option}"
        );
        let response = ask(Project::empty(), &database, &words, query);
        assert_eq!(response, r#"{"ssl":false}"#, "{words}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_at_sign_in_the_path_of_a_certificate_does_not_end_a_password() {
    let database = Database::new(Engine::Postgres, "");
    let address = format!(
        "postgres://127.0.0.1:{}/postgres?user=tester&password=secret&sslmode=disable&sslrootcert=job@127.0.0.1/ca.pem",
        database.port
    );
    let response = ask(Project::empty(), &database, &address, "SELECT 1 AS n");
    assert_eq!(response, r#"{"n":1}"#);
}
