//! The folder that a coding agent says it works in.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::domain::Text;
use crate::wire;

/// How much of each text is searched. It runs on every call, and the longest system prompts are a tenth of this.
const MAX_SEARCHED_BYTES: usize = 256 << 10;
const MAX_BLOCK_BYTES: usize = 2048;

/// A client's description of its environment: how that opens, and what stands before a folder in it, best first.
const BLOCKS: [(&str, &[&str]); 4] = [
    // Claude Code.
    ("invoked in the following environment", &["Primary working directory:"]),
    // Codex.
    ("<environment_context>", &["<cwd>"]),
    // Gemini CLI.
    ("<session_context>", &["**Workspace Directories:**\n  - "]),
    // opencode, and Claude Code before 2.1.
    ("<env>", &["Workspace root folder:", "Working directory:"]),
];

static OPENINGS: LazyLock<[Finder<'static>; 4]> = LazyLock::new(|| BLOCKS.map(|(opening, _)| Finder::new(opening)));

/// The folder in the system prompt, or in a system message of the opening.
pub(super) fn in_instructions(request: &wire::Request) -> Option<String> {
    request.raw_instructions().find_map(announced)
}

/// The folder in the user's messages of the opening. Later ones do not count, so a conversation keeps its project.
pub(super) fn in_opening_turn(request: &wire::Request) -> Option<String> {
    request.raw_opening_turn().find_map(announced)
}

fn announced(json: &str) -> Option<String> {
    let searched = &json.as_bytes()[..json.len().min(MAX_SEARCHED_BYTES)];
    OPENINGS.iter().zip(BLOCKS).find_map(|(opening, (_, labels))| {
        opening.find_iter(searched).take(4).find_map(|at| {
            let block = &json[at..json.floor_char_boundary(at + MAX_BLOCK_BYTES)];
            let block = Text::decode_escaped(block);
            labels.iter().find_map(|label| folder_after(&block, label))
        })
    })
}

fn folder_after(block: &str, label: &str) -> Option<String> {
    let (_, rest) = block.split_once(label)?;
    // Outside a repository, opencode's workspace root is `/`, which this leaves empty.
    let folder = rest[..rest.find(['\n', '<', '"'])?].trim().trim_end_matches(['/', '\\']);
    let is_absolute = folder.starts_with('/') || matches!(folder.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    is_absolute.then(|| folder.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_path_in_a_clients_own_block_is_a_folder() {
        for (text, folder) in [
            ("<env>\nWorking directory: /home/ana/my café/\n</env>", Some("/home/ana/my café")),
            ("<env>\n  Working directory: /a/src\n  Workspace root folder: /a\n", Some("/a")),
            ("<env>\n  Working directory: /a/src\n  Workspace root folder: /\n", Some("/a/src")),
            ("<environment_context>\n  <cwd>C:\\new\\shop</cwd>", Some("C:\\new\\shop")),
            ("<session_context>\n- **Workspace Directories:**\n  - /a/b\n  - /c\n", Some("/a/b")),
            ("<environment_context><cwd>shop</cwd>", None),
            ("Working directory: /a\n", None),
            (&format!("<env>Working directory: /{}", "é".repeat(MAX_BLOCK_BYTES)), None),
        ] {
            assert_eq!(announced(&serde_json::to_string(text).unwrap()).as_deref(), folder, "{text}");
        }
    }
}
