//! What the tests, the benchmarks and the fuzzers reach inside for. Nothing here is offered to other programs.
//!
//! Each name is listed, so that the lints still see what nothing uses.

macro_rules! expose {
    ($($module:ident: $($name:ident $(:: $inner:ident)*),+;)*) => {$(
        pub mod $module {
            pub use crate::$module::{$($name $(:: $inner)*),+};
        }
    )*};
}

expose! {
    api: AdminToken, router;
    billing: report::DateRange, report::Grouping, report::Report, report::build, report::money;
    config: ContextPolicy, MemoryPolicy, Mode, Model, Policy, Prices, Rules, StorePolicy;
    context: PlannerCache, Plan, PlanInputs, Planner;
    domain: Action, Answer, CallRecord, Checkpoint, Clock, Cost, Ending, Format, History, Item, MemoryKind, OwnerId,
        Period, Reason, RecordId, Refusal, Role, ScopeKind, Summary, TenantId, Time, Usage;
    memory: Embedding, Include, LearningInput, Listing, Memories, MemoryError, MemoryQuery, MemorySnapshot, MemoryView,
        NewMemory, Proposal, Proposed, ScopeSet, UnembeddedScope, explain, rules::judge;
    privacy: DataKind, Hasher, Key, Pattern, PrivacyPolicy, Redacted, Redactor, Treatment, VaultEntry, detect, labels,
        resolve;
    proxy: Proxy, serve;
    services: Services;
    store: Batch, Owner, OwnerKind, Page, QueueStats, Record, Store, StoreError, TenantStore;
    thread: session_owner;
    upstream: client_builder;
    users: Actor, ScopeSelector;
    wire: AnswerReader, Framing, Request, RequestError, parse, refusal;
}
