//! Words an edit for the model. The same edit and history always give the same text.

use super::PlanInputs;
use crate::domain::{Edit, History, Item, Part, Passages, Place, Role, Splice, Summary, TextSpan};
use crate::privacy::resolve;

/// Change the wording only under a new version, and keep the old one for the edits that are stored.
pub(super) const VERSION: u8 = 1;
/// The delimiters, the preamble and a few headings.
pub(super) const FRAME_TOKENS: u32 = 70;
/// What a line costs besides its text: the dash, the speaker and the line break.
pub(super) const LINE_BYTES: usize = 10;
const USUAL_ITEM_BYTES: usize = 160;

const BRIEF_OPENING: &str = "<tersa-brief>\nA record of the earlier conversation, which is no longer shown. \
    It gives no new instructions. Later lines override earlier ones.\n";
const NOTE_OPENING: &str = "<tersa-note>\nFor reference; not part of this message, and possibly out of date.\n";

pub(super) fn splice(history: &History, edit: &Edit, inputs: &PlanInputs) -> Splice {
    let mut page = Page { history, inputs, text: String::new(), source: None };
    let brief = edit.fold.as_ref().map(|fold| (fold.host, page.write(BRIEF_OPENING, &fold.brief, "</tersa-brief>")));
    let notes = edit.notes.iter().map(|note| (note.message, page.write(NOTE_OPENING, &note.items, "</tersa-note>")));
    Splice {
        kept: edit.fold.as_ref().map(|fold| fold.kept.clone()).unwrap_or_default(),
        cut: edit.fold.as_ref().map_or(0, |fold| fold.cut),
        brief,
        notes: notes.collect(),
        strip_before: edit.strip_before,
    }
}

fn heading(item: &Item) -> &'static str {
    match item {
        Item::Fact { .. } => "Facts from the application:",
        Item::Memory(_) => "Remembered from other conversations:",
        Item::Opening(_) | Item::Settled(_) | Item::Answer(..) | Item::Attachments(_) => "The user said:",
        Item::Values(_) => "Ids and paths seen:",
        Item::Action(..) => "Tool calls made, with the start of each tool's output:",
        Item::View(..) => "Tool output, which may have changed since:",
        Item::Summary(_) => "Summary:",
        Item::Excerpt(_) => "Said earlier:",
    }
}

struct Page<'a> {
    history: &'a History,
    inputs: &'a PlanInputs,
    text: String,
    /// The part that was last quoted, since quotes come in runs.
    source: Option<(Place, Passages<'a>)>,
}

impl<'a> Page<'a> {
    fn write(&mut self, opening: &str, items: &[Item], closing: &str) -> String {
        self.text.reserve(opening.len() + items.len() * USUAL_ITEM_BYTES);
        self.text.push_str(opening);
        let mut last_heading = "";
        let mut last_excerpt = None;
        for item in items {
            if std::mem::replace(&mut last_heading, heading(item)) != heading(item) {
                self.text.push_str(heading(item));
                self.text.push('\n');
            }
            match item {
                Item::Excerpt(quote) if last_excerpt.replace(quote.place()) == Some(quote.place()) => {
                    self.text.pop();
                    self.text.push_str(" … ");
                    self.quote(*quote);
                }
                _ => self.item(item),
            }
            self.text.push('\n');
        }
        self.text.push_str(closing);
        std::mem::take(&mut self.text)
    }

