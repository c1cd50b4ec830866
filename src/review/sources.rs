//! Compares the sources of two maps. An address is never printed, because it may contain a
//! password.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::change::{Diff, Impact};
use super::policy::Policy;
use super::servers::{Program, compare_programs};
use crate::dialect::lex::words_of;
use crate::dialect::{Engine, Location};
use crate::plan::{
    Command, Database, ErrorRule, FilePath, McpServer, McpTransport, OAuth, Operation, Rate,
    Redirects, Service, Setting, SourceId,
};

/// A source, in a form that does not depend on where the map is stored or on which of its files
/// declares the source.
struct Source<'a> {
    name: &'a str,
    address: Address<'a>,
    init: Option<&'a str>,
    metadata: Option<&'a [u8]>,
    connections: Option<usize>,
    errors: Value,
    sending: Sending<'a>,
    sessions: Option<Sessions>,
}

/// How the sessions of an MCP server are kept.
#[derive(Clone, Copy)]
struct Sessions {
    per_caller: bool,
    idle_timeout: Duration,
}

/// How requests are sent to an HTTP service.
#[derive(Default)]
struct Sending<'a> {
    rate: Option<Rate>,
    retry: u32,
    redirects: Redirects,
    proxy: Option<&'a Setting>,
}

#[derive(PartialEq)]
enum Address<'a> {
    /// A SQLite file.
    File(FilePath),
    /// The folder that a SQLite path is relative to, and the path, which contains a variable.
    VariableFile(FilePath, &'a Setting),
    /// The key of the engine, and the URL.
    Server(&'static str, &'a Setting),
    Service {
        url: &'a Setting,
        headers: Vec<(String, &'a Setting)>,
        user_and_password: [Option<&'a Setting>; 2],
        oauth: Option<&'a OAuth>,
        is_odata: bool,
    },
    Program(Program<'a>),
}

impl Address<'_> {
    fn program(&self) -> Option<&Program<'_>> {
        match self {
            Self::Program(program) => Some(program),
            _ => None,
        }
    }
}

pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    let earlier = sources_of(old);
    let now = sources_of(new);
    for source in &now {
        let Source {
            name,
            address,
            init,
            metadata,
            connections,
            errors,
            sending,
            sessions,
        } = source;
        // A second source with the same command starts processes of its own, so it is new.
        let is_renamed = |before: &&Source| {
            before.address == *address
                && (address.program().is_none() || now.iter().all(|it| it.name != before.name))
        };
        let by_name = earlier.iter().find(|before| before.name == *name);
        let before = by_name.or_else(|| earlier.iter().find(is_renamed));
        let subject = format!("source {name}");
        if let Some(program) = address.program() {
            let before = before.and_then(|before| before.address.program());
            compare_programs(before, program, &subject, diff);
        }
        // Any other new source has no effect until a handler uses it, and that is reported as a
        // change of the handler.
        let Some(before) = before else {
            continue;
        };
        if before.address != *address && address.program().is_none() {
            diff.add(
                Impact::Review,
                &subject,
                "its address or credentials have changed",
            );
        }
        if let (Some(before), Some(after)) = (before.sessions, *sessions) {
            compare_sessions(before, after, &subject, diff);
        }
        // Only a database of the embedded engine has an `init`.
        let dialect = Engine::EMBEDDED.dialect();
        let words = |script: Option<&str>| script.map(|script| words_of(script, dialect));
        let init_differs = before.init != *init && words(before.init) != words(*init);
        diff.add_changed(
            &subject,
            [
                ("`init` script", init_differs),
                ("`metadata`", before.metadata != *metadata),
                ("`connections`", before.connections != *connections),
                ("`errors`", before.errors != *errors),
                ("`rate`", before.sending.rate != sending.rate),
                ("`retry`", before.sending.retry != sending.retry),
                ("`redirects`", before.sending.redirects != sending.redirects),
                ("`proxy`", before.sending.proxy != sending.proxy),
            ],
        );
    }
}

fn compare_sessions(before: Sessions, after: Sessions, subject: &str, diff: &mut Diff) {
    let Sessions {
        per_caller,
        idle_timeout,
    } = after;
    match (before.per_caller, per_caller) {
        (true, false) => diff.add(
            Impact::Widened,
            subject,
            "its callers now share one session",
        ),
        (false, true) => diff.add(
            Impact::Review,
            subject,
            "its callers no longer share a session",
        ),
        _ => {}
    }
    diff.add_changed(
        subject,
        [("`idle_timeout`", before.idle_timeout != idle_timeout)],
    );
}

