//! Tests how the gateway gets a session on a server, and what it leaves there.

use std::thread;

use serde_json::json;

use crate::support::{Database, Engine, PrivateServer, Project, Server, eventually, free_port};

fn serve(source: &str, routes: &str) -> Server {
    Project::new(&format!(
        "version: 1\nsources: {{ db: {source} }}\nroutes:{routes}"
    ))
    .serve()
}

fn status_of_a_read(address: &str) -> u16 {
    let source = format!("{{ postgres: '{address}' }}");
    let server = serve(
        &source,
        "\n  GET /one: { public: true, sql: { query: SELECT 1 } }",
    );
    server.anonymous().get("/one").status
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_wait_for_a_connection_when_a_role_has_few() {
    let database = Database::new(Engine::Postgres, "");
    let role = &database.name;
    database.run(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'secret' CONNECTION LIMIT 5"
    ));
    let address = database.address_at(database.port).replace("tester", role);
    let users = (0..10).map(|number| format!("\n  u{number}: {{ token: t{number} }}"));
    let routes = "\n  GET /slow: { groups: [AUTHENTICATED], sql: { query: SELECT pg_sleep(0.2) } }";
    let server = serve(
        &format!("{{ postgres: '{address}', connections: 5 }}"),
        &format!("{routes}\nusers:{}", users.collect::<String>()),
    );
    let statuses: Vec<_> = thread::scope(|threads| {
        let call = |number| {
            let caller = server.bearer(&format!("t{number}"));
            threads.spawn(move || caller.get("/slow").status)
        };
        let calls: Vec<_> = (0..10).map(call).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!(statuses, [200; 10]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_may_not_release_locks_can_still_read() {
    let database = Database::new(Engine::Postgres, "");
    let role = &database.name;
    database.run(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'secret';
        REVOKE EXECUTE ON FUNCTION pg_advisory_unlock_all() FROM PUBLIC"
    ));
    let address = database.address_at(database.port).replace("tester", role);
    assert_eq!(status_of_a_read(&address), 200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn concurrent_reads_of_enums_and_domains_all_succeed() {
    const TABLES: usize = 12;
    let table = |n| {
        format!(
            "CREATE TYPE e{n} AS ENUM ('v{n}'); CREATE DOMAIN d{n} AS bigint;
            CREATE TABLE t{n} AS SELECT 'v{n}'::e{n} AS e, ARRAY[9007199254740993]::d{n}[] AS d;"
        )
    };
    let database = Database::new(
        Engine::Postgres,
        &(0..TABLES).map(table).collect::<String>(),
    );
    let route = |n| {
        format!(
            "\n  GET /t{n}: {{ public: true, sql: {{ query: 'SELECT t.* FROM t{n} t, pg_sleep(0.02)' }} }}"
        )
    };
    let (server, _) = database.serve(&(0..TABLES).map(route).collect::<String>());
    thread::scope(|threads| {
        for first in 0..4 {
            let client = server.anonymous();
            threads.spawn(move || {
                for n in (0..TABLES).map(|step| (first * 3 + step) % TABLES) {
                    let row = json!({ "e": format!("v{n}"), "d": ["9007199254740993"] });
                    assert_eq!(client.get(&format!("/t{n}")).json()["rows"], json!([row]));
                }
            });
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_kind_of_call_leaves_a_lock_of_its_session() {
    let script = "CREATE TABLE once (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)";
    let database = Database::new(Engine::Postgres, script);
    let (_server, agent) = database.serve(
        "
  GET /read: { public: true, params: { n: integer }, sql: { query: [SELECT pg_advisory_lock(7), 'SELECT 1 / :n'] } }
  POST /write: { public: true, params: { n: integer }, sql: { query: [SELECT pg_advisory_lock(7), 'INSERT INTO once VALUES (1 / :n)'] } }",
    );
    let locks = "pg_locks WHERE locktype = 'advisory' \
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    let check = |status: u16, expected: u16| {
        assert_eq!(status, expected);
        eventually("no lock", || (database.count(locks) == 0).then_some(()));
    };
    check(agent.get("/read?n=1").status, 200);
    check(agent.get("/read?n=0").status, 400);
    check(agent.post("/write", json!({ "n": 1 })).status, 200);
    check(agent.post("/write", json!({ "n": 0 })).status, 400);
    // This one fails at its commit.
    check(agent.post("/write", json!({ "n": 1 })).status, 409);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_gets_a_new_connection_when_the_server_has_closed_the_idle_one() {
    let database = Database::new(Engine::Postgres, "CREATE TABLE t (n int)");
    let source = format!("{{ postgres: '{}' }}", database.address_at(database.port));
    let routes = "
  GET /t: { public: true, sql: { query: SELECT count(*) AS n FROM t, result: row } }
  POST /t: { public: true, sql: { query: INSERT INTO t VALUES (1) } }";
    let server = serve(&source, routes);
    let close_sessions = || {
        database.run(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity \
            WHERE datname = current_database() AND pid <> pg_backend_pid()",
        )
    };
    for count in 1..=2 {
        close_sessions();
        assert_eq!(server.anonymous().post("/t", json!({})).status, 200);
        close_sessions();
        assert_eq!(server.anonymous().get("/t").json()["n"], count);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_first_host_that_fits_the_url_is_used() {
    let database = Database::new(Engine::Postgres, "");
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", free_port(), database.port);
    let address = format!("postgres://tester:secret@{hosts}/{}", database.name);
    for (options, status) in [
        ("", 200),
        (
            "?load_balance_hosts=random&connect_timeout=3&keepalives_idle=30",
            200,
        ),
        ("?target_session_attrs=read-write", 200),
        ("?target_session_attrs=read-only", 503),
        ("?channel_binding=require", 200),
        ("?channel_binding=require&sslmode=disable", 503),
    ] {
        assert_eq!(
            status_of_a_read(&format!("{address}{options}")),
            status,
            "{options}"
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn each_way_of_asking_for_a_password_works_and_refuses_a_wrong_one() {
    let roles = "SET password_encryption = md5; CREATE ROLE hashed LOGIN PASSWORD 'secret';
        CREATE ROLE plain LOGIN PASSWORD 'secret'; CREATE ROLE trusted LOGIN;";
    let (private_server, database) = PrivateServer::new(Engine::Postgres, roles);
    let rules = "host all hashed all md5\nhost all plain all password\nlocal all trusted trust\n\
        host all all all scram-sha-256\n";
    private_server
        .folder
        .write("server/data/pg_hba.conf", rules);
    assert!(private_server.control("stop") && private_server.control("start"));

    let address = database.address_at(database.port);
    for role in ["tester", "hashed", "plain"] {
        let address = address.replace("tester", role);
        assert_eq!(status_of_a_read(&address), 200, "{role}");
        assert_eq!(
            status_of_a_read(&address.replace("secret", "wrong")),
            503,
            "{role}"
        );
    }
    let unbound = address.replace("tester", "plain") + "?channel_binding=require";
    assert_eq!(status_of_a_read(&unbound), 503);
    let folder = private_server.folder.path("server");
    let port = database.port;
    let local = format!(
        "host={} port={port} user=trusted dbname=postgres",
        folder.display()
    );
    assert_eq!(status_of_a_read(&local), 200);
}
