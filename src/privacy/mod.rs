//! Detection, labels, keys and sealing. Nothing else can make a [`Redacted`].

mod detect;
mod keys;
mod policy;
mod redacted;
mod redactor;

pub use detect::{Span, detect};
pub use keys::{Hasher, Key, KeyError};
pub use policy::{DataKind, Pattern, PrivacyPolicy, Treatment};
pub use redacted::{Redacted, labels, resolve};
pub use redactor::{Redactor, VaultEntry};
