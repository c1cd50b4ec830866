//! Each layer imports only from those that the manual lists below it.

use std::fs;
use std::path::Path;

use crate::support::own_file;

fn sources(folder: &Path) -> String {
    let read = |entry: std::io::Result<fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => sources(&path),
        path if path.extension().is_some_and(|extension| extension == "rs") => {
            fs::read_to_string(path).unwrap()
        }
        _ => String::new(),
    };
    fs::read_dir(folder).unwrap().map(read).collect()
}

#[test]
fn no_layer_reaches_up_and_only_one_knows_the_web_framework() {
    let manual = own_file("docs/internals/architecture.md");
    let table = manual
        .split("\n## ")
        .find(|section| section.starts_with("Layers"))
        .unwrap();
    let layers: Vec<_> = table
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let folders = fs::read_dir(&root)
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(
        folders.count(),
        layers.len(),
        "each folder has a line in the manual"
    );

    for (depth, layer) in layers.iter().enumerate() {
        let text = sources(&root.join(layer));
        for import in text.split("crate::").skip(1) {
            let names = match import.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').collect(),
                None => vec![import],
            };
            for name in names.into_iter().map(|name| {
                name.trim()
                    .split(|c: char| !c.is_alphanumeric())
                    .next()
                    .unwrap()
            }) {
                assert!(
                    layers[depth..].contains(&name),
                    "`{layer}` imports `{name}`"
                );
            }
        }
        assert!(
            !own_file(&format!("src/{layer}/mod.rs")).contains("super::"),
            "`{layer}` names the crate as `super`"
        );
        assert_eq!(text.contains("actix_web"), *layer == "http", "{layer}");
    }
}
