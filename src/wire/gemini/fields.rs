//! Reads JSON as Google's servers do, which take it in more than one spelling.

use crate::wire::json::{JsonKind, JsonRef};

/// An object's member, whether its name is written `likeThis` or `like_this`.
pub(super) fn field<'a>(object: JsonRef<'a>, name: &str) -> JsonRef<'a> {
    object.members().find(|&(key, _)| is_named(key, name)).map_or(JsonRef::NULL, |(_, value)| value)
}

pub(super) fn is_named(key: JsonRef, name: &str) -> bool {
    let letters = key.escaped().bytes().filter(|&byte| byte != b'_');
    letters.map(|byte| byte.to_ascii_lowercase()).eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
}

/// The items of a list. A lone object stands for a list of one.
pub(super) fn listed(list: JsonRef<'_>) -> impl Iterator<Item = JsonRef<'_>> {
    list.items().chain((list.kind() == JsonKind::Object).then_some(list))
}

pub(super) fn parts(content: JsonRef<'_>) -> impl Iterator<Item = JsonRef<'_>> {
    listed(content.get("parts"))
}
