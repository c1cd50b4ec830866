//! Cuts the reply of a tool to `mcp.max_result`, which counts all its text and the warning too.
//!
//! Rows are left out first, and whole. Only then are values shortened, and last of all the text.

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::page::Cursors;
use super::{Call, respond};
use crate::call::{Advice, Cut, Failure, ForwardedKind, Reply, ServerResult, Shortener};
use crate::plan::DataTool;

/// A result that is a list of rows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rows<'a> {
    #[serde(borrow)]
    rows: Vec<&'a RawValue>,
    truncated: bool,
    next: Option<String>,
}

/// What a reply was made from.
pub struct Origin<'a> {
    /// The handler's result, before `respond`.
    pub result: &'a Reply,
    pub cursors: Option<&'a Cursors>,
}

struct Cutter<'a> {
    call: &'a Call<'a>,
    shortener: Shortener,
}

/// Returns `None` if the reply fits as it is.
pub async fn cut(
    call: &Call<'_>,
    reply: &Reply,
    origin: Option<Origin<'_>>,
) -> Result<Option<Reply>, Failure> {
    let Some(max_bytes) = call.max_result else {
        return Ok(None);
    };
    let shortener = Shortener {
        max_bytes,
        language: call.snapshot.plan.project.language,
        // An object with some of its lines missing would lose them if it were written back.
        marks_lists: call.route.data_tool().is_some(),
    };
    let cutter = Cutter { call, shortener };
    if cutter.fits(reply) {
        return Ok(None);
    }
    Box::pin(cutter.cut(reply, origin)).await.map(Some)
}

