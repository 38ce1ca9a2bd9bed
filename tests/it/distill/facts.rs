//! Operational facts: from a scripted model that is right, wrong or inventing, and from tools' arguments.

use std::sync::{Arc, Mutex};

use super::*;

const FIELDS: &str = "distill.model = 'same'
    facts.fields.product = 'what they chose'
    facts.fields.quantity = { type = 'integer', about = 'how many', from_tool = 'quote.lines.0.units' }
    facts.fields.phone = 'where to call them'
    facts.fields.size = { choices = ['S', 'M'] }
    facts.fields.coupon = { from_tool = 'quote.coupon' }
";

fn value(name: &str, value: impl Into<Value>, quote: &str) -> Value {
    json!({"name": name, "value": value.into(), "quote": quote})
}

/// One customer's conversation, in the session `s`.
struct Order {
    upstream: Upstream,
    tersa: Tersa,
    messages: Vec<Value>,
}

impl Order {
    async fn start(policy: &str) -> Self {
        let upstream = Upstream::start().await;
        let messages = vec![user("buenas, q lamparas tienen"), assistant("La Faro, de latón, y la Duna, de papel.")];
        Self { tersa: Tersa::before(&upstream, policy).await, upstream, messages }
    }

    async fn send(&mut self, messages: &[Value]) {
        self.messages.extend_from_slice(messages);
        assert_eq!(self.tersa.with("x-tersa-session", "s").ask(Format::Chat, &self.messages).await.status, 200);
        self.messages.push(assistant("Anotado."));
    }

    /// The customer says `words`, and the model answers with `values`. Returns the session's facts.
    async fn turn(&mut self, words: &str, values: Value) -> Value {
        summariser(&self.upstream, move |_| notes("La clienta pide lámparas.", values.clone(), json!([])));
        self.send(&[user(words)]).await;
        self.derived().await
    }

    async fn derived(&self) -> Value {
        self.tersa.flush().await;
        self.tersa.get("/_tersa/v1/sessions/s").await.json()["derived"].clone()
    }

    /// The prompt after enough small talk for a fold.
    async fn brief(&mut self) -> String {
        self.send(&small_talk(20, &[])).await;
        self.upstream.received().iter().rfind(|received| !is_background(received)).unwrap().prompt()
    }
}

#[tokio::test]
async fn references_are_resolved_and_each_value_names_the_message_that_settled_it() {
    let mut order = Order::start(&format!("{FIELDS}context.max_tokens = 1500")).await;
    let first =
        json!([value("product", "Faro", "la de laton"), value("quantity", "3", "tres"), value("size", "m", "mediana")]);
    assert_eq!(
        order.turn("dame tres de la de laton, mediana", first).await["size"],
        json!({"value": "M", "message": 3})
    );
    order.turn("uy no, mejor la otra", json!([value("product", "Duna", "mejor la otra")])).await;
    order.turn("y el doble porfa", json!([value("quantity", 6, "el doble")])).await;
    let last = json!([value("phone", "612 345 678", "612 345 678"), value("size", "", "el tamaño ya veremos")]);
    let derived = order.turn("612 345 678. el tamaño ya veremos", last).await;

    assert_eq!(derived["product"], json!({"value": "Duna", "message": 5}));
    assert_eq!(derived["quantity"], json!({"value": 6, "message": 7}));
    assert!(
        derived["phone"]["value"].as_str().unwrap().starts_with("<PHONE_") && derived["size"].is_null(),
        "{derived}"
    );
    assert!(!order.tersa.home.has_on_disk("612 345"));
    let shown = order.tersa.home.run(&["sessions", "show", "s"]).await.stdout;
    assert!(shown.lines().any(|line| line.split_whitespace().take(3).eq(["quantity", "6", "7"])), "{shown}");

    let patch = json!({"facts": {"product": "Duna XL"}}).to_string();
    let view = order.tersa.send(http::Method::PATCH, "/_tersa/v1/sessions/s", patch).await.json();
    assert_eq!(view["derived"]["product"]["overridden"], true);
    let brief = order.brief().await;
    let facts = "- product: Duna XL\nOperational facts, unless a later message changes them:\n\
                 - quantity: 6 (message 7)\n- phone: 612 345 678 (message 9)\n";
    assert!(brief.contains(facts), "{brief}");
}

