//! A running digest of content. It is not keyed: whoever stores one must hash it with a key first.
//!
//! Stored checkpoints are found by these digests. Any change here, even to the order of the tags, loses them all.

use xxhash_rust::xxh3::xxh3_128;

use crate::wire::json::{JsonKind, JsonRef};

/// What the bytes that follow are, so that equal bytes in another place digest differently.
#[derive(Clone, Copy)]
pub(crate) enum DigestTag {
    Role,
    Name,
    Text,
    Call,
    Result,
    Failed,
    Array,
    Object,
    Scalar,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Digest(pub(super) u128);

impl Digest {
    pub(crate) fn add(&mut self, tag: DigestTag, text: &str) {
        self.mix(tag, xxh3_128(text.as_bytes()));
    }

    /// Adds any value, whatever its key order and cache markers. A null member counts as none.
    pub(crate) fn add_value(&mut self, value: JsonRef) {
        match value.kind() {
            JsonKind::Array => {
                let mut items = Self::default();
                value.items().for_each(|item| items.add_value(item));
                self.mix(DigestTag::Array, items.0);
            }
            JsonKind::Object => {
                let members = value.members().filter(|&(key, value)| !is_marker(key) && !value.is_null());
                let sum = members.fold(0, |sum: u128, (key, value)| {
                    let mut member = Self::default();
                    member.add(DigestTag::Name, key.escaped());
                    member.add_value(value);
                    sum.wrapping_add(xxh3_128(&member.0.to_le_bytes()))
                });
                self.mix(DigestTag::Object, sum);
            }
            _ => self.add(DigestTag::Scalar, value.raw()),
        }
    }

    /// Mixes in a hash. Each step can be undone, so no earlier difference is lost.
    pub(super) fn mix(&mut self, tag: DigestTag, hash: u128) {
        const ODD: u128 = 0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835;
        let tagged = self.0.wrapping_add(tag as u128 + 1).wrapping_mul(ODD).rotate_left(59);
        self.0 = (tagged ^ hash).wrapping_mul(ODD).rotate_left(59);
    }
}

/// Whether a key is that of a cache marker, which clients move from call to call.
pub(super) fn is_marker(key: JsonRef) -> bool {
    key.is("cache_control") || key.is("prompt_cache_breakpoint")
}
