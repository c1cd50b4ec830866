//! Finds the `approve` sections that guard a route, and the users who may decide under them.

use super::{Approval, Builtin, Export, Plan, RequestTask, Route, User};

/// The key under which `approvals.notify` is compiled. No request reaches it.
pub const NOTIFICATION_ROUTE: &str = "POST /approvals/notify";

impl Route {
    pub fn is_notification(&self) -> bool {
        !self.has_path && self.key == NOTIFICATION_ROUTE
    }

    pub fn request_task(&self) -> Option<RequestTask> {
        match self.handler.builtin()? {
            Builtin::Request(task) => Some(task),
            _ => None,
        }
    }
}

impl Plan {
    pub fn notification(&self) -> Option<&Route> {
        self.routes.last().filter(|route| route.is_notification())
    }

    /// Returns `None` if no route has `approve`, or if the map switches this route off.
    pub fn request_route(&self, task: RequestTask) -> Option<&Route> {
        let mut routes = self.routes.iter().rev();
        routes.find(|route| route.request_task() == Some(task))
    }

    /// If `route` runs a function or a procedure, returns that and the tool that calls it.
    pub fn calling_tool(&self, route: &Route) -> Option<(&Route, &Export)> {
        let data = self.data.as_ref().filter(|_| !route.has_path)?;
        let export = data
            .exports
            .iter()
            .find(|export| export.route == route.id)?;
        Some((self.data_route(export.tool)?, export))
    }

    /// Returns the route at which a call of `route` enters: the tool that calls it, or else itself.
    pub fn entry_route<'a>(&'a self, route: &'a Route) -> &'a Route {
        self.calling_tool(route).map_or(route, |(tool, _)| tool)
    }

    /// Returns each `approve` that may hold a call of `route`, with the route that has it. The
    /// route's own comes first.
    pub fn approvals<'a>(
        &'a self,
        route: &'a Route,
    ) -> impl Iterator<Item = (&'a Route, &'a Approval)> {
        let tool = self.calling_tool(route).map(|(tool, _)| tool);
        let routes = std::iter::once(route).chain(tool);
        routes.filter_map(|route| Some((route, route.approval.as_deref()?)))
    }

    /// Returns the route with this key, if a call of it may need approval.
    pub fn guarded_route(&self, key: &str) -> Option<&Route> {
        let mut routes = self.routes.iter();
        routes.find(|route| route.key == key && self.approvals(route).next().is_some())
    }

    /// Returns the users who may approve another's request under this section.
    pub fn approvers<'a>(&'a self, approval: &'a Approval) -> impl Iterator<Item = &'a User> {
        let route = self.request_route(RequestTask::Approve);
        self.users.iter().filter(move |user| {
            let rights = &user.caller.rights;
            rights.is_in_any(&approval.by) && route.is_some_and(|route| route.allows(rights))
        })
    }

    /// Returns the sorted names of the groups in `by`.
    pub fn approver_groups(&self, approval: &Approval) -> Vec<&str> {
        let mut names: Vec<_> = approval.by.iter().map(|id| self.groups.name(*id)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}
