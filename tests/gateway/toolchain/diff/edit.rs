//! Makes one edit of a map, and checks how `diff` classifies it.

use crate::support::Project;

/// The most serious kind of change that `diff` reports. Breaking changes are not counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Widened,
    Review,
    Narrowed,
    Nothing,
}

const HEAD: &str = "version: 1
mcp: { enabled: true, read_only: false }
groups: { STAFF: { profiles: [user, export_functions] }, HR: {}, IT: {} }
users:
  sam: { groups: [STAFF, NATIVE_MCP_CLIENT], attrs: { region: north, role: clerk, shops: [1, 2] } }
  kim: { groups: [HR, IT] }
sources: { db: { sqlite: a.db }, api: { http: 'http://127.0.0.1:1' } }
";

pub struct Map {
    text: String,
    files: Vec<(String, String)>,
}

impl Map {
    /// `sections` follow a head that declares the users `sam` and `kim`, and the sources `db` and
    /// `api`.
    pub fn new(sections: &str) -> Self {
        Self {
            text: format!("{HEAD}{sections}\n"),
            files: Vec::new(),
        }
    }

    /// Returns a map with one route for `STAFF`, which has these other keys.
    pub fn route(key: &str, keys: &str) -> Self {
        Self::new(&format!("routes:\n  {key}: {{ groups: [STAFF], {keys} }}"))
    }

    /// Returns a map with objects that `STAFF` may read.
    pub fn objects(keys: &str, objects: &str) -> Self {
        Self::new(&format!(
            "data: {{ read: [STAFF], objects: {{ {objects} }}, {keys} }}"
        ))
    }

    pub fn with(mut self, name: &str, text: &str) -> Self {
        self.files.push((name.into(), text.into()));
        self
    }

    /// Returns the same files, with each `before` replaced by `after`.
    #[track_caller]
    pub fn edited(&self, before: &str, after: &str) -> Self {
        let mut texts = self.files.iter().map(|(_, text)| text).chain([&self.text]);
        assert!(
            texts.any(|text| text.contains(before)),
            "no file contains `{before}`"
        );
        let files = self
            .files
            .iter()
            .map(|(name, text)| (name.clone(), text.replace(before, after)));
        Self {
            text: self.text.replace(before, after),
            files: files.collect(),
        }
    }

    #[track_caller]
    pub fn assert_edit(&self, before: &str, after: &str, expected: Verdict) -> String {
        self.assert_diff(&self.edited(before, after), expected)
    }

    /// Returns the changes, as JSON.
    #[track_caller]
    pub fn assert_diff(&self, new: &Self, expected: Verdict) -> String {
        let project = Project::empty();
        for (folder, map) in [("old", self), ("new", new)] {
            project.write(&format!("{folder}/routes.yaml"), &map.text);
            for (name, text) in map.files.iter() {
                project.write(&format!("{folder}/{name}"), text);
            }
        }
        let run = project.run(&[
            "diff",
            "old/routes.yaml",
            "new/routes.yaml",
            "--format=json",
            "--fail-on=widened",
        ]);
        assert_eq!(run.stderr, "", "{}", new.text);
        let counts = &run.json()["counts"];
        let verdict = match run.status {
            1 => Verdict::Widened,
            _ if counts["review"] != 0 => Verdict::Review,
            _ if counts["narrowed"] != 0 => Verdict::Narrowed,
            _ => Verdict::Nothing,
        };
        assert_eq!(
            verdict, expected,
            "{}{:?}\n{}{:?}\n{}",
            self.text, self.files, new.text, new.files, run.stdout
        );
        run.stdout
    }
}
