//! Runs the commands of `docs/guides/onec.md` on the stand-in.

use std::path::Path;
use std::process::Command;

use super::base::trade::{self, SALES};
use crate::support::{Project, own_file};

fn commands(page: &str) -> Vec<String> {
    let text = own_file(&format!("docs/guides/{page}"));
    let block = |rest: &str| rest.split("```").next().unwrap().to_owned();
    text.split("```sh\n").skip(1).map(block).collect()
}

#[test]
fn the_russian_guide_has_the_same_commands() {
    assert_eq!(commands("onec.ru.md"), commands("onec.md"));
}

#[test]
fn the_guide_leads_to_a_posted_document_and_its_undo() {
    let base = trade::start();
    let mut blocks = commands("onec.md");
    // These two serve on fixed ports until they are stopped.
    assert_eq!(blocks.remove(0), "cargo run --example onec-base\n");
    assert_eq!(blocks.pop().unwrap(), "routegate serve\n");
    let script = blocks
        .concat()
        .replace("http://127.0.0.1:8025/trade", &base.publication());
    let programs = Path::new(env!("CARGO_BIN_EXE_routegate")).parent().unwrap();
    let scratch = Project::empty();
    let output = Command::new("sh")
        .args(["-ec", &format!("PATH=\"$0:$PATH\"\n{script}")])
        .arg(programs)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("TMPDIR", scratch.path(""))
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");

    let compact: String = printed.split_whitespace().collect();
    let after_tea = compact.split(r#""Чайчёрный","остаток":"#).skip(1);
    let stock = Vec::from_iter(after_tea.map(|rest| rest.split(['.', '}']).next().unwrap()));
    assert_eq!(stock, ["90", "87", "90"], "{printed}");
    let sale = base.get(SALES, "12345678-0000-4000-8000-000000000001");
    assert_eq!(sale.unwrap()["DeletionMark"], true);
}

#[test]
fn the_saved_metadata_is_that_of_the_stand_in() {
    let saved = own_file("examples/goshaai/onec.edmx");
    assert!(
        saved == trade::start().metadata(),
        "save its $metadata again"
    );
}