#[tokio::test]
async fn a_wrong_or_invented_value_is_dropped_and_counted_and_the_last_good_one_stays() {
    let mut order = Order::start(FIELDS).await;
    let good =
        order.turn("2 de la faro", json!([value("product", "Faro", "la faro"), value("quantity", "2", "2 de")])).await;
    let bad = json!([
        value("quantity", "unas cuantas", "unas cuantas"),
        value("quantity", 2.5, "unas cuantas"),
        value("size", "XXL", "unas cuantas"),
        value("quantity", 480, "unas cuantas"),
        value("product", "Faro Turbo", "unas cuantas"),
        value("product", "Duna", "me llevo la duna"),
        value("product", "", "Anotado"),
        value("discount", "50", "unas cuantas"),
        value("coupon", "Faro", "la faro"),
    ]);
    assert_eq!(order.turn("o unas cuantas, no se", bad).await, good);
    for cause in ["wrong_type", "unfounded"] {
        assert_eq!(order.tersa.metric(&format!("facts_dropped_total{{cause=\"{cause}\"}}")).await, 3, "{cause}");
    }
}

#[tokio::test]
async fn each_successful_call_sets_its_bound_fields_with_no_model() {
    let policy = format!("{}context.max_tokens = 1500", FIELDS.replace("'same'", "'none'"));
    let mut order = Order::start(&policy).await;
    for (units, result, kept, message) in [
        (json!(2), "ok", 2, 4),
        (json!(9), "Error: out of stock", 2, 4),
        (json!("lots"), "ok", 2, 4),
        (json!("5"), "ok", 5, 16),
    ] {
        let call = tool_call("c", "mcp__shop__quote", json!({"lines": [{"units": units}], "coupon": "OTOÑO"}));
        order.send(&[user("cotizame"), call, tool_result("c", result)]).await;
        assert_eq!(order.derived().await["quantity"], json!({"value": kept, "message": message}), "{units}");
    }
    assert_eq!(order.tersa.metric("facts_dropped_total{cause=\"wrong_type\"}").await, 1);
    assert!(order.brief().await.contains("- coupon: OTOÑO (message 16)\n- quantity: 5 (message 16)\n"));
}

#[tokio::test]
async fn between_a_tool_and_the_model_the_later_message_wins() {
    let mut order = Order::start(FIELDS).await;
    let call = tool_call("c", "quote", json!({"lines": [{"units": 4}]}));
    order.send(&[user("ponme 3, o 4 si hay"), call, tool_result("c", "ok")]).await;
    assert_eq!(order.turn("gracias", json!([value("quantity", 3, "ponme 3")])).await["quantity"]["value"], 4);
    assert_eq!(order.turn("una mas", json!([value("quantity", 5, "una mas")])).await["quantity"]["value"], 5);
}

#[tokio::test]
async fn declared_facts_refresh_every_few_turns_whatever_the_budget_and_only_for_their_tenant() {
    let policy = format!(
        "distill.model = 'same'\ndistill.budget = 0.0001\n\
         tenants.shop = {{ keys = ['{KEY}'], facts = {{ refresh_turns = 2, fields.product = 'what they chose' }} }}"
    );
    let mut order = Order::start(&policy).await;
    summariser(&order.upstream, |_| {
        let answer = json!({"summary": SUMMARY, "values": [value("product", "Faro", "la faro")]}).to_string();
        let usage = json!({"prompt_tokens": 30_000, "completion_tokens": 100});
        Reply::json(200, json!({"choices": [{"message": assistant(&answer), "finish_reason": "stop"}], "usage": usage}))
    });
    order.tersa.with_key("another-tenant").play(Format::Chat, &small_talk(5, &[])).await;
    for round in 1..=3 {
        order.send(&[user("la faro")]).await;
        order.send(&[user("eso es")]).await;
        order.upstream.reached(5 + 3 * round).await;
        order.tersa.admin().flush().await;
        assert_eq!(background(&order.upstream).len(), round);
    }
    assert_eq!(order.derived().await["product"]["value"], "Faro");
}

