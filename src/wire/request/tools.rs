//! The tools that a request offers.

use super::Request;
use crate::wire::json::JsonRef;

const MAX_NAME_BYTES: usize = 128;

impl Request {
    /// The name of an offered tool that ends in `ending`. It is looked for in all of `tools`, since clients nest their
    /// tools in namespaces, or describe them inside one tool that runs a script.
    pub(crate) fn offered_tool(&self, ending: &str) -> Option<&str> {
        let mut listed = self.tool_lists().map(JsonRef::raw);
        let find = |tools| Some((tools, memchr::memmem::find(str::as_bytes(tools), ending.as_bytes())?));
        let (tools, at) = listed.find_map(find)?;
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let prefix = tools.as_bytes()[..at].iter().rev().take(MAX_NAME_BYTES).take_while(is_in_name).count();
        // The letter of an escape such as `\n` is no part of the name.
        let start = at - prefix + usize::from(prefix > 0 && tools[..at - prefix].ends_with('\\'));
        Some(&tools[start..at + ending.len()])
    }

    pub(crate) fn offers_tools(&self) -> bool {
        self.tool_lists().any(|tools| tools.items().next().is_some())
    }

    fn tool_lists(&self) -> impl Iterator<Item = JsonRef<'_>> {
        // Codex lists its tools in an item at the head of the history.
        self.opening().chain([self.root()]).map(|part| part.get("tools"))
    }
}
