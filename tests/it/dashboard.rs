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

/// Posts a form of the memories page as a signed-in browser.
async fn submit(browser: &Client, query: &str, form: &str) -> CompletedCall {
    let form = format!("{form}&form_token={}", form_token(browser).await);
    browser.send(Method::POST, &format!("/_tersa/memories?{query}"), form).await
}

#[tokio::test]
async fn a_form_sent_twice_is_no_error_and_one_from_a_stale_page_changes_nothing() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let old = tersa.remember("user=ana", "Prefers reports as PDF.").await["id"].as_str().unwrap().to_owned();
    let own = browser(&tersa, &cookie(&tersa).await);
    let save = format!("action=correct&id={old}&text=Mail+reports+to+ana@example.com.");
    let (first, second) = tokio::join!(submit(&own, "name=ana", &save), submit(&own, "name=ana", &save));
    assert_eq!((first.status, first.header("location")), (303, second.header("location")));

    let stale = submit(&own, "name=ana", &format!("action=forget&id={old}")).await;
    assert!(stale.status == 409 && stale.text().contains("changed since") && !stale.text().contains("Forgotten"));
    let rival = submit(&own, "name=ana", &format!("action=correct&id={old}&text=Prefers+slides.")).await;
    assert!(rival.status == 409 && rival.text().contains("Prefers slides.</textarea>"), "{rival:?}");
    assert_eq!(tersa.memories("user=ana&superseded=true").await.len(), 2);

    let new = first.header("location").rsplit("id=").next().unwrap();
    for _ in 0..2 {
        let done = submit(&own, "name=ana", &format!("action=forget&id={new}")).await;
        assert!(own.get(done.header("location")).await.text().contains("Forgotten"));
    }
    assert!(tersa.memories("user=ana&superseded=true").await.is_empty());
    let typed = format!("action=correct&id={new}&text=Prefers+slides.");
    let signed_out = browser(&tersa, "").send(Method::POST, "/_tersa/memories?name=ana", typed.clone()).await;
    for failed in [submit(&own, "name=ana", &typed).await, signed_out] {
        assert!(failed.status >= 400 && failed.text().contains("Prefers slides.</textarea>"), "{failed:?}");
    }
}

#[tokio::test]
async fn a_search_has_pages_and_a_true_count_and_finds_labels_and_the_starts_of_words() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let mailed = tersa.remember("user=ana", "Send invoices to ana@example.com.").await["text"].clone();
    let texts: Vec<_> = (0..51).map(|number| format!("Warehouse {number} is in zone Z{number}.")).collect();
    tersa.post("/_tersa/v1/memories/import?user=ana", &texts.into()).await;
    tersa.remember("user=ana", "Dislikes email.").await;
    let search = async |query: &str| tersa.get(&format!("/_tersa/v1/memories?user=ana&{query}")).await.json();
    let label = mailed.as_str().unwrap().split(['<', '>']).nth(1).unwrap();
    for query in [format!("q=%3C{label}%3E"), format!("q={}", &label[6..]), "q=INVOI".to_owned()] {
        let found = search(&query).await;
        assert_eq!((&found["total"], &found["memories"][0]["text"]), (&1.into(), &mailed), "{query}");
    }

    let own = browser(&tersa, &cookie(&tersa).await);
    let first = own.get("/_tersa/memories?name=+ana%C2%A0&q=wareh").await.text();
    assert!(first.contains("51 found") && first.contains("offset=50"), "{first}");
    let last = search("q=wareh&offset=50").await["memories"][0]["id"].as_str().unwrap().to_owned();
    let done = submit(&own, "name=ana&q=wareh&offset=50", &format!("action=forget&id={last}")).await;
    assert!(done.header("location").contains("q=wareh") && done.header("location").contains("offset=50"));
    assert!(own.get(done.header("location")).await.text().contains("50 found"));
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
    let dated = tersa.admin().get("/_tersa/?from=2020-01-01").await.text();
    let to_acme = dated.split("<a href=\"").filter(|link| link.contains(">acme</a>")).collect::<Vec<_>>();
    assert!(to_acme.len() == 2 && to_acme.iter().all(|link| link.contains("from=2020-01-01")), "{to_acme:?}");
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
        ("/_tersa/sessions?status=pending", 400, "waiting_for_event"),
        ("/_tersa/sessions?offset=4294967295", 200, "No sessions"),
        ("/_tersa/memories?scope=%ff&name=%00&offset=-1", 200, "Nothing is remembered"),
    ] {
        let page = tersa.admin().get(path).await;
        assert!(page.status == status && page.text().contains(words), "{path}: {page:?}");
    }
}
