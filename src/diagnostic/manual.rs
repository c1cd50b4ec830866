//! The rules' page of the docs, which is also what `--explain` prints and the list of their names.

const RULES_PAGE: &str = include_str!("../../docs/reference/rules.md");

pub struct Rule {
    pub name: &'static str,
    /// In Markdown.
    pub explanation: &'static str,
    /// The heading that it stands under.
    heading: &'static str,
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        RULES_PAGE.split("\n## ").flat_map(|part| {
            let heading = part.lines().next().unwrap_or_default();
            let rules = part
                .split("\n### ")
                .skip(1)
                .filter_map(|rule| rule.split_once('\n'));
            rules.map(move |(name, explanation)| Self {
                name,
                explanation: explanation.trim(),
                heading,
            })
        })
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|rule| rule.name == name)
    }

    /// Its first paragraph, on one line.
    pub fn summary(&self) -> String {
        self.explanation
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .replace('\n', " ")
    }

    pub fn is_warning(&self) -> bool {
        self.heading.starts_with("Warnings")
    }

    /// False if it also needs a clock, a variable or a database.
    pub fn needs_only_the_map(&self) -> bool {
        !self.heading.contains(' ')
    }
}