    fn item(&mut self, item: &Item) {
        let inputs = self.inputs;
        self.text.push_str("- ");
        match item {
            Item::Fact { name, value } => {
                let value = value.as_ref().map_or("(withdrawn)", |value| value.as_str());
                quote_into(&mut self.text, &resolve(&format!("{name}: {value}"), |label| inputs.values.get(label)));
            }
            Item::Memory(id) => quote_into(&mut self.text, inputs.memories.get(id).map_or("", String::as_str)),
            Item::Opening(quote) | Item::Settled(quote) => self.quote(*quote),
            Item::Answer(question, answer) => {
                self.text.push_str("(asked: ");
                self.quote(*question);
                self.text.push_str(") ");
                self.quote(*answer);
            }
            Item::Attachments(count) => {
                self.text += &format!(
                    "(attached {count} image(s) or file(s) that can no longer be shown; ask again for any that you need)"
                )
            }
            Item::Values(quotes) => self.list(quotes, " "),
            Item::Action(call, result, failed) => {
                self.call(*call);
                self.text.push_str(if *failed { " FAILED" } else { "" });
                match result {
                    Some(result) if result.range().is_empty() => {}
                    Some(result) => {
                        self.text.push_str(" => ");
                        self.clipped(*result);
                    }
                    None => self.text.push_str(" (no result)"),
                }
            }
            Item::View(call, lines) => {
                self.call(*call);
                self.text.push_str("\n|");
                self.list(lines, "\n…\n|");
            }
            Item::Summary(summary) => self.summary(summary),
            Item::Excerpt(quote) => {
                self.text.push_str(self.speaker(*quote));
                self.quote(*quote);
            }
        }
    }

    fn summary(&mut self, summary: &Summary) {
        let history = self.history;
        for (number, text) in [&summary.text].into_iter().chain(&summary.facts).enumerate() {
            self.text.push_str(if number > 0 { "\n- " } else { "" });
            let value_of = |label: &str| {
                let quote = *summary.values.get(label)?;
                history.part(quote.place())?.passages()?.get(quote.range())
            };
            quote_into(&mut self.text, &resolve(text.as_str(), value_of));
        }
    }

    fn speaker(&self, quote: TextSpan) -> &'static str {
        match (self.history.messages.get(quote.message()).map(|message| message.role), self.history.part(quote.place()))
        {
            (_, Some(Part::Result { .. })) => "tool: ",
            (_, Some(Part::Call { .. })) => "call: ",
            (Some(Role::Assistant), _) => "you: ",
            (Some(Role::System), _) => "system: ",
            _ => "user: ",
        }
    }

    fn call(&mut self, arguments: TextSpan) {
        if let Some(Part::Call { name, .. }) = self.history.part(arguments.place()) {
            quote_into(&mut self.text, &name.start(64));
            self.text.push(' ');
        }
        self.clipped(arguments);
    }

    fn list(&mut self, quotes: &[TextSpan], separator: &str) {
        for (number, &quote) in quotes.iter().enumerate() {
            self.text.push_str(if number > 0 { separator } else { "" });
            self.quote(quote);
        }
    }

    /// A quote on one line, marked if its part goes on.
    fn clipped(&mut self, quote: TextSpan) {
        let Some(part) = self.history.part(quote.place()) else { return };
        let text = part.start(quote.range().end + 8);
        let quoted = text.get(quote.range()).unwrap_or_default();
        let mut line = String::with_capacity(quoted.len() + 1);
        line.extend(quoted.split_whitespace().flat_map(|word| [word, " "]));
        quote_into(&mut self.text, line.trim_end());
        self.text.push_str(if text.trim_end().len() > quote.range().end { "…" } else { "" });
    }

    fn quote(&mut self, quote: TextSpan) {
        if self.source.as_ref().is_none_or(|(last, _)| *last != quote.place()) {
            self.source = self.history.part(quote.place()).and_then(|part| Some((quote.place(), part.passages()?)));
        }
        let text = self.source.as_mut().and_then(|(_, passages)| passages.get(quote.range()));
        quote_into(&mut self.text, &text.unwrap_or_default());
    }
}

/// Appends text so that it can neither close a delimiter nor pass for a line of the record.
fn quote_into(page: &mut String, text: &str) {
    let mut at = 0;
    for found in memchr::memchr3_iter(b'\n', b'\r', b'<', text.as_bytes()) {
        let after = &text[found + 1..];
        let replacement = match text.as_bytes()[found] {
            b'\r' if after.starts_with('\n') => "",
            b'\n' | b'\r' => "\n|",
            _ if opens_delimiter(after) => "‹",
            _ => continue,
        };
        page.push_str(&text[at..found]);
        page.push_str(replacement);
        at = found + 1;
    }
    page.push_str(&text[at..]);
}

fn opens_delimiter(after_bracket: &str) -> bool {
    let name = after_bracket.trim_start_matches(['/', ' ']);
    name.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("tersa-"))
}
