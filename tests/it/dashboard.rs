//! Who gets into the dashboard, and what its cookie and forms allow. tests/clients has the tests in a browser.

use http::Method;

use crate::harness::*;

const PAGES: [&str; 4] = ["/_tersa/", "/_tersa/sessions", "/_tersa/session?name=trip", "/_tersa/memories?name=ana"];

async fn sign_in(tersa: &Client, form: &str) -> CompletedCall {
    tersa.with("authorization", "").send(Method::POST, "/_tersa/sign-in", form.to_owned()).await
}

async fn cookie(tersa: &Client) -> String {
    sign_in(tersa, &format!("token={ADMIN_TOKEN}")).await.header("set-cookie").split(';').next().unwrap().to_owned()
}

fn browser(tersa: &Client, cookie: &str) -> Client {
    tersa.with("authorization", "").with("cookie", cookie)
}

async fn form_token(browser: &Client) -> String {
    let page = browser.get("/_tersa/").await.text();
    page.split("name=\"form_token\" value=\"").nth(1).unwrap().split('"').next().unwrap().to_owned()
}

#[tokio::test]
async fn only_the_admin_token_or_its_cookie_opens_a_page() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.user("ana").with("x-tersa-session", "trip").says("Hello there.").await;
    tersa.flush().await;
    let cookie = cookie(&tersa).await;
    let prolonged = cookie.replace('=', "=1");

    for path in PAGES {
        for stranger in [browser(&tersa, ""), browser(&tersa, &prolonged), tersa.with_key(KEY)] {
            let page = stranger.get(path).await;
            assert!(page.status == 401 && page.text().contains("Sign in to Tersa"), "{path}");
        }
        let page = browser(&tersa, &cookie).get(path).await;
        assert!(page.status == 200 && page.text().contains("ana"), "{path}");
        assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
        assert_eq!(tersa.admin().get(path).await.status, 200);
    }
    for refused in [sign_in(&tersa, &format!("token={KEY}")).await, tersa.get("/_tersa/sign-in?code=guess").await] {
        assert_eq!((refused.status, refused.header("set-cookie")), (401, ""));
    }
    assert!(!tersa.home.has_on_disk(ADMIN_TOKEN));
}

#[tokio::test]
async fn the_cookie_holds_on_a_replica_and_opens_nothing_else() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let granted = sign_in(&tersa, &format!("token={ADMIN_TOKEN}&next=//elsewhere.example")).await;
    assert_eq!((granted.status, granted.header("location")), (303, "/_tersa/"));
    let (cookie, attributes) = granted.header("set-cookie").split_once("; ").unwrap();
    assert_eq!(attributes, "Max-Age=43200; Path=/_tersa; HttpOnly; SameSite=Strict");
    assert!(!cookie.contains(ADMIN_TOKEN));

    let replica = tersa.home.serve().await;
    assert_eq!(browser(&replica, cookie).get("/_tersa/").await.status, 200);
    for path in ["/_tersa/v1/report", "/_tersa/v1/sessions", "/_tersa/metrics"] {
        assert_eq!(browser(&tersa, cookie).get(path).await.status, 401, "{path}");
    }

    tersa.with("cookie", &format!("affinity=b; {cookie}; theme=dark")).says("Hello there.").await;
    assert_eq!(upstream.last().headers["cookie"], "affinity=b; theme=dark");
    tersa.with("cookie", cookie).get("/v1/models").await;
    assert!(!upstream.last().headers.contains_key("cookie"));
}

#[tokio::test]
async fn a_form_from_elsewhere_changes_nothing() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let id = tersa.remember("user=ana", "Prefers reports as PDF.").await["id"].as_str().unwrap().to_owned();
    let (own, other) = (browser(&tersa, &cookie(&tersa).await), browser(&tersa, &cookie(&tersa).await));
    let forget = async |client: &Client, token: &str| {
        let form = format!("action=forget&id={id}&form_token={token}");
        client.send(Method::POST, "/_tersa/memories?name=ana", form).await.status
    };
    let token = form_token(&own).await;

    assert_eq!(forget(&own, "").await, 403);
    assert_eq!(forget(&other, &token).await, 403);
    assert_eq!(forget(&own.with("origin", "https://elsewhere.example"), &token).await, 403);
    assert_eq!(forget(&browser(&tersa, ""), &token).await, 401);
    assert_eq!(tersa.memories("user=ana").await.len(), 1);

    assert_eq!(forget(&own, &token).await, 303);
    assert!(tersa.memories("user=ana").await.is_empty());
}