/// Whether a source of the old map and a source of the new map are the same source. They are if
/// they have the same name or the same address.
pub fn are_same((old, before): (&Policy, &str), (new, after): (&Policy, &str)) -> bool {
    let address = |policy, name| {
        sources_of(policy)
            .into_iter()
            .find(|source| source.name == name)
            .map(|source| source.address)
    };
    before == after || address(old, before) == address(new, after)
}

/// Returns the path in a form that can be compared with one of a map in another folder.
pub fn file_path(path: &Path, policy: &Policy) -> FilePath {
    FilePath::new(Path::new(""), path, &policy.disk.folder)
}

fn sources_of<'a>(policy: &Policy<'a>) -> Vec<Source<'a>> {
    let plan = policy.plan;
    let databases = plan.databases.iter().map(|it| of_database(it, policy));
    let services = plan.services.iter().map(of_service);
    let servers = plan.servers.iter().map(|it| of_server(it, policy));
    databases.chain(services).chain(servers).collect()
}

fn of_database<'a>(database: &'a Database, policy: &Policy) -> Source<'a> {
    let Database {
        name,
        span: _,
        engine,
        folder,
        address,
        init,
        connections,
    } = database;
    let plain_text = address
        .literal()
        .filter(|text| address.value == Setting::text(text));
    let dialect = engine.dialect();
    let address = match (dialect.location(), plain_text) {
        (Location::File, Some(file)) => {
            Address::File(FilePath::new(file.as_ref(), folder, &policy.disk.folder))
        }
        (Location::File, None) => Address::VariableFile(file_path(folder, policy), address),
        (Location::Server { url_schemes: _ }, _) => Address::Server(dialect.key(), address),
    };
    Source {
        name,
        address,
        init: init.as_ref().map(|script| script.as_str()),
        metadata: None,
        connections: Some(*connections),
        errors: Value::Null,
        sending: Sending::default(),
        sessions: None,
    }
}

fn of_service(service: &Service) -> Source<'_> {
    let Service {
        name,
        url,
        headers,
        user,
        password,
        // These follow from the settings.
        secrets: _,
        oauth,
        connections,
        rate,
        retry,
        redirects,
        proxy,
        errors,
        is_odata,
        metadata,
    } = service;
    let mut headers: Vec<_> = headers
        .iter()
        .map(|(name, value)| (name.to_lowercase(), &value.value))
        .collect();
    headers.sort_by(|one, other| one.0.cmp(&other.0));
    Source {
        name,
        address: Address::Service {
            url,
            headers,
            user_and_password: [user.as_deref(), password.as_deref()],
            oauth: oauth.as_ref(),
            is_odata: *is_odata,
        },
        init: None,
        metadata: metadata.as_ref().map(|file| &file[..]),
        connections: *connections,
        errors: ErrorRule::fingerprint(errors, |template| json!(template.tokens())),
        sending: Sending {
            rate: *rate,
            retry: *retry,
            redirects: *redirects,
            proxy: proxy.as_deref(),
        },
        sessions: None,
    }
}

fn of_server<'a>(server: &'a McpServer, policy: &Policy) -> Source<'a> {
    let McpServer {
        name,
        span: _,
        transport,
        per_caller,
        // These follow from the settings.
        secrets: _,
        connections,
        idle_timeout,
        // Only `server-drift` reads these.
        dropped_tools: _,
        allows_other_tools: _,
        allowed_reviews: _,
    } = server;
    let sessions = Some(Sessions {
        per_caller: *per_caller,
        idle_timeout: *idle_timeout,
    });
    match transport {
        McpTransport::Http(service) => Source {
            sessions,
            errors: Value::Null,
            ..of_service(service)
        },
        McpTransport::Command(Command { words, env, folder }) => Source {
            name,
            address: Address::Program(Program {
                words,
                env: env.iter().map(|(name, it)| (&**name, &it.value)).collect(),
                folder: file_path(folder, policy),
            }),
            init: None,
            metadata: None,
            connections: *connections,
            errors: Value::Null,
            sending: Sending::default(),
            sessions,
        },
    }
}

/// Whether two handlers use the same sources, in the same order.
pub fn use_the_same(
    (old, before): (&Policy, &dyn Operation),
    (new, after): (&Policy, &dyn Operation),
) -> bool {
    let (earlier, now) = (before.sources(old.plan), after.sources(new.plan));
    let is_same = |(earlier, now): (&SourceId, &SourceId)| {
        let (earlier, now) = (old.plan.source_name(*earlier), new.plan.source_name(*now));
        are_same((old, earlier), (new, now))
    };
    earlier.len() == now.len() && earlier.iter().zip(&now).all(is_same)
}
