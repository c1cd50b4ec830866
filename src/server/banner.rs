//! The messages that the server prints when it starts and after a reload.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::Write as _;

use serde_json::json;

use crate::plan::{GateState, OAuthEndpoint, Plan, Route};
use crate::runtime::Snapshot;

/// Prints the server's address and, under `--dev`, the tokens and client setup.
pub struct Banner {
    origin: String,
    /// The users whose temporary token has already been printed.
    printed_users: HashSet<String>,
}

impl Banner {
    pub fn new(origin: String) -> Self {
        Self {
            origin,
            printed_users: HashSet::new(),
        }
    }

    pub fn announce(&mut self, snapshot: &Snapshot) {
        let log = &snapshot.state.log;
        log.notice(&format!(
            "listening on {}{}: {}",
            self.origin,
            snapshot.plan.base_path,
            summary(snapshot)
        ));
        if let Some(notice) = sign_in_notice(snapshot) {
            log.notice(&notice);
        }
        log.flush();
        let tokens = self.new_tokens(snapshot);
        if !tokens.is_empty() {
            let setup = self.client_setup(snapshot).unwrap_or_default();
            let console = self.console_address(&snapshot.plan).unwrap_or_default();
            print(&format!("\n{tokens}{setup}{console}"));
        }
    }

    pub fn announce_reload(&mut self, snapshot: &Snapshot) {
        log_reload(snapshot);
        print(&self.new_tokens(snapshot));
    }

    fn new_tokens(&mut self, snapshot: &Snapshot) -> String {
        let mut lines = String::new();
        for user in &snapshot.plan.users {
            if let Some(token) = snapshot.state.auth.dev_token(&user.name)
                && self.printed_users.insert(user.name.value.clone())
            {
                let _ = writeln!(lines, "  {}: {token}", user.name.value);
            }
        }
        if lines.is_empty() {
            lines
        } else {
            format!("Throwaway tokens, good until this server stops:\n{lines}\n")
        }
    }

    fn console_address(&self, plan: &Plan) -> Option<String> {
        let console = plan.served_console()?;
        let user = plan
            .users
            .iter()
            .find(|user| console.allows(&user.caller.rights));
        let who = user.map_or("once a user has the profile `user`".into(), |user| {
            format!("with the token of {}", user.name.value)
        });
        Some(format!(
            "The console, {who}:\n  {}{}{}\n\n",
            self.origin, plan.base_path, console.path
        ))
    }

    /// Returns a client configuration and an example call, for the first user who may use the
    /// endpoint.
    fn client_setup(&self, snapshot: &Snapshot) -> Option<String> {
        let plan = &snapshot.plan;
        let endpoint = plan.route(plan.endpoint?);
        let user = plan
            .users
            .iter()
            .find(|user| endpoint.allows(&user.caller.rights))?;
        let url = format!("{}{}{}", self.origin, plan.base_path, endpoint.path);
        let bearer = format!("Bearer {}", snapshot.state.auth.dev_token(&user.name)?);
        let server = json!({ "type": "http", "url": url, "headers": { "Authorization": bearer } });
        let configuration = json!({ "mcpServers": { &plan.mcp.server_name: server } });

        let callable = plan
            .routes
            .iter()
            .filter(|route| is_simple_read(route) && route.allows(&user.caller.rights));
        let request = match callable.filter_map(|route| route.tool()).next_back() {
            Some(tool) => json!({
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": { "name": tool.code },
            }),
            None => json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }),
        };
        Some(format!(
            "MCP client configuration, as {}:\n{configuration:#}\n\n\
             A first call:\n  curl {url} -H 'Authorization: {bearer}' -d '{request}'\n\n",
            user.name.value
        ))
    }
}

pub fn log_reload(snapshot: &Snapshot) {
    snapshot
        .state
        .log
        .notice(&format!("reloaded: {}", summary(snapshot)));
}

fn sign_in_notice(snapshot: &Snapshot) -> Option<String> {
    let server = snapshot.sign_in.as_ref()?;
    let means = match snapshot.plan.sign_in.as_ref()?.provider {
        Some(_) => format!(
            "through a provider whose redirect address must be {}",
            server.url_of(OAuthEndpoint::Callback.path())
        ),
        None => "with the users' passwords".into(),
    };
    Some(format!("sign-in is on for {}, {means}", server.resource))
}

/// Returns whether the route only reads, and needs no argument and no confirmation.
fn is_simple_read(route: &Route) -> bool {
    !route.writes
        && route.questions().is_empty()
        && route.params.iter().all(|param| !param.required)
}

fn summary(snapshot: &Snapshot) -> String {
    let Plan {
        revision,
        routes,
        mcp,
        ..
    } = &*snapshot.plan;
    let tools = routes.iter().filter_map(Route::tool).count();
    let gateway = match snapshot.gate() {
        GateState::Active if mcp.read_only => format!("{tools} tools, read-only"),
        GateState::Active => format!("{tools} tools"),
        other => format!("MCP {}", other.name().replace('_', " ")),
    };
    format!(
        "revision {revision}, {} routes, {gateway}",
        routes.iter().filter(|route| route.has_path).count()
    )
}

/// Ignores errors, because a server should not stop when its standard output is closed.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}
