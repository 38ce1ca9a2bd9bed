//! Rewrites a request's history. Whatever is not edited is copied byte for byte.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Request;
use super::writer::BodyWriter;
use crate::domain::{Role, Splice};
use crate::wire::content::{
    Patch, Side, TextSlot, add_breakpoint, append_paragraph, breakpoint, caches_only_at_breakpoints,
};
use crate::wire::dialect::Dialect;
use crate::wire::formats::dialect;
use crate::wire::json::JsonRef;

impl Request {
    /// The body with `splice` applied.
    ///
    /// The newest message is never cut. Numbers out of range, and text for a message that takes none, are ignored.
    pub fn splice(&self, splice: &Splice) -> Bytes {
        let (dialect, body) = (dialect(self.history.format), &*self.body);
        let source = body.source.as_str();
        let entries: Vec<JsonRef> = self.entries().collect();
        let (Some(first), Some(last), false) = (entries.first(), entries.last(), body.links.is_empty()) else {
            return body.source.as_bytes().clone();
        };
        let (instructions, entries) = entries.split_at(body.leading);
        let mut writer = BodyWriter::new(source, 0..first.span().start);
        for &entry in instructions {
            writer.separate(entry);
            writer.copy(entry.span());
        }
        let additions = self.additions(splice);
        let mut sent = self.sent_messages(splice, entries);
        self.keep_a_breakpoint(splice, entries, &mut sent);
        for (number, mut patches) in sent {
            let entry = entries[number];
            if let Some(addition) = additions.get(&number) {
                patches.extend(addition.patches(dialect, self.history.messages[number].role, entry));
            }
            writer.separate(entry);
            writer.patch(entry.span(), patches);
        }
        writer.copy(last.span().end..source.len());
        self.with_marker(writer.finish(), splice.marker)
    }

    /// The numbers of the messages that are sent, in order, each with the patches that strip its thinking.
    fn sent_messages(&self, splice: &Splice, entries: &[JsonRef]) -> Vec<(usize, Vec<Patch>)> {
        let (dialect, messages) = (dialect(self.history.format), &self.history.messages);
        // Where the newest message is among those kept, it holds its place there: a system message may follow it.
        let newest = messages.len().saturating_sub(1);
        let cut = splice.cut.min(if splice.kept.contains(&newest) { messages.len() } else { newest });
        let mut sent = Vec::new();
        for number in splice.kept.iter().copied().filter(|&number| number < cut).chain(cut..messages.len()) {
            let Some(&entry) = entries.get(number) else { continue };
            if number >= splice.strip_before {
                sent.push((number, Vec::new()));
            } else if let Some(patches) = dialect.strip_thinking(entry) {
                sent.push((number, patches));
            }
        }
        if self.history.system_follows_user && splice.strip_before > 0 {
            // Where a reply was only thinking and is gone, a system message must still follow the user, not precede.
            // A spent one would be shown again there, so it goes with the reply.
            let next_spoken = |at: usize| (at..messages.len()).find(|&next| messages[next].role != Role::System);
            let numbers: Vec<_> = sent.iter().map(|(number, _)| *number).filter(|&number| number >= cut).collect();
            sent.retain(|&(at, _)| {
                let is_spent = messages[at].role == Role::System && !messages[at].pinned;
                !is_spent || next_spoken(at).is_none_or(|next| next < cut || numbers.binary_search(&next).is_ok())
            });
            for run in sent.chunk_by_mut(|a, b| [a.0, b.0].iter().all(|&at| messages[at].role != Role::Assistant)) {
                run.sort_by_key(|(number, _)| messages[*number].role == Role::System);
            }
        }
        sent
    }

    /// Where a fold takes the last breakpoint that the client set in its history, puts that one on the brief.
    fn keep_a_breakpoint(&self, splice: &Splice, entries: &[JsonRef], sent: &mut [(usize, Vec<Patch>)]) -> Option<()> {
        let (dialect, (host, _)) = (dialect(self.history.format), splice.brief.as_ref()?);
        let has_breakpoint = |(number, _): &(usize, _)| breakpoint(entries[*number]).is_some();
        if !caches_only_at_breakpoints(self.root())
            || sent.iter().take_while(|(at, _)| *at < splice.cut).any(has_breakpoint)
        {
            return None;
        }
        let lost = entries.get(..splice.cut)?.iter().rev().find_map(|&entry| breakpoint(entry))?;
        let (entry, (_, patches)) = (*entries.get(*host)?, sent.iter_mut().find(|(number, _)| number == host)?);
        let slot = dialect.text_slot(entry, self.history.messages[*host].role, Side::End)?;
        if let (TextSlot::String(string), None) = (slot, breakpoint(entry)) {
            patches.extend(add_breakpoint(dialect.history_rules(), entry, string, lost));
        }
        Some(())
    }

    fn additions<'s>(&self, splice: &'s Splice) -> BTreeMap<usize, AddedText<'s>> {
        let mut additions = BTreeMap::<usize, AddedText<'s>>::new();
        let role = |number: usize| self.history.messages.get(number).filter(|to| to.takes_text).map(|to| to.role);
        if let Some((number, text)) = &splice.brief {
            match role(*number) {
                Some(Role::User) => additions.entry(*number).or_default().start = text.escaped(),
                Some(_) => additions.entry(*number).or_default().end.push((None, text.escaped())),
                None => {}
            }
        }
        for note in splice.notes.iter().filter(|note| role(note.message).is_some()) {
            additions.entry(note.message).or_default().end.push((note.result, note.text.escaped()));
        }
        additions
    }
}

/// Escaped text for the two ends of one message.
#[derive(Default)]
struct AddedText<'s> {
    start: &'s str,
    /// Each with the tool result that it is for, if it is for a certain one.
    end: Vec<(Option<usize>, &'s str)>,
}

impl AddedText<'_> {
    fn patches(&self, dialect: &dyn Dialect, role: Role, entry: JsonRef) -> Vec<Patch> {
        let rules = dialect.history_rules();
        let Some(end_slot) = dialect.text_slot(entry, role, Side::End) else { return Vec::new() };
        // Two patches to an empty slot would have nothing between them, so each slot gets its text as one.
        let (mut texts, mut patches) = (BTreeMap::new(), Vec::new());
        if end_slot.is_empty() {
            texts.insert(end_slot.position(), (end_slot, self.start.to_owned()));
        } else if let Some(slot) = dialect.text_slot(entry, role, Side::Start) {
            patches.extend(slot.insert(rules, Side::Start, self.start));
        }
        for &(result, text) in &self.end {
            let slot = result.and_then(|nth| dialect.result_slot(entry, nth)).unwrap_or(end_slot);
            append_paragraph(&mut texts.entry(slot.position()).or_insert((slot, String::new())).1, text);
        }
        patches.extend(texts.into_values().filter_map(|(slot, text)| slot.insert(rules, Side::End, &text)));
        patches
    }
}
