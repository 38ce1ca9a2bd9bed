//! Detection, labels, keys and sealing. Nothing else can make a [`Redacted`].

mod detect;
mod keys;
mod label;
mod policy;
mod redacted;
mod redactor;

pub use detect::{Span, detect};
pub use keys::{Hasher, Key, KeyError};
pub use label::{has_dropped_value, labels, mend_labels, resolve};
pub use policy::{DataKind, Pattern, PrivacyPolicy, Treatment};
pub use redacted::Redacted;
pub use redactor::{Redactor, VaultEntry};
