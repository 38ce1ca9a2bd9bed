//! What the demo shows. Every line comes from what the provider received, the store or the ledger.

use std::collections::HashSet;

use super::page::TerminalPage;
use super::script::{PRICES, PlayedConversation, ScriptLine, ScriptRole, USER, tokens};
use crate::billing::report::{self, DateRange, Report, count, money};
use crate::cli::table::clipped;
use crate::memory::{self, Include, Listing, MemoryView, Outcome};
use crate::privacy::labels;
use crate::services::Services;
use crate::users::{Actor, ScopeSelector};

/// Of the brief's items, so many are shown under each of its headings.
const ITEMS_SHOWN: usize = 6;
/// What the model must have read to answer the first conversation's last question.
const ASKED_FOR: [&str; 2] = ["FRY-7765", "09:10 to 14:50"];

pub(super) async fn write(
    first: &PlayedConversation,
    second: &PlayedConversation,
    services: &Services,
) -> anyhow::Result<String> {
    let scopes =
        ScopeSelector::user(USER).scope_set(services.store.hasher(), services.tenants.resolve(None, None).await?.id)?;
    let listing = Listing { include: Include::Superseded, offset: 0, limit: usize::MAX };
    let mut stored = services.memories.list(&scopes, listing).await?.memories;
    stored.reverse();
    let revealed = services.users.export_memories(&scopes, Actor::Command).await?.memories;

    let mut page = TerminalPage::new();
    page.paragraph(
        "A made-up customer plans a trip to a made-up island. The provider is scripted: no model is called, and nothing \
         leaves this machine. The proxy, its temporary store and the figures are real.",
    );
    page.heading(&format!("1. Call {} of the conversation", first.calls));
    both_ends(&mut page, first);
    survivors(&mut page, &first.forwarded);
    page.heading("2. Memories kept and refused");
    kept(&mut page, &stored);
    refused(&mut page, &first.sent, services);
    page.heading("3. Labels in the store");
    labelled(&mut page, &stored, &revealed);
    page.heading("4. Her next conversation");
    both_ends(&mut page, second);
    page.heading("5. The saving");
    saving(&mut page, &report::build(&services.store, None, &DateRange::default()).await?);
    page.heading("Next");
    page.entry("tersa demo --keep     ", "see all this in the dashboard");
    page.entry("tersa run -- COMMAND  ", "try it on your own agent");
    Ok(page.text)
}

fn both_ends(page: &mut TerminalPage, played: &PlayedConversation) {
    let title = |who: &str, messages: &[ScriptLine]| {
        vec![who.to_owned(), format!("{} messages, {} tokens", messages.len(), count(tokens(messages).into()))]
    };
    let line = |message: &ScriptLine| format!("{:<7}{}", message.speaker(), message.text());
    let mut right = title("THE MODEL GOT", &played.forwarded);
    for message in &played.forwarded {
        if played.sent.contains(message) {
            right.push(line(message));
        } else {
            right.extend(edited(message));
        }
    }
    let mut left = title("THE APPLICATION SENT", &played.sent);
    left.extend(played.sent.iter().map(line));
    if left.len() > right.len() {
        let hidden = left.len() - right.len() + 1;
        let from = right.len() / 2;
        left.splice(from..from + hidden, [format!("       ⋮ {hidden} more messages")]);
    }
    let (left_width, right_width) = page.column_widths();
    let fit = |lines: Vec<String>, width| lines.iter().map(|line| clipped(line, width)).collect();
    page.columns(fit(left, left_width), fit(right, right_width));
}

/// A message that holds a brief or a note, line by line, with long lists cut short.
fn edited(message: &ScriptLine) -> Vec<String> {
    let all: Vec<_> = message.content.lines().filter(|line| !line.is_empty() && !line.starts_with('|')).collect();
    let mut lines = Vec::new();
    for list in all.chunk_by(|line, next| [line, next].iter().all(|line| line.starts_with(['-', '[']))) {
        let shown = if list.len() > ITEMS_SHOWN + 1 { ITEMS_SHOWN } else { list.len() };
        lines.extend(list[..shown].iter().map(|&line| line.to_owned()));
        lines.extend((shown < list.len()).then(|| format!("  ⋮ {} more", list.len() - shown)));
    }
    let speakers = [message.speaker()].into_iter().chain(std::iter::repeat(""));
    speakers.zip(lines).map(|(speaker, line)| format!("{speaker:<7}{line}")).collect()
}

fn survivors(page: &mut TerminalPage, forwarded: &[ScriptLine]) {
    page.text.push('\n');
    page.paragraph("Her last question asks for two things from the folded part. In what the model got:");
    for value in ASKED_FOR {
        let lines = forwarded.iter().flat_map(|message| message.content.lines());
        match lines.filter(|line| line.contains(value)).min_by_key(|line| line.len()) {
            Some(line) => page.entry("found     ", line.trim_start_matches(['|', '-', ' '])),
            None => page.entry("lost      ", value),
        }
    }
}

fn kept(page: &mut TerminalPage, stored: &[MemoryView]) {
    for memory in stored {
        page.entry(if memory.superseded_by.is_some() { "replaced  " } else { "kept      " }, &memory.text);
    }
}

/// The gate's verdicts on what the user said: the first clause for each reason.
fn refused(page: &mut TerminalPage, sent: &[ScriptLine], services: &Services) {
    let policy = services.policy.current();
    let said = sent.iter().filter(|message| message.role == ScriptRole::User);
    let mut reasons = HashSet::new();
    for clause in said.flat_map(|message| memory::explain(&message.content, policy.rules(None))) {
        if let Outcome::Refuse { reason } = clause.outcome
            && reasons.insert(reason.clone())
        {
            page.entry("refused   ", &format!("\"{}\" ({reason})", clause.words));
        }
    }
}

fn labelled(page: &mut TerminalPage, stored: &[MemoryView], revealed: &[MemoryView]) {
    for memory in stored.iter().filter(|memory| labels(&memory.text).next().is_some()) {
        if let Some(real) = revealed.iter().find(|real| real.id == memory.id) {
            page.entry("said      ", &real.text);
            page.entry("  stored  ", &memory.text);
        }
    }
}

fn saving(page: &mut TerminalPage, report: &Report) {
    let total = &report.total;
    let bill = |tokens, usd| format!("{} input tokens, {}", count(tokens), money(usd));
    page.entry("without Tersa  ", &bill(total.original_input_tokens, total.direct_cost_usd));
    page.entry("with Tersa     ", &bill(total.forwarded_input_tokens, total.actual_cost_usd));
    page.paragraph(&report.headline());
    let (input, output) = PRICES;
    page.paragraph(&format!(
        "This provider charges ${input} and ${output} for a million input and output tokens, and has no prompt cache. \
         With a cache, Tersa folds later and saves less; on a chat this short, perhaps nothing."
    ));
}
