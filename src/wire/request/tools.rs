//! The tools that a request offers.

use super::Request;

const MAX_NAME_BYTES: usize = 128;

impl Request {
    /// The name of an offered tool that ends in `ending`. It is looked for in all of `tools`, since clients nest their
    /// tools in namespaces, or describe them inside one tool that runs a script.
    pub(crate) fn offered_tool(&self, ending: &str) -> Option<&str> {
        // Codex lists its tools in an item at the head of the history.
        let mut listed = self.opening().chain([self.root()]).map(|part| part.get("tools").raw());
        let find = |tools| Some((tools, memchr::memmem::find(str::as_bytes(tools), ending.as_bytes())?));
        let (tools, at) = listed.find_map(find)?;
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let prefix = tools.as_bytes()[..at].iter().rev().take(MAX_NAME_BYTES).take_while(is_in_name).count();
        // The letter of an escape such as `\n` is no part of the name.
        let start = at - prefix + usize::from(prefix > 0 && tools[..at - prefix].ends_with('\\'));
        Some(&tools[start..at + ending.len()])
    }
}
