//! Everything that a map lets somebody do, and the callers to try each on.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::permission::Permission;
use crate::call::Failure;
use crate::plan::{AUTHENTICATED, Access, Caller, DataTool, GroupId, Object, Plan, Profile, Rights, Route, RouteType};

pub struct Policy<'a> {
    pub plan: &'a Plan,
    is_licensed: bool,
    pub surroundings: Surroundings,
    /// The routes of the business-data tools.
    data_tools: Vec<(DataTool, &'a Route)>,
}

/// What stands on the disk around a map.
#[derive(Default)]
pub struct Surroundings {
    pub folder: PathBuf,
    /// Those of `jwks_file`.
    pub signing_keys: Vec<Value>,
}

/// What a permission needs: one group out of each list, and each attribute.
#[derive(Default)]
pub struct Needs<'a> {
    pub groups: Vec<Vec<GroupId>>,
    pub attributes: Vec<&'a str>,
}

impl<'a> Policy<'a> {
    pub fn new(plan: &'a Plan, is_licensed: bool) -> Self {
        Self {
            plan,
            is_licensed,
            surroundings: Surroundings::default(),
            data_tools: plan.routes.iter().filter_map(|route| Some((route.data_tool()?, route))).collect(),
        }
    }

    pub fn permissions(&self) -> Vec<Permission<'a>> {
        let mut all = Vec::new();
        for route in self.plan.routes.iter().filter(|route| route.has_path) {
            all.push(Permission::Route(route));
            all.extend(route.publication.as_ref().map(|tool| Permission::Published(route, tool)));
        }
        all.extend(
            ["tokens", "create_token"].iter().filter_map(|name| self.plan.console_route(name)).map(Permission::Console),
        );
        let Some(data) = &self.plan.data else { return all };
        all.extend(data.exports.iter().map(|export| Permission::Export(self.plan.route(export.route), export.tool)));
        for object in &data.objects {
            all.push(Permission::Read(object));
            all.extend((!object.is_recorded()).then_some(Permission::Write(object)));
            all.extend(
                object.movements.iter().map(|movement| Permission::Move(object, &data.objects[movement.register])),
            );
        }
        all.push(Permission::EveryonesEvents);
        all
    }

    pub fn decide(&self, permission: Permission, rights: &Rights) -> Result<(), Failure> {
        let mut doors = self.doors(permission).into_iter().map(|route| self.admit(route, rights));
        let first = doors.next().unwrap_or(Err(Failure::NoRoute));
        first.or_else(|refusal| doors.find(Result::is_ok).unwrap_or(Err(refusal)))?;
        match permission {
            Permission::Route(_) | Permission::Published(..) => Ok(()),
            Permission::Export(route, _) | Permission::Console(route) => self.plan.authorize(route, rights),
            Permission::Read(object) => object.authorize_read(rights),
            Permission::Write(object) => object.authorize_write(rights),
            Permission::Move(document, register) => {
                document.authorize_write(rights).and(register.authorize_movement(rights))
            }
            Permission::EveryonesEvents => {
                if rights.sees_everyones_events() {
                    Ok(())
                } else {
                    Err(Failure::Forbidden)
                }
            }
        }
    }

    /// For each way to the permission.
    pub fn needs(&self, permission: Permission<'a>) -> Vec<Needs<'a>> {
        let mut ways: Vec<Needs> = Vec::new();
        for door in self.doors(permission) {
            let mut needs = Needs::default();
            self.add_route(door, &mut needs);
            match permission {
                Permission::Route(_) | Permission::Published(..) => {}
                Permission::Export(route, _) | Permission::Console(route) => self.add_route(route, &mut needs),
                Permission::Read(object) => needs.add_object(object, false),
                Permission::Write(object) => needs.add_object(object, true),
                Permission::Move(document, register) => {
                    needs.add_object(document, true);
                    needs.groups.extend(register.names_its_writers.then(|| register.writers.clone()));
                }
                Permission::EveryonesEvents => needs.groups.push(self.plan.groups.giving(Profile::Admin)),
            }
            if !ways.iter().any(|known| known.groups == needs.groups) {
                ways.push(needs);
            }
        }
        ways
    }

    /// The least that a JWT must claim to get the permission: each such set of groups, with its attributes.
    ///
    /// More claims never take a right away. So if some token gains a permission, one of these does.
    pub fn least_claims(&self, permission: Permission<'a>) -> Vec<Claims> {
        let mut all = Vec::new();
        for needs in self.needs(permission).into_iter().filter(|_| self.plan.jwt.is_some()) {
            let mut sets = vec![Vec::new()];
            for choice in needs.groups {
                let extend = |set: Vec<GroupId>| match choice.iter().any(|group| set.contains(group)) {
                    true => vec![set],
                    false => choice.iter().map(|group| [&set[..], &[*group]].concat()).collect(),
                };
                sets = sets.into_iter().flat_map(extend).collect();
            }
            let names = |set: Vec<GroupId>| set.into_iter().map(|id| self.plan.groups.name(id).to_owned()).collect();
            let attributes: Map<_, _> = needs.attributes.iter().map(|name| ((*name).into(), Value::Null)).collect();
            all.extend(sets.into_iter().map(|set| Claims { groups: names(set), attributes: attributes.clone() }));
        }
        all
    }

    /// The caller that a JWT with these claims is, if the map takes JWTs.
    pub fn token_holder(&self, claims: &Claims) -> Option<Caller> {
        let groups = claims.groups.iter().map(String::as_str);
        Some(self.plan.groups.token_holder("", groups, claims.attributes.clone(), self.plan.jwt.as_ref()?.read_only))
    }

    /// How a caller who has the permission comes by it.
    pub fn grounds(&self, permission: Permission<'a>, rights: &Rights) -> String {
        let held = |choice: &Vec<GroupId>| {
            choice.iter().find(|group| rights.groups.contains(group)).map(|id| self.plan.groups.name(*id))
        };
        let way =
            self.needs(permission).iter().find_map(|needs| needs.groups.iter().map(held).collect::<Option<Vec<_>>>());
        let mut names = Vec::new();
        way.into_iter().flatten().for_each(|name| names.extend((!names.contains(&name)).then_some(name)));
        match (names.is_empty(), self.profile(permission)) {
            (true, _) => "it is public".into(),
            (false, None) => format!("in {}", names.join(" and ")),
            (false, Some(profile)) => format!("in {}, with the profile {}", names.join(" and "), profile.name()),
        }
    }

    fn profile(&self, permission: Permission<'a>) -> Option<Profile> {
        match permission.route()?.access {
            Access::Restricted { profile, .. } => profile,
            Access::Public => None,
        }
    }

    /// The routes by which a caller gets to it. Any one will do.
    fn doors<'p>(&'p self, permission: Permission<'p>) -> Vec<&'p Route> {
        use DataTool as T;
        let tools: &[DataTool] = match &permission {
            Permission::Route(route) | Permission::Published(route, _) => return vec![route],
            Permission::Console(_) => return self.plan.served_console().into_iter().collect(),
            Permission::Export(_, tool) => std::slice::from_ref(tool),
            Permission::Read(_) => &[T::Query, T::GetObject, T::ListObjectHistory, T::GetMetadata, T::ListMetadata],
            Permission::Write(_) | Permission::Move(..) => &[
                T::PostObject,
                T::PutObject,
                T::SetDeletionMark,
                T::SetDocumentPosted,
                T::WriteInformationRegister,
                T::SetConstant,
                T::RestoreObjectVersion,
            ],
            Permission::EveryonesEvents => &[T::GetEventLog],
        };
        self.data_tools.iter().filter(|(tool, _)| tools.contains(tool)).map(|(_, route)| *route).collect()
    }

    fn admit(&self, route: &Route, rights: &Rights) -> Result<(), Failure> {
        match route.kind {
            _ if !route.is_served => Err(Failure::NoRoute),
            RouteType::Mcp if !self.is_licensed => Err(Failure::Unlicensed),
            _ => self.plan.authorize(route, rights),
        }
    }

    fn add_route(&self, route: &Route, needs: &mut Needs<'a>) {
        if let Access::Restricted { groups, profile } = &route.access {
            needs
                .groups
                .extend(groups.clone().into_iter().chain(profile.map(|profile| self.plan.groups.giving(profile))));
        }
        needs.attributes.extend(self.plan.route(route.id).params.iter().filter_map(|param| param.attribute()));
    }
}

pub struct Claims {
    pub groups: Vec<String>,
    attributes: Map<String, Value>,
}

impl Claims {
    pub fn holder(&self) -> String {
        let groups: Vec<_> = self.groups.iter().map(String::as_str).filter(|name| *name != AUTHENTICATED).collect();
        if groups.is_empty() { "any JWT".into() } else { format!("a JWT with {}", groups.join(" and ")) }
    }
}

impl<'a> Needs<'a> {
    fn add_object(&mut self, object: &'a Object, writes: bool) {
        self.groups.push(object.readers.clone());
        self.groups.extend(writes.then(|| object.writers.clone()));
        self.attributes.extend(object.layout.scope.iter().map(|(_, attribute)| attribute.as_str()));
    }
}

/// Why a caller lacks a permission, as a few words.
pub fn obstacle(refusal: &Failure) -> String {
    match refusal {
        Failure::NoRoute => "switched off".into(),
        Failure::Unlicensed => "unlicensed".into(),
        Failure::ReadOnly => "read-only".into(),
        Failure::MissingAttribute(name) => format!("without the attribute {name}"),
        _ => String::new(),
    }
}
