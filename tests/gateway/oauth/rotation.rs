//! Tests that a rotated refresh token is never lost. The provider revokes the grant if a spent one
//! is sent, so any loss shows as a failed call.

use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::json;

use super::provider::Provider;
use super::{REFRESHING, agent, map, read};
use crate::support::{Database, Engine, Project, Server, eventually, free_port, own_file, signal};

on_both_engines!(
    a_rotated_token_survives_a_kill,
    a_rotated_token_waits_for_a_store_that_is_away,
    a_killed_holder_of_the_lease_is_replaced,
    a_slow_holder_keeps_the_lease,
);

/// This is longer than it takes to take over the lease of a silent holder.
const LONG_SILENCE: Duration = Duration::from_secs(6);

struct Setup {
    provider: Provider,
    project: Project,
    /// This is `None` on SQLite, where the state is in the project's folder.
    state: Option<Database>,
}

impl Setup {
    fn new(engine: Engine) -> Self {
        let provider = Provider::start();
        let state = (engine == Engine::Postgres).then(|| Database::new(engine, ""));
        let address = state.as_ref().map(Database::address).unwrap_or_default();
        Self {
            project: provider.project(REFRESHING).env("STATE", &address),
            provider,
            state,
        }
    }

    fn serve(&self) -> Server {
        self.project.clone().serve()
    }

    /// Starts a renewal whose answer is held back, and whose caller has timed out.
    fn stall_renewal(&self, server: &Server) {
        self.provider.state().is_stalled = true;
        assert_eq!(agent(server).get("/hasty").status, 503);
        self.provider.wait_for_token_requests(1);
    }

    fn release_renewal(&self) {
        self.provider.state().is_stalled = false;
    }

    fn change_state(&self, script: &str) {
        match &self.state {
            Some(database) => drop(database.run(script)),
            None => self.project.state().execute_batch(script).unwrap(),
        }
    }

    #[track_caller]
    fn assert_can_renew(&self, server: &Server) {
        self.provider.expire_token();
        assert_eq!(read(server), 200);
    }
}

fn a_rotated_token_survives_a_kill(engine: Engine) {
    let setup = Setup::new(engine);
    for _ in 0..3 {
        setup.assert_can_renew(&setup.serve());
    }
    assert_eq!(setup.provider.token_requests(), 3);
}

fn a_rotated_token_waits_for_a_store_that_is_away(engine: Engine) {
    let setup = Setup::new(engine);
    let [other, holder] = [setup.serve(), setup.serve()];
    setup.stall_renewal(&holder);
    setup.change_state("ALTER TABLE routegate_oauth RENAME TO away");
    setup.release_renewal();
    holder.wait_for_log("waits in memory for the state store");
    assert_eq!([read(&holder), read(&other)], [200, 503]);
    sleep(LONG_SILENCE);
    setup.change_state("ALTER TABLE away RENAME TO routegate_oauth");
    setup.assert_can_renew(&other);
}

fn a_killed_holder_of_the_lease_is_replaced(engine: Engine) {
    let setup = Setup::new(engine);
    setup.provider.state().rotates = false;
    let [other, holder] = [setup.serve(), setup.serve()];
    setup.stall_renewal(&holder);
    drop(holder);
    setup.release_renewal();
    assert_eq!(read(&other), 200);
}

fn a_slow_holder_keeps_the_lease(engine: Engine) {
    let setup = Setup::new(engine);
    let [other, holder] = [setup.serve(), setup.serve()];
    setup.stall_renewal(&holder);
    scope(|threads| {
        let waiting = threads.spawn(|| read(&other));
        sleep(LONG_SILENCE);
        setup.release_renewal();
        assert_eq!(waiting.join().unwrap(), 200);
    });
    assert_eq!(setup.provider.token_requests(), 1);
}

#[test]
fn a_locked_store_does_not_cost_the_holder_its_token() {
    let setup = Setup::new(Engine::Sqlite);
    let [other, holder] = [setup.serve(), setup.serve()];
    setup.stall_renewal(&holder);
    let lock = setup.project.state();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    setup.release_renewal();
    scope(|threads| {
        let waiting = threads.spawn(|| read(&other));
        sleep(LONG_SILENCE);
        drop(lock);
        waiting.join().unwrap();
    });
    setup.assert_can_renew(&other);
}

#[test]
fn a_renewal_outlives_a_caller_that_disconnects() {
    let setup = Setup::new(Engine::Sqlite);
    let server = setup.serve();
    setup.provider.state().is_stalled = true;
    let caller = server.begin_request("agent", "GET /items", "", "");
    setup.provider.wait_for_token_requests(1);
    drop(caller);
    server.wait_for_journal(1);
    setup.release_renewal();
    assert_eq!(read(&server), 200);
    assert_eq!(setup.provider.token_requests(), 1);
}

