//! Ranks a map's tools against a request in plain language, by BM25 over three fields.

mod terms;

use std::collections::BTreeMap;

use bm25::{Embedder, EmbedderBuilder, Scorer};

use self::terms::TermTokenizer;
use crate::plan::{Plan, Publication, Route, RouteId};

type FieldText = fn(&Route, &Publication) -> String;

/// Each with its weight. Scored apart, so that a tool with many arguments is still found by its name.
const FIELDS: [(f32, FieldText); 3] = [
    (2.0, |_, tool| {
        format!(
            "{} {}",
            tool.code,
            tool.title.as_deref().unwrap_or_default()
        )
    }),
    (1.0, |_, tool| tool.description.clone()),
    (0.5, |route, _| {
        route
            .sent_params()
            .flat_map(|param| [&param.name, " "])
            .collect()
    }),
];

pub struct ToolIndex([FieldIndex; FIELDS.len()]);

struct FieldIndex {
    weight: f32,
    embedder: Embedder<u32, TermTokenizer>,
    scorer: Scorer<RouteId>,
}

impl ToolIndex {
    pub fn of(plan: &Plan) -> Self {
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
            ids.iter()
                .zip(corpus)
                .for_each(|(id, text)| scorer.upsert(id, embedder.embed(text)));
            FieldIndex {
                weight,
                embedder,
                scorer,
            }
        }))
    }

    /// Every tool that shares a term with the request, best first, and in the map's order among equals.
    pub fn ranked(&self, request: &str) -> impl Iterator<Item = RouteId> {
        let mut scores = BTreeMap::<_, f32>::new();
        for FieldIndex {
            weight,
            embedder,
            scorer,
        } in &self.0
        {
            for found in scorer.matches(&embedder.embed(request)) {
                *scores.entry(found.id).or_default() += weight * found.score;
            }
        }
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        ranked.into_iter().map(|(id, _)| id)
    }
}
