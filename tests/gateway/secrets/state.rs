//! Tests the rotation of the passwords in `state`.

use std::process::Command;

use crate::support::{Daemon, Database, Engine, Project, eventually, free_port};

const ROUTES: &str = "
users:
  ann: { token: ann, limits: { rate: 1000/h } }
routes:
  GET /me: { groups: [AUTHENTICATED], respond: { text: me } }
";

fn project(state: &str) -> Project {
    Project::new(&format!("version: 1\nstate: {{ {state} }}{ROUTES}")).with("password", "one\n")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_state_database_is_reached_with_its_new_password() {
    let database = Database::new(Engine::Postgres, "");
    let address = database.address();
    let (_, place) = address.split_once('@').unwrap();
    let role = format!("rotating_{}", std::process::id());
    database.run(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'one'; GRANT ALL ON SCHEMA public TO {role}"
    ));
    let state = format!("postgres: 'postgres://{role}:${{file:password}}@{place}'");
    let server = project(&state).serve();

    database.run(&format!(
        "ALTER ROLE {role} PASSWORD 'p@ss/two';
         SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'"
    ));
    server.reload(|project| project.write("password", "p@ss/two\n"));
    let token = server.run(&["token", "create", "ann"]).stdout;
    let status = server.bearer(token.trim()).get("/me").status;

    drop(server);
    database.run(&format!("DROP OWNED BY {role}; DROP ROLE {role}"));
    assert_eq!(status, 200);
}

#[test]
#[ignore = "needs Redis"]
fn redis_is_reached_with_its_new_password() {
    let redis = Daemon::redis(free_port());
    let port = redis.port.to_string();
    let ask = |password: &str, command: &str| {
        let mut cli = Command::new("redis-cli");
        cli.env("REDISCLI_AUTH", password).args(["-p", &port]);
        String::from_utf8(cli.args(command.split(' ')).output().unwrap().stdout).unwrap()
    };
    ask("", "CONFIG SET requirepass one");
    let state = format!("redis: 'redis://:${{file:password}}@127.0.0.1:{port}'");
    let server = project(&state).serve();

    ask("one", "CONFIG SET requirepass two");
    ask("two", "CLIENT KILL TYPE normal");
    server.reload(|project| project.write("password", "two\n"));
    eventually("a call to be counted in Redis", || {
        server.bearer("ann").get("/me");
        ask("two", "KEYS *").contains("ann").then_some(())
    });
}

#[test]
fn another_server_still_needs_a_restart() {
    let url = |port| format!("redis://:one@127.0.0.1:{port}");
    let server = project("redis: '${file:url}'")
        .with("url", url(free_port()))
        .serve();
    server.reload(|project| project.write("url", url(free_port())));
    server.wait_for_log("restart-needed");
}