#[test]
fn a_server_that_is_stopping_ends_its_renewal() {
    let setup = Setup::new(Engine::Sqlite);
    let mut server = setup.serve();
    setup.stall_renewal(&server);
    signal(&server.process, "-TERM");
    sleep(Duration::from_secs(2));
    setup.release_renewal();
    server.process.wait().unwrap();
    setup.assert_can_renew(&setup.serve());
}

#[test]
fn a_command_that_is_interrupted_ends_its_renewal() {
    let setup = Setup::new(Engine::Sqlite);
    setup.provider.state().is_stalled = true;
    let arguments = ["call", "add_item", "{}", "--as", "agent"];
    let mut command = setup.project.command(&arguments).spawn().unwrap();
    setup.provider.wait_for_token_requests(1);
    signal(&command, "-TERM");
    sleep(Duration::from_secs(1));
    setup.release_renewal();
    assert_eq!(command.wait().unwrap().code(), Some(1));
    assert_eq!(setup.provider.api.take().len(), 0);
    setup.assert_can_renew(&setup.serve());
}

#[test]
fn a_rotated_token_is_kept_from_an_answer_that_has_no_access_token() {
    let setup = Setup::new(Engine::Sqlite);
    setup.provider.state().fields = json!({ "access_token": null });
    assert_eq!(read(&setup.serve()), 503);
    setup.provider.state().fields = json!({});
    setup.assert_can_renew(&setup.serve());
}

#[test]
fn an_answer_with_no_refresh_token_leaves_the_last_one_in_use() {
    let setup = Setup::new(Engine::Sqlite);
    let server = setup.serve();
    setup.assert_can_renew(&server);
    setup.provider.state().rotates = false;
    setup.assert_can_renew(&server);
    setup.assert_can_renew(&server);
}

#[test]
fn another_client_secret_and_source_name_lose_nothing() {
    let setup = Setup::new(Engine::Sqlite);
    setup.assert_can_renew(&setup.serve());
    let renamed = map(REFRESHING).replace("crm:", "sales:");
    let project = setup.project.clone().with("routes.yaml", renamed);
    setup.assert_can_renew(&project.env("SECRET", "another").serve());
}

#[test]
fn a_newly_configured_refresh_token_starts_a_new_grant() {
    let setup = Setup::new(Engine::Sqlite);
    let keys = "client_id: gateway, refresh_token: '${file:refresh}'";
    setup.project.write("refresh", super::FIRST_REFRESH_TOKEN);
    setup.project.write("routes.yaml", map(keys));
    let server = setup.serve();
    setup.assert_can_renew(&server);

    setup.provider.state().refresh_token = Some("granted-again".into());
    setup.provider.expire_token();
    assert_eq!(read(&server), 503);
    server.wait_for_log("give the source a new `refresh_token`");
    setup.provider.state().refresh_token = Some("granted-again".into());
    server.reload(|project| project.write("refresh", "granted-again\n"));
    assert_eq!(read(&server), 200);
}

#[test]
fn no_refresh_token_is_spent_while_the_store_is_away() {
    let provider = Provider::start();
    let state = format!("postgres://tester@127.0.0.1:{}/none", free_port());
    let server = provider.project(REFRESHING).env("STATE", &state).serve();
    assert_eq!(read(&server), 503);
    assert_eq!(provider.token_requests(), 0);
    server.wait_for_log("the state store, which keeps the refresh token, is unavailable");
}

#[test]
fn only_the_records_of_client_credentials_are_ever_deleted() {
    let setup = Setup::new(Engine::Sqlite);
    read(&setup.serve());
    setup.project.write("routes.yaml", map(super::CLIENT));
    read(&setup.serve());
    setup.change_state("UPDATE routegate_oauth SET keep_until = keep_until / 2");
    setup.project.write("routes.yaml", map(REFRESHING));
    let server = setup.serve();
    let count = "SELECT count(*) FROM routegate_oauth";
    eventually("the pruning", || {
        let records = server.state().query_row(count, [], |row| row.get(0));
        (records == Ok(1)).then_some(())
    });
    setup.assert_can_renew(&server);
}

#[test]
fn a_token_that_was_stored_in_format_4_is_found() {
    let setup = Setup::new(Engine::Sqlite);
    let server = setup.serve();
    setup.change_state(&own_file("tests/state/oauth_4.sql"));
    setup.provider.state().refresh_token = Some("recorded".into());
    assert_eq!(read(&server), 200);
}
