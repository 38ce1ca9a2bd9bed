//! Who is calling: the tenant, and the user, session, project and agent that a call names.

mod alias;
mod cookie;
mod credentials;
mod folder;
mod names;
mod side_call;
mod site;
mod tenant;

pub(crate) use alias::{looks_like_alias, user_alias};
pub(crate) use cookie::{COOKIE_PREFIX, cookies, drop_dashboard_cookie};
pub(crate) use credentials::{Credentials, credentials, is_key_parameter};
pub(crate) use names::{CallerNames, user_id};
pub(crate) use site::{ForeignSite, check_api_site, check_proxy_site};
pub(crate) use tenant::{LOCAL_TENANT, Tenant, UnknownTenant};

/// The request headers that are meant for Tersa, and are never forwarded, start with this.
pub(crate) const HEADER_PREFIX: &str = "x-tersa-";
