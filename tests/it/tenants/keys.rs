//! The keys that name a tenant, wherever a gateway wants them, and tokens that are renewed.

use serde_json::json;

use super::{ACME, shares};
use crate::distill::{notes, summariser};
use crate::harness::*;

const TENANT_KEY: &str = "x-tersa-tenant-key";
const SUBSCRIPTION: &str = "ocp-apim-subscription-key";
const ISSUED: &str = "sk-made-up-7Hq2Lx9Vb4Nc1Zr8Tk3Wm6Yd5Fs0";

/// A JWT that is renewed by changing its signature, so every one makes the same claims.
fn token(renewal: usize) -> String {
    format!("eyJhbGciOiJub25lIn0.eyJzdWIiOiJzaG9wIn0.c2lnbmF0dXJl{renewal}")
}

#[tokio::test]
async fn a_gateways_key_is_a_tenant_alone_or_beside_a_placeholder() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "tenancy.key_headers = ['X-House-Pass']").await;
    for header in [
        SUBSCRIPTION,
        "x-goog-api-key",
        "x-portkey-api-key",
        "apikey",
        "cf-aig-authorization",
        "x-access-token",
        "user-key",
        "x-house-pass",
    ] {
        for (base, user) in [(tersa.with("authorization", ""), "ana"), (tersa.with_key("unused"), "bea")] {
            let [one, other] = ["first", "second"].map(|key| base.with(header, &format!("{key}-{header}")));
            assert!(shares(&upstream, &tersa, user, [&one, &one]).await, "{header}");
            assert_eq!(upstream.last().headers[header], format!("first-{header}"));
            assert!(!shares(&upstream, &tersa, user, [&one, &other]).await, "{header}");
            let scope = format!("user={user}");
            assert_eq!((one.memories(&scope).await.len(), other.memories(&scope).await.len()), (1, 0), "{header}");
        }
    }
    assert!(!tersa.home.has_on_disk("first-"));
}

#[tokio::test]
async fn a_providers_real_key_keeps_its_tenant_unless_the_policy_names_the_gateways_header() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "tenancy.key_headers = ['x-portkey-api-key']").await;
    let direct = tersa.with_key(ISSUED);
    assert!(shares(&upstream, &tersa, "ana", [&direct, &direct.with(SUBSCRIPTION, "one")]).await);
    assert!(!shares(&upstream, &tersa, "bea", [&direct, &direct.with("x-portkey-api-key", "one")]).await);
}

#[tokio::test]
async fn a_key_in_the_query_is_a_tenant_and_reaches_only_the_provider() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |_| notes("They talk about sailing.", json!([]), json!([])));
    let policy = "tenancy.key_parameters = ['pass']\ndistill.model = 'same'\ncontext.max_tokens = 1500";
    let tersa = Tersa::before(&upstream, policy).await;
    let bare = tersa.with("authorization", "");
    for name in ["key", "subscription-key", "auth_token", "code", "pass"] {
        let (query, earlier) = (format!("{name}=quiet%2B{name}"), upstream.received().len());
        let messages = small_talk(20, &[(19, "I prefer my reports as PDF.")]);
        let route = format!("{}?trace=1&{query}", path(Format::Chat));
        bare.user("ana").post(&route, &request(Format::Chat, &messages)).await;
        tersa.admin().flush().await;
        let paths: Vec<_> = upstream.received()[earlier..].iter().map(|received| received.path.clone()).collect();
        assert_eq!(paths, [route, format!("{}?{query}", path(Format::Chat))], "the second call is the summariser's");

        assert_eq!(bare.memories(&format!("user=ana&{query}")).await.len(), 1);
        assert_eq!(tersa.with_key(&format!("quiet+{name}")).memories("user=ana").await.len(), 1);
        assert!(bare.memories(&format!("user=ana&{name}=another")).await.is_empty());
    }
    assert_eq!(bare.get(&format!("/_tersa/metrics?key={ADMIN_TOKEN}")).await.status, 403);
    assert!(!tersa.home.has_on_disk("quiet%2B") && !tersa.home.has_on_disk("quiet+"));
}

#[tokio::test]
async fn a_tenant_key_outlives_the_tokens_beside_it_and_no_token_opens_its_data() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, ACME).await;
    let (secret, renewed) = ("a-secret-that-only-the-shop-has", |renewal| tersa.with_key(&token(renewal)));
    let [first, second] = [1, 2].map(|renewal| renewed(renewal).with(TENANT_KEY, secret));
    assert!(shares(&upstream, &tersa, "ana", [&first, &second]).await);
    assert!(!upstream.last().headers.contains_key(TENANT_KEY) && !tersa.home.has_on_disk(secret));
    for client in [&second, &tersa.with_key(secret)] {
        assert_eq!(client.memories("user=ana").await.len(), 1);
    }
    assert!(!tersa.home.log().contains("keep appearing"));

    for stranger in [renewed(1), renewed(1).with(TENANT_KEY, "a-secret-of-someone-else")] {
        assert!(!shares(&upstream, &tersa, "ana", [&first, &stranger]).await);
        assert!(stranger.memories("user=ana").await.is_empty());
    }
    let weak = renewed(1).with(TENANT_KEY, "shop").says("Hello.").await;
    assert!(weak.status == 401 && weak.text().contains("at least 16 characters"), "{weak:?}");

    let listed = [renewed(3).with(TENANT_KEY, "acme-old"), renewed(4).with(SUBSCRIPTION, "acme-new")];
    assert!(shares(&upstream, &tersa, "bea", listed.each_ref()).await);
}

#[tokio::test]
async fn the_log_warns_when_tenants_keep_appearing() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let warnings = || tersa.home.log().matches("new tenants keep appearing").count();
    for (renewal, expected) in [(1, 0), (1, 0), (2, 1), (3, 1)] {
        tersa.with_key(&token(renewal)).says("Hello.").await;
        assert_eq!(warnings(), expected);
    }
    for number in 1..=16 {
        assert_eq!(warnings(), 1);
        tersa.with_key(&format!("opaque-{number}")).says("Hello.").await;
    }
    assert_eq!(warnings(), 2);
}

/// While the policy does not name a gateway's header, all its callers are one tenant.
#[tokio::test]
async fn what_a_merged_tenant_stored_is_shown_to_no_caller_and_can_be_exported_and_erased() {
    let upstream = Upstream::start().await;
    let through = |tersa: &Tersa, key: &str| tersa.with("authorization", "").with("x-house-pass", key);
    let tersa = Tersa::before(&upstream, "").await;
    assert!(shares(&upstream, &tersa, "ana", [&through(&tersa, "one"), &through(&tersa, "two")]).await);
    tersa.admin().flush().await;

    tersa.home.write_policy(&upstream.url, "tenancy.key_headers = ['x-house-pass']");
    let tersa = tersa.restart().await;
    through(&tersa, "one").user("ana").says("Prepare the sales report.").await;
    assert!(!upstream.last().prompt().contains("PDF"));
    tersa.admin().flush().await;

    let export = "/_tersa/v1/users/ana?tenant=keyless";
    assert_eq!(through(&tersa, "one").get(export).await.status, 403);
    assert!(tersa.admin().get(export).await.text().contains("PDF"));
    assert!(tersa.home.run(&["users", "export", "ana", "--tenant", "keyless"]).await.stdout.contains("PDF"));
    assert_eq!(tersa.admin().delete("/_tersa/v1/users/ana").await.json()["tenants"], 2);
    assert!(!tersa.admin().get(export).await.text().contains("PDF"));
}
