//! Checks the rules of the architecture against the source.

mod reexports;
mod rings;
mod source;

use std::collections::BTreeSet;

use self::reexports::Reexports;
use self::source::{Import, SourceFile};
use crate::support::own_file;

const NONE: [&str; 0] = [];

/// The folders of `src/` as the manual lists them, from the top layer to the bottom one.
fn layers() -> Vec<String> {
    let manual = own_file("docs/internals/architecture.md");
    let mut sections = manual.split("\n## ");
    let table = sections
        .find(|section| section.starts_with("Layers"))
        .unwrap();
    let layer = |line: &str| Some(line.strip_prefix("| `")?.split('`').next()?.to_owned());
    table.lines().filter_map(layer).collect()
}

fn files_where(breaks_rule: impl Fn(&SourceFile) -> bool) -> Vec<String> {
    let files = source::read_all().into_iter();
    files.filter(breaks_rule).map(|file| file.name).collect()
}

#[test]
fn the_manual_lists_every_folder_as_a_layer() {
    let files = source::read_all();
    let folders: BTreeSet<_> = files.iter().map(|file| file.module[0].clone()).collect();
    assert_eq!(folders, BTreeSet::from_iter(layers()));
}

#[test]
fn no_layer_imports_from_a_layer_above_it() {
    let layers = layers();
    let depth = |layer: &String| layers.iter().position(|listed| listed == layer);
    let imports_upwards = |file: &SourceFile| {
        let mut imports = file.imports().into_iter();
        imports.any(|import| depth(&import.path[0]) < depth(&file.module[0]))
    };
    assert_eq!(files_where(imports_upwards), NONE);
}

#[test]
fn only_the_http_layer_uses_the_web_framework() {
    let uses_actix = |file: &SourceFile| file.has(&["actix_web"]) && !file.is_in(&["http/"]);
    assert_eq!(files_where(uses_actix), NONE);
}

#[test]
fn no_files_import_each_other_in_a_ring() {
    assert_eq!(rings::imports_in_rings(&source::read_all()), NONE);
}

#[test]
fn only_compile_and_dispatch_name_a_kind_of_handler() {
    let allowed = [
        "map/route.rs",
        "compile/route.rs",
        "plan/route/operation/mod.rs",
        "handlers/mod.rs",
    ];
    let names_a_kind = |file: &SourceFile| {
        let is_named = file.has(&["Handler", "::"]) || file.has(&["Handler", "as"]);
        is_named && !file.is_in(&allowed)
    };
    assert_eq!(files_where(names_a_kind), NONE);
}

#[test]
fn only_dialects_drivers_and_parsing_name_an_engine() {
    let engines = ["sqlite", "postgres", "mysql", "mariadb"];
    let allowed = [
        "dialect/",
        "map/",
        "sources/sql/database.rs",
        "sources/sql/mysql/",
        "sources/sql/postgres/",
        "sources/sql/sqlite/",
    ];
    // A message may mention an engine. A one-word string, such as "postgres://", is there to be
    // compared.
    let is_engine = |token: &str| {
        let token = token.to_lowercase();
        match token.split('"').nth(1) {
            Some(text) => {
                !text.contains(' ') && engines.iter().any(|engine| text.starts_with(engine))
            }
            None => engines.iter().any(|engine| token.contains(engine)),
        }
    };
    let names_an_engine = |file: &SourceFile| {
        let mut pairs = file.tokens.windows(2);
        !file.is_in(&allowed) && pairs.any(|pair| pair[0] != "mod" && is_engine(&pair[1]))
    };
    assert_eq!(files_where(names_an_engine), NONE);
}

#[test]
fn no_code_compares_engines() {
    let derives_equality =
        |file: &SourceFile| file.has(&["enum", "Engine"]) && file.has(&["PartialEq"]);
    assert_eq!(files_where(derives_equality), NONE);

    // The parser compares the keys of the dialects with the keys of a source, to find its engine.
    let compares_a_key = |file: &SourceFile| {
        let is_compared = |sign| file.has(&[".", "key", "(", ")", sign, "="]);
        let has_a_dialect = file.has(&["dialect"]);
        has_a_dialect && (is_compared("=") || is_compared("!"))
    };
    assert_eq!(files_where(compares_a_key), ["map/source.rs"]);
}

#[test]
fn the_code_above_the_object_store_uses_no_sql() {
    let above = ["objects/rules/", "objects/tools/", "writes/undo/"];
    let reexports = Reexports::of(&source::read_all());
    let is_sql = |import: Import| {
        let path = reexports.definition(import.path).join("/") + "/";
        let modules = ["dialect/", "sources/", "objects/sql/", "objects/query/"];
        // The model describes columns with these plain types.
        let allowed = [
            "dialect/table/Column/",
            "dialect/table/Filler/",
            "dialect/kind/Kind/",
        ];
        modules.iter().any(|module| path.starts_with(module)) && !allowed.contains(&&*path)
    };
    let uses_sql = |file: &SourceFile| {
        let mut imports = file.imports().into_iter();
        file.is_in(&above) && (file.has(&["sqlparser"]) || imports.any(is_sql))
    };
    assert_eq!(files_where(uses_sql), NONE);
}

#[test]
fn runtime_has_at_most_eight_files() {
    let files = files_where(|file| file.is_in(&["runtime/"]));
    assert!(files.len() <= 8, "{files:?}");
}