impl Cutter<'_> {
    async fn cut(&self, reply: &Reply, origin: Option<Origin<'_>>) -> Result<Reply, Failure> {
        if reply.forwarded_as(&ForwardedKind::Tool).is_some() {
            return self.shorten_forwarded(reply);
        }
        let Some((origin, rows)) = origin.and_then(|origin| {
            let rows: Rows = serde_json::from_slice(&origin.result.body).ok()?;
            // An upstream's own `next` would skip the rows that are left out here.
            let can_go_on = rows.next.is_none() || origin.cursors.is_some();
            (can_go_on && !rows.rows.is_empty()).then_some((origin, rows))
        }) else {
            return Ok(self.shorten(reply, Cut::new(self.advice(reply))));
        };
        if rows.rows.len() == 1 && !rows.truncated {
            return Ok(self.shorten(reply, Cut::new(self.advice(reply))));
        }
        let (mut best, cut) = self.with_rows(1, &rows, &origin).await?;
        if !self.fits(&best) {
            return Ok(self.shorten(&best, cut));
        }
        let (mut fitting, mut too_many) = (1, rows.rows.len());
        while too_many - fitting > 1 {
            let count = fitting.midpoint(too_many);
            let (candidate, _) = self.with_rows(count, &rows, &origin).await?;
            if self.fits(&candidate) {
                (fitting, best) = (count, candidate);
            } else {
                too_many = count;
            }
        }
        Ok(best)
    }

    /// Returns the reply that the route would give if its handler had found only this many rows.
    async fn with_rows(
        &self,
        count: usize,
        Rows { rows, .. }: &Rows<'_>,
        origin: &Origin<'_>,
    ) -> Result<(Reply, Cut), Failure> {
        let next = origin
            .cursors
            .map(|cursors| cursors.after(count))
            .transpose()?;
        let advice = match &next {
            Some(next) => Advice::NextPage(Some(next.clone())),
            None => self.advice(origin.result),
        };
        let kept = match advice {
            Advice::Earlier(_) => &rows[rows.len() - count..],
            _ => &rows[..count],
        };
        let kept: Vec<_> = kept.iter().map(|row| row.get()).collect();
        let ending = next.map_or(String::new(), |next| format!(",\"next\":\"{next}\""));
        let cut = Cut {
            rows: Some(count),
            ..Cut::new(advice)
        };
        let result = Reply {
            body: format!(
                "{{\"rows\":[{}],\"truncated\":true{ending}}}",
                kept.join(",")
            )
            .into(),
            truncation: Some(self.without_repeated_cursor(&cut).into()),
            ..origin.result.clone()
        };
        Ok((respond(self.call, result).await?, cut))
    }

    /// A warning need not repeat the cursor of a reply that has `next`.
    fn without_repeated_cursor(&self, cut: &Cut) -> Cut {
        match cut.advice {
            Advice::NextPage(_) if self.call.route.returns_handler_result() => Cut {
                advice: Advice::NextPage(None),
                ..cut.clone()
            },
            _ => cut.clone(),
        }
    }

    fn shorten(&self, reply: &Reply, cut: Cut) -> Reply {
        let content = reply.content();
        let text = content.as_text().unwrap_or_default();
        let (body, cut) = if let Some(blocks) = self.blocks(reply) {
            let blocks = shorten_blocks(blocks, self.shortener.room(&cut));
            (json!({ "content": blocks }).to_string(), cut)
        } else if let Some(json) = self
            .shortener
            .json(text, &self.without_repeated_cursor(&cut))
        {
            json
        } else {
            (self.shortener.text(text, &cut).into(), cut)
        };
        Reply {
            body: body.into(),
            truncation: Some(cut.into()),
            forwarded: None,
            ..reply.clone()
        }
    }

    /// The text and the structured content say the same, and a client shows one of them. So each may
    /// have the whole size. Structured content that cannot be shortened is left out.
    fn shorten_forwarded(&self, reply: &Reply) -> Result<Reply, Failure> {
        let Shortener { max_bytes, .. } = self.shortener;
        let cut = Cut::new(self.advice(reply));
        let mut blocks = self.blocks(reply).unwrap_or_default();
        let only_text = match &mut blocks[..] {
            [only] => text_of(only),
            _ => None,
        };
        let cut = match only_text {
            Some(text) if let Some((json, cut)) = self.shortener.json(text, &cut) => {
                *text = json;
                cut
            }
            _ => cut,
        };
        let structured = structured_content(reply).and_then(|json| match json.len() {
            size if size <= max_bytes => Some(json.to_owned()),
            _ => Some(self.shortener.json(json, &cut)?.0),
        });
        let blocks = shorten_blocks(blocks, self.shortener.room(&cut));
        let result = ServerResult {
            content: blocks
                .iter()
                .map(|block| to_raw_value(block).ok())
                .collect(),
            structured_content: structured.and_then(|json| RawValue::from_string(json).ok()),
            ..ServerResult::default()
        };
        let shortened = result.into_reply(ForwardedKind::Tool);
        let shortened = shortened.ok_or(Failure::ResponseTooLarge { limit: max_bytes })?;
        Ok(Reply {
            status: reply.status,
            truncation: Some(cut.into()),
            ..shortened
        })
    }

    fn advice(&self, reply: &Reply) -> Advice {
        match self.call.route.data_tool() {
            _ if self.call.route.writes && !reply.is_error() => Advice::DoNotRepeat,
            Some(DataTool::GetEventLog) => Advice::Earlier("to"),
            Some(DataTool::ListObjectHistory) => Advice::Earlier("before"),
            Some(DataTool::Query | DataTool::GetObject) => Advice::Query,
            _ => Advice::Narrow,
        }
    }

    /// Images, audio and other bytes are not text, so they do not count.
    fn fits(&self, reply: &Reply) -> bool {
        let warning = reply.truncation.as_ref().map_or(0, |truncation| {
            truncation.warning(self.shortener.language).len()
        });
        let forwarded = reply.forwarded.as_ref().map_or(0, |it| it.size());
        if reply.body.len().max(forwarded) + warning <= self.shortener.max_bytes {
            return true;
        }
        if structured_content(reply).is_some_and(|json| json.len() > self.shortener.max_bytes) {
            return false;
        }
        let text = match self.blocks(reply) {
            Some(mut blocks) => blocks.iter_mut().map(text_size).sum(),
            None => reply.content().as_text().map_or(0, str::len),
        };
        text == 0 || text + warning <= self.shortener.max_bytes
    }

    /// Returns the content blocks, if `respond` or another server has made the reply of them.
    fn blocks(&self, reply: &Reply) -> Option<Vec<Value>> {
        if let Some(forwarded) = reply.forwarded_as(&ForwardedKind::Tool) {
            // A block that cannot be read cannot be measured, so its JSON counts as its text.
            let read = |block: &RawValue| {
                serde_json::from_str(block.get())
                    .unwrap_or_else(|_| json!({ "type": "text", "text": block.get() }))
            };
            return Some(forwarded.items.iter().map(|block| read(block)).collect());
        }
        if !self.call.route.responds_with_items() {
            return None;
        }
        let mut body: Value = serde_json::from_slice(&reply.body).ok()?;
        serde_json::from_value(body.get_mut("content")?.take()).ok()
    }
}

/// Keeps the first `room` bytes of text, and the blocks that are files. A link is kept only whole.
fn shorten_blocks(mut blocks: Vec<Value>, mut room: usize) -> Vec<Value> {
    blocks.retain_mut(|block| {
        let (size, left) = (text_size(block), room);
        room = room.saturating_sub(size);
        let Some(text) = text_of(block) else {
            return size <= left;
        };
        let kept = text.floor_char_boundary(left);
        text.truncate(kept);
        kept > 0
    });
    blocks
}

fn structured_content(reply: &Reply) -> Option<&str> {
    let is_structured = reply.forwarded.as_ref()?.is_structured;
    str::from_utf8(&reply.body).ok().filter(|_| is_structured)
}

/// A model reads a block that is neither a text nor a file, such as a link, as its JSON.
fn text_size(block: &mut Value) -> usize {
    let is_file = ["/data", "/resource/blob"]
        .iter()
        .any(|path| block.pointer(path).is_some());
    match text_of(block) {
        Some(text) => text.len(),
        None if is_file => 0,
        None => block.to_string().len(),
    }
}

fn text_of(block: &mut Value) -> Option<&mut String> {
    let path = if block["type"] == "resource" {
        "/resource/text"
    } else {
        "/text"
    };
    match block.pointer_mut(path)? {
        Value::String(text) => Some(text),
        _ => None,
    }
}