#[tokio::test]
async fn with_no_fields_the_model_names_the_facts_and_drops_those_that_are_over() {
    let mut order = Order::start(&format!("{SAME}memory.default_user = 'ana'")).await;
    let named = json!([value("Lamp model", "Faro", "la faro"), value("units", "2", "quiero 2")]);
    assert_eq!(order.turn("quiero 2 de la faro", named).await["units"], json!({"value": 2, "message": 3}));
    let derived = order.turn("quiero solo verla", json!([value("lamp_model", "Faro", "")])).await;
    assert_eq!(derived, json!({"lamp_model": {"value": "Faro", "message": 3}}));
}

#[tokio::test]
async fn a_value_may_be_worked_out_spelt_out_or_put_right_and_a_town_is_no_person() {
    let mut order = Order::start(&format!("{FIELDS}facts.fields.town = 'where to'")).await;
    for (words, name, settled) in [
        ("8 para mi, 11 para la oficina y 4 para el taller", "quantity", json!(23)),
        ("5 cajas de 9 y 7 sueltas", "quantity", json!(52)),
        ("mejor 3k", "quantity", json!(3000)),
        ("subele un 10%", "quantity", json!(3300)),
        ("lieber siebzig", "quantity", json!(70)),
        ("👍", "quantity", json!(11)),
        ("a valpo", "town", json!("Valparaíso")),
        ("mejor a mvd", "town", json!("Montevideo")),
        ("no, a rosario", "town", json!("Rosario")),
    ] {
        let derived = order.turn(words, json!([value(name, settled.clone(), words)])).await;
        assert_eq!(derived[name]["value"], settled, "{words}");
    }
    let invented = json!([value("quantity", 17, "solo estoy mirando"), value("quantity", -8, "solo estoy mirando")]);
    assert_eq!(order.turn("solo estoy mirando", invented).await["quantity"]["value"], 11);
    let stretched = ["Paraguay", "Maestranza Norte del Altiplano"].map(|town| value("town", town, "para mano"));
    assert_eq!(order.turn("para mano", json!(stretched)).await["town"]["value"], "Rosario");
}

#[tokio::test]
async fn a_flush_of_one_session_reads_no_other_and_its_view_has_the_catalogue() {
    let order = Order::start(FIELDS).await;
    summariser(&order.upstream, plain_notes);
    let catalogue = json!({"role": "system", "content": "Sell the Faro and the Duna. Escalate to boss@example.com."});
    for session in ["s", "other"] {
        order.tersa.with("x-tersa-session", session).ask(Format::Chat, &[catalogue.clone(), user(session)]).await;
    }
    assert_eq!(order.tersa.post("/_tersa/v1/flush?session=s", &Value::Null).await.status, 204);
    let [reading] = &background(&order.upstream)[..] else { panic!("one reading") };
    assert!(reading.prompt().contains("the Duna. Escalate to <EMAIL_") && reading.prompt().contains("user: s\n"));
}

#[tokio::test]
async fn facts_that_find_no_room_now_are_read_when_the_session_is_quiet() {
    let mut order = Order::start(&format!("{FIELDS}facts.refresh_turns = 1\ndistill.budget = 1")).await;
    let held = Arc::new(Mutex::new(Vec::new()));
    let feeds = held.clone();
    summariser(&order.upstream, move |_| {
        let (reply, feed) = Reply::stream();
        feeds.lock().unwrap().push(feed);
        reply
    });
    for number in 0..3 {
        let mut body = request(Format::Chat, &[user("dame la Faro")]);
        body["metadata"] = json!({"padding": "x".repeat(16 << 20)});
        order.tersa.with("x-tersa-session", &format!("large-{number}")).post(path(Format::Chat), &body).await;
    }
    // Another tenant's flush waits until the calls are queued, but not for this one's jobs.
    let stranger = order.tersa.with_key("another-tenants-key");
    stranger.flush().await;
    order.send(&[user("dame la Duna")]).await;
    stranger.flush().await;
    summariser(&order.upstream, |_| {
        notes("Pide una lámpara.", json!([value("product", "Duna", "la Duna")]), json!([]))
    });
    let answer =
        json!({"choices": [{"message": assistant(r#"{"summary": "Pide una lámpara."}"#), "finish_reason": "stop"}]});
    for feed in std::mem::take(&mut *held.lock().unwrap()) {
        feed.send(Ok(answer.to_string().into())).unwrap();
    }
    assert_eq!(order.derived().await["product"]["value"], "Duna");
    assert_eq!(order.tersa.metric("dropped_total{kind=\"summary_queue\"}").await, 0);
}
