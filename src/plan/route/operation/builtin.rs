//! The operations of the built-in routes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{DryRun, Operation, ResultKind, UndoMethod, WriteEffect};
use crate::plan::{
    DataTool, Destination, Flow, Forward, Input, Param, Plan, RequestTask, Route, SourceId, Sql,
    Step, Upstream, ValueUse, fingerprint,
};

/// A handler that is part of the gateway's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `POST` to the MCP endpoint.
    Endpoint,
    /// Any other method at the MCP endpoint.
    EndpointRefusal,
    Health,
    Ready,
    GateState,
    OpenApi,
    Metrics,
    Build,
    DemoOrders,
    Data(DataTool),
    Undo,
    Console,
    ConsoleTask(ConsoleTask),
    Request(RequestTask),
}

/// A request that a page of the console makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleTask {
    Overview,
    Catalogue,
    Journal,
    JournalCsv,
    Activity,
    Sources,
    Edits,
    Servers,
    Rights,
    Tokens,
    CreateToken,
    RevokeToken,
    Grants,
    RevokeGrant,
    Inbox(InboxTask),
}

/// What the console's inbox reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InboxTask {
    List,
    Request,
    Preview,
}

impl ConsoleTask {
    pub const NAMED: [(&'static str, Self); 17] = [
        ("console_overview", Self::Overview),
        ("console_catalogue", Self::Catalogue),
        ("console_journal", Self::Journal),
        ("console_journal_csv", Self::JournalCsv),
        ("console_activity", Self::Activity),
        ("console_sources", Self::Sources),
        ("console_edits", Self::Edits),
        ("console_servers", Self::Servers),
        ("console_rights", Self::Rights),
        ("console_tokens", Self::Tokens),
        ("console_create_token", Self::CreateToken),
        ("console_revoke_token", Self::RevokeToken),
        ("console_grants", Self::Grants),
        ("console_revoke_grant", Self::RevokeGrant),
        ("console_inbox", Self::Inbox(InboxTask::List)),
        ("console_request", Self::Inbox(InboxTask::Request)),
        ("console_preview", Self::Inbox(InboxTask::Preview)),
    ];
}

/// What a built-in handler can change.
enum Target {
    Nothing,
    BusinessData,
    /// The gateway's own state, such as its tokens.
    State,
}

impl Builtin {
    fn target(self) -> Target {
        match self {
            // Undo writes to other sources too, and expires their cached responses itself.
            Self::Data(_) | Self::Undo => Target::BusinessData,
            Self::ConsoleTask(_) | Self::Request(_) => Target::State,
            Self::Endpoint
            | Self::EndpointRefusal
            | Self::Health
            | Self::Ready
            | Self::GateState
            | Self::OpenApi
            | Self::Metrics
            | Self::Build
            | Self::DemoOrders
            | Self::Console => Target::Nothing,
        }
    }
}

impl Operation for Builtin {
    fn sources(&self, plan: &Plan) -> Vec<SourceId> {
        match self.target() {
            Target::BusinessData => plan.data.iter().map(|data| data.source).collect(),
            Target::Nothing | Target::State => Vec::new(),
        }
    }

    fn written_sources(&self, plan: &Plan) -> Vec<SourceId> {
        self.sources(plan)
    }

    fn write_effect(&self, plan: &Plan) -> WriteEffect {
        match self.target() {
            Target::Nothing => WriteEffect::ReadsOnly,
            Target::BusinessData if *self == Self::Undo && plan.has_route_with_undo() => {
                WriteEffect::Irreversible
            }
            Target::BusinessData => match plan.data.as_ref().map(|data| data.source) {
                Some(SourceId::Database(_)) | None => WriteEffect::Transactional,
                Some(SourceId::Service(_) | SourceId::Server(_)) => WriteEffect::Irreversible,
            },
            Target::State => WriteEffect::Irreversible,
        }
    }

    fn dry_run(&self, plan: &Plan) -> DryRun<'_> {
        match self.target() {
            Target::BusinessData if self.write_effect(plan) == WriteEffect::Irreversible => {
                DryRun::RunWithoutSending
            }
            Target::Nothing | Target::BusinessData => DryRun::RunAndRollBack,
            Target::State => DryRun::Refuse,
        }
    }

    fn undo_method(&self, _: &Route, _: &Plan) -> UndoMethod {
        match self.target() {
            Target::BusinessData => UndoMethod::Versions,
            Target::Nothing | Target::State => UndoMethod::NotNeeded,
        }
    }

    fn result(&self) -> ResultKind {
        match self {
            Self::Console => ResultKind::Text("text/html"),
            Self::Metrics => ResultKind::Text("text/plain"),
            Self::Data(DataTool::CallExportFunction | DataTool::CallExportProcedure) => {
                ResultKind::OfAnotherRoute
            }
            Self::Endpoint
            | Self::EndpointRefusal
            | Self::Health
            | Self::Ready
            | Self::GateState
            | Self::OpenApi
            | Self::Build
            | Self::DemoOrders
            | Self::Data(_)
            | Self::Undo
            | Self::Request(_)
            | Self::ConsoleTask(_) => ResultKind::Object,
        }
    }

    fn flows<'a>(&'a self, route: &'a Route) -> Vec<Flow<'a>> {
        let flow = |param: &'a Param| Flow {
            destination: Destination::Builtin(&param.name),
            inputs: vec![Input::of(param, ValueUse::Written)],
        };
        route.params.iter().map(flow).collect()
    }

    fn uses_argument(&self, _: usize) -> bool {
        true
    }

    fn fingerprint(&self, route: &Route, _: &Plan) -> Value {
        let argument = |param: &Param| json!([param.name, fingerprint::argument(param, route)]);
        let arguments = fingerprint::unordered(route.params.iter().map(argument));
        json!([format!("{self:?}"), arguments])
    }

    fn sql(&self) -> Vec<&Arc<Sql>> {
        Vec::new()
    }

    fn requests(&self) -> Vec<&Upstream> {
        Vec::new()
    }

    fn forwards(&self) -> Vec<&Forward> {
        Vec::new()
    }

    fn steps(&self) -> &[Step] {
        &[]
    }
}
