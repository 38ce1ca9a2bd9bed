//! Expiry, eviction, deadlines and outages, with the proxy in this process so that its clock can be set.

use std::sync::Arc;

use ::tersa::internal::api::{self, AdminToken};
use ::tersa::internal::config::Policy;
use ::tersa::internal::domain::{Clock, Period, Summary};
use ::tersa::internal::privacy::Redactor;
use ::tersa::internal::proxy::{self, Proxy};
use ::tersa::internal::services::Services;
use ::tersa::internal::store::Batch;
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use tokio::task::JoinSet;

use super::prompt::forwarded;
use super::*;

struct Rig {
    upstream: Upstream,
    services: Arc<Services>,
    client: Client,
    home: Home,
    _server: JoinSet<()>,
}

impl Rig {
    async fn start(policy: &str) -> Self {
        let upstream = Upstream::with_cache().await;
        let home = Home::new(&upstream.url, policy);
        let mut policy = Policy::load(Some(&home.path().join("tersa.toml")), []).unwrap();
        policy.store.dir = home.path().join("data");
        let token = AdminToken::load(Some(ADMIN_TOKEN.into()), home.path()).unwrap();
        let services = Arc::new(Services::start(policy, None, Clock::default()).await.unwrap());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client::new(&format!("http://{}", listener.local_addr().unwrap()));
        let (proxy, api) = (Proxy::new(services.clone()), api::router(services.clone(), token));
        let (mut server, policy) = (JoinSet::new(), services.policy.current());
        server.spawn(
            async move { proxy::serve(listener, Some(proxy), api, &policy.server, std::future::pending()).await },
        );
        Self { upstream, services, client, home, _server: server }
    }

    fn task(&self, name: &str) -> Task {
        Task::new(&self.client, name)
    }

    async fn pass(&self, period: Period) {
        self.client.flush().await;
        self.services.clock.advance(period);
        self.services.sweep().await;
    }

    async fn names(&self) -> Value {
        column(&self.client.get(SESSIONS).await.json()["sessions"], "name")
    }

    async fn database(&self) -> sqlx::SqliteConnection {
        SqliteConnectOptions::new().filename(self.home.path().join("data/tersa.db")).connect().await.unwrap()
    }

    async fn sql(&self, statement: &'static str) {
        sqlx::query(statement).execute(&mut self.database().await).await.unwrap();
    }
}

#[tokio::test]
async fn expiry_slides_with_calls_and_application_state_lasts_longer() {
    let rig = Rig::start("sessions.idle = '2h'\nsessions.state_idle = '10h'").await;
    let [idle, busy, stateful] = ["idle", "busy", "stateful"].map(|name| rig.task(name));
    stateful.patch(json!({"facts": {"plan": "gold"}})).await.expect(200);
    idle.says("Send 3 boxes.").await;
    for _ in 0..3 {
        busy.says("Hello.").await;
        rig.pass(Period::hours(1)).await;
    }
    assert_eq!(rig.names().await, json!(["busy", "stateful"]));

    stateful.says("Hello.").await;
    rig.pass(Period::hours(9)).await;
    assert_eq!(rig.names().await, json!(["stateful"]));
    rig.pass(Period::hours(2)).await;
    let records =
        sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM records").fetch_one(&mut rig.database().await).await;
    assert_eq!(records.unwrap(), 0);
    stateful.says("Hello.").await;
    assert!(!rig.upstream.last().prompt().contains("gold"));
}

#[tokio::test]
async fn the_least_recently_used_session_leaves_the_store_and_the_caches() {
    let rig = Rig::start("sessions.max = 2").await;
    for name in ["a", "b", "c"] {
        rig.task(name).patch(json!({"facts": {"contact": "ana@example.com"}})).await.expect(200);
        rig.task(name).says("Hello.").await;
    }
    let talk = [user("Hello."), assistant("Noted."), user("Go on.")];
    rig.task("a").ask(Format::Chat, &talk).await;
    rig.pass(Period::minutes(1)).await;
    assert_eq!(rig.names().await, json!(["a", "c"]));

    for (name, keeps_its_facts) in [("b", false), ("c", true)] {
        rig.task(name).ask(Format::Chat, &talk).await;
        let prompt = rig.upstream.last().prompt();
        assert_eq!(prompt.contains("contact"), keeps_its_facts, "{prompt}");
    }
}

