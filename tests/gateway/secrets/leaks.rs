//! Sends a marked secret of every kind through everything that the gateway shows.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use crate::support::{Mock, Project, ReceivedRequest, Server, Socket, free_port, respond};

const MARK: &str = "S3CR3T";
const VARIABLES: [&str; 12] = [
    "SIGN_IN",
    "OWN_HEADER",
    "OWN_QUERY",
    "OWN_PASSWORD",
    "PATH_KEY",
    "QUERY_KEY",
    "VARIABLE",
    "PASSWORD",
    "ACCOUNT",
    "CLIENT_SECRET",
    "REFRESH_TOKEN",
    "PROXY_PASSWORD",
];
const SOURCES: [&str; 8] = [
    "shared",
    "own",
    "client",
    "grant",
    "denied",
    "proxied",
    "tunnelled",
    "down",
];
/// The ways in which the service answers. Each is the last segment of a path.
const ANSWERS: [&str; 9] = [
    "status-400",
    "status-401",
    "status-429",
    "status-500",
    "error-in-200",
    "redirect-away",
    "redirect-to-400",
    "redirect-to-itself",
    "not-http",
];

/// A secret has signs that each encoding writes in its own way.
fn secret(name: &str) -> String {
    format!("{name}+{MARK}=\"é<&")
}

/// Returns the request as text, with its Basic credentials decoded too.
fn echo(request: &ReceivedRequest) -> String {
    let mut text = format!("{} {}", request.target, request.text());
    for (name, value) in &request.headers {
        text += &format!(" {name}: {value}");
        if let Some(encoded) = value.strip_prefix("Basic ") {
            text += &String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        }
    }
    text
}

fn answer(request: &ReceivedRequest, socket: &mut dyn Socket) -> io::Result<()> {
    const JSON: &str = "Content-Type: application/json\r\n";
    let echo = echo(request);
    let encoded: String = byte_serialize(echo.as_bytes()).collect();
    let mut redirect = |to: &str| respond(socket, 307, &format!("Location: {to}\r\n"), &echo);
    let path = request.target.split('?').next().unwrap();
    match path.rsplit('/').next().unwrap() {
        "token" => {
            let tokens = json!({
                "access_token": format!("access-{MARK}+/="),
                "refresh_token": format!("rotated-{MARK}+/="),
                "token_type": "Bearer",
                "expires_in": 3600,
            });
            respond(socket, 200, JSON, tokens.to_string())
        }
        "redirect-away" => redirect(&format!("https://login.invalid/?from={encoded}")),
        "redirect-to-400" => redirect("status-400"),
        "redirect-to-itself" => redirect(&request.target),
        "link-here" | "link-away" => {
            let host = if path.ends_with("away") {
                "https://other.invalid"
            } else {
                ""
            };
            let link = format!(
                "{JSON}Link: <{host}{}&page=2>; rel=next\r\n",
                request.target
            );
            respond(socket, 200, &link, "[1]")
        }
        "not-http" => socket.write_all(format!("{echo}\r\n\r\n").as_bytes()),
        "error-in-200" => {
            let headers = format!("{JSON}Location: /?from={encoded}\r\n");
            respond(socket, 200, &headers, json!({ "error": echo }).to_string())
        }
        "status-400" => {
            let body = json!({ "error_description": echo });
            respond(socket, 400, JSON, body.to_string())
        }
        "status-401" => respond(socket, 401, "", html_escaped(&echo)),
        "status-429" => respond(socket, 429, "Retry-After: 0\r\n", encoded),
        _ => respond(socket, 500, "", echo),
    }
}

fn html_escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}

/// Gives each source a reading and a writing route, which are tools too.
fn map(service: &Mock) -> String {
    let mut map = include_str!("leaks.yaml")
        .replace("ADDRESS", &service.address.to_string())
        .replace("CLOSED", &format!("127.0.0.1:{}", free_port()));
    for source in SOURCES {
        let account = if source == "shared" { "/{account}" } else { "" };
        for method in ["GET", "POST"] {
            map += &format!(
                "  {method} /{source}/{{answer}}:
    type: mcp
    groups: [ADMINS]
    params: {{ answer: {{ type: string, description: The answer to get }} }}
    mcp: {{ code: {method}_{source}, description: Gets the answer that it asks for }}
    http: {{ source: {source}, path: '{account}/{{answer}}' }}\n"
            );
        }
    }
    map
}

fn project(map: &str) -> Project {
    let project = Project::new(map)
        .with("token", format!("token-{MARK}\n"))
        .with("key", secret("key"))
        .with("own-path", format!("17/{}", secret("path")));
    VARIABLES.iter().fold(project, |project, name| {
        project.env(name, &secret(&name.to_lowercase()))
    })
}

/// Everything that was shown, with where it was shown.
#[derive(Default)]
struct Shown(Vec<(String, String)>);

impl Shown {
    fn add(&mut self, place: impl Into<String>, text: impl Into<String>) {
        self.0.push((place.into(), text.into()));
    }

