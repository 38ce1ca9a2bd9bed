//! `[distill]`: the model that writes the live summary in the background.

use super::Period;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DistillModel {
    /// The call's own upstream, model and credential.
    Same,
    None,
    Named(String),
}

#[derive(Debug, Clone)]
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
}

impl Default for DistillPolicy {
    fn default() -> Self {
        Self {
            model: DistillModel::Same,
            upstream: None,
            api_key_env: None,
            budget: 0.05,
            quiet_after: Period::minutes(5),
        }
    }
}
