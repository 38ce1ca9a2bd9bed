//! How much of a history an edit lets through to the model.

use super::extract::joined_spans;
use super::render::part_tokens;
use crate::domain::{Edit, Entry, Fate, Fold, History, Item, MessageRun, Outline, Part, Place, Splice, TextSpan};
use crate::text::estimate_tokens;

/// Reading this far past what is quoted shows whether more than white space follows.
const LOOKAHEAD_BYTES: usize = 256;

pub(crate) struct Coverage<'e> {
    fold: Option<&'e Fold>,
    /// What the brief and the notes quote, sorted and with no overlap.
    quoted: Vec<TextSpan>,
}

impl<'e> Coverage<'e> {
    pub(crate) fn of(edit: &'e Edit) -> Self {
        if edit.fold.is_none() {
            return Self { fold: None, quoted: Vec::new() };
        }
        let named = edit.items().flat_map(|item| match item {
            Item::Journal(Entry::Run { mentions, .. }) => mentions.as_slice(),
            _ => &[],
        });
        let spans = edit.items().flat_map(Item::spans).chain(named.map(|&(_, span)| span));
        let quoted = joined_spans(spans.filter(|span| !span.is_empty()).collect(), 0);
        Self { fold: edit.fold.as_deref(), quoted }
    }

    /// Whether the message itself goes out.
    pub(crate) fn sends(&self, message: usize) -> bool {
        self.fold.is_none_or(|fold| !fold.replaces(message))
    }

    /// How many bytes of `span` reach the model.
    pub(crate) fn bytes_of(&self, span: TextSpan) -> usize {
        if self.sends(span.message()) {
            return span.len();
        }
        let overlap = |quote: &TextSpan| {
            quote.range().end.min(span.range().end).saturating_sub(quote.range().start.max(span.range().start))
        };
        self.quotes_of(span.place()).iter().map(overlap).sum()
    }

    /// Whether all of a part's text reaches the model, but for the white space between its quotes.
    pub(crate) fn has_whole(&self, place: Place, part: &Part) -> bool {
        if self.sends(place.message) {
            return true;
        }
        let quotes = self.quotes_of(place);
        let text = part.start(quotes.iter().map(|quote| quote.len()).sum::<usize>() + LOOKAHEAD_BYTES);
        let ends = [0].into_iter().chain(quotes.iter().map(|quote| quote.range().end));
        let starts = quotes.iter().map(|quote| quote.range().start).chain([text.len()]);
        let is_blank = |(end, start)| text.get(end..start).is_some_and(|gap: &str| gap.trim().is_empty());
        !matches!(part, Part::Media) && ends.zip(starts).all(is_blank)
    }

    pub(crate) fn fate_of(&self, history: &History, message: usize) -> Fate {
        let mut parts = history.messages[message].parts.iter().zip((0..).map(|part| Place { message, part }));
        if self.sends(message) {
            Fate::Sent
        } else if parts.clone().all(|(_, place)| self.quotes_of(place).is_empty()) {
            Fate::LeftOut
        } else if parts.all(|(part, place)| self.has_whole(place, part)) {
            Fate::Quoted
        } else {
            Fate::Shortened
        }
    }

    fn quotes_of(&self, place: Place) -> &[TextSpan] {
        let from = &self.quoted[self.quoted.partition_point(|quote| quote.place() < place)..];
        &from[..from.partition_point(|quote| quote.place() == place)]
    }
}

/// The outline of the prompt that `edit`, rendered as `splice`, makes of `history`.
pub(crate) fn outline(history: &History, edit: &Edit, splice: &Splice) -> Outline {
    let (coverage, mut runs) = (Coverage::of(edit), Vec::<MessageRun>::new());
    for (number, message) in history.messages.iter().enumerate() {
        let fate = coverage.fate_of(history, number);
        let stripped = if fate == Fate::Sent && number < edit.strip_before { message.thinking_tokens } else { 0 };
        let tokens = message.tokens.saturating_sub(stripped);
        match runs.last_mut().filter(|run| run.fate == fate) {
            Some(run) => (run.last, run.tokens) = (number, run.tokens.saturating_add(tokens)),
            None => runs.push(MessageRun { first: number, last: number, fate, tokens }),
        }
    }
    Outline {
        head_tokens: history.head_tokens,
        runs,
        brief: splice.brief.as_ref().map(|(_, brief)| part_tokens(&brief.text())).unwrap_or_default(),
        note_tokens: estimate_tokens(splice.notes.iter().map(|note| note.text.text_bytes()).sum()),
    }
}
