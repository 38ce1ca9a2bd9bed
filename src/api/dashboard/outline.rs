//! Draws a fold as two bars on one scale: where the prompt's tokens were, and where they are.

use std::collections::HashMap;

use askama::Template;
use askama::filters::HtmlSafe;
use strum::VariantArray;

use super::display;
use crate::billing::report::{count, several};
use crate::domain::{BriefPart, Fate, MessageRun, Outline, RecordId};
use crate::state::{CallView, FoldRecord, FoldView, SessionView};

const HEAD: (&str, &str) = ("head", "System prompt and tools");

/// What an outline's ids and digests stand for now.
pub(super) struct FoldSubjects<'a> {
    pub(super) session: &'a SessionView,
    pub(super) memories: HashMap<RecordId, String>,
}

pub(super) struct FoldCard {
    pub(super) call: CallView,
    /// The tokens that it forwarded, or in shadow mode would have.
    pub(super) forwarded: u32,
    pub(super) by_subagent: bool,
    pub(super) drawing: Option<OutlineDrawing>,
}

#[derive(Template)]
#[template(path = "outline.html", config = "src/api/dashboard/askama.toml")]
pub(super) struct OutlineDrawing {
    bars: [StackedBar; 2],
    /// Each fate with the numbers of its messages.
    messages: Vec<(&'static str, String)>,
    summary: Option<usize>,
    facts: Vec<String>,
    /// None for one that has been forgotten since.
    memories: Vec<Option<String>>,
}

impl HtmlSafe for OutlineDrawing {}

struct StackedBar {
    title: &'static str,
    total: String,
    pieces: Vec<Piece>,
    /// Classes and names, with their tokens.
    legend: Vec<(&'static str, &'static str, String)>,
}

/// `left` and `width` are in percent.
struct Piece {
    class: &'static str,
    tip: String,
    left: f64,
    width: f64,
}

/// Some tokens of a prompt, before they are placed.
struct Portion {
    class: &'static str,
    name: &'static str,
    /// Which messages they are in, if that is told.
    messages: Option<String>,
    tokens: f64,
}

impl FoldCard {
    pub(super) fn new(FoldView { call, record }: FoldView, subjects: &FoldSubjects<'_>) -> Self {
        let forwarded = call.would_forward_tokens.unwrap_or(call.forwarded_tokens);
        Self {
            by_subagent: record.as_ref().is_some_and(|record| record.by_subagent),
            drawing: record.map(|record| OutlineDrawing::new(&record, call.original_tokens, forwarded, subjects)),
            forwarded,
            call,
        }
    }
}

impl OutlineDrawing {
    fn new(record: &FoldRecord, original: u32, forwarded: u32, subjects: &FoldSubjects<'_>) -> Self {
        let FoldRecord { outline, contents, .. } = record;
        let [before, after] = portions(outline, original.into(), forwarded.into());
        let scale = f64::from(original.max(forwarded).max(1));
        let sent = if contents.is_shadow { "What the model would have got" } else { "What the model got" };
        let numbers_of = |fate: Fate| {
            let runs: Vec<_> = outline.runs.iter().filter(|run| run.fate == fate).map(numbers).collect();
            (!runs.is_empty()).then(|| (fate_name(fate), runs.join(", ")))
        };
        let names = subjects.session.state.facts.application.keys().chain(subjects.session.derived.keys());
        let mut facts: Vec<_> = names.filter(|name| contents.names(name)).cloned().collect();
        let gone = contents.fact_count().saturating_sub(facts.len());
        facts.extend((gone > 0).then(|| format!("{} since removed", several(gone as i64, "fact"))));
        Self {
            bars: [StackedBar::new("What the client sent", &before, scale), StackedBar::new(sent, &after, scale)],
            messages: Fate::VARIANTS.iter().copied().filter_map(numbers_of).collect(),
            summary: contents.summary,
            facts,
            memories: record.memories.iter().map(|id| subjects.memories.get(id).cloned()).collect(),
        }
    }
}

/// The prompt before and after the fold. The estimates are stretched to add up to the ledger's two counts.
fn portions(outline: &Outline, original: f64, forwarded: f64) -> [Vec<Portion>; 2] {
    let portion = |(class, name), tokens: u32| Portion { class, name, messages: None, tokens: tokens.into() };
    let of_fate = |fate: Fate| (fate.into(), fate_name(fate));
    let (sent, folded): (Vec<&MessageRun>, Vec<_>) = outline.runs.iter().partition(|run| run.fate == Fate::Sent);
    let [sent, folded] = [sent, folded].map(|runs| runs.iter().fold(0, |sum, run| run.tokens.saturating_add(sum)));

    let mut after = vec![portion(HEAD, outline.head_tokens)];
    after.extend(outline.brief.iter().map(|&(part, tokens)| portion((part.into(), part_name(part)), tokens)));
    after.extend([portion(of_fate(Fate::Sent), sent), portion(("notes", "Notes"), outline.note_tokens)]);
    let factor = forwarded / after.iter().map(|portion| portion.tokens).sum::<f64>().max(1.0);
    after.iter_mut().for_each(|portion| portion.tokens *= factor);

    let unfolded = factor * (f64::from(outline.head_tokens) + f64::from(sent));
    let folded_factor = (original - unfolded).max(0.0) / f64::from(folded.max(1));
    let runs = outline.runs.iter().map(|run| Portion {
        messages: Some(numbers(run)),
        tokens: f64::from(run.tokens) * if run.fate == Fate::Sent { factor } else { folded_factor },
        ..portion(of_fate(run.fate), 0)
    });
    let head = Portion { tokens: f64::from(outline.head_tokens) * factor, ..portion(HEAD, 0) };
    [[head].into_iter().chain(runs).collect(), after]
}

impl StackedBar {
    /// `scale` tokens fill the width.
    fn new(title: &'static str, portions: &[Portion], scale: f64) -> Self {
        let tokens = |sum: f64| count(sum.round() as i64);
        let (mut pieces, mut sums, mut total) = (Vec::new(), Vec::<(&str, &str, f64)>::new(), 0.0);
        for portion in portions.iter().filter(|portion| portion.tokens >= 0.5) {
            let messages = portion.messages.as_ref().map(|numbers| format!(", message {numbers}")).unwrap_or_default();
            let tip = format!("{}{messages}: {} tokens", portion.name, tokens(portion.tokens));
            pieces.push(Piece {
                class: portion.class,
                tip,
                left: 100.0 * total / scale,
                width: 100.0 * portion.tokens / scale,
            });
            total += portion.tokens;
            match sums.iter_mut().find(|(class, ..)| *class == portion.class) {
                Some((.., sum)) => *sum += portion.tokens,
                None => sums.push((portion.class, portion.name, portion.tokens)),
            }
        }
        let legend = sums.into_iter().map(|(class, name, sum)| (class, name, tokens(sum))).collect();
        Self { title, total: tokens(total), pieces, legend }
    }
}

/// `7` or `7–9`, counted from 1 as in a brief.
fn numbers(run: &MessageRun) -> String {
    if run.first == run.last { (run.first + 1).to_string() } else { format!("{}–{}", run.first + 1, run.last + 1) }
}

fn fate_name(fate: Fate) -> &'static str {
    match fate {
        Fate::Sent => "Sent whole",
        Fate::Quoted => "Whole, in the brief",
        Fate::Shortened => "Shortened",
        Fate::LeftOut => "Left out",
    }
}

fn part_name(part: BriefPart) -> &'static str {
    match part {
        BriefPart::Preamble => "Preamble",
        BriefPart::Facts => "Facts",
        BriefPart::Memories => "Memories",
        BriefPart::Steering => "What steers the work",
        BriefPart::Summary => "Summary",
        BriefPart::Journal => "Journal",
        BriefPart::WorkingSet => "Working set",
    }
}
