//! The HTTP methods that a map can use.

use crate::call::ArgumentLocation;

/// An HTTP method that a route or an upstream request can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Get, Self::Post, Self::Put, Self::Patch, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    /// Returns the location of an argument that does not declare one with `in`.
    pub fn default_location(self) -> ArgumentLocation {
        match self {
            Self::Get | Self::Delete => ArgumentLocation::Query,
            Self::Post | Self::Put | Self::Patch => ArgumentLocation::Body,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name)
    }
}
