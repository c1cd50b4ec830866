//! The permissions that a map can give, and the access paths by which a caller gets each of them.

use std::sync::LazyLock;

use super::{
    Builtin, Caller, ConsoleTask, CredentialKind, DataTool, Export, GateState, Object, Plan,
    Profile, Publication, Requirement, Requirements, Rights, Route, RouteType,
};
use crate::call::Failure;

/// The requirements for seeing other callers' events in the event log.
static ALL_EVENTS: LazyLock<Requirements> =
    LazyLock::new(|| [Requirement::Profile(Profile::Admin)].into_iter().collect());

/// One thing that a caller may be allowed to do.
#[derive(Clone, Copy)]
pub enum Permission<'a> {
    /// Calling a route at its path.
    Route(&'a Route),
    /// Calling a route by its code at the MCP endpoint.
    Published(&'a Route, &'a Publication),
    /// Calling an export function or procedure. The route is the one that runs it.
    Export(&'a Route, &'a Export),
    Read(&'a Object),
    Write(&'a Object),
    /// Writing the movements of a document (the first object) to a register (the second).
    Move(&'a Object, &'a Object),
    /// Seeing the events of all callers in the event log.
    AllEvents,
    /// Using the console's admin pages. One route represents all pages that read, and another
    /// represents all pages that write.
    Console(&'a Route),
}

/// One way to get a permission. The server first checks the route at which the call enters, and
/// then the requirements of the call's target.
#[derive(Clone, Copy)]
pub struct AccessPath<'a> {
    pub entry_route: &'a Route,
    /// The requirements of the tool, object or page that the call reaches through the entry route.
    target_requirements: Option<&'a Requirements>,
}

impl<'a> AccessPath<'a> {
    pub fn check(self, gate: GateState, rights: &Rights) -> Result<(), Failure> {
        self.entry_route.authorize(gate, rights)?;
        match self.target_requirements {
            Some(requirements) => requirements.check(rights),
            None => Ok(()),
        }
    }

    /// Whether the caller has the groups and profiles for this path, whatever else it requires.
    pub fn has_groups(self, rights: &Rights) -> bool {
        self.requirements()
            .all(|requirement| !requirement.is_membership() || requirement.is_met(rights))
    }

    pub fn requirements(self) -> impl Iterator<Item = &'a Requirement> {
        let target = self
            .target_requirements
            .into_iter()
            .flat_map(Requirements::iter);
        self.entry_route.requirements.iter().chain(target)
    }
}

impl Route {
    /// Checks the gate first, and then the route's requirements.
    pub fn authorize(&self, gate: GateState, rights: &Rights) -> Result<(), Failure> {
        self.check_gate(gate)?;
        self.requirements.check(rights)
    }

    /// Checks that the route is switched on and licensed. The server does this before it reads any
    /// credentials.
    pub fn check_gate(&self, gate: GateState) -> Result<(), Failure> {
        match (self.kind, gate) {
            _ if self.has_path && !self.is_served => Err(Failure::NoRoute),
            (RouteType::Mcp, GateState::NotInstalled | GateState::Disabled) => {
                Err(Failure::NoRoute)
            }
            (RouteType::Mcp, GateState::Unlicensed) => Err(Failure::Unlicensed),
            (RouteType::Mcp, GateState::Active) | (RouteType::Api | RouteType::Service, _) => {
                Ok(())
            }
        }
    }

    /// Whether a caller with these rights may call the route when its gate is open.
    pub fn allows(&self, rights: &Rights) -> bool {
        self.requirements.are_met(rights)
    }

    /// Whether the route requires no group and no profile.
    pub fn is_public(&self) -> bool {
        !self.requirements.iter().any(Requirement::is_membership)
    }
}

impl Rights {
    pub fn can_see_all_events(&self) -> bool {
        ALL_EVENTS.are_met(self)
    }
}

impl Plan {
    /// A person allows a client what the consent page lists. So a grant opens the MCP endpoint and
    /// what that leads to, and no other route that the person could call.
    pub fn is_open_to_grants(&self, route: &Route) -> bool {
        route.is_at_endpoint()
            || route.publication.is_some()
            || (route.is_public() && !route.is(Builtin::Console))
            || self.calling_tool(route).is_some()
    }

    /// Checks that the caller's credential was issued for this route.
    pub fn check_credential(&self, route: &Route, caller: &Caller) -> Result<(), Failure> {
        match caller.credential {
            CredentialKind::Grant { .. } if !self.is_open_to_grants(route) => {
                Err(Failure::NotForClients)
            }
            CredentialKind::Console { .. } if !route.is(Builtin::Console) => {
                Err(Failure::Forbidden)
            }
            _ => Ok(()),
        }
    }

    /// Whether a person with these rights may use the MCP endpoint, and so allow a client.
    pub fn may_connect_clients(&self, rights: &Rights) -> bool {
        self.sign_in.is_some()
            && self
                .served_endpoint()
                .is_some_and(|route| route.allows(rights))
    }

    /// Returns every permission that this map can give.
    pub fn permissions(&self) -> Vec<Permission<'_>> {
        let mut permissions = Vec::new();
        // The routes under `/requests` give nothing by themselves. Each `approve` says who decides.
        // `GET /ready` gives nothing that the metrics do not.
        let gives_access = |route: &&Route| {
            route.has_path && route.request_task().is_none() && !route.is(Builtin::Ready)
        };
        for route in self.routes.iter().filter(gives_access) {
            permissions.push(Permission::Route(route));
            if let Some(publication) = &route.publication {
                permissions.push(Permission::Published(route, publication));
            }
        }
        let admin_routes = [ConsoleTask::Tokens, ConsoleTask::CreateToken]
            .into_iter()
            .filter_map(|task| self.console_route(task));
        permissions.extend(admin_routes.map(Permission::Console));
        let Some(data) = &self.data else {
            return permissions;
        };
        permissions.extend(
            data.exports
                .iter()
                .map(|export| Permission::Export(self.route(export.route), export)),
        );
        for object in &data.objects {
            permissions.push(Permission::Read(object));
            if object.writing_tool().is_some() {
                permissions.push(Permission::Write(object));
            }
            for movement in &object.movements {
                permissions.push(Permission::Move(object, &data.objects[movement.register]));
            }
        }
        permissions.push(Permission::AllEvents);
        permissions
    }

    /// Returns the access paths to a permission. A caller has the permission if any one of them is
    /// open to the caller.
    pub fn access_paths<'a>(&'a self, permission: Permission<'a>) -> Vec<AccessPath<'a>> {
        let through = |entry_route: Option<&'a Route>, target_requirements| match entry_route {
            Some(entry_route) => vec![AccessPath {
                entry_route,
                target_requirements: Some(target_requirements),
            }],
            None => Vec::new(),
        };
        match permission {
            Permission::Route(route) => vec![AccessPath {
                entry_route: route,
                target_requirements: None,
            }],
            Permission::Published(route, _) => {
                through(self.endpoint.map(|id| self.route(id)), &route.requirements)
            }
            Permission::Console(route) => {
                through(self.console.map(|id| self.route(id)), &route.requirements)
            }
            Permission::Export(route, export) => {
                through(self.data_route(export.tool), &route.requirements)
            }
            Permission::AllEvents => through(self.data_route(DataTool::GetEventLog), &ALL_EVENTS),
            Permission::Read(object) => {
                self.paths_through_tools(&DataTool::READING, |_| &object.reading)
            }
            Permission::Write(object) => {
                self.paths_through_tools(&object.writing_tools(), |tool| object.requirements(tool))
            }
            Permission::Move(document, _) => {
                let mut tools = document.writing_tools();
                // A new document is never posted, so creating one writes no movements.
                tools.retain(|tool| *tool != DataTool::PostObject);
                self.paths_through_tools(&tools, |_| &document.posting)
            }
        }
    }

    /// Checks whether a caller has a permission. If every access path is closed, the refusal comes
    /// from the first path for which the caller has the groups, or else from the first path.
    pub fn authorize(
        &self,
        permission: Permission,
        gate: GateState,
        rights: &Rights,
    ) -> Result<(), Failure> {
        let access_paths = self.access_paths(permission);
        if access_paths
            .iter()
            .any(|path| path.check(gate, rights).is_ok())
        {
            return Ok(());
        }
        let closest = access_paths
            .iter()
            .find(|path| path.has_groups(rights))
            .or(access_paths.first());
        closest.map_or(Err(Failure::NoRoute), |path| path.check(gate, rights))
    }

    /// Returns an access path through each of `tools` that has a route.
    fn paths_through_tools<'a>(
        &'a self,
        tools: &[DataTool],
        target_requirements: impl Fn(DataTool) -> &'a Requirements,
    ) -> Vec<AccessPath<'a>> {
        let path = |tool: &DataTool| {
            Some(AccessPath {
                entry_route: self.data_route(*tool)?,
                target_requirements: Some(target_requirements(*tool)),
            })
        };
        tools.iter().filter_map(path).collect()
    }

    pub fn data_route(&self, tool: DataTool) -> Option<&Route> {
        let (_, id) = self
            .data
            .as_ref()?
            .tools
            .iter()
            .find(|(served, _)| *served == tool)?;
        Some(self.route(*id))
    }
}
