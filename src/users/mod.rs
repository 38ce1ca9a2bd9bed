//! What is done to a user's stored data on request: export, reveal and erasure, and the audit log of those.

mod audit;
mod disclosure;
mod erasure;
mod import;
mod tenants;
mod whose;

pub use audit::{Actor, AuditPage};
pub use disclosure::{DisclosureError, MemoryExport, Reveal, Revealed, UserExport};
pub use erasure::Erased;
pub use import::{ImportError, MAX_IMPORT_BYTES, read_memories};
pub use tenants::TenantChoiceError;
pub use whose::{NoSingleScope, ScopeSelector};