    fn run(&mut self, project: &Project, command: &[&str]) {
        let run = project.run(command);
        assert_ne!(run.status, 2, "{command:?} is no command: {}", run.stderr);
        self.add(command.join(" "), run.stdout + &run.stderr);
    }

    fn calls(&mut self, server: &Server) {
        let ann = server.bearer(&format!("token-{MARK}"));
        for source in SOURCES {
            for answer in ANSWERS {
                let path = format!("/{source}/{answer}");
                let keyed = ann.header("Idempotency-Key", &path);
                for response in [ann.get(&path), keyed.post(&path, json!({}))] {
                    assert!(response.status >= 400, "{path}: {response:?}");
                    self.add(&path, format!("{:?} {}", response.headers, response.text));
                }
                let result = ann.call(&format!("GET_{source}"), json!({ "answer": answer }));
                self.add(format!("the tool of {path}"), result.0.to_string());
            }
        }
        for (path, status) in [("/pages/link-here", 200), ("/pages/link-away", 502)] {
            let response = ann.get(path);
            assert_eq!(response.status, status, "{path}: {}", response.text);
            self.add(path, response.text);
        }
        for path in ["/database", "/openapi.json", "/metrics", "/up", "/up/mcp"] {
            self.add(path, ann.get(path).text);
        }
        self.add("the tools", json!(ann.tools()).to_string());
    }

    fn console(&mut self, server: &Server) {
        let ann = server.basic("ann", &secret("sign_in"));
        let mut task = |task: &str, values| {
            let response = ann.post(&format!("/console/api/{task}"), values);
            self.add(format!("the console's {task}"), &response.text);
            response.status
        };
        for source in SOURCES {
            let route = format!("POST /{source}/{{answer}}");
            let values = json!({ "route": route, "arguments": { "answer": "status-400" } });
            assert_eq!(task("call", values), 200, "{source}");
        }
        for name in [
            "overview",
            "catalogue",
            "journal",
            "journal_csv",
            "activity",
            "sources",
            "edits",
            "rights",
            "tokens",
        ] {
            assert_eq!(task(name, json!({})), 200, "{name}");
        }
    }

    fn commands(&mut self, project: &Project) {
        for source in SOURCES {
            let tool = format!("POST_{source}");
            let call = ["call", &tool, r#"{"answer":"status-500"}"#, "--as", "ann"];
            self.run(project, &call);
            self.run(project, &[&call[..], &["--dry-run"]].concat());
        }
        for command in [
            "lint --connect",
            "rights",
            "tools --as ann",
            "diff old.yaml routes.yaml",
            "export openapi",
            "export map",
            "journal --json",
        ] {
            self.run(project, &command.split(' ').collect::<Vec<_>>());
        }
    }

    fn files(&mut self, server: &Server) {
        let state = glob::glob(&server.path(".routegate/*").to_string_lossy()).unwrap();
        let logs = ["stdout.log", "stderr.log"].map(|name| server.path(name));
        for path in state.map(Result::unwrap).chain(logs) {
            let bytes = std::fs::read(&path).unwrap();
            self.add(path.to_string_lossy(), String::from_utf8_lossy(&bytes));
        }
    }

    /// Returns the surroundings of each of `needles` that was shown.
    fn find(&self, needles: &[String]) -> Vec<String> {
        let mut found = Vec::new();
        for (place, text) in &self.0 {
            let hits = needles.iter().filter_map(|needle| text.find(needle));
            found.extend(hits.map(|at| {
                let start = text.floor_char_boundary(at.saturating_sub(60));
                format!(
                    "{place}: {}",
                    &text[start..text.floor_char_boundary(at + 40)]
                )
            }));
        }
        found
    }
}

#[test]
fn no_secret_is_shown_anywhere() {
    let service = Mock::new(answer);
    let map = map(&service);
    let old_map = map
        .replace("${file:", "${file:old-")
        .replace("_KEY}", "_OLD}");
    let server = project(&map).with("old.yaml", old_map).serve();

    let mut shown = Shown::default();
    shown.calls(&server);
    server.reload(|project| project.write("key", secret("rotated")));
    server.refuse_reload(|project| project.write("routes.yaml", format!("{map}  GET /x: [")));
    shown.console(&server);
    server.reload_map(&map);
    shown.commands(&server);
    shown.files(&server);

    let requests = service.take();
    let sent: String = requests.iter().map(echo).collect();
    let others = ["key", "rotated", "path", "access"].map(String::from);
    for name in VARIABLES[1..]
        .iter()
        .map(|name| name.to_lowercase())
        .chain(others)
    {
        let was_sent = ["+", "%2B", "-"].map(|sign| sent.contains(&format!("{name}{sign}{MARK}")));
        assert!(was_sent.contains(&true), "the service never got `{name}`");
    }
    assert_ne!(shown.find(&["x-own: ***".into()]), [""; 0]);

    let headers = requests.iter().flat_map(|request| &request.headers);
    let basic = headers.filter_map(|(_, value)| value.strip_prefix("Basic "));
    let mut needles: Vec<_> = basic.map(|encoded| encoded[..24].into()).collect();
    needles.push(MARK.into());
    needles.sort_unstable();
    needles.dedup();
    let leaks = shown.find(&needles);
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}
