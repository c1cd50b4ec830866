//! Compares one `forward` with the server's definition of its target.

use serde_json::{Value, json};

use super::wording::{MAX_DIFFERENCES, Wording};
use super::{Finding, Offer, arguments, kept};
use crate::diagnostic::{Severity, Span, Spanned, nearest};
use crate::import::mcp::{Definition, are_alike, digest_of, lasting};
use crate::plan::{Forward, Route, Words};

const NOT_READ_ONLY: &str =
    "the map says `read_only: true`, and the server does not hint that it only reads";

pub fn compare(route: &Route, forward: &Forward, offer: &Offer, wording: Wording) -> Vec<Finding> {
    let target = &forward.target;
    let subject = format!("the {} {}", target.key(), wording.name(target.name()));
    let finding = |difference: Spanned<String>, hint: &str| Finding {
        severity: Severity::Error,
        route: Some(route.key.clone()),
        span: difference.span,
        message: format!("{subject}: {}", difference.value),
        hint: hint.into(),
    };
    let at_target = |message: &str| forward.span.with_value(message.to_owned());

    let named = offer.named(target);
    let definition = named.first().map(|it| Definition::read(target.kind(), it));
    let is_ambiguous = !are_alike(target.kind(), &named);
    let entries = if named.is_empty() {
        offer.related(target)
    } else {
        named
    };
    if entries.is_empty() {
        let known = offer.all(target.kind()).map(|(name, _)| name);
        let hint = match nearest(target.name(), known) {
            Some(meant) => format!("did you mean {}?", wording.name(meant)),
            None => "correct the name, or remove the route".into(),
        };
        return vec![finding(at_target("the server does not list it"), &hint)];
    }

    let mut findings = Vec::new();
    if is_ambiguous {
        findings.push(finding(
            at_target("the server lists it twice, with different definitions"),
            "correct the server or remove the route, because either one may answer a call",
        ));
    }
    if let Some(Ok(definition)) = &definition {
        for name in arguments::never_sent(forward, definition).take(MAX_DIFFERENCES) {
            let message = format!(
                "the server requires the argument {}, which is never sent",
                wording.name(name)
            );
            findings.push(finding(
                at_target(&message),
                "add it, because every call fails without it",
            ));
        }
    }
    let digest = digest_of(target.kind(), &entries);
    let readable = definition.as_ref().and_then(|it| it.as_ref().ok());
    let read_only = !writes(route, forward);
    if let Some(reviewed) = forward.reviewed.as_ref().filter(|it| it.value == digest) {
        // The digest is of the server's side only, so `read_only` may be newer than the review.
        if read_only && readable.is_some_and(|it| !it.read_only) {
            let hint = "remove `read_only` or, if you know that the tool only reads, write \
                        `# routegate-allow server-drift: REASON` above `reviewed`";
            findings.push(Finding {
                severity: Severity::Warning,
                ..finding(reviewed.span.with_value(NOT_READ_ONLY.into()), hint)
            });
        }
        return findings;
    }
    let mut differences = match &definition {
        Some(Ok(definition)) => differences(route, forward, definition, wording),
        Some(Err(reason)) => vec![at_target(&format!(
            "its definition cannot be compared: {}",
            wording.text(reason)
        ))],
        None if forward.words.is_some() => {
            let related = Definition::target_of(target.kind(), entries[0]).unwrap_or_default();
            vec![at_target(&format!(
                "the server does not list it, but lists {}",
                wording.name(related)
            ))]
        }
        None => Vec::new(),
    };
    if differences.len() > MAX_DIFFERENCES {
        differences.truncate(MAX_DIFFERENCES);
        differences.push(at_target("it has more differences than are shown"));
    }
    if differences.is_empty() && forward.imported.as_ref().is_some_and(|it| *it != digest) {
        let listed = lasting(target.kind(), entries[0]);
        let kept = readable.map_or(json!({}), |it| {
            kept::as_entry(target.kind(), it, &listed, read_only)
        });
        let mut message = "its definition has changed since the import".to_owned();
        if let Some(parts) = wording.parts_beyond(&kept, &listed) {
            message +=
                &format!(", perhaps in any of these parts that the map does not keep: {parts}");
        }
        differences.push(at_target(&message));
    }
    if forward.reviewed.is_some() {
        differences.push(at_target(
            "the server's definition is not the one that `reviewed` accepts",
        ));
    }
    let hint = format!(
        "import it again or, to keep the route as it is, write `reviewed: {digest}` in its `forward`"
    );
    findings.extend(differences.into_iter().map(|it| finding(it, &hint)));
    findings
}

fn differences(
    route: &Route,
    forward: &Forward,
    definition: &Definition,
    wording: Wording,
) -> Vec<Spanned<String>> {
    let mut found = Vec::new();
    if !definition.read_only && !writes(route, forward) {
        found.push(forward.span.with_value(NOT_READ_ONLY.into()));
    }
    if let Some(words) = &forward.words {
        found.extend(compare_words(route, words, definition, wording));
    }
    found.extend(arguments::compare(route, forward, definition, wording));
    found
}

/// A step says for itself whether it writes.
fn writes(route: &Route, forward: &Forward) -> bool {
    let mut steps = route.steps();
    let step = steps.find(|step| step.forward().is_some_and(|it| std::ptr::eq(it, forward)));
    step.map_or(route.writes, |step| step.writes)
}

fn compare_words(
    route: &Route,
    words: &Words,
    definition: &Definition,
    wording: Wording,
) -> Vec<Spanned<String>> {
    let mut found = Vec::new();
    let mut compare = |part: &str, span: Span, ours: Value, theirs: Value| {
        let [ours, theirs] = [&ours, &theirs].map(|it| Some(it).filter(|it| !it.is_null()));
        for difference in wording.differences(ours, theirs) {
            found.push(span.with_value(format!("its {part} differs{difference}")));
        }
    };
    let Words {
        description,
        span,
        output_span,
        ..
    } = words;
    compare(
        "description",
        description.span,
        json!(**description),
        json!(definition.description),
    );
    compare("title", *span, json!(words.title), json!(definition.title));
    compare(
        "`destructive` hint",
        *span,
        json!(words.destructive),
        json!(definition.destructive),
    );
    compare(
        "`idempotent` hint",
        *span,
        json!(words.idempotent),
        json!(definition.idempotent),
    );
    let output = route.publication.as_ref().and_then(|it| it.output.as_ref());
    let output = output.map(|output| &output.schema.json);
    compare(
        "output schema",
        *output_span,
        json!(output),
        json!(definition.output),
    );
    found
}
