//! The base URLs for Gemini, Ollama, Vertex and Bedrock. One that cannot be taken over is left as it is.

use url::Url;

use super::environment::variable;
use super::urls::base_url;

pub(super) const BEDROCK_KEY: &str = "AWS_BEARER_TOKEN_BEDROCK";
pub(super) const CLAUDE_ON_BEDROCK: &str = "ANTHROPIC_BEDROCK_BASE_URL";
pub(super) const CLAUDE_ON_VERTEX: &str = "ANTHROPIC_VERTEX_BASE_URL";
const GEMINI: &str = "GOOGLE_GEMINI_BASE_URL";
pub(super) const GEMINI_ON_VERTEX: &str = "GOOGLE_VERTEX_BASE_URL";
const OLLAMA: &str = "OLLAMA_HOST";
const OLLAMA_PORT: u16 = 11434;

/// A variable that the program is given.
pub(super) struct PlatformVariable {
    pub(super) name: &'static str,
    pub(super) upstream: &'static str,
    /// The URL that it held. None for the policy's upstream.
    pub(super) given: Option<Url>,
}

pub(super) fn platform_variables() -> impl Iterator<Item = PlatformVariable> {
    let all = [
        (GEMINI, "gemini"),
        (OLLAMA, "ollama"),
        (GEMINI_ON_VERTEX, "google_vertex"),
        (CLAUDE_ON_VERTEX, "anthropic_vertex"),
        (CLAUDE_ON_BEDROCK, "anthropic_bedrock"),
    ];
    all.into_iter().filter_map(|(name, upstream)| {
        let given = match variable(name) {
            // Without an API key, a call to Bedrock is signed for the host that it goes to.
            _ if name == CLAUDE_ON_BEDROCK && variable(BEDROCK_KEY).is_none() => return None,
            Some(text) => Some(if name == OLLAMA { ollama_url(&text) } else { base_url(&text) }?),
            // A cloud's host depends on the region, so it has no default.
            None if name == GEMINI || name == OLLAMA => None,
            None => return None,
        };
        Some(PlatformVariable { name, upstream, given })
    })
}

/// Whether the calls that the variable `name` directs will come through Tersa.
pub(super) fn is_taken_over(name: &str) -> bool {
    platform_variables().any(|taken| taken.name == name)
}

/// Ollama's clients also take a bare host or port, and the address that its server listens on.
fn ollama_url(text: &str) -> Option<Url> {
    if text.contains("://") {
        return base_url(text);
    }
    let host = if text.starts_with(':') { "127.0.0.1" } else { "" };
    let mut url = base_url(&format!("http://{host}{text}"))?;
    let authority = text.split('/').next()?;
    if !authority.rsplit(']').next()?.contains(':') {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollamas_host_is_read_as_its_clients_read_it() {
        for (text, url) in [
            ("box", "http://box:11434/"),
            (":5000", "http://127.0.0.1:5000/"),
            ("box:80/llm", "http://box/llm"),
            ("[::1]", "http://[::1]:11434/"),
            ("https://box", "https://box/"),
        ] {
            assert_eq!(ollama_url(text).unwrap().as_str(), url);
        }
    }
}
