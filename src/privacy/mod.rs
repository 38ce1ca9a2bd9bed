//! Detection, labels, keys and sealing. Nothing else can make a [`Redacted`].

mod detect;
mod keys;
mod label;
mod policy;
mod redacted;
mod redactor;

pub(crate) use detect::Span;
pub use detect::detect;
pub(crate) use keys::KeyError;
pub use keys::{Hasher, Key};
pub(crate) use label::{has_dropped_value, labels_in, mend_labels};
pub use label::{labels, resolve};
pub use policy::{DataKind, Pattern, PrivacyPolicy, Treatment};
pub use redacted::Redacted;
pub use redactor::{Redactor, VaultEntry};
