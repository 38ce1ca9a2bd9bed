//! The headers that belong to one connection, and so stop at a proxy.

use http::header::{CONNECTION, HeaderMap, HeaderName};

const HOP_BY_HOP: [&str; 6] = ["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];

pub(crate) fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let listed =
        headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok()).flat_map(|value| value.split(','));
    let named = listed.filter_map(|name| HeaderName::try_from(name.trim()).ok());
    let always =
        headers.keys().filter(|name| HOP_BY_HOP.contains(&name.as_str()) || name.as_str().starts_with("proxy-"));
    for name in named.chain(always.cloned()).collect::<Vec<_>>() {
        headers.remove(name);
    }
}
