//! Compares the programs that two maps start, and what their routes forward. No word of a command
//! and no value of a variable is printed, because it may be a credential.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Diff, Impact};
use crate::diagnostic::quoted_list;
use crate::plan::{FilePath, Forward, Route, Setting};

/// A command, in a form that does not depend on where the map is stored.
#[derive(PartialEq)]
pub struct Program<'a> {
    pub words: &'a [Setting],
    pub env: BTreeMap<&'a str, &'a Setting>,
    pub folder: FilePath,
}

/// A program can do whatever the gateway's own account can. So every change counts as a widening,
/// even while no route uses the source.
pub fn compare_programs(before: Option<&Program>, after: &Program, subject: &str, diff: &mut Diff) {
    let mut add = |message: &str| diff.add(Impact::Widened, subject, message);
    let Some(before) = before else {
        return add("it starts a new command");
    };
    let Program { words, env, folder } = after;
    if before.words != *words {
        add("its command has changed");
    }
    let names: BTreeSet<_> = before.env.keys().chain(env.keys()).copied().collect();
    let differs = |name: &&str| before.env.get(name) != env.get(name);
    let changed = quoted_list(names.into_iter().filter(differs));
    if !changed.is_empty() {
        add(&format!("its `env` has changed in {changed}"));
    }
    if before.folder != *folder {
        add("its command runs in another folder");
    }
}

/// Names what a changed handler now asks for, and reports a definition that is newly accepted.
pub fn compare_forwards(before: &Route, after: &Route, diff: &mut Diff) {
    for now in after.forwards() {
        let (kind, name) = (now.target.key(), now.target.name());
        let has_target = |it: &&Forward| it.target.key() == kind && it.target.name() == name;
        let earlier: Vec<_> = before.forwards().filter(has_target).collect();
        let mut review = |message: String| diff.add(Impact::Review, &after.key, message);
        if earlier.is_empty() {
            review(format!("it now forwards to the {kind} `{name}`"));
            continue;
        }
        if now.reviewed.is_some() && earlier.iter().all(|it| reviewed(it) != reviewed(now)) {
            review(format!(
                "its `reviewed` accepts another definition of the {kind} `{name}`"
            ));
        }
        if earlier.iter().all(|it| it.imported != now.imported) {
            review(match now.imported {
                Some(_) => format!("its `imported` pins another definition of the {kind} `{name}`"),
                None => format!("it has lost the `imported` that pinned the {kind} `{name}`"),
            });
        }
    }
}

fn reviewed(forward: &Forward) -> Option<&str> {
    forward.reviewed.as_ref().map(|digest| digest.as_str())
}
