//! Reads one entry of `routes`.

use std::time::Duration;

use super::approval::Approval;
use super::forward::Forward;
use super::http::Http;
use super::page::Page;
use super::param::Param;
use super::publication::Publication;
use super::respond::Respond;
use super::route_key::RouteKey;
use super::scalar::{FromNode, parse_choice};
use super::section::{Definition, Section, SectionKeys, expect_mapping};
use super::sql::Sql;
use super::steps::Steps;
use super::undo::Undo;
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::{Builtin, LimitOverrides, Profile, RouteType};

pub const ACCESS_KEYS: [&str; 3] = ["groups", "profile", "public"];
pub const HANDLER_KEYS: [&str; 5] = ["sql", "http", "forward", "steps", "respond"];

const ROUTE: SectionKeys = SectionKeys {
    label: "a route",
    known: &[
        "type",
        "enabled",
        "groups",
        "profile",
        "public",
        "read_only",
        "mcp",
        "approve",
        "params",
        "sql",
        "http",
        "forward",
        "steps",
        "page",
        "respond",
        "undo",
        "limits",
        "cache",
    ],
};

/// A route, as it is written. A part that is `None` is either absent, or invalid and already
/// reported.
pub struct Route {
    pub key: RouteKey,
    /// The key's pattern, unless `mcp.path` has moved the route.
    pub served_at: String,
    /// False for a route that is reached only through a tool or a command.
    pub has_path: bool,
    pub kind: RouteType,
    pub access: Option<Access>,
    pub read_only: Option<Spanned<bool>>,
    pub publication: Option<Publication>,
    pub approval: Option<Box<Approval>>,
    pub params: Vec<Definition<Param>>,
    /// A route has at most one. If it has more, that is reported, and only the first is compiled.
    /// A `Vec` would reserve room for four, which costs about 1 KB for each route.
    pub handlers: Box<[Handler]>,
    pub page: Option<Box<Page>>,
    pub respond: Option<Respond>,
    pub undo: Option<Box<Undo>>,
    pub limits: LimitOverrides,
    pub cache: Option<Spanned<Duration>>,
    /// The arguments that start and end a period, on a built-in route that has one.
    pub period: Option<[&'static str; 2]>,
    /// The indices among the map's pins of those that the route's source has.
    pub pins: Vec<usize>,
}

/// What produces a route's result.
pub enum Handler {
    Sql(Sql),
    Http(Http),
    Forward(Forward),
    Steps(Steps),
    Builtin(Builtin),
}

/// Who may call a route.
#[derive(Clone)]
pub enum Access {
    Public,
    Restricted {
        groups: Option<Vec<Spanned<String>>>,
        profile: Option<Profile>,
    },
}

impl Route {
    /// Returns whether the route has a handler whose result `respond` can use.
    pub fn has_handler(&self) -> bool {
        !self.handlers.is_empty()
    }

    pub fn builtin(&self) -> Option<Builtin> {
        match self.handlers[..] {
            [Handler::Builtin(builtin)] => Some(builtin),
            _ => None,
        }
    }

    pub fn is_builtin(&self) -> bool {
        self.builtin().is_some()
    }

    /// Returns the `http` section, whose request carries the route's arguments.
    pub fn http(&self) -> Option<&Http> {
        self.handlers.iter().find_map(|handler| match handler {
            Handler::Http(http) => Some(http),
            _ => None,
        })
    }

    pub fn http_mut(&mut self) -> Option<&mut Http> {
        self.handlers.iter_mut().find_map(|handler| match handler {
            Handler::Http(http) => Some(http),
            _ => None,
        })
    }

    fn sql(&self) -> Option<&Sql> {
        self.handlers.iter().find_map(|handler| match handler {
            Handler::Sql(sql) => Some(sql),
            _ => None,
        })
    }

    pub fn forward(&self) -> Option<&Forward> {
        self.handlers.iter().find_map(|handler| match handler {
            Handler::Forward(forward) => Some(forward),
            _ => None,
        })
    }

    /// Returns the route's `steps`, and those of its `undo`.
    fn step_lists(&self) -> impl Iterator<Item = &Steps> {
        let own = self.handlers.iter().filter_map(|handler| match handler {
            Handler::Steps(steps) => Some(steps),
            _ => None,
        });
        own.chain(self.undo.iter().filter_map(|undo| undo.handler()))
    }

    pub fn has_steps(&self) -> bool {
        self.step_lists().next().is_some()
    }

    /// Returns each `sql` section in the route, whether it is the handler or a step.
    pub fn all_sql(&self) -> impl Iterator<Item = &Sql> {
        let of_steps = self.step_lists().flat_map(Steps::sql);
        self.sql().into_iter().chain(of_steps)
    }

    /// Returns each `http` section in the route, whether it is the handler or a step.
    pub fn all_requests(&self) -> impl Iterator<Item = &Http> {
        let of_steps = self.step_lists().flat_map(Steps::requests);
        self.http().into_iter().chain(of_steps)
    }

    /// Returns each `forward` section in the route, whether it is the handler or a step.
    pub fn all_forwards(&self) -> impl Iterator<Item = &Forward> {
        let of_steps = self.step_lists().flat_map(Steps::forwards);
        self.forward().into_iter().chain(of_steps)
    }

    /// Returns where the argument is declared. For an undeclared placeholder, that is the route's
    /// key.
    pub fn span_of(&self, argument: &str) -> Span {
        self.params
            .iter()
            .find(|declared| *declared.name == argument)
            .map_or(self.key.span, |declared| declared.name.span)
    }

