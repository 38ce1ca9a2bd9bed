//! The fields of records that tools returned. A value is kept beside its name, never as a bare token.

use foldhash::HashSet;

use super::folded::ShownIds;
use crate::context::calls::{Purpose, ToolUse};
use crate::context::extract::ByteBudget;
use crate::domain::{CallOutcome, TextSpan};
use crate::text::identifiers;
use crate::wire::json_fields;

pub(super) const MAX_RECORDS: usize = 64;
/// A longer value is prose or a file, not a field.
const MAX_VALUE_BYTES: usize = 120;
/// A result with more fields is a listing, of which any one line is unlikely to be wanted again.
const MAX_WHOLE_FIELDS: usize = 48;

/// Which fields a pass over the records adds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// Ids and dates that the prompt shows nowhere else, of a single record.
    Ids,
    /// The same, of a listing.
    ListedIds,
    /// The rest of a single record.
    Rest,
}

pub(super) const PASSES: [Pass; 3] = [Pass::Ids, Pass::ListedIds, Pass::Rest];

pub(super) fn returns_record(call: &ToolUse<'_>) -> bool {
    let is_own_data = matches!(call.purpose, Purpose::Lookup | Purpose::Action) && call.arguments.command().is_none();
    is_own_data && call.outcome == CallOutcome::Done && call.output.starts_with(['{', '['])
}

/// How many of the ids in `call`'s record the `later` calls went on to use.
pub(super) fn uses(call: &ToolUse<'_>, later: &[ToolUse<'_>]) -> usize {
    let values =
        json_fields(&call.output).into_iter().take(2 * MAX_WHOLE_FIELDS).map(|field| &call.output[field.value]);
    let own: HashSet<_> = values.filter(|value| is_id(value) && !call.arguments.text().contains(value)).collect();
    own.into_iter().filter(|id| later.iter().take(MAX_RECORDS).any(|later| later.arguments.text().contains(id))).count()
}

/// Adds to `fields` those of `call`'s record that `pass` wants. The first costs `line_bytes` more.
pub(super) fn add_fields(
    call: &ToolUse<'_>,
    pass: Pass,
    mut line_bytes: usize,
    shown: &mut ShownIds,
    fields: &mut Vec<[TextSpan; 2]>,
    budget: &mut ByteBudget,
) {
    let (Some(place), text) = (call.result, &*call.output) else { return };
    let all = json_fields(text);
    let is_listing = all.len() > MAX_WHOLE_FIELDS && text.starts_with('[');
    if is_listing != (pass == Pass::ListedIds) || (pass == Pass::Rest && all.len() > 2 * MAX_WHOLE_FIELDS) {
        return;
    }
    let mut last_key = "";
    for field in all.into_iter().filter(|field| (1..=MAX_VALUE_BYTES).contains(&field.value.len())) {
        let (key, value) = (&text[field.key.clone()], &text[field.value.clone()]);
        let spans = [TextSpan::at(place, field.key), TextSpan::at(place, field.value)];
        let is_wanted = match pass {
            Pass::Rest => !fields.contains(&spans),
            Pass::Ids | Pass::ListedIds => is_id(value) && shown.lacks(value) && !call.arguments.text().contains(value),
        };
        // Values in a row under one name share it.
        if is_wanted && budget.try_take(line_bytes + value.len() + 2 + if key == last_key { 0 } else { key.len() + 2 })
        {
            shown.add(value);
            fields.push(spans);
            (line_bytes, last_key) = (0, key);
        }
    }
}

/// Whether a value could not be guessed or reworded: an id, a date or a long number, but no count and no sentence.
fn is_id(value: &str) -> bool {
    value.len() > 3 && identifiers(value).next() == Some(0..value.len())
}
