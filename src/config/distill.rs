//! `[distill]`: the model that writes the live summary in the background.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::document::PolicyKey;
use super::value::{MAX_TOKENS, flag, number, parsed, period_or_zero, text, variable_name, whole};
use super::{ConfigError, UpstreamPolicy};
use crate::domain::Period;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DistillModel {
    /// The call's own upstream, model and credential.
    Same,
    None,
    Named(String),
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DistillPolicy {
    pub model: DistillModel,
    /// Where a named model is served; by default, the call's own upstream.
    #[serde(deserialize_with = "text")]
    pub upstream: Option<String>,
    /// The environment variable that holds the key for `upstream`.
    #[serde(deserialize_with = "variable_name")]
    pub api_key_env: Option<String>,
    /// The share of a tenant's direct cost that background calls may spend.
    #[serde(deserialize_with = "number::<0, 1, _, _>")]
    pub budget: f64,
    /// The longest that a user's session is silent before a model reads it for memories.
    #[serde(deserialize_with = "period_or_zero")]
    pub quiet_after: Period,
    /// Even the call's own model reads only the redacted view.
    #[serde(deserialize_with = "flag")]
    pub redacted_view: bool,
    /// The most that one background call is given to read. Setting it implies `redacted_view`.
    #[serde(deserialize_with = "whole::<100, MAX_TOKENS, _, _>")]
    pub max_input_tokens: Option<u32>,
}

impl Default for DistillPolicy {
    fn default() -> Self {
        Self {
            model: DistillModel::Same,
            upstream: None,
            api_key_env: None,
            budget: 0.05,
            quiet_after: Period::minutes(5),
            redacted_view: false,
            max_input_tokens: None,
        }
    }
}

impl DistillPolicy {
    /// Whether the summariser may read the prompt as it was forwarded, with real values.
    pub(crate) fn allows_resend(&self) -> bool {
        self.model == DistillModel::Same && !self.redacted_view && self.max_input_tokens.is_none()
    }

    pub(super) fn check(
        &self,
        key: &PolicyKey<'_>,
        upstreams: &BTreeMap<String, UpstreamPolicy>,
    ) -> Result<(), ConfigError> {
        let (upstream, model) = (key.at("upstream"), key.at("model"));
        self.upstream.iter().try_for_each(|name| upstream.check_upstream(name, upstreams))?;
        if upstream.is_set && !model.is_set && self.model == DistillModel::Same {
            return Err(model.missing("name a model that `upstream` serves"));
        }
        if key.at("api_key_env").is_set && self.upstream.is_none() {
            return Err(upstream.missing("name the upstream that `api_key_env` holds the key for"));
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for DistillModel {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parsed(input, r#""same", "none" or a model's name"#, |name| match name.to_ascii_lowercase().as_str() {
            "same" => Some(Self::Same),
            "none" => Some(Self::None),
            _ => (!name.trim().is_empty()).then(|| Self::Named(name.to_owned())),
        })
    }
}
