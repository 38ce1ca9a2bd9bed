//! The fields of a query or of a posted form.

use std::collections::HashMap;

use axum::body::Body;
use http::Uri;

use crate::api::caller::ApiState;
use crate::api::error::ApiResult;
use crate::api::extract::read_body;

const MAX_FORM_BYTES: usize = 1 << 20;
/// The field by which a link says that the spaces around its names belong to them.
const EXACT: &str = "exact";

pub(super) struct FormFields(HashMap<String, String>);

impl FormFields {
    pub(super) fn of_query(uri: &Uri) -> Self {
        Self::parse(uri.query().unwrap_or_default().as_bytes())
    }

    pub(super) async fn of_form(api: &ApiState, form: Body) -> ApiResult<Self> {
        Ok(Self::parse(&read_body(&api.services, form, MAX_FORM_BYTES).await?))
    }

    fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// A field's value. A blank one counts as absent, since a browser sends those too.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    pub(super) fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// A name as it was typed or pasted, less the spaces around it, unless a link says that they belong to it.
    pub(super) fn name(&self, field: &str) -> Option<&str> {
        self.get(field).map(|name| if self.get(EXACT).is_some() { name } else { name.trim() })
    }

    /// Where a list starts.
    pub(super) fn offset(&self) -> u32 {
        self.text("offset").parse().unwrap_or(0)
    }
}

/// `path` with those of the fields that have a value.
pub(super) fn link(path: &str, fields: &[(&str, &str)]) -> String {
    let is_padded = fields.iter().any(|&(field, value)| matches!(field, "name" | "user") && value.trim() != value);
    let given = fields.iter().filter(|(_, value)| !value.is_empty()).chain(is_padded.then_some(&(EXACT, "1")));
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
