//! Finds the usage in an answer whose format Tersa does not know, going by the names of its fields.

use super::builder::AnswerBuilder;
use crate::domain::Format;
use crate::wire::formats::dialect;
use crate::wire::json::JsonRef;

/// Reads a whole answer, or one event of a stream.
pub(super) fn read_usage(answer: &mut AnswerBuilder, document: JsonRef) {
    let wrapped = document.get("response");
    let holder = if wrapped.members().next().is_some() { wrapped } else { document };
    let bedrock = holder.get("amazon-bedrock-invocationMetrics").or(holder.get("usage"));
    let count = |names: [&str; 2]| bedrock.get(names[0]).or(bedrock.get(names[1])).count();
    if let Some(fresh) = count(["inputTokens", "inputTokenCount"]) {
        let usage = &mut answer.usage;
        usage.cache_read = count(["cacheReadInputTokens", "cacheReadInputTokenCount"]).unwrap_or(0);
        usage.cache_write = count(["cacheWriteInputTokens", "cacheWriteInputTokenCount"]).unwrap_or(0);
        usage.input = fresh.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
        usage.output = count(["outputTokens", "outputTokenCount"]).unwrap_or(0);
        let for_an_hour = bedrock.get("cacheDetails").items().find(|writes| writes.get("ttl").is("1h"));
        answer.signals.long_writes =
            for_an_hour.and_then(|writes| writes.get("inputTokens").count()).map(|hour| (hour, 0));
        answer.signals.note_tier(holder.get("serviceTier").get("type").escaped());
        return;
    }
    let signs = [("usageMetadata", Format::Gemini), ("eval_count", Format::Ollama)];
    let akin = signs.into_iter().find(|(key, _)| !holder.get(key).is_null()).map_or(Format::Chat, |(_, format)| format);
    dialect(akin).read_event(answer, "", holder);
}
