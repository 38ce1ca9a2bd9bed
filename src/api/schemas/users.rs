//! The schemas of exports, reveals, erasures and their audit log.

use std::collections::BTreeMap;

use utoipa::openapi::Object;

use super::macros::{enums, objects};
use super::memories::MemoryView;
use crate::users;

objects! {
    MemoryExport = users::MemoryExport {
        /// Oldest first, superseded ones too, with real values.
        memories as Vec<MemoryView>,
    }

    /// All that is stored of one user, with real values.
    UserExport = users::UserExport {
        user: String,
        exported_at: String,
        memories as Vec<MemoryView>,
        sessions as Vec<SessionExport>,
        /// The projects in which the report counts their calls.
        projects: Vec<String>,
        /// The latest 100,000 lines of the ledger, oldest first.
        calls as Vec<CallExport>,
    }

    SessionExport = users::SessionExport {
        name: String,
        last_used: String,
        expires: String,
        /// By kind, as they are stored. Their shapes are for reading, and may change between releases.
        records as Object,
    }

    CallExport = users::CallExport { at: String, model: String, input_tokens: u32, output_tokens: u32 }

    Revealed = users::Revealed {
        /// By label. One that is unknown to this user or session is left out.
        values: BTreeMap<String, String>,
    }

    Erased = users::Erased {
        /// In how many tenants something of the user was stored.
        tenants: usize,
    }

    Disclosure = users::AuditEntry {
        action as Audited,
        by as Actor,
        /// The keyed hash of the user, session or scope.
        subject as String,
        /// Those that a reveal resolved.
        labels: Vec<String>,
    }

    DisclosureLine = users::AuditLine {
        at: String,
        #[serde(flatten)]
        entry as Disclosure,
        /// The subject's name, until it is erased or expires.
        name: Option<String>,
    }

    DisclosurePage = users::AuditPage {
        /// Newest first.
        entries as Vec<DisclosureLine>,
        /// The offset of the next page, if there is one.
        next_offset: Option<u64>,
    }
}

enums! {
    /// Who asked.
    Actor = users::Actor { Admin, Tenant, Command }
    Audited = users::AuditedAction { Reveal, ExportUser, ExportMemories, Erase }
}