    /// Returns `None` for a route that is switched off.
    pub fn read(
        key: RouteKey,
        node: &Node,
        builtin: Option<Builtin>,
        report: &mut Report,
    ) -> Option<Self> {
        let mut section = Section::open(node, &ROUTE, report)?;
        if !section.get_or::<bool>("enabled", true) {
            return None;
        }
        if builtin.is_none() && !HANDLER_KEYS.iter().any(|key| section.has(key)) {
            let message = format!("`{key}` has no handler");
            section
                .report
                .error("missing-handler", key.span, message)
                .hint("give it `sql`, `http`, `forward`, `steps` or `respond`");
        }
        // `respond` is the last of the keys, and the only one that may be combined with another.
        let [exclusive_keys @ .., _respond] = &HANDLER_KEYS;
        let handler = section.one_of(exclusive_keys);
        let respond: Option<Respond> = section.get("respond");
        if let Some(respond) = &respond
            && respond.is_empty
            && handler.is_none()
        {
            let hint = "give it one of `template`, `text`, `json`, `file`, `content`, `messages`, \
                        or a `status`";
            section
                .report
                .error(
                    "missing-handler",
                    respond.span,
                    "`respond` has nothing to answer with",
                )
                .hint(hint);
        }
        let mut route = Self {
            served_at: key.pattern.clone(),
            has_path: true,
            kind: section.get_or("type", RouteType::Api),
            access: read_access(&key, &mut section),
            read_only: section.get("read_only"),
            publication: section.get("mcp"),
            approval: section.get("approve").map(Box::new),
            params: read_params(&mut section),
            handlers: read_handlers(&mut section, builtin),
            page: Page::of_route(&mut section).map(Box::new),
            respond,
            undo: section.get("undo").map(Box::new),
            limits: section.get_or_default("limits"),
            cache: section.get("cache"),
            period: None,
            pins: Vec::new(),
            key,
        };
        // An undo goes to the route's own source, unless it names another.
        let database = route.sql().and_then(|sql| sql.source.clone());
        let service = route.http().and_then(|http| http.source.clone());
        let server = route.forward().and_then(|forward| forward.source.clone());
        if let Some(undo) = &mut route.undo {
            undo.default_to([database, service, server]);
        }
        Some(route)
    }
}

fn read_handlers(route: &mut Section, builtin: Option<Builtin>) -> Box<[Handler]> {
    let handlers = [
        route.get("sql").map(Handler::Sql),
        read_http(route).map(Handler::Http),
        route.get("forward").map(Handler::Forward),
        route.get("steps").map(Handler::Steps),
        builtin.map(Handler::Builtin),
    ];
    handlers.into_iter().flatten().collect()
}

fn read_http(route: &mut Section) -> Option<Http> {
    let http = route.get("http")?;
    let page = route.get("page").map(Box::new);
    Some(Http { page, ..http })
}

fn read_access(key: &RouteKey, route: &mut Section) -> Option<Access> {
    let groups: Option<Vec<Spanned<String>>> = route.get("groups");
    let profile = route.get("profile");
    let public = if route.has("public") {
        route.get("public")?
    } else {
        false
    };
    if public {
        route.one_of(&["public", "groups"]);
        route.one_of(&["public", "profile"]);
        return Some(Access::Public);
    }
    if let Some(empty) = route.node("groups").filter(|node| node.items().is_empty()) {
        let hint = "name a group; to switch the route off, write `enabled: false`";
        route
            .report
            .error("missing-access", empty.span, "`groups` names no group")
            .hint(hint);
    } else if !route.has("groups") && !route.has("profile") {
        let hint = "give it `groups`, `profile` or `public: true`";
        route
            .report
            .error(
                "missing-access",
                key.span,
                format!("`{key}` does not say who may call it"),
            )
            .hint(hint);
    }
    (groups.is_some() || profile.is_some()).then_some(Access::Restricted { groups, profile })
}

fn read_params(route: &mut Section) -> Vec<Definition<Param>> {
    let entries = route
        .node("params")
        .and_then(|node| expect_mapping(node, route.report))
        .unwrap_or_default();
    // An `x-` key usually only stores anchors, but `x-request-id` with `in: header` is an argument.
    let declared = entries.iter().filter(|entry| {
        !entry.key.starts_with("x-")
            || ["in", "from"]
                .iter()
                .any(|key| entry.value.get(key).is_some())
    });
    let mut params = Vec::with_capacity(entries.len());
    params.extend(declared.map(|entry| Definition {
        name: entry.span.with_value(entry.key.to_string()),
        body: Param::read(&entry.value, route.report),
    }));
    params
}

impl FromNode for RouteType {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(
            node,
            "route type",
            &[
                ("api", Self::Api),
                ("mcp", Self::Mcp),
                ("service", Self::Service),
            ],
            report,
        )
    }
}

/// Whether an override displaces this key of the route below it. The access keys are replaced as a
/// group, and so are the handler keys. `sets` says whether the override has a key.
pub fn is_displaced(key: &str, sets: impl Fn(&str) -> bool) -> bool {
    [&ACCESS_KEYS[..], &HANDLER_KEYS]
        .iter()
        .any(|group| group.contains(&key) && group.iter().any(|key| sets(key)))
}

/// Whether the route has its own access and handler, and so needs no route below it.
pub fn is_complete(route: &Node) -> bool {
    has_any_key(route, &ACCESS_KEYS) && has_any_key(route, &HANDLER_KEYS)
}

pub fn has_any_key(route: &Node, keys: &[&str]) -> bool {
    keys.iter().any(|key| route.get(key).is_some())
}
