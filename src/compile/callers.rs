//! Compiles the map's users into callers with rights, and resolves the names of groups.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Compiler;
use crate::diagnostic::Spanned;
use crate::map;
use crate::plan::{
    AttributeRule, Caller, GroupId, OPERATOR_NAME, Password, Profile, Setting, User, token_digest,
};

impl Compiler<'_> {
    pub(super) fn users(&mut self) -> Vec<User> {
        let written = self
            .map
            .users
            .iter()
            .filter_map(|user| Some((&user.name, user.body.as_ref()?)));
        written.map(|(name, user)| self.user(name, user)).collect()
    }

    /// Reports each unknown group that `auth` maps an issuer's name to.
    pub(super) fn check_mapped_groups(&mut self) {
        let map = self.map;
        let provider = map.sign_in.iter().flat_map(|sign_in| &sign_in.provider);
        let of_jwt = map.jwt.iter().map(|jwt| &jwt.claims);
        for claims in of_jwt.chain(provider.map(|provider| &provider.claims)) {
            for (_, groups) in claims.groups.iter().flatten() {
                self.groups(groups);
            }
        }
    }

    /// Builds the operator, who is in every group and has every profile.
    pub(super) fn operator_caller(&self) -> Caller {
        let mut caller = self.caller(
            OPERATOR_NAME,
            (0..self.map.groups.len()).collect(),
            Map::new(),
        );
        caller.rights.profiles = vec![Profile::User, Profile::Admin, Profile::ExportFunctions];
        caller.is_operator = true;
        caller
    }

    fn caller(&self, name: &str, groups: Vec<GroupId>, attrs: Map<String, Value>) -> Caller {
        let mut caller = self.known_groups.caller(name, groups, attrs);
        caller.rights.broken_rules =
            AttributeRule::find_broken(&self.attribute_rules, &caller.attributes);
        caller
    }

    fn user(&mut self, name: &Spanned<String>, written: &map::User) -> User {
        if name.contains(':') || name.trim().is_empty() {
            let message =
                "a user's name cannot be blank or hold `:`, which ends the name in Basic sign-in";
            self.report
                .error("invalid-value", name.span, message)
                .hint("rename the user");
        }
        self.check_credential(written.token.as_ref(), |text| token_digest(text).err());
        self.check_credential(written.password.as_ref(), |text| {
            Password::parse(text).err()
        });
        let groups = self.groups(&written.groups);
        let mut caller = self.caller(name, groups, written.attrs.clone());
        caller.rights.read_only = written.read_only;
        caller.rights.secrets = secret_names(written);
        caller.limits = written.limits;
        User {
            name: name.clone(),
            caller: Arc::new(caller),
            token: written.token.clone(),
            password: written.password.clone(),
            secrets: written.secrets.clone(),
        }
    }

    fn check_credential(
        &mut self,
        written: Option<&Spanned<Setting>>,
        problem: fn(&str) -> Option<&'static str>,
    ) {
        if let Some(setting) = written
            && let Some(problem) = setting.literal().as_deref().and_then(problem)
        {
            let message = format!("this credential cannot be used: {problem}");
            let hint =
                "paste the whole hash, in quotes; `routegate password` prints one for a password";
            self.report
                .error("invalid-value", setting.span, message)
                .hint(hint);
        }
    }

    /// Resolves group names to ids. An unknown name is left out, and is reported unless a part of
    /// the map could not be read.
    pub(super) fn groups(&mut self, names: &[Spanned<String>]) -> Vec<GroupId> {
        let resolve = |name: &Spanned<String>| {
            let id = self.known_groups.id(name);
            if id.is_none() && self.map.complete {
                self.report_unknown_group(name);
            }
            id
        };
        names.iter().filter_map(resolve).collect()
    }

    fn report_unknown_group(&mut self, name: &Spanned<String>) {
        let groups = &self.map.groups;
        let has_this_title = |group: &map::Group| group.title.as_ref() == Some(name);
        let fallback_hint = match groups
            .iter()
            .find(|group| group.body.as_ref().is_some_and(has_this_title))
        {
            Some(group) => format!(
                "that is the title of `{}`; write its name",
                group.name.value
            ),
            None if name.contains([',', ' ']) => "write several groups as a list: [A, B]".into(),
            None => "declare it under `groups`, or correct the name".into(),
        };
        let unknown = self.report.error(
            "unknown-group",
            name.span,
            format!("no group is named `{}`", name.value),
        );
        unknown.suggest(
            name,
            groups.iter().map(|group| group.name.as_str()),
            fallback_hint,
        );
    }
}

/// Returns the sorted names of the user's secrets, without those that are written as blank text.
fn secret_names(user: &map::User) -> Vec<String> {
    let mut names: Vec<_> = user
        .secrets
        .iter()
        .filter(|(_, setting)| !setting.is_blank())
        .map(|(name, _)| name.clone())
        .collect();
    names.sort_unstable();
    names
}