#[tokio::test]
async fn an_overdue_event_expires_at_its_deadline() {
    let rig = Rig::start("").await;
    let task = rig.task("s");
    let declared = task.expect("manager", json!({"kind": "approval", "timeout_seconds": 3600})).await.expect(200);
    rig.pass(Period::minutes(50)).await;
    assert_eq!(task.view().await["status"], "waiting_for_event");
    rig.pass(Period::hours(5)).await;

    assert_eq!(rig.client.get(SESSIONS).await.json()["sessions"][0]["status"], "running");
    task.deliver("manager", "k", json!({"approved": true})).await.refuses(409, "from expired to approved");
    let audit = task.read("/versions").await.expect(200);
    assert_eq!(column(&audit["versions"], "change"), json!(["event_expired", "event_expected"]));
    assert_eq!(audit["versions"][0]["at"], declared["deadline"]);
}

#[tokio::test]
async fn tools_and_actions_with_no_outcome_in_time_are_unconfirmed() {
    let rig = Rig::start("sessions.tool_timeout = '10m'").await;
    let task = rig.task("s");
    rig.upstream.then(Reply::Message(tool_call("one", "book", json!({}))));
    task.says("Book it.").await;
    task.claim("book").await.expect(201);
    task.keyed("slow").route(Method::POST, "/actions", json!({"timeout_seconds": 3600})).await.expect(201);
    rig.pass(Period::minutes(11)).await;

    assert_eq!(task.ledger().await, json!([["book", "unconfirmed", 1]]));
    assert_eq!(column(&task.view().await["actions"], "state"), json!(["unconfirmed", "running"]));
    assert_eq!(task.claim("book").await.expect(409)["action"]["state"], "unconfirmed");
    task.conclude("book", json!({"state": "done"})).await.expect(200);
    task.ask(Format::Chat, &[user("Book it."), tool_call("one", "book", json!({})), tool_result("one", "ok")]).await;
    assert_eq!(task.ledger().await, json!([["book", "succeeded", 1]]));
}

#[tokio::test]
async fn old_versions_go_with_the_audit_retention_and_the_state_stays() {
    let rig = Rig::start("store.audit_retention = '2d'").await;
    let task = rig.task("s");
    task.patch(json!({"task": "Book"})).await.expect(200);
    rig.pass(Period::days(3)).await;
    assert_eq!(task.patch(json!({"step": "pay"})).await.expect(200)["task"], "Book");
    assert_eq!(column(&task.read("/versions").await.expect(200)["versions"], "step"), json!(["pay"]));
}

#[tokio::test]
async fn a_failed_read_changes_no_earlier_note_and_the_change_follows_later() {
    let rig = Rig::start("").await;
    let (task, mut talk) = (rig.task("s"), vec![user("Hello.")]);
    task.patch(json!({"facts": {"contact": "ana@example.com"}})).await.expect(200);
    task.ask(Format::Chat, &talk).await;
    task.patch(json!({"facts": {"contact": "bo@example.com"}})).await.expect(200);
    let mut go_on = async || {
        let before = forwarded(&rig.upstream);
        talk.extend([assistant("Noted."), user("Go on.")]);
        assert_eq!(task.ask(Format::Chat, &talk).await.status, 200);
        assert!(forwarded(&rig.upstream).starts_with(&before), "{}", rig.upstream.last().prompt());
        text_of(forwarded(&rig.upstream).last().unwrap())
    };
    for (hide, restore) in [
        ("ALTER TABLE records RENAME TO away", "ALTER TABLE away RENAME TO records"),
        ("ALTER TABLE owners RENAME TO away", "ALTER TABLE away RENAME TO owners"),
    ] {
        rig.pass(Period::seconds(10)).await;
        rig.sql(hide).await;
        assert_eq!(go_on().await, "Go on.\n");
        rig.sql(restore).await;
    }
    rig.pass(Period::seconds(10)).await;
    assert!(go_on().await.contains("bo@example.com"));
}

#[tokio::test]
async fn the_view_has_the_newest_summary_and_its_facts() {
    let rig = Rig::start("").await;
    let (task, services) = (rig.task("s"), &rig.services);
    task.says("Send 3 boxes.").await;
    task.flush().await;
    let (tenant, policy) = (services.tenants.resolve(None, None).await.unwrap().id, services.policy.current());
    let session = ::tersa::internal::thread::session_owner(services.store.hasher(), tenant, "s", None);
    for (covers, text) in [(2, "An order is begun."), (4, "An order is placed.")] {
        rig.pass(Period::seconds(1)).await;
        let mut redactor = Redactor::new(&policy.rules(None).privacy, services.store.hasher(), &session.id.0);
        let (text, facts) = (redactor.redact(text), vec![redactor.redact("The boxes are blue.")]);
        let mut batch = Batch::new(session.clone(), services.clock.now(), services.clock.now());
        batch.put(
            ::tersa::internal::domain::RecordId([covers as u8; 16]),
            Summary { covers, text, facts, ..Summary::default() },
            None,
        );
        services.store.for_tenant(tenant).queue(batch);
    }
    let view = task.view().await;
    assert_eq!(view["summary"], "An order is placed.");
    assert_eq!(view["facts"]["_conversation"], json!(["Send 3 boxes.", "The boxes are blue."]));
}

