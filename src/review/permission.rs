//! Describes a permission for reports: its name, and what restricts it to some rows and columns.

use crate::plan::{CallerValue, HiddenColumn, Object, Permission, Route};

impl<'a> Permission<'a> {
    /// Returns an identifier that is the same in every map that has this permission.
    pub fn id(self) -> String {
        match self {
            Self::Route(route) => route.pattern(),
            Self::Published(_, tool) => tool.label(),
            other => other.name().to_lowercase(),
        }
    }

    /// Returns the name that reports show.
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
        match self.route() {
            Some(route) => route.writes,
            None => matches!(
                self,
                Self::Write(_) | Self::Move(..) | Self::Console(Route { writes: true, .. })
            ),
        }
    }

    /// Returns the business object whose rows the permission gives access to.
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

    /// Returns each argument or column that restricts the rows to the caller, together with the
    /// caller's value that fills it.
    pub fn restrictions(self) -> Vec<(String, CallerValue)> {
        let scope = self
            .object()
            .into_iter()
            .flat_map(|object| &object.layout.scope);
        let scope_restrictions =
            scope.map(|(column, attribute)| (column.value.clone(), CallerValue::named(attribute)));
        self.route()
            .into_iter()
            .flat_map(Route::caller_bindings)
            .chain(scope_restrictions)
            .collect()
    }

    pub fn hidden_columns(self) -> &'a [HiddenColumn] {
        match self {
            Self::Read(object) | Self::Write(object) => &object.layout.hide,
            _ => &[],
        }
    }
}
