//! Tests `rate` by the times at which the service sees its requests.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::{CALLERS, map, map_over, serve};
use crate::support::{
    Daemon, Database, Engine, Mock, Project, ReceivedRequest, Server, Socket, eventually,
    free_port, respond,
};

const SECOND: Duration = Duration::from_secs(1);

/// A service that notes when each request arrives.
struct Watched {
    mock: Mock,
    arrivals: Arc<Mutex<Vec<(Instant, String)>>>,
}

impl Watched {
    fn new(
        handler: impl Fn(&ReceivedRequest, &mut dyn Socket) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let arrivals = Arc::new(Mutex::new(Vec::new()));
        let noted = arrivals.clone();
        let mock = Mock::new(move |request, socket| {
            let target = request.target.clone();
            noted.lock().unwrap().push((Instant::now(), target));
            handler(request, socket)
        });
        Self { mock, arrivals }
    }

    fn always_ok() -> Self {
        Self::new(|_, socket| respond(socket, 200, "", ""))
    }

    fn targets(&self) -> Vec<String> {
        let arrivals = self.arrivals.lock().unwrap();
        arrivals.iter().map(|(_, target)| target.clone()).collect()
    }

    fn most_within(&self, period: Duration) -> usize {
        let arrivals = self.arrivals.lock().unwrap();
        let count_from = |start: Instant| {
            let times = arrivals.iter().map(|(time, _)| time);
            times
                .filter(|time| (start..start + period).contains(*time))
                .count()
        };
        let counts = arrivals.iter().map(|(start, _)| count_from(*start));
        counts.max().unwrap()
    }
}

/// Each caller calls once, and all do so at the same time.
fn call_as_everyone(servers: &[Server]) {
    thread::scope(|threads| {
        for (number, server) in servers.iter().cycle().take(CALLERS).enumerate() {
            let caller = server.bearer(&format!("u{number}"));
            threads.spawn(move || assert_eq!(caller.get("/items").status, 200));
        }
    });
}

/// Returns how many requests of a greedy caller at `busy` are sent while one call at `other` waits.
fn requests_that_overtake(service: &Watched, busy: &Server, other: &Server) -> usize {
    let _calls: Vec<_> = (0..40)
        .map(|_| busy.begin_request("u0", "GET /items", "", ""))
        .collect();
    eventually("a line", || (service.targets().len() > 1).then_some(()));
    let before = service.targets().len();
    assert_eq!(other.bearer("u1").get("/items?owner=me").status, 200);
    let targets = service.targets();
    targets.iter().position(|it| it.ends_with("me")).unwrap() - before
}

fn replicas(service: &Watched, rate: &str, state: &str) -> [Server; 2] {
    let map = map_over(&service.mock, &format!("rate: {rate}"));
    [(); 2].map(|()| Project::new(&format!("{map}state: {{ {state} }}")).serve())
}

fn in_redis(port: u16) -> String {
    format!("redis: 'redis://127.0.0.1:{port}'")
}

#[test]
fn all_callers_wait_for_one_rate() {
    let service = Watched::always_ok();
    call_as_everyone(&[serve(&service.mock, "rate: 4/s").0]);
    assert_eq!(service.most_within(SECOND), 4);
}

