//! `import odata` writes a `data` section for a 1C base or another OData service.

mod address;
mod hide;
mod objects;

use std::collections::HashSet;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use self::address::Pasted;
use self::objects::{Groups, examples};
use super::draft::Draft;
use crate::diagnostic::{Report, quoted_list};
use crate::disk;
use crate::objects::odata::resolve;
use crate::sources::BACKGROUND;
use crate::sources::http::{Service, Settings, Transport};
use crate::sources::odata::Schema;
use crate::sources::odata::metadata::{self, Unanswered};

const SOURCE: &str = "base";
const URL: &str = "ONEC_URL";
const USER: &str = "ONEC_USER";
const PASSWORD: &str = "ONEC_PASSWORD";
/// A base that has been idle takes over 30 seconds to wake, and its metadata nearly as long again.
const TIMEOUT: &str = "90s";

pub fn draft(address: &str, patterns: &[String]) -> Result<Draft, String> {
    let mut draft = Draft::default();
    draft.timeout = Some(TIMEOUT);
    let (schema, source) = if address.contains("://") {
        from_url(address, &mut draft)?
    } else {
        from_file(Path::new(address), &mut draft)?
    };
    draft.sources.insert(SOURCE.into(), source);
    let mut skipped = objects::add(&schema, patterns, &mut draft)?;
    remove_misfits(&schema, &mut draft, &mut skipped);
    skipped.skip_in(&mut draft);
    note_review(&mut draft);
    Ok(draft)
}

fn from_url(address: &str, draft: &mut Draft) -> Result<(Schema, Value), String> {
    let pasted = Pasted::parse(address)?;
    let [user, password] = [(pasted.user, USER), (pasted.password, PASSWORD)]
        .map(|(given, name)| given.or(std::env::var(name).ok()).unwrap_or_default());
    let (root, schema) = fetch(pasted.roots, &user, &password)?;
    draft.project = project_name(&root);
    let (url, mut needed) = address::written(&root);
    // What the service did without is optional, so that the map serves as it was imported.
    let [user, password] = [(user, USER), (password, PASSWORD)].map(|(value, name)| {
        if value.is_empty() {
            return format!("${{{name}:-}}");
        }
        needed.push(name.into());
        format!("${{{name}}}")
    });
    if !needed.is_empty() {
        let names = quoted_list(needed.iter().map(String::as_str));
        draft.note(&format!("the map needs the variables {names}"));
    }
    Ok((
        schema,
        json!({ "odata": url, "user": user, "password": password }),
    ))
}

/// Returns the first root that has metadata.
fn fetch(roots: Vec<Url>, user: &str, password: &str) -> Result<(Url, Schema), String> {
    let mut problem = String::new();
    for root in roots {
        let settings = Settings {
            user: user.into(),
            password: password.into(),
            ..Settings::of_url(root.as_str().into())
        };
        let service = Service::new(SOURCE, &settings, None, Transport::default())?;
        let Unanswered { cause, status } = match BACKGROUND.block_on(metadata::fetch(&service)) {
            Ok(fetched) => return Ok((root, fetched.schema)),
            Err(unanswered) => unanswered,
        };
        let cause = format!("cannot read the service's metadata: {cause}");
        match status {
            None => return Err(cause),
            // Another try with a wrong password could lock the user out.
            Some(401) => return Err(format!("{cause}; set {USER} and {PASSWORD}")),
            Some(404) if !problem.is_empty() => {}
            Some(_) if problem.is_empty() || status == Some(200) => problem = cause,
            Some(_) => {}
        }
    }
    Err(problem)
}

fn from_file(path: &Path, draft: &mut Draft) -> Result<(Schema, Value), String> {
    // The path is not repeated, because it may be a URL with a password and no scheme.
    let unreadable =
        |error| format!("cannot read the file: {error}; a URL starts with http:// or https://");
    let schema = metadata::parse_saved(&disk::read(path).map_err(unreadable)?)?;
    // An absolute path works wherever the map is saved.
    let file = std::fs::canonicalize(path)
        .ok()
        .filter(|file| file.is_file());
    let file = file.ok_or("the map must name the metadata, so save it in a regular file")?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    draft.project = stem.trim_start_matches('$').into();
    draft.note(&format!(
        "the map needs the variables `{URL}`, `{USER}` and `{PASSWORD}`; \
         the URL of a 1C base ends with /odata/standard.odata"
    ));
    let [url, user, password] = [URL, USER, PASSWORD].map(|name| format!("${{{name}}}"));
    let file = file.to_string_lossy();
    let source = json!({ "odata": url, "user": user, "password": password, "metadata": file });
    Ok((schema, source))
}

/// Returns the last segment of the path that is the service's own.
fn project_name(root: &Url) -> String {
    let mut segments = root.path().rsplit('/');
    let own = segments.find(|segment| !segment.is_empty() && !segment.ends_with("odata"));
    percent_decode_str(own.unwrap_or(SOURCE))
        .decode_utf8_lossy()
        .into()
}

/// One object that the gateway cannot serve would stop all the others.
fn remove_misfits(schema: &Schema, draft: &mut Draft, skipped: &mut Groups) {
    let Some(data) = draft.compile().0.and_then(|plan| plan.data) else {
        return;
    };
    let mut report = Report::default();
    resolve::model(&data, schema, &mut report);
    let mut misfits = HashSet::new();
    for error in report.diagnostics() {
        let begun = data
            .objects
            .partition_point(|object| object.name.span.start <= error.span.start);
        let Some(object) = data.objects[..begun].last() else {
            continue;
        };
        if misfits.insert(&object.name.value) {
            let set = &object.layout.table.value;
            // Without the set's name, the same reason is the same text.
            let reason = error.message.replace(&format!("the set `{set}`"), "it");
            skipped.add(reason.replace(&format!("`{set}`"), "it"), set);
        }
    }
    draft.objects.retain(|name, _| !misfits.contains(name));
}

fn note_review(draft: &mut Draft) {
    let objects = draft.objects.iter();
    let hiding = objects.filter(|(_, object)| object.get("hide").is_some());
    let hiding: Vec<_> = hiding.map(|(name, _)| name.clone()).collect();
    if !hiding.is_empty() {
        let names = examples(&hiding);
        draft.note(&format!("what looks like a secret is hidden in {names}"));
    }
    if !draft.objects.is_empty() {
        draft.note(
            "every field outside `hide` is shown: review the objects, and add `hide`, `scope` and \
             `write`",
        );
    }
}
