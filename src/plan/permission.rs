//! Each thing that a map can let somebody do, and the ways in which a caller gets to it.

use std::sync::LazyLock;

use super::{
    ConsoleTask, DataTool, Export, GateState, Object, Plan, Profile, Publication, Requirement,
    Requirements, Rights, Route, RouteType,
};
use crate::call::Failure;

static EVERYONES_EVENTS: LazyLock<Requirements> =
    LazyLock::new(|| [Requirement::Profile(Profile::Admin)].into_iter().collect());

#[derive(Clone, Copy)]
pub enum Permission<'a> {
    Route(&'a Route),
    /// The same, under its code at the MCP endpoint.
    Published(&'a Route, &'a Publication),
    /// A function or procedure, with the tool that calls it.
    Export(&'a Route, &'a Export),
    Read(&'a Object),
    Write(&'a Object),
    /// A document's rows in a register.
    Move(&'a Object, &'a Object),
    EveryonesEvents,
    /// An admin's pages of the console, by one of their routes: those that read, or those that write.
    Console(&'a Route),
}

/// One way to a permission. The server checks the route that a call enters by, and then what lies behind it.
#[derive(Clone, Copy)]
pub struct AccessPath<'a> {
    pub entrance: &'a Route,
    behind: Option<&'a Requirements>,
}

impl<'a> AccessPath<'a> {
    pub fn check(self, gate: GateState, rights: &Rights) -> Result<(), Failure> {
        self.entrance.authorize(gate, rights)?;
        self.behind.map_or(Ok(()), |behind| behind.check(rights))
    }

    pub fn has_groups(self, rights: &Rights) -> bool {
        self.requirements()
            .all(|requirement| !requirement.is_membership() || requirement.is_met(rights))
    }

    pub fn requirements(self) -> impl Iterator<Item = &'a Requirement> {
        self.entrance
            .requirements
            .iter()
            .chain(self.behind.into_iter().flat_map(Requirements::iter))
    }
}

impl Route {
    pub fn authorize(&self, gate: GateState, rights: &Rights) -> Result<(), Failure> {
        self.check_gate(gate)?;
        self.requirements.check(rights)
    }

    /// Whether it is there for anybody to call. The server asks this before it reads any credentials.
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

    /// Whether these rights may call it once its gate is open.
    pub fn allows(&self, rights: &Rights) -> bool {
        self.requirements.are_met(rights)
    }

    pub fn is_public(&self) -> bool {
        !self.requirements.iter().any(Requirement::is_membership)
    }
}

impl Rights {
    pub fn sees_everyones_events(&self) -> bool {
        EVERYONES_EVENTS.are_met(self)
    }
}

impl Plan {
    /// Everything that this map can let somebody do.
    pub fn permissions(&self) -> Vec<Permission<'_>> {
        let mut all = Vec::new();
        for route in self.routes.iter().filter(|route| route.has_path) {
            all.push(Permission::Route(route));
            all.extend(
                route
                    .publication
                    .as_ref()
                    .map(|tool| Permission::Published(route, tool)),
            );
        }
        let of_admins = [ConsoleTask::Tokens, ConsoleTask::CreateToken]
            .into_iter()
            .filter_map(|task| self.console_route(task));
        all.extend(of_admins.map(Permission::Console));
        let Some(data) = &self.data else { return all };
        all.extend(
            data.exports
                .iter()
                .map(|export| Permission::Export(self.route(export.route), export)),
        );
        for object in &data.objects {
            all.push(Permission::Read(object));
            all.extend(object.writing_tool().map(|_| Permission::Write(object)));
            let registers = object
                .movements
                .iter()
                .map(|movement| &data.objects[movement.register]);
            all.extend(registers.map(|register| Permission::Move(object, register)));
        }
        all.push(Permission::EveryonesEvents);
        all
    }

    /// Any one of them will do.
    pub fn access_paths<'a>(&'a self, permission: Permission<'a>) -> Vec<AccessPath<'a>> {
        let through = |entrance: Option<&'a Route>, behind| {
            entrance
                .map(|entrance| AccessPath {
                    entrance,
                    behind: Some(behind),
                })
                .into_iter()
                .collect()
        };
        match permission {
            Permission::Route(route) => vec![AccessPath {
                entrance: route,
                behind: None,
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
            Permission::EveryonesEvents => {
                through(self.data_route(DataTool::GetEventLog), &EVERYONES_EVENTS)
            }
            Permission::Read(object) => self.ways_by(&DataTool::READING, |_| &object.reading),
            Permission::Write(object) => {
                self.ways_by(&object.writing_tools(), |tool| object.requirements(tool))
            }
            Permission::Move(document, _) => {
                let mut tools = document.writing_tools();
                // A new document is never posted.
                tools.retain(|tool| *tool != DataTool::PostObject);
                self.ways_by(&tools, |_| &document.posting)
            }
        }
    }

    /// If every way is closed, the refusal is that of the first for which the caller has the groups.
    pub fn authorize(
        &self,
        permission: Permission,
        gate: GateState,
        rights: &Rights,
    ) -> Result<(), Failure> {
        let access_paths = self.access_paths(permission);
        if access_paths
            .iter()
            .any(|way| way.check(gate, rights).is_ok())
        {
            return Ok(());
        }
        let closest = access_paths
            .iter()
            .find(|way| way.has_groups(rights))
            .or(access_paths.first());
        closest.map_or(Err(Failure::NoRoute), |way| way.check(gate, rights))
    }

    fn ways_by<'a>(
        &'a self,
        tools: &[DataTool],
        behind: impl Fn(DataTool) -> &'a Requirements,
    ) -> Vec<AccessPath<'a>> {
        let way = |tool: &DataTool| {
            Some(AccessPath {
                entrance: self.data_route(*tool)?,
                behind: Some(behind(*tool)),
            })
        };
        tools.iter().filter_map(way).collect()
    }

    fn data_route(&self, tool: DataTool) -> Option<&Route> {
        let (_, id) = self
            .data
            .as_ref()?
            .tools
            .iter()
            .find(|(own, _)| *own == tool)?;
        Some(self.route(*id))
    }
}