#[tokio::test]
async fn plain_conversations_do_not_push_out_a_claim() {
    let rig = Rig::start("sessions.max = 2").await;
    rig.task("order").claim("pay").await.expect(201);
    for name in ["a", "b", "c"] {
        rig.task(name).says("Hello.").await;
    }
    rig.pass(Period::minutes(1)).await;
    assert_eq!(rig.names().await, json!(["c", "b", "order"]));
    rig.task("order").claim("pay").await.expect(409);
}

#[tokio::test]
async fn a_summarisers_job_that_falls_due_in_a_pause_runs_after_it() {
    let rig = Rig::start("distill.model = 'same'").await;
    crate::distill::summariser(&rig.upstream, |_| Reply::text("No notes today."));
    for name in ["ana", "luis"] {
        rig.client.user(name).says("I live in Porto.").await;
        rig.client.flush().await;
    }
    assert_eq!(crate::distill::background(&rig.upstream).len(), 1);
    rig.pass(Period::minutes(1)).await;
    rig.client.flush().await;
    assert_eq!(crate::distill::background(&rig.upstream).len(), 2);
}

#[tokio::test]
async fn jobs_do_not_wait_for_ever_on_a_summariser_that_keeps_failing() {
    let rig = Rig::start("distill.model = 'same'").await;
    crate::distill::summariser(&rig.upstream, |_| Reply::json(403, json!({})));
    for number in 0..8 {
        rig.client.user(&format!("user-{number}")).says("I live in Porto.").await;
    }
    rig.pass(Period::hours(3)).await;
    rig.pass(Period::hours(3)).await;
    let tried = crate::distill::background(&rig.upstream).len();
    rig.client.flush().await;
    assert!(tried <= 4 && crate::distill::background(&rig.upstream).len() == tried);
}

#[tokio::test]
async fn a_session_that_never_goes_idle_sheds_the_summaries_of_its_old_threads() {
    let rig = Rig::start("distill.model = 'same'\nsessions.idle = '2h'\nsessions.state_idle = '2h'").await;
    crate::distill::summariser(&rig.upstream, |received| {
        let summary = format!("Notices go to {}.", crate::distill::label(received, "EMAIL"));
        crate::distill::notes(&summary, json!([]), json!([]))
    });
    let client = rig.client.user("ana").with("x-tersa-session", "desk");
    let kept = async || {
        let query = "SELECT COUNT(*) FROM records WHERE kind IN ('summary', 'vault')";
        sqlx::query_scalar::<_, i64>(query).fetch_one(&mut rig.database().await).await.unwrap()
    };
    client.says("Write to the accountant at books@example.com.").await;
    client.flush().await;
    assert_eq!(kept().await, 2);
    for _ in 0..3 {
        client.says("Hello.").await;
        rig.pass(Period::hours(1)).await;
    }
    assert_eq!((rig.names().await, kept().await), (json!(["desk"]), 0));
}

#[tokio::test]
async fn a_quiet_session_is_read_from_the_cache_while_that_lasts_and_its_cold_fold_gets_the_summary() {
    use crate::distill::{CACHED, background, is_view, notes, summariser};
    for (silence, is_resent) in [(275, true), (301, false)] {
        let rig = Rig::start(&format!("{CACHED}distill.model = 'same'\ndistill.budget = 1")).await;
        summariser(&rig.upstream, |_| notes("They are going through sailing lessons.", json!([]), json!([])));
        let messages = small_talk(61, &[]);
        // The first call warms the cache with no fold, and the second's long answer earns the price of a summary.
        rig.client.with("x-tersa-mode", "shadow").ask(Format::Chat, &messages[..117]).await;
        let usage = json!({"prompt_tokens": 7000, "prompt_cache_hit_tokens": 6900, "completion_tokens": 3000});
        rig.upstream.then(Reply::json(200, json!({"choices": [{"message": assistant("Noted.")}], "usage": usage})));
        rig.client.ask(Format::Chat, &messages[..119]).await;
        rig.client.flush().await;
        assert_eq!(background(&rig.upstream).len(), 0);
        rig.pass(Period::seconds(silence)).await;
        rig.client.flush().await;
        let calls = background(&rig.upstream);
        assert_eq!((calls.len(), is_view(calls.last().unwrap())), (1, !is_resent));
        rig.pass(Period::minutes(1)).await;
        rig.client.ask(Format::Chat, &messages).await;
        assert!(rig.upstream.last().prompt().contains("going through sailing lessons"));
    }
}
