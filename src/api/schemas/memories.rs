//! The schemas of memories.

use super::macros::{enums, objects};
use crate::{memory, users};

objects! {
    #[derive(utoipa::IntoParams)]
    #[into_params(parameter_in = Query)]
    ScopeQuery = users::ScopeSelector {
        /// A user's memories, in every project unless one is named too
        user: Option<String>,
        /// A project's shared memories, or with a user, theirs within it
        project: Option<String>,
        /// An agent's shared memories
        agent: Option<String>,
        /// The memories that the whole tenant shares
        #[serde(default)]
        organisation: bool,
    }

    /// A memory to add or import. An exported one reads as this.
    NewMemory = memory::NewMemory {
        text: String,
        /// `semantic`, the default, `episodic` or `procedural`.
        kind as Option<String>,
        /// By default it is read from the text.
        reach as Option<Reach>,
        /// The rest count only in an import.
        valid_from as Option<String>,
        project: Option<String>,
        id: Option<String>,
        /// The `id` of another memory of the same import.
        superseded_by: Option<String>,
    }

    /// A memory. Its texts hold labels, except in an export. Times are RFC 3339.
    MemoryView = memory::MemoryView {
        id as String,
        text: String,
        /// `semantic`, `episodic` or `procedural`.
        kind as String,
        /// `user`, `project`, `agent` or `organisation`.
        scope as String,
        /// The project that it belongs to, or within which it belongs to the user.
        project: Option<String>,
        agent: Option<String>,
        reach as Reach,
        confidence: f32,
        source as SourceView,
        valid_from: String,
        last_confirmed: String,
        expires: String,
        superseded_by as Option<String>,
    }

    /// Where a memory came from. It was said at the memory's `valid_from`.
    SourceView = memory::SourceView { by as Origin, session: Option<String>, words: Option<String> }

    MemoryPage = memory::MemoryPage {
        /// Newest first.
        memories as Vec<MemoryView>,
        total: usize,
        /// The offset of the next page, if there is one.
        next_offset: Option<usize>,
    }

    Imported = memory::Imported {
        added: usize,
        /// Those whose text was there before.
        already_there: usize,
        skipped as Vec<Skipped>,
    }

    Skipped = memory::Skipped {
        /// Its place in the import, from zero.
        index: usize,
        reason: String,
    }

    /// The gate's verdict on one clause.
    Explanation = memory::Explanation { words: String, #[serde(flatten)] outcome as Outcome }
}

enums! {
    /// How widely a memory applies. All but `topical` are *standing*: they hold whatever the topic.
    Reach = memory::rules::Reach { Topical, Taste, Preference, Instruction, Constraint }

    /// What wrote a memory.
    Origin = memory::MemoryAuthor { Rule, Model, Api, Import }

    #[serde(tag = "verdict")]
    Outcome = memory::Outcome {
        Keep { text: String, reach: Reach, confidence: f32 },
        Forget,
        Refuse { reason: String },
    }
}
