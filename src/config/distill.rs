//! `[distill]`: the model that writes the live summary in the background.

use std::collections::BTreeMap;

use super::UpstreamPolicy;
use super::read::value::{MAX_TOKENS, number, period_or_zero, some, text, variable_name, whole};
use super::read::{ConfigError, Node, Section};
use crate::domain::Period;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DistillModel {
    /// The call's own upstream, model and credential.
    Same,
    None,
    Named(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct DistillPolicy {
    pub model: DistillModel,
    /// Where a named model is served; by default, the call's own upstream.
    pub upstream: Option<String>,
    /// The environment variable that holds the key for `upstream`.
    pub api_key_env: Option<String>,
    /// The share of a tenant's direct cost that background calls may spend.
    pub budget: f64,
    /// How long a user's session is silent before a model reads it for memories.
    pub quiet_after: Period,
    /// The most that one background call is given to read.
    pub max_input_tokens: u32,
}

impl Default for DistillPolicy {
    fn default() -> Self {
        Self {
            model: DistillModel::Same,
            upstream: None,
            api_key_env: None,
            budget: 0.05,
            quiet_after: Period::minutes(5),
            max_input_tokens: 6000,
        }
    }
}

impl DistillPolicy {
    pub(super) fn read(
        &mut self,
        section: &mut Section<'_>,
        upstreams: &BTreeMap<String, UpstreamPolicy>,
    ) -> Result<(), ConfigError> {
        section.set("model", &mut self.model, model)?;
        section.set("upstream", &mut self.upstream, some(text))?;
        section.set("api_key_env", &mut self.api_key_env, some(variable_name))?;
        section.set("budget", &mut self.budget, number(0.0..=1.0))?;
        section.set("quiet_after", &mut self.quiet_after, period_or_zero)?;
        section.set("max_input_tokens", &mut self.max_input_tokens, whole(100..=MAX_TOKENS))?;

        if self.upstream.as_ref().is_some_and(|name| !upstreams.contains_key(name)) {
            let known = upstreams.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(section
                .error("upstream", &format!("must name an upstream ({known}); add others as `upstreams.NAME.url`")));
        }
        if section.has("upstream") && !section.has("model") && self.model == DistillModel::Same {
            return Err(section.missing("model", "name a model that `upstream` serves"));
        }
        if section.has("api_key_env") && self.upstream.is_none() {
            return Err(section.missing("upstream", "name the upstream that `api_key_env` holds the key for"));
        }
        Ok(())
    }
}

fn model(node: &Node) -> Result<DistillModel, String> {
    let name = text(node).map_err(|_| r#"must be "same", "none" or a model's name"#)?;
    Ok(match name.to_ascii_lowercase().as_str() {
        "same" => DistillModel::Same,
        "none" => DistillModel::None,
        _ => DistillModel::Named(name),
    })
}
