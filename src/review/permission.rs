//! How a permission is named, and what holds it to some rows and columns.

use crate::plan::{CallerValue, Object, Permission, Route};

impl<'a> Permission<'a> {
    /// The same in any map that has it.
    pub fn id(self) -> String {
        match self {
            Self::Route(route) => route.pattern(),
            Self::Published(_, tool) => tool.label(),
            other => other.name().to_lowercase(),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Route(route) => route.key.clone(),
            Self::Published(_, tool) => tool.label(),
            Self::Export(_, export) => format!("{} {}", export.tool.name(), export.name.value),
            Self::Read(object) => format!("reading {}", object.name.value),
            Self::Write(object) => format!("writing {}", object.name.value),
            Self::Move(document, register) => {
                format!("posting {} to {}", document.name.value, register.name.value)
            }
            Self::AllEvents => "everyone's event log".into(),
            Self::Console(route) if route.writes => {
                "making tokens and undoing in the console".into()
            }
            Self::Console(_) => "overseeing everyone in the console".into(),
        }
    }

    pub fn route(self) -> Option<&'a Route> {
        match self {
            Self::Route(route) | Self::Published(route, _) | Self::Export(route, _) => Some(route),
            _ => None,
        }
    }

    pub fn writes(self) -> bool {
        self.route().map_or(
            matches!(
                self,
                Self::Write(_) | Self::Move(..) | Self::Console(Route { writes: true, .. })
            ),
            |route| route.writes,
        )
    }

    /// The object whose rows it reaches.
    pub fn object(self) -> Option<&'a Object> {
        match self {
            Self::Read(object) | Self::Write(object) | Self::Move(_, object) => Some(object),
            Self::Route(_)
            | Self::Published(..)
            | Self::Export(..)
            | Self::AllEvents
            | Self::Console(_) => None,
        }
    }

    /// What holds its rows to the caller: each argument or column, with the caller's value.
    pub fn pins(self) -> Vec<(String, CallerValue)> {
        let scope = self
            .object()
            .into_iter()
            .flat_map(|object| &object.layout.scope);
        let of_scope =
            scope.map(|(column, attribute)| (column.value.clone(), CallerValue::named(attribute)));
        self.route()
            .into_iter()
            .flat_map(Route::caller_bindings)
            .chain(of_scope)
            .collect()
    }

    pub fn hidden(self) -> Vec<&'a str> {
        match self {
            Self::Read(object) | Self::Write(object) => object
                .layout
                .hide
                .iter()
                .map(|column| column.as_str())
                .collect(),
            _ => Vec::new(),
        }
    }
}
