//! One random conversation: a client that retries and edits, knowledge that changes, and a provider that may refuse.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use serde_json::{Value, json};
use tersa::internal::config::{ContextPolicy, Mode, Model, Prices};
use tersa::internal::context::{Plan, PlanInputs, Planner, PlannerCache};
use tersa::internal::domain::{Action, Checkpoint, Format, Item, Period, Reason, RecordId, Refusal, Summary, Time};
use tersa::internal::privacy::{Hasher, Key, PrivacyPolicy, Redacted, Redactor};
use tersa::internal::wire::{self, Request};

use super::author::{Author, Round};
use super::{promises, provider};

/// Memories and facts are added even at the ceiling, and this is the most that those here can take.
const KNOWLEDGE_TOKENS: u32 = 120;

static PHRASES: LazyLock<[Redacted; 5]> = LazyLock::new(|| {
    let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("properties")));
    ["carrier", "status", "booked", "delayed", "crates were discussed"]
        .map(|text| Redactor::new(&policy, &hasher, b"").redact(text))
});

/// A call that the provider accepted.
#[derive(Clone)]
struct Accepted {
    checkpoint: Checkpoint,
    /// As the model read it.
    prompt: Vec<Value>,
    /// The version of the knowledge that it was planned with. None if it was not planned as usual.
    knowledge: Option<u32>,
}

pub(super) struct Scenario {
    format: Format,
    seed: u64,
    rng: Rng,
    author: Author,
    policy: ContextPolicy,
    model: Model,
    marker: Option<Value>,
    /// The provider's tokens for each estimated one.
    ratio: f32,
    now: Time,
    history: Vec<Value>,
    /// The length of each call that led to `history`.
    lengths: Vec<usize>,
    /// By the digests of their messages, as the proxy finds them.
    accepted: HashMap<Vec<u128>, Accepted>,
    known: PlanInputs,
    knowledge: u32,
    readings: PlannerCache,
    folds: usize,
}

