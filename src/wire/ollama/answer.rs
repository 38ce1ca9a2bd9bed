//! Reads an Ollama answer.

use crate::domain::Ending;
use crate::wire::answer::AnswerBuilder;
use crate::wire::json::JsonRef;

/// Reads one line of a stream. A whole answer is like a stream of one line.
pub(super) fn read_line(answer: &mut AnswerBuilder, line: JsonRef) {
    let message = line.get("message");
    answer.count_output(message.get("thinking"));
    answer.add_text(message.get("content"));
    for tool in message.get("tool_calls").items().map(|call| call.get("function")) {
        answer.open_call(None, tool.get("name"), tool.get("name"), tool.get("arguments"));
    }
    if line.get("done").is_true() {
        if let Some(input) = line.get("prompt_eval_count").count() {
            let count = |key| line.get(key).count().unwrap_or(0);
            (answer.usage.input, answer.usage.output) = (input, count("eval_count"));
            // Older servers reuse a prompt too, but do not say so.
            answer.usage.cache_read = count("prompt_eval_cached_count").min(input);
        }
        answer.stopped = line.get("done_reason").is("length").then_some(Ending::CutOff);
        answer.end();
    }
}
