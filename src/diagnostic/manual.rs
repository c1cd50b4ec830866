//! Reads the list of lint rules from their page in the manual, which is also what `--explain`
//! prints.

const RULES_PAGE: &str = include_str!("../../docs/reference/rules.md");

/// A lint rule, as the manual describes it.
pub struct Rule {
    pub name: &'static str,
    /// The rule's section of the page, in Markdown.
    pub explanation: &'static str,
    /// The heading of the group that the rule is listed in.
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

    /// Returns the first paragraph of the explanation, on one line.
    pub fn summary(&self) -> String {
        self.explanation
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .replace('\n', " ")
    }

    /// Returns the explanation without its examples and tables, on one line.
    pub fn description(&self) -> String {
        let prose = self
            .explanation
            .split("```")
            .step_by(2)
            .flat_map(str::lines);
        let lines = prose.filter(|line| !line.is_empty() && !line.starts_with('|'));
        Vec::from_iter(lines.map(str::trim)).join(" ")
    }

    pub fn is_warning(&self) -> bool {
        self.heading.starts_with("Warnings")
    }

    /// Returns what the rule reports, in words.
    pub fn severity(&self) -> &'static str {
        match self.is_warning() {
            true if self.heading.contains("errors") => "error or warning",
            true => "warning",
            false => "error",
        }
    }

    /// Returns `false` if the rule also needs a clock, a variable or a database. The page lists
    /// such rules under headings of more than one word.
    pub fn needs_only_the_map(&self) -> bool {
        !self.heading.contains(' ')
    }
}
