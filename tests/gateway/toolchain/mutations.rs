//! Tests that each mistake that is planted in an example map is reported on its own line.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::examples;
use crate::support::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Key,
    Group,
    Source,
    Parameter,
    Type,
    Duplicate,
    Template,
}

/// The line at `index` of `file` becomes `text`. The mistake is on the last line of `text`.
#[derive(Clone, Debug)]
pub struct Mutation {
    pub kind: Kind,
    file: &'static str,
    index: usize,
    text: String,
}

const FILES: [&str; 5] = [
    "routes.yaml",
    "examples/shop/receipt.sql",
    "templates/receipt.md.j2",
    "templates/prices.csv.j2",
    "templates/task.md.j2",
];
/// The keys right below these are names that the map chooses.
const KEYS_WITH_FREE_NAMES: [&str; 13] = [
    "json",
    "groups",
    "users",
    "sources",
    "routes",
    "params",
    "attrs",
    "scope",
    "objects",
    "sections",
    "movements",
    "functions",
    "procedures",
];

pub fn mutations(project: &Project, runner: &mut TestRunner) -> Vec<Mutation> {
    let mut all = Vec::new();
    for file in FILES.into_iter().filter(|file| project.path(file).exists()) {
        let text = project.read(file);
        let lines: Vec<_> = text.lines().collect();
        for index in 0..lines.len() {
            let planted = mistakes_at(file, &lines, index, runner);
            all.extend(planted.into_iter().map(|(kind, text)| Mutation {
                kind,
                file,
                index,
                text,
            }));
        }
    }
    all
}

fn mistakes_at(
    file: &str,
    lines: &[&str],
    index: usize,
    runner: &mut TestRunner,
) -> Vec<(Kind, String)> {
    let line = lines[index];
    let mut misspell = |word: &str| {
        let letters: Vec<_> = word.chars().collect();
        let at = (0..letters.len()).new_tree(runner).unwrap().current();
        line.replacen(
            word,
            &letters[..=at]
                .iter()
                .chain(&letters[at..])
                .collect::<String>(),
            1,
        )
    };
    if file.ends_with(".j2") {
        return line
            .contains("{{")
            .then(|| (Kind::Template, line.replacen("}}", "+ }}", 1)))
            .into_iter()
            .collect();
    }
    let parameter = line.split(" :").nth(1).map(|rest| {
        rest.split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap()
    });
    let mut mistakes: Vec<_> = parameter
        .map(|name| {
            (
                Kind::Parameter,
                line.replacen(&format!(" :{name}"), &format!(" :{name}x"), 1),
            )
        })
        .into_iter()
        .collect();
    let depth = |line: &str| line.len() - line.trim_start().len();
    let parent = lines[..index]
        .iter()
        .rfind(|above| {
            !above.trim().is_empty() && !above.trim().starts_with('#') && depth(above) < depth(line)
        })
        .map_or("", |above| above.trim());
    let Some((key, value)) = line
        .trim()
        .split_once(':')
        .filter(|(key, _)| key.chars().all(|c| c.is_ascii_lowercase() || c == '_'))
    else {
        return mistakes;
    };
    if file.ends_with(".sql") || KEYS_WITH_FREE_NAMES.contains(&parent.trim_end_matches(':')) {
        return mistakes;
    }
    mistakes.push((Kind::Key, misspell(key)));
    let word = value
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .find(|word| !word.is_empty());
    match (key, word) {
        ("groups" | "read" | "write", Some(group)) => mistakes.push((Kind::Group, misspell(group))),
        ("type", Some(name)) => {
            mistakes.push((Kind::Type, line.replace(name, &format!("{name}x"))))
        }
        ("sql", None) => mistakes.push((
            Kind::Source,
            format!("{line}\n{}source: shpo", " ".repeat(depth(line) + 2)),
        )),
        ("code" | "table" | "token" | "public", Some(_)) => {
            mistakes.push((Kind::Duplicate, format!("{line}\n{line}")))
        }
        _ => {}
    }
    mistakes
}

/// Runs `inspect` while the mutations, each on a line of its own, are in the files.
pub fn with_planted<T>(
    project: &Project,
    mutations: &[&Mutation],
    inspect: impl FnOnce() -> T,
) -> T {
    let originals: Vec<_> = mutations
        .iter()
        .map(|mutation| (mutation.file, project.read(mutation.file)))
        .collect();
    for (file, original) in &originals {
        let replaced = |index| {
            mutations
                .iter()
                .find(|mutation| (mutation.file, mutation.index) == (*file, index))
        };
        project.write(
            file,
            original
                .lines()
                .enumerate()
                .map(|(index, line)| {
                    format!(
                        "{}\n",
                        replaced(index).map_or(line, |mutation| &mutation.text)
                    )
                })
                .collect::<String>(),
        );
    }
    let seen = inspect();
    for (file, original) in originals.iter() {
        project.write(file, original);
    }
    seen
}

fn assert_reported(project: &Project, mutations: &[&Mutation]) {
    let found = with_planted(project, mutations, || project.diagnostics());
    for mutation in mutations {
        let above = mutations
            .iter()
            .filter(|other| other.file == mutation.file && other.index <= mutation.index);
        let line = mutation.index
            + 1
            + above
                .map(|other| other.text.matches('\n').count())
                .sum::<usize>();
        let is_its_error = |diagnostic: &Value| {
            diagnostic["file"] == mutation.file
                && diagnostic["line"] == line
                && diagnostic["severity"] == "error"
        };
        assert!(found.iter().any(is_its_error), "{mutation:?}: {found:#?}");
    }
    assert_eq!(
        found
            .iter()
            .filter(|diagnostic| diagnostic["severity"] == "error")
            .count(),
        mutations.len(),
        "{mutations:?}: {found:#?}"
    );
}

#[test]
fn each_planted_mistake_causes_one_error_on_its_line() {
    let mut runner = TestRunner::deterministic();
    let mut kinds = Vec::new();
    for project in examples() {
        assert_eq!(
            project.run(&["lint", "--deny-warnings"]).stdout,
            "No problems found.\n"
        );
        for mutation in mutations(&project, &mut runner) {
            assert_reported(&project, &[&mutation]);
            kinds.push(mutation.kind);
        }
    }
    let each = [
        Kind::Key,
        Kind::Group,
        Kind::Source,
        Kind::Parameter,
        Kind::Type,
        Kind::Duplicate,
        Kind::Template,
    ];
    assert!(kinds.len() >= 300, "{}", kinds.len());
    assert!(
        each.iter()
            .all(|kind| kinds.iter().filter(|planted| *planted == kind).count() >= 4),
        "{}",
        kinds.len()
    );
}

#[test]
fn six_mistakes_together_are_reported_in_one_run() {
    let mut runner = TestRunner::deterministic();
    let [shop, ..] = examples();
    let all = mutations(&shop, &mut runner);
    for _ in 0..20 {
        let shuffled = Just(all.clone())
            .prop_shuffle()
            .new_tree(&mut runner)
            .unwrap()
            .current();
        let mut chosen: Vec<&Mutation> = Vec::new();
        for kind in [
            Kind::Key,
            Kind::Group,
            Kind::Source,
            Kind::Parameter,
            Kind::Type,
            Kind::Template,
        ] {
            let is_free = |mutation: &Mutation| {
                chosen
                    .iter()
                    .all(|other| (other.file, other.index) != (mutation.file, mutation.index))
            };
            chosen.extend(
                shuffled
                    .iter()
                    .find(|mutation| mutation.kind == kind && is_free(mutation)),
            );
        }
        assert_reported(&shop, &chosen);
    }
}