#[test]
#[ignore = "needs Redis"]
fn two_replicas_keep_to_one_rate_through_redis() {
    let redis = Daemon::redis(free_port());
    let service = Watched::always_ok();
    call_as_everyone(&replicas(&service, "2/s", &in_redis(redis.port)));
    assert_eq!(service.most_within(SECOND), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_replicas_keep_to_one_rate_through_the_state_database() {
    let database = Database::new(Engine::Postgres, "SELECT 1");
    let service = Watched::always_ok();
    let state = format!("postgres: '{}'", database.address());
    call_as_everyone(&replicas(&service, "2/s", &state));
    assert_eq!(service.most_within(SECOND), 2);
}

#[test]
fn two_replicas_keep_to_one_rate_through_a_sqlite_state() {
    let service = Watched::always_ok();
    let map = map_over(&service.mock, "rate: 2/s");
    let one = Project::new(&map).serve();
    let state = one.path(".routegate");
    let two = Server::start(Project::new(&map), &["--state", state.to_str().unwrap()]);
    call_as_everyone(&[one, two]);
    assert_eq!(service.most_within(SECOND), 2);
}

#[test]
fn a_command_counts_against_the_rate_of_the_server_beside_it() {
    let mock = Mock::always_ok();
    let (server, caller) = serve(&mock, "rate: 1/h");
    let run = server.run(&["call", "tool"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    caller.get("/items").fails(429, "RATE_LIMITED");
}

#[test]
fn a_high_rate_is_not_counted_in_a_sqlite_state() {
    let mock = Mock::always_ok();
    let stored_windows = |rate: &str| -> i64 {
        let (server, caller) = serve(&mock, &format!("rate: {rate}"));
        assert_eq!(caller.get("/items").status, 200);
        let count = "SELECT count(*) FROM routegate_meta WHERE name LIKE 'pace:%'";
        let state = server.state();
        state.query_row(count, [], |row| row.get(0)).unwrap()
    };
    assert_eq!(["20/s", "21/s"].map(stored_windows), [1, 0]);
}

#[test]
fn a_greedy_caller_does_not_starve_another() {
    let service = Watched::always_ok();
    let (server, _) = serve(&service.mock, "rate: 1/400ms");
    let overtaking = requests_that_overtake(&service, &server, &server);
    assert!(overtaking <= 3, "{overtaking}");
}

#[test]
#[ignore = "needs Redis"]
fn a_busy_replica_does_not_starve_another() {
    let redis = Daemon::redis(free_port());
    let service = Watched::always_ok();
    let [busy, other] = replicas(&service, "2/s", &in_redis(redis.port));
    let overtaking = requests_that_overtake(&service, &busy, &other);
    assert!(overtaking <= 3, "{overtaking}");
}

#[test]
fn a_replica_without_its_redis_keeps_to_the_rate_alone_and_says_so() {
    let service = Watched::always_ok();
    let [replica, _] = replicas(&service, "4/s", &in_redis(free_port()));
    call_as_everyone(std::slice::from_ref(&replica));
    assert_eq!(service.most_within(SECOND), 4);
    replica.wait_for_log("keeps to the rate of `up` alone: Redis cannot be reached");
}

#[test]
#[ignore = "needs Redis"]
fn a_command_that_has_ended_leaves_its_request_counted() {
    let redis = Daemon::redis(free_port());
    let service = Watched::always_ok();
    let [one, two] = replicas(&service, "1/h", &in_redis(redis.port));
    let run = one.run(&["call", "tool"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    two.bearer("u1").get("/items").fails(429, "RATE_LIMITED");
}

#[test]
fn redirects_retries_and_resends_all_count() {
    let count = Mutex::new(0);
    let service = Watched::new(move |_, socket| {
        let mut count = count.lock().unwrap();
        *count += 1;
        match *count {
            1 => respond(socket, 503, "Retry-After: 0\r\n", ""),
            2 => respond(socket, 307, "Location: /items/\r\n", ""),
            3 => Err(io::ErrorKind::BrokenPipe.into()),
            _ => respond(socket, 200, "", ""),
        }
    });
    let (_server, caller) = serve(&service.mock, "rate: 1/300ms, retry: 1");
    assert_eq!(caller.get("/items").status, 200);
    assert_eq!(service.targets().len(), 4);
    assert_eq!(service.most_within(Duration::from_millis(300)), 1);
}

#[test]
fn requests_that_waited_for_a_connection_do_not_arrive_together() {
    let is_first = Mutex::new(true);
    let service = Watched::new(move |_, socket| {
        if std::mem::take(&mut *is_first.lock().unwrap()) {
            thread::sleep(2 * SECOND);
        }
        respond(socket, 200, "", "")
    });
    call_as_everyone(&[serve(&service.mock, "rate: 4/s, connections: 1").0]);
    assert_eq!(service.most_within(SECOND), 4);
}

#[test]
fn a_slow_answer_does_not_keep_its_slot() {
    let service = Watched::new(|_, _| Ok(()));
    let (server, _) = serve(&service.mock, "rate: 1/100ms");
    let _calls = [(); 3].map(|()| server.begin_request("u0", "GET /items", "", ""));
    eventually("every request", || {
        (service.targets().len() == 3).then_some(())
    });
    assert!(!server.log().contains("TIMEOUT"));
}

#[test]
fn a_reload_does_not_refill_the_rate() {
    let mock = Mock::always_ok();
    let (server, caller) = serve(&mock, "rate: 1/h");
    assert_eq!(caller.get("/items").status, 200);
    server.reload_map(&map_over(&mock, "rate: 2/h"));
    let statuses = [(); 2].map(|()| caller.get("/items").status);
    assert_eq!(statuses, [200, 429]);
}

#[test]
fn a_write_with_no_turn_is_told_that_nothing_was_sent_and_when_to_return() {
    let mock = Mock::always_ok();
    let (_server, caller) = serve(&mock, "rate: 1/h");
    caller.get("/items");
    let refused = caller.post("/items", json!({ "n": 1 }));
    let message = refused.fails(429, "RATE_LIMITED");
    assert!(message.ends_with("Nothing was sent."), "{message}");
    let wait: u32 = refused.header("retry-after").unwrap().parse().unwrap();
    assert!((3500..=3600).contains(&wait), "{wait}");
    assert_eq!(mock.take_one().method, "GET");
}

#[test]
fn a_call_that_runs_out_of_time_in_the_line_is_not_sent() {
    let mock = Mock::always_ok();
    let (server, caller) = serve(&mock, "rate: 1/20s");
    caller.get("/items");
    let _waiting = server.begin_request("u1", "GET /items", "", "");
    caller.get("/hurried").fails(429, "RATE_LIMITED");
    assert_eq!(mock.take_one().target, "/items");
}

#[test]
fn callers_who_leave_use_no_slot() {
    let service = Watched::always_ok();
    let (server, caller) = serve(&service.mock, "rate: 1/3s");
    caller.get("/items");
    let calls: Vec<_> = (0..20)
        .map(|_| server.begin_request("u1", "GET /items?owner=gone", "", ""))
        .collect();
    thread::sleep(Duration::from_millis(300));
    drop(calls);
    assert_eq!(caller.get("/items").status, 200);
    assert_eq!(service.targets(), ["/items", "/items"]);
}

#[test]
fn a_failure_to_connect_uses_no_slot() {
    let url = format!("http://127.0.0.1:{}", free_port());
    let server = Project::new(&map(&url, "rate: 1/h")).serve();
    let statuses = [(); 2].map(|()| server.bearer("u0").get("/items").status);
    assert_eq!(statuses, [503, 503]);
}
