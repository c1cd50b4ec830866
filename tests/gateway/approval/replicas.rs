//! Tests that a request runs once or not at all, whatever replicas do at the same time, and
//! whenever one is killed.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use serde_json::json;

use super::{MAP, NO_ROWS, Shop, ask, decide, pending};
use crate::support::{Client, Engine, Mock, Server, eventually, respond, signal};

on_both_engines!(
    of_two_approvers_at_once_only_one_decides,
    the_same_call_on_two_replicas_makes_one_request,
    one_callers_waiting_requests_are_bounded,
    a_killed_gateway_loses_no_request_and_runs_none_twice,
);

const RACES: i64 = 200;
const MAX_WAITING: i64 = 250;

fn at_once<T: Send>(sides: [&(dyn Fn() -> T + Sync); 2]) -> [T; 2] {
    let start = &Barrier::new(2);
    thread::scope(|scope| {
        let threads = sides.map(|side| {
            scope.spawn(move || {
                start.wait();
                side()
            })
        });
        threads.map(|thread| thread.join().unwrap())
    })
}

fn of_two_approvers_at_once_only_one_decides(engine: Engine) {
    let shop = Shop::on(engine);
    let replica = shop.replica();
    let (max, meg) = (shop.user("max"), replica.bearer("meg"));
    let mut made = Vec::new();
    for amount in 100..100 + RACES {
        let id = shop.ask(amount);
        let second = if amount % 4 == 0 { "reject" } else { "approve" };
        let [one, other] = at_once([&|| decide(&max, &id, "approve").json(), &|| {
            decide(&meg, &id, second).json()
        }]);
        let ended = shop.request("ann", &id);
        assert_eq!(
            [&one["decided_by"], &other["decided_by"]],
            [&ended["decided_by"]; 2]
        );
        if second == "reject" && ended["decided_by"] == "meg" {
            assert_eq!(ended["status"], "rejected");
        } else {
            assert_eq!(ended["status"], "done");
            made.push(amount.to_string());
        }
    }
    assert_eq!(shop.refunds(), made);
}

fn the_same_call_on_two_replicas_makes_one_request(engine: Engine) {
    let shop = Shop::on(engine);
    let replica = shop.replica();
    for amount in 100..120 {
        let [one, other] = at_once([&|| ask(&shop.user("ann"), amount), &|| {
            ask(&replica.bearer("ann"), amount)
        }]);
        assert_eq!(one, other);
    }
    assert_eq!(shop.waiting("max").len(), 20);
}

fn one_callers_waiting_requests_are_bounded(engine: Engine) {
    let shop = Shop::on(engine);
    let replica = shop.replica();
    let (here, there) = (shop.user("ann"), replica.bearer("ann"));
    let first = ask(&here, 100);
    for amount in 1..MAX_WAITING - 1 {
        ask(&here, 100 + amount);
    }
    let refund =
        |client: &Client, amount: i64| client.post("/refunds", json!({ "amount": amount })).status;
    let mut last_two = at_once([&|| refund(&here, 50), &|| refund(&there, 60)]);
    last_two.sort_unstable();
    assert_eq!(last_two, [202, 429]);
    assert_eq!(ask(&here, 100), first);
    assert_eq!(refund(&shop.user("bob"), 70), 202);
    shop.approve(&first);
    assert_eq!(refund(&here, 70), 202);
    // Requests of a route that is gone stop counting.
    shop.edit("POST /refunds", "POST /returns");
    pending(here.post("/returns", json!({ "amount": 80 })));
}

/// A bank that answers each request only when the sender lets it.
fn slow_bank() -> (Mock, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Arc::new(Mutex::new(released));
    let bank = Mock::new(move |_, socket| {
        let _ = released.lock().unwrap().recv();
        respond(socket, 200, "Content-Type: application/json\r\n", "{}")
    });
    (bank, release)
}

fn ask_to_pay(shop: &Shop, id: i64) -> String {
    pending(shop.user("ann").post("/payments", json!({ "id": id })))
}

/// Sends an approval, and does not wait for its response.
fn begin_approval(server: &Server, id: &str) {
    let (max, path) = (server.bearer("max"), format!("/requests/{id}/approve"));
    thread::spawn(move || max.try_send("POST", &path, "").is_ok());
}

fn wait_for_status(shop: &Shop, id: &str, status: &str) {
    eventually(status, || {
        (shop.request("ann", id)["status"] == status).then_some(())
    });
}

fn wait_for_payment(shop: &Shop) {
    eventually("the payment", || shop.bank.take().pop());
}

