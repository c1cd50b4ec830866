//! The console's files, which are part of the binary. They contain nothing from the map except its
//! language, and the public addresses that a sign-in through the provider needs.

use minijinja::HtmlEscape;

use crate::call::Reply;
use crate::runtime::Snapshot;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "app.js",
    "api.js",
    "dom.js",
    "words.js",
    "russian.js",
    "form.js",
    "answer.js",
    "chart.js",
    "sign-in.js",
    "provider.js",
    "exact.js",
    "changes.js",
    "undoing.js",
    "waiting.js",
    "pages/overview.js",
    "pages/catalogue.js",
    "pages/trial.js",
    "pages/journal.js",
    "pages/activity.js",
    "pages/edits.js",
    "pages/drift.js",
    "pages/rights.js",
    "pages/tokens.js",
    "pages/clients.js",
    "pages/history.js",
    "pages/undo.js",
    "pages/inbox.js",
    "pages/request.js",
    "pages/preview.js",
    "style.css",
];

/// The page's links are relative, so it works behind a proxy that adds a prefix.
pub fn page(snapshot: &Snapshot, ends_with_slash: bool) -> Reply {
    let folder = if ends_with_slash {
        "assets"
    } else {
        "console/assets"
    };
    let html = include_str!("web/index.html")
        .replace("{language}", snapshot.plan.project.language.code())
        .replace("{assets}", folder)
        .replace(
            "{provider}",
            &provider_attributes(snapshot).unwrap_or_default(),
        );
    Reply {
        content_type: "text/html; charset=utf-8".into(),
        ..Reply::json(html)
    }
}

/// Returns the attributes that `provider.js` reads, if the map has a provider.
fn provider_attributes(snapshot: &Snapshot) -> Option<String> {
    let plan = &snapshot.plan;
    plan.sign_in.as_ref()?.provider.as_ref()?;
    let server = snapshot.sign_in.as_ref()?;
    let path = format!("{}{}", plan.base_path, plan.served_console()?.path);
    Some(format!(
        r#" data-issuer="{}" data-redirect="{}""#,
        HtmlEscape(&server.issuer),
        HtmlEscape(&server.url_of(&path))
    ))
}

pub fn named(name: &str) -> Option<Reply> {
    let (_, text) = FILES.iter().find(|(file_name, _)| *file_name == name)?;
    let content_type = if name.ends_with(".css") {
        "text/css; charset=utf-8"
    } else {
        "text/javascript; charset=utf-8"
    };
    Some(Reply {
        content_type: content_type.into(),
        ..Reply::json(*text)
    })
}

#[cfg(test)]
mod tests {
    use super::FILES;
    use crate::plan::CONSOLE_ASSETS;

    #[test]
    fn the_router_has_a_path_for_each_file() {
        let names: Vec<_> = FILES.iter().map(|(name, _)| *name).collect();
        assert_eq!(names, CONSOLE_ASSETS);
    }
}
