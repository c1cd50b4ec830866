//! Ranks a map's tools against a request in plain language, by BM25 over three fields.

mod terms;

use std::collections::BTreeMap;

use bm25::{Embedder, EmbedderBuilder, Scorer};

use self::terms::TermTokenizer;
use crate::plan::{Plan, Publication, Route, RouteId};

/// Extracts the text of one searchable field from a tool.
type FieldText = fn(&Route, &Publication) -> String;

/// The searchable fields, each with its weight. They are scored separately, so that a tool with
/// many arguments is still found by its name.
const FIELDS: [(f32, FieldText); 3] = [
    (2.0, code_and_title),
    (1.0, description),
    (0.5, argument_names),
];

fn code_and_title(_: &Route, tool: &Publication) -> String {
    let title = tool.title.as_deref().unwrap_or_default();
    format!("{} {title}", tool.code)
}

fn description(_: &Route, tool: &Publication) -> String {
    tool.description.clone()
}

fn argument_names(route: &Route, _: &Publication) -> String {
    route
        .sent_params()
        .flat_map(|param| [&param.name, " "])
        .collect()
}

/// A search index over all tools of a plan.
pub struct ToolIndex([FieldIndex; FIELDS.len()]);

struct FieldIndex {
    weight: f32,
    embedder: Embedder<u32, TermTokenizer>,
    scorer: Scorer<RouteId>,
}

impl ToolIndex {
    pub fn build(plan: &Plan) -> Self {
        Self(FIELDS.map(|(weight, text)| {
            let (ids, texts): (Vec<_>, Vec<_>) = plan
                .routes
                .iter()
                .filter_map(|route| Some((route.id, text(route, route.tool()?))))
                .unzip();
            let corpus: Vec<_> = texts.iter().map(String::as_str).collect();
            let embedder =
                EmbedderBuilder::with_tokenizer_and_fit_to_corpus(TermTokenizer, &corpus).build();
            let mut scorer = Scorer::new();
            for (id, text) in ids.iter().zip(corpus) {
                scorer.upsert(id, embedder.embed(text));
            }
            FieldIndex {
                weight,
                embedder,
                scorer,
            }
        }))
    }

    /// Returns every tool that shares a term with the request, best first. Tools with equal scores
    /// are in the map's order.
    pub fn ranked(&self, request: &str) -> impl Iterator<Item = RouteId> {
        let mut scores = BTreeMap::<_, f32>::new();
        for field in &self.0 {
            for found in field.scorer.matches(&field.embedder.embed(request)) {
                *scores.entry(found.id).or_default() += field.weight * found.score;
            }
        }
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        ranked.into_iter().map(|(id, _)| id)
    }
}
