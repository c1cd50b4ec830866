//! The fuzz targets that `tests/fuzz/run` runs. Only fuzzing and test builds include them.
//!
//! The code that fuzzes a private parser is beside that parser, in a file `fuzz.rs`.

mod answers;
mod calls;
mod database;
mod files;
mod imports;
mod maps;
mod values;

type Single = fn(&[u8]);
/// It tries the input on related parsers, and returns whether one of them accepted it.
type Group = fn(&[u8]) -> bool;
pub type Target = Box<dyn Fn(&[u8]) + Send + Sync>;

const SINGLES: [(&str, Single); 9] = [
    ("map", maps::map),
    ("yaml", maps::yaml),
    ("sql", maps::sql),
    ("query", calls::query),
    ("envelope", calls::envelope),
    ("answer", answers::answer),
    ("edmx", answers::edmx),
    ("import_openapi", imports::import_openapi),
    ("import_database", imports::import_database),
];

const GROUPS: [(&str, Group); 7] = [
    ("extends", maps::extends),
    ("condition", crate::compile::fuzz::condition),
    ("sign_in", calls::sign_in),
    ("values", values::values),
    ("upstream", answers::upstream),
    ("database", database::database),
    ("import_source", imports::import_source),
];

pub fn target(name: &str) -> Option<Target> {
    if let Some((_, single)) = SINGLES.into_iter().find(|(known, _)| *known == name) {
        return Some(Box::new(single));
    }
    let (_, group) = GROUPS.into_iter().find(|(known, _)| *known == name)?;
    Some(Box::new(move |input| _ = group(input)))
}

#[cfg(test)]
mod tests {
    use super::answers::{answer, edmx};
    use super::calls::{envelope, query, query_call, respond};
    use super::imports::{import_database, import_openapi};
    use super::maps::{map, sql, yaml};
    use super::{GROUPS, target};
    use crate::call::{links, parse_xml};
    use crate::sources::odata;

    fn seeds(target: &str) -> String {
        std::fs::read_to_string(format!(
            "{}/tests/fuzz/seeds/{target}.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    }

    /// A seed that is refused at once would give the fuzzer nothing to build on.
    #[test]
    fn the_seeds_pass_their_targets_and_reach_past_the_first_check() {
        let targets = [
            ("sql", sql as fn(&[u8])),
            ("query", query),
            ("envelope", envelope),
            ("answer", answer),
            ("edmx", edmx),
        ];
        for (name, target) in targets {
            for seed in seeds(name).lines() {
                target(seed.as_bytes());
            }
        }
        let calls: Vec<_> = seeds("query").lines().map(query_call).collect();
        for message in seeds("envelope")
            .lines()
            .chain(calls.iter().map(String::as_str))
        {
            let response = respond(message);
            assert!(!response.contains("\"error\":"), "{message}: {response}");
            assert!(
                !response.contains("\"isError\":true"),
                "{message}: {response}"
            );
        }
        for seed in seeds("answer").lines() {
            assert!(parse_xml(seed).is_ok() || !links(seed).is_empty(), "{seed}");
        }
        for seed in seeds("edmx").lines() {
            assert_eq!(odata::edmx::parse(seed.as_bytes()).unwrap().sets.len(), 2);
        }
        map(include_bytes!("../../tests/fuzz/routes.yaml"));
        yaml(seeds("yaml").as_bytes());
        import_openapi(seeds("import_openapi").as_bytes());
        import_database(seeds("import_database").as_bytes());
    }

    /// The two checks are in one test, because the target `database` has one server.
    #[test]
    fn each_seed_is_accepted_and_a_damaged_one_causes_no_panic() {
        // These make the greeting's nonce too long, and give the first column an internal type.
        let seed = include_bytes!("../../tests/fuzz/seeds/database/mysql");
        for (old, new) in [(21, 128), (8, 17)] {
            for at in (0..seed.len()).filter(|at| seed[*at] == old) {
                let mut damaged = *seed;
                damaged[at] = new;
                super::database::database(&damaged);
            }
        }
        for (name, group) in GROUPS {
            let all = format!("{}/tests/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"));
            let files = std::fs::read_dir(&all).into_iter().flatten().flatten();
            let mut inputs = Vec::from_iter(files.map(|file| std::fs::read(file.path()).unwrap()));
            let lines = std::fs::read_to_string(format!("{all}.txt")).unwrap_or_default();
            inputs.extend(lines.lines().map(Vec::from));
            assert!(!inputs.is_empty(), "{name}");
            for input in inputs {
                assert!(group(&input), "{name}: {}", String::from_utf8_lossy(&input));
            }
        }
    }

    #[test]
    fn the_script_runs_every_target() {
        let script = include_str!("../../tests/fuzz/run");
        let (_, rest) = script.split_once("all=(").unwrap();
        let names = Vec::from_iter(rest.split(')').next().unwrap().split_whitespace());
        assert_eq!(names.len(), super::SINGLES.len() + GROUPS.len());
        assert!(names.iter().all(|name| target(name).is_some()));
    }
}
