//! Compares one `forward` with the server's definition of its target.

use serde_json::{Value, json};

use super::digest::digest_of;
use super::wording::{MAX_DIFFERENCES, Wording};
use super::{Finding, Offer, arguments};
use crate::diagnostic::{Severity, Span, Spanned, nearest};
use crate::import::mcp::Definition;
use crate::plan::{Forward, Route, Words};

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
    let digest = digest_of(&entries);
    if forward.reviewed.as_ref() == Some(&digest) {
        return findings;
    }
    let mut differences = match definition {
        Some(Ok(definition)) => differences(route, forward, &definition, wording),
        Some(Err(reason)) => vec![at_target(&format!(
            "its definition cannot be compared: {}",
            wording.text(&reason)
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
        let message =
            "the map says `read_only: true`, and the server does not hint that it only reads";
        found.push(forward.span.with_value(message.into()));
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