fn a_killed_gateway_loses_no_request_and_runs_none_twice(engine: Engine) {
    let (bank, release) = slow_bank();
    let shop = Shop::new(engine, MAP, bank, |project| project);

    let replica = shop.replica();
    let waiting = ask(&replica.bearer("ann"), 50);
    let ended = ask(&replica.bearer("ann"), 60);
    decide(&replica.bearer("max"), &ended, "approve");
    signal(&replica.process, "-KILL");

    // The call is made, and the state refuses to store that.
    let replica = shop.replica();
    let unsaved = shop.ask(70);
    shop.change_state(&refuse_status(engine, "done"));
    begin_approval(&replica, &unsaved);
    eventually("the refund", || (shop.refunds().len() == 2).then_some(()));
    signal(&replica.process, "-KILL");

    // The request is running, and its call has not reached its source.
    let replica = shop.replica();
    let unsent = shop.ask(80);
    let lock = (engine == Engine::Sqlite)
        .then(|| rusqlite::Connection::open(shop.database.address()).unwrap());
    match &lock {
        Some(connection) => connection.execute_batch("BEGIN IMMEDIATE").unwrap(),
        None => drop(shop.database.run(STALL_REFUNDS)),
    }
    begin_approval(&replica, &unsent);
    wait_for_status(&shop, &unsent, "running");
    signal(&replica.process, "-KILL");
    drop((replica, lock));

    let replica = shop.replica();
    let sent = ask_to_pay(&shop, 1);
    begin_approval(&replica, &sent);
    wait_for_payment(&shop);
    assert_eq!(ask_to_pay(&shop, 1), sent);
    signal(&replica.process, "-KILL");
    drop((replica, release));

    // This moves the leases back by their length, instead of waiting for it.
    shop.change_state(
        "UPDATE routegate_requests SET ends = ends - 8000000 WHERE status = 'running'",
    );
    for id in [&unsaved, &unsent, &sent] {
        wait_for_status(&shop, id, "unknown");
        let request = shop.approve(id);
        assert_eq!(request["status"], "unknown");
        assert!(
            request["error"].to_string().contains("may have been made"),
            "{request}"
        );
    }
    shop.change_state(match engine {
        Engine::Sqlite => "DROP TRIGGER refuse",
        _ => "ALTER TABLE routegate_requests DROP CONSTRAINT refuse",
    });
    assert_eq!(shop.approve(&ended)["status"], "done");
    assert_eq!(shop.approve(&waiting)["status"], "done");
    assert_eq!(shop.refunds(), ["50", "60", "70"]);
    assert_eq!(shop.bank.take().len(), 0);
}

const STALL_REFUNDS: &str = "
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN NEW; END';
CREATE TRIGGER stall BEFORE INSERT ON refunds FOR EACH ROW WHEN (NEW.amount = 80) EXECUTE FUNCTION stall()";

fn refuse_status(engine: Engine, status: &str) -> String {
    match engine {
        Engine::Sqlite => format!(
            "CREATE TRIGGER refuse BEFORE UPDATE ON routegate_requests WHEN NEW.status = '{status}' \
             BEGIN SELECT RAISE(ABORT, 'refused'); END"
        ),
        _ => format!(
            "ALTER TABLE routegate_requests ADD CONSTRAINT refuse CHECK (status <> '{status}') NOT VALID"
        ),
    }
}

#[test]
fn a_request_that_cannot_be_marked_as_running_is_not_run() {
    let shop = Shop::open();
    let id = shop.ask(50);
    shop.change_state(&refuse_status(Engine::Sqlite, "running"));
    decide(&shop.user("max"), &id, "approve").fails(503, "SOURCE_UNAVAILABLE");
    assert_eq!(shop.refunds(), NO_ROWS);
    shop.change_state("DROP TRIGGER refuse");
    assert_eq!(shop.approve(&id)["status"], "done");
}

#[test]
fn a_call_runs_to_its_end_when_its_approver_leaves() {
    let (bank, release) = slow_bank();
    let shop = Shop::new(Engine::Sqlite, MAP, bank, |project| project);
    let id = ask_to_pay(&shop, 1);
    let mut stream = std::net::TcpStream::connect(&shop.server.address).unwrap();
    let head = format!(
        "POST /api/requests/{id}/approve HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer max\r\n\r\n"
    );
    std::io::Write::write_all(&mut stream, head.as_bytes()).unwrap();
    wait_for_payment(&shop);
    drop(stream);
    shop.server.wait_for_log("ABANDONED");
    release.send(()).unwrap();
    wait_for_status(&shop, &id, "done");
}

#[test]
fn a_long_call_keeps_its_request_running() {
    let (bank, _release) = slow_bank();
    let shop = Shop::new(Engine::Sqlite, MAP, bank, |project| project);
    let id = ask_to_pay(&shop, 1);
    begin_approval(&shop.server, &id);
    wait_for_payment(&shop);
    shop.change_state("UPDATE routegate_requests SET ends = created");
    wait_for_status(&shop, &id, "running");
}

#[test]
fn a_write_with_no_answer_ends_as_unknown() {
    let bank = Mock::new(|_, _| Err(std::io::ErrorKind::ConnectionAborted.into()));
    let shop = Shop::new(Engine::Sqlite, MAP, bank, |project| project);
    assert_eq!(shop.approve(&ask_to_pay(&shop, 1))["status"], "unknown");
}