#[tokio::test]
async fn a_chosen_tenant_hides_the_others() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "tenants.acme.keys = ['acme-key']").await;
    tersa.with_key("acme-key").user("wile").says("Hello there.").await;
    tersa.user("bugs").says("Hello there.").await;
    tersa.admin().flush().await;

    for path in ["/_tersa/", "/_tersa/sessions", "/_tersa/memories"] {
        let all = tersa.admin().get(path).await.text();
        assert!(all.contains("wile") && all.contains("bugs") && all.contains("All tenants"), "{path}");
        let one = tersa.admin().get(&format!("{path}?tenant=acme")).await.text();
        assert!(one.contains("wile") && !one.contains("bugs"), "{path}");
    }
    assert!(tersa.admin().get("/_tersa/memories?name=wile").await.text().contains("In which tenant?"));
}

#[tokio::test]
async fn shadow_mode_shows_what_would_have_been_saved() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.mode = 'shadow'").await;
    tersa.play(Format::Chat, &small_talk(20, &[])).await;
    let would_save = tersa.report().await["shadow"]["would_save_usd"].as_f64().unwrap();

    let page = tersa.admin().get("/_tersa/").await.text();
    assert!(would_save > 0.0 && page.contains(&format!("\"value\">{}<", tersa::internal::billing::money(would_save))));
    assert!(page.contains("Would have saved") && page.contains("class=\"bar shadow\""));
}

#[tokio::test]
async fn shadow_mode_shows_a_session_and_its_calls_but_keeps_nothing_that_was_said() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let talk = [
        user("Always send the 3 invoices to quince@example.com."),
        tool_call("call_1", "look_up", serde_json::json!({"fruit": "medlar"})),
        tool_result("call_1", "Found a persimmon."),
    ];
    for (mode, keeps) in [("auto", true), ("shadow", false)] {
        tersa.user(mode).with("x-tersa-mode", mode).with("x-tersa-session", mode).play(Format::Chat, &talk).await;
        tersa.flush().await;

        let export = tersa.get(&format!("/_tersa/v1/users/{mode}")).await.text();
        assert_eq!(["quince@", "medlar", "persimmon"].map(|word| export.contains(word)), [keeps; 3], "{export}");
        let session = tersa.get(&format!("/_tersa/v1/sessions/{mode}")).await.json();
        assert!(
            session["status"] == "waiting_for_user" && session["calls"].as_array().unwrap().len() == 2,
            "{session}"
        );
        let page = tersa.admin().get(&format!("/_tersa/session?name={mode}")).await;
        assert!(page.status == 200 && page.text().contains("The history was too short"), "{page:?}");
    }
}

#[tokio::test]
async fn a_session_that_was_not_folded_says_why_for_the_clients_call_and_not_for_the_summarisers() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "distill.model = 'same'").await;
    tersa.user("ana").with("x-tersa-session", "trip").says("I live in Porto.").await;
    tersa.flush().await;

    assert_eq!(tersa.get("/_tersa/v1/sessions/trip").await.json()["calls"][1]["action"], "background");
    let page = tersa.admin().get("/_tersa/session?name=trip").await.text();
    assert!(page.contains("For the latest: The history was too short"), "{page}");
}

#[tokio::test]
async fn a_wrong_address_gets_a_page_that_says_why() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.says("Hello there.").await;
    tersa.flush().await;
    for (path, status, words) in [
        ("/_tersa/?from=2026-03-02&to=2026-03-01", 200, "is after"),
        ("/_tersa/?from=0001-01-01&to=9999-12-31", 200, "Net saving"),
        ("/_tersa/?to=2001-01-01", 200, "No calls on those days"),
        ("/_tersa/?tenant=nobody", 404, "no such tenant"),
        ("/_tersa/session?name=gone", 404, "no such session"),
        ("/_tersa/sessions?offset=4294967295", 200, "No sessions"),
        ("/_tersa/memories?scope=%ff&name=%00&offset=-1", 200, "Nothing is remembered"),
    ] {
        let page = tersa.admin().get(path).await;
        assert!(page.status == status && page.text().contains(words), "{path}: {page:?}");
    }
}