impl Scenario {
    pub(super) fn new(format: Format, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed * 3 + format as u64);
        let policy = ContextPolicy {
            cache_markers: true,
            mode: if rng.u8(..4) == 0 { Mode::Always } else { Mode::Auto },
            min_tokens: rng.u32(..1200),
            max_tokens: pick(&mut rng, [1, 400, 900, 1500, 1500, 2500, 64_000]),
            window: pick(&mut rng, [None, None, Some(2048)]),
            keep_turns: rng.usize(1..5),
            keep_tool_results: rng.usize(..8),
            journal_tokens: [0, 300, 4000][rng.usize(..3)],
        };
        let rates = pick(&mut rng, [None, Some((1.0, 1.0)), Some((0.1, 1.25)), Some((0.5, 1.0)), Some((0.0, 2.0))]);
        let model = Model {
            prices: rates.map(|(cache_read, cache_write)| Prices { input: 1.0, output: 5.0, cache_read, cache_write }),
            cache_min_tokens: pick(&mut rng, [64, 1024]),
            thinking_bound: rng.u8(..5) > 0,
            ..Model::default()
        };
        let markers = [None, Some(json!({"type": "ephemeral"})), Some(json!({"type": "ephemeral", "ttl": "1h"}))];
        let mut author = Author::new(format, rng.fork());
        Self {
            marker: pick(&mut rng, markers).filter(|_| format == Format::Messages),
            ratio: pick(&mut rng, [0.7, 1.0, 1.6]),
            history: author.user_turn(),
            known: PlanInputs { memory_tokens: 60, facts: Some(BTreeMap::new()), ..PlanInputs::default() },
            now: Time::default(),
            lengths: Vec::new(),
            accepted: HashMap::new(),
            knowledge: 0,
            readings: PlannerCache::default(),
            folds: 0,
            format,
            seed,
            rng,
            author,
            policy,
            model,
        }
    }

    /// Panics at the first broken rule. Returns how many folds were checked.
    pub(super) fn run(mut self, calls: usize) -> usize {
        for _ in 0..calls {
            self.now = self.now + if self.one_in(10) { Period::hours(2) } else { Period::seconds(20) };
            self.learn_or_forget();
            let prompt = self.call();
            self.go_on(&prompt);
        }
        self.folds
    }

    fn learn_or_forget(&mut self) {
        let (known, id) = (&mut self.known, RecordId([self.knowledge as u8; 16]));
        let name = PHRASES[self.rng.usize(..2)].clone();
        match self.rng.u8(..24) {
            0..3 => {
                known.memories.insert(id, memory(id));
                if self.rng.bool() { &mut known.standing } else { &mut known.relevant }.push(id);
            }
            3 => drop(known.standing.pop().or_else(|| known.relevant.pop()).map(|id| known.memories.remove(&id))),
            4..7 => drop(known.facts.as_mut().unwrap().insert(name, PHRASES[self.rng.usize(2..4)].clone())),
            7 => drop(known.facts.as_mut().unwrap().remove(&name)),
            _ => return,
        }
        self.knowledge += 1;
    }

    /// The client takes the reply or, now and then, asks again, goes back to an earlier call, or edits a turn.
    fn go_on(&mut self, prompt: &[Value]) {
        self.lengths.push(self.history.len());
        if self.one_in(7) {
            let back = pick(&mut self.rng, [1, 1, 2, 5]).min(self.lengths.len());
            self.history.truncate(self.lengths.drain(self.lengths.len() - back..).next().unwrap());
            self.author.resume(&self.history);
            if self.rng.bool() && self.history.pop_if(|entry| is_spoken(entry)).is_some() {
                self.history.extend(self.author.user_turn());
            }
            return;
        }
        let Round { mut reply, input } = self.author.round();
        if self.format == Format::Messages {
            provider::sign(&mut reply[0], prompt);
        }
        self.history.extend(reply.into_iter().chain(input));
    }

    /// Plans and checks one call, and returns its prompt as the model read it.
    fn call(&mut self) -> Vec<Value> {
        let body = self.author.request(&self.history, self.marker.as_ref());
        let text = if self.one_in(4) { format!("{body:#}") } else { body.to_string() };
        let request = wire::parse(self.format, text.into()).unwrap();
        let digests: Vec<_> = request.history.messages.iter().map(|message| message.digest).collect();
        let found = request.history.call_lengths().find_map(|length| self.accepted.get(&digests[..length])).cloned();
        assert!(
            found.as_ref().map(|found| found.checkpoint.length) >= self.lengths.last().copied(),
            "the thread is lost"
        );
        let expired = self.one_in(40);
        let edits_lost = expired && found.as_ref().is_some_and(|found| !found.checkpoint.edit.is_empty());
        let previous = found.filter(|_| !expired);
        let (policy, model) = (self.policy, self.model);
        let situation = Planner {
            history: &request.history,
            previous: previous.as_ref().map(|previous| &previous.checkpoint),
            edits_lost,
            summarises: false,
            policy: &policy,
            model: &model,
            now: self.now,
        };

        let mut plan = self.plan(&situation);
        let mut prompt = self.forward(&body, &request, &plan);
        let mut as_usual = !matches!(plan.reason, Reason::Off | Reason::BackingOff);
        if plan.reason != Reason::Off {
            previous.iter().for_each(|previous| self.assert_cache_safe(previous, &plan, &prompt));
        }
        if as_usual && self.history.last().is_some_and(is_spoken) {
            self.assert_facts_are_current(&prompt);
        }
        if as_usual && !situation.is_repeat() {
            self.assert_within_ceiling(&situation, &plan);
        }
        if plan.reason != Reason::Off && self.one_in(16) {
            let refusal = pick(&mut self.rng, [Refusal::Overflow, Refusal::ThinkingMismatch, Refusal::Other]);
            let window = pick(&mut self.rng, [None, Some(1024)]);
            let [last_try, _] = situation.last_tries().map(|plan| self.rng.bool().then_some(plan));
            if let Some(rescue) = situation.rescue(&plan, refusal, window, &self.known, &mut self.readings).or(last_try)
            {
                (prompt, plan, as_usual) = (self.forward(&body, &request, &rescue), rescue, false);
            }
        }

        self.folds += usize::from(plan.action == Action::Folded);
        plan.checkpoint.calibration.ratio = self.ratio;
        let knowledge = as_usual.then_some(self.knowledge);
        self.accepted.insert(digests, Accepted { checkpoint: plan.checkpoint, prompt: prompt.clone(), knowledge });
        prompt
    }

    fn plan(&mut self, situation: &Planner<'_>) -> Plan {
        if self.one_in(20) {
            return situation.bypass(Reason::Off);
        }
        // As after a restart.
        if self.one_in(10) {
            self.readings = PlannerCache::default();
        }
        let summary = |&covers| Summary { covers, text: PHRASES[4].clone(), ..Summary::default() };
        self.known.summary = self.rng.choice(&self.lengths).filter(|_| self.rng.bool()).map(summary).map(Arc::new);
        situation.plan(&situation.decide(), &self.known, &mut self.readings)
    }

    /// Checks all that holds of any plan, and returns the prompt as the model reads it.
    fn forward(&self, body: &Value, request: &Request, plan: &Plan) -> Vec<Value> {
        let _evidence = UsageCalibration { scenario: self, request, plan };
        let key = provider::history_key(self.format);
        let bytes = request.splice(&plan.splice.clone().unwrap_or_default());
        let mut forwarded: Value = serde_json::from_slice(&bytes).unwrap();
        let Value::Array(history) = forwarded[key].take() else { panic!("the history is gone") };
        assert!(forwarded.as_object().unwrap().keys().eq(body.as_object().unwrap().keys()));
        assert!(body.as_object().unwrap().iter().all(|(name, value)| name == key || forwarded[name] == *value));

        provider::assert_valid(self.format, &history);
        let prompt = provider::as_read(&history);
        if self.format == Format::Messages && self.model.thinking_bound {
            provider::assert_thinking_is_bound(&prompt);
        }
        promises::assert_faithful(self.format, &provider::as_read(body[key].as_array().unwrap()), &prompt);
        let text = str::from_utf8(&bytes).unwrap();
        for id in (0..self.knowledge as u8).map(|number| RecordId([number; 16])) {
            assert!(
                self.known.memories.contains_key(&id) || !text.contains(&memory(id)),
                "a forgotten memory is shown"
            );
        }
        let size = wire::parse(self.format, bytes.clone()).unwrap().history.tokens();
        let planned = plan.checkpoint.forwarded - plan.checkpoint.head_tokens;
        assert!(size.abs_diff(planned) <= 20 + size / 10, "{planned} tokens were planned and {size} sent");
        prompt
    }

    /// Only a fold or forgetting may change what an earlier call sent.
    fn assert_cache_safe(&self, previous: &Accepted, plan: &Plan, prompt: &[Value]) {
        let is_forgotten = |item: &Item| matches!(item, Item::Memory(id) if !self.known.memories.contains_key(id));
        if plan.action == Action::Folded || previous.checkpoint.edit.items().any(is_forgotten) {
            return;
        }
        if previous.checkpoint.length < plan.checkpoint.length {
            assert!(plan.extends && prompt.starts_with(&previous.prompt), "the prompt does not extend the last one");
        } else if previous.knowledge == Some(self.knowledge) {
            assert_eq!(prompt, previous.prompt, "a repeated request must get the same prompt");
        }
    }

    fn assert_facts_are_current(&self, prompt: &[Value]) {
        let text = serde_json::to_string(provider::since_compaction(prompt)).unwrap();
        for (name, value) in self.known.facts.iter().flatten() {
            let latest = text.rsplit_once(&format!("{name}: ")).map(|(_, rest)| rest);
            assert!(latest.is_some_and(|latest| latest.starts_with(value.as_str())), "a fact is missing or stale");
        }
    }

    fn assert_within_ceiling(&self, situation: &Planner<'_>, plan: &Plan) {
        let ceiling = self.policy.max_tokens.min(self.policy.window.unwrap_or(u32::MAX)) as f32 / situation.ratio();
        let sent = plan.checkpoint.forwarded - plan.checkpoint.head_tokens;
        let can_fit = (promises::unavoidable_tokens(situation.history) + KNOWLEDGE_TOKENS) as f32 <= ceiling / 2.0;
        assert!(!can_fit || sent <= ceiling as u32 + KNOWLEDGE_TOKENS, "{sent} tokens pass a ceiling of {ceiling}");
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }
}

/// Describes the call if a check of it fails.
struct UsageCalibration<'a> {
    scenario: &'a Scenario,
    request: &'a Request,
    plan: &'a Plan,
}

impl Drop for UsageCalibration<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let Self { scenario, request, plan } = self;
            let flag = |set, mark| if set { mark } else { "" };
            let outline = request.history.messages.iter().enumerate().map(|(at, message)| {
                format!("{}{at}:{:?}{} ", flag(message.joined, "+"), message.role, flag(message.pinned, "!"))
            });
            let layout = plan.splice.as_ref().map(|splice| (&splice.kept, splice.cut, splice.strip_before));
            eprintln!("seed {}: {:?}, (kept, cut, strip) = {layout:?}", scenario.seed, plan.reason);
            eprintln!("floor {}, {}", request.history.floor, outline.collect::<String>());
        }
    }
}

fn is_spoken(entry: &Value) -> bool {
    entry["role"] == "user" && (entry["content"].is_string() || entry["parts"][0]["text"].is_string())
}

fn memory(id: RecordId) -> String {
    format!("Likes pallet size P{}.", id.0[0])
}

fn pick<T, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    rng.choice(choices).unwrap()
}
