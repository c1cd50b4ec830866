//! The gate, which switches all routes of type `mcp` on or off, and its licence.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use crate::diagnostic::Spanned;

/// The gate as the map configures it.
#[derive(Clone)]
pub enum Gate {
    /// The map has no `mcp` section.
    NotInstalled,
    Disabled,
    Enabled(License),
}

/// The conditions under which an enabled gate is licensed.
#[derive(Clone)]
pub struct License {
    pub active: bool,
    /// The last licensed day, in UTC.
    pub expires: Option<Spanned<Date>>,
    /// A file that must exist for the licence to be valid.
    pub file: Option<PathBuf>,
}

/// The state of the gate at one moment. Only `Active` serves calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateState {
    NotInstalled,
    Disabled,
    Unlicensed,
    Active,
}

impl Gate {
    pub fn license(&self) -> Option<&License> {
        if let Self::Enabled(license) = self {
            Some(license)
        } else {
            None
        }
    }

    pub fn license_file(&self) -> Option<&PathBuf> {
        self.license()?.file.as_ref()
    }

    pub fn state(&self, now: Timestamp, license_file_present: bool) -> GateState {
        let license = match self {
            Self::NotInstalled => return GateState::NotInstalled,
            Self::Disabled => return GateState::Disabled,
            Self::Enabled(license) => license,
        };
        let expired = license
            .expires
            .as_ref()
            .is_some_and(|last_day| Offset::UTC.to_datetime(now).date() > **last_day);
        let file_missing = license.file.is_some() && !license_file_present;
        if !license.active || expired || file_missing {
            GateState::Unlicensed
        } else {
            GateState::Active
        }
    }
}

impl GateState {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotInstalled => "not_installed",
            Self::Disabled => "disabled",
            Self::Unlicensed => "unlicensed",
            Self::Active => "active",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Span;

    #[test]
    fn a_licence_is_valid_until_its_last_day_is_over_in_utc() {
        let gate = Gate::Enabled(License {
            active: true,
            expires: Some(Span::default().with_value(Date::constant(2027, 12, 31))),
            file: None,
        });
        let state_at = |time: &str| gate.state(time.parse().unwrap(), false);
        assert_eq!(state_at("2027-12-31T23:59:59Z"), GateState::Active);
        assert_eq!(state_at("2028-01-01T02:00:00+03:00"), GateState::Active);
        assert_eq!(state_at("2028-01-01T00:00:00Z"), GateState::Unlicensed);
    }
}
