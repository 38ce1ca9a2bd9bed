//! Made-up conversations of any size, with a vocabulary as uneven as that of real text.

use bytes::Bytes;
use serde_json::json;

const SYLLABLES: [&str; 16] =
    ["ba", "cor", "den", "el", "fi", "gan", "hu", "ir", "jo", "kel", "lo", "mar", "nu", "pe", "ros", "ti"];

pub(crate) struct Conversation {
    random: fastrand::Rng,
    uses_tools: bool,
    /// JSON, separated by commas.
    messages: String,
}

impl Conversation {
    /// One task and many tool rounds.
    pub(crate) fn agent(seed: u64, bytes: usize) -> Self {
        Self { uses_tools: true, ..Self::opened(seed) }.grown_to(bytes)
    }

    pub(crate) fn chat(seed: u64, bytes: usize) -> Self {
        Self::opened(seed).grown_to(bytes)
    }

    /// Adds the model's answer and what follows it.
    pub(crate) fn grow(&mut self) {
        let (answer, next) = if self.uses_tools {
            let arguments = json!({"path": format!("src/{}/{}.py", self.word(), self.word())}).to_string();
            let call =
                json!({"id": "c", "type": "function", "function": {"name": "read_file", "arguments": arguments}});
            let code: String = (0..40)
                .map(|_| format!("    {}_{} = {}(\"{}\")\n", self.word(), self.word(), self.word(), self.word()))
                .collect();
            (
                json!({"role": "assistant", "content": self.prose(2), "tool_calls": [call]}),
                json!({"role": "tool", "tool_call_id": "c", "content": code}),
            )
        } else {
            (json!({"role": "assistant", "content": self.prose(16)}), json!({"role": "user", "content": self.prose(2)}))
        };
        self.messages += &format!(",{answer},{next}");
    }

    /// Adds the model's answer, and these words of the user's.
    pub(crate) fn grow_with(&mut self, said: &str) {
        let answer = json!({"role": "assistant", "content": self.prose(16)});
        self.messages += &format!(",{answer},{}", json!({"role": "user", "content": said}));
    }

    /// A Chat Completions request. `fields` go in front of the history, each with its comma.
    pub(crate) fn body(&self, fields: &str) -> Bytes {
        format!(r#"{{"model":"gpt-5.5",{fields}"messages":[{}]}}"#, self.messages).into()
    }

    fn opened(seed: u64) -> Self {
        let messages = json!({"role": "user", "content": format!("Please look into case {seed}.")}).to_string();
        Self { random: fastrand::Rng::with_seed(seed), uses_tools: false, messages }
    }

    fn grown_to(mut self, bytes: usize) -> Self {
        while self.messages.len() < bytes {
            self.grow();
        }
        self
    }

    fn prose(&mut self, sentences: usize) -> String {
        (0..sentences)
            .map(|_| {
                format!(
                    "The {} of the {} is {} and {} with a {} {}.\n",
                    self.word(),
                    self.word(),
                    self.word(),
                    self.word(),
                    self.word(),
                    self.word()
                )
            })
            .collect()
    }

    fn word(&mut self) -> String {
        let rank = 4096_f64.powf(self.random.f64()) as usize;
        [0, 4, 8].map(|shift| SYLLABLES[rank >> shift & 15]).concat()
    }
}
