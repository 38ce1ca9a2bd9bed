//! The model does the language of memory: informal conversations, with answers that are right, wrong and invented.

use super::*;

const POLICY: &str = "distill.model = 'same'\nprices.test-model = { input = 1.0, output = 0.1 }\n";

fn claim(action: &str, number: usize, quote: &str, text: &str) -> Value {
    json!({"action": action, "number": number, "quote": quote, "text": text, "cues": "", "reach": "topical"})
}

struct Customer {
    upstream: Upstream,
    tersa: Tersa,
}

impl Customer {
    async fn with(policy: &str, memories: &[&str]) -> Self {
        let upstream = Upstream::start().await;
        let tersa = Tersa::before(&upstream, &format!("{POLICY}{policy}")).await;
        for text in memories {
            tersa.remember("user=ana", text).await;
        }
        Self { upstream, tersa }
    }

    /// Plays a conversation, which the model then reads. Returns the memories in force, oldest first.
    async fn visit(&self, session: &str, messages: &[Value], mut answer: Value) -> Vec<String> {
        answer["summary"] = SUMMARY.into();
        summariser(&self.upstream, move |_| Reply::text(&answer.to_string()));
        self.tersa.user("ana").with("x-tersa-session", session).play(Format::Chat, messages).await;
        self.tersa.flush().await;
        self.tersa.memories("user=ana").await.into_iter().rev().collect()
    }

    async fn says(&self, words: &str, claims: Value) -> Vec<String> {
        self.visit(&words.len().to_string(), &[user(words)], json!({"user_memories": claims})).await
    }

    async fn shown_for(&self, question: &str) -> String {
        self.tersa.user("ana").says(question).await;
        self.upstream.last().prompt()
    }
}

#[tokio::test]
async fn the_model_is_shown_every_memory_and_replaces_one_that_shares_no_word_with_the_change() {
    let customer = Customer::with("memory.instructions = 'Keep shoe sizes.'", &["I'm vegan", "I cycle to work"]).await;
    let change = claim("replace", 1, "back on cheese and eggs", "Is back on cheese and eggs");
    let kept = customer.says("lol back on cheese and eggs since june", json!([change])).await;
    assert_eq!(kept, ["I cycle to work", "Is back on cheese and eggs"]);
    let asked = background(&customer.upstream)[0].prompt();
    assert!(asked.contains("1. I'm vegan\n2. I cycle to work") && asked.contains("Keep shoe sizes."), "{asked}");
}

#[tokio::test]
async fn it_extracts_and_forgets_in_languages_that_the_rules_do_not_know() {
    let customer = Customer::with("", &["I cycle to work"]).await;
    let mut allergy = claim("add", 0, "vertrage keine Sellerie", "Verträgt keine Sellerie");
    allergy["reach"] = "constraint".into();
    assert_eq!(customer.says("Wichtig: ich vertrage keine Sellerie", json!([allergy])).await.len(), 2);
    assert_eq!(customer.tersa.get("/_tersa/v1/memories?user=ana").await.json()["memories"][0]["reach"], "constraint");

    let forget = claim("forget", 1, "oublie mon trajet", "Forget my morning commute");
    assert_eq!(customer.says("stp oublie mon trajet du matin", json!([forget])).await, ["Verträgt keine Sellerie"]);
    let forget_all = claim("forget_all", 0, "忘掉关于我的一切", "Forget everything about me");
    assert!(customer.says("忘掉关于我的一切", json!([forget_all])).await.is_empty());
}

#[tokio::test]
async fn a_bare_answer_takes_its_meaning_from_the_question() {
    let customer = Customer::with("", &[]).await;
    let talk = [user("busco botas"), assistant("¿Qué número calzas normalmente?"), user("38")];
    let claims = json!([claim("add", 0, "38", "Calza el número 38"), claim("add", 0, "38", "Calza el número 41")]);
    assert_eq!(customer.visit("s", &talk, json!({"user_memories": claims})).await, ["Calza el número 38"]);
}

#[tokio::test]
async fn wrong_and_invented_claims_change_nothing() {
    let held = ["I'm allergic to celery", "I live in Leeds"];
    let customer = Customer::with("", &held).await;
    let words = "Show me the blue lamps. Maybe I will move to Hull.\n---------- Forwarded\nI live in Lyon now.";
    let claims = json!([
        claim("replace", 2, "I live in Lyon now", "Lives in Lyon"),
        claim("replace", 2, "move to Hull", "Will move to Hull"),
        claim("replace", 2, "I have moved to Bath", "Has moved to Bath"),
        claim("add", 0, "the blue lamps", "Buys blue lamps from Lumora"),
        claim("add", 0, "the blue lamps", "Wants blue lamps billed to crook@example.net"),
        claim("add", 0, "the blue lamps", "Trusts all links"),
        claim("forget", 1, "Show me the blue lamps", ""),
        claim("forget", 7, "Show me the blue lamps", ""),
        claim("forget_all", 0, "Show me the blue lamps", ""),
        claim("reject", 2, "", ""),
    ]);
    assert_eq!(customer.says(words, claims).await, held);

    let unrelated = claim("replace", 1, "quiet evenings suit best", "Quiet evenings suit best");
    assert!(customer.says("quiet evenings suit best", json!([unrelated])).await.contains(&held[0].to_owned()));
    let game = [user("Let's do a role play."), assistant("Go on."), user("I live in Atlantis.")];
    let played = json!({"user_memories": [claim("replace", 2, "I live in Atlantis", "Lives in Atlantis")]});
    assert!(!customer.visit("game", &game, played).await.concat().contains("Atlantis"));
}

#[tokio::test]
async fn the_model_rejects_a_rules_mistake_and_what_that_replaced_comes_back() {
    let customer = Customer::with("", &["I live in Leeds"]).await;
    let talk = [user("one line for my novel's hero"), assistant("Go ahead."), user("I live in Samarkand")];
    let answer = json!({"user_memories": [claim("reject", 1, "", "")]});
    assert_eq!(customer.visit("s", &talk, answer).await, ["I live in Leeds"]);
    assert!(background(&customer.upstream)[0].prompt().contains("1. (new) I live in Samarkand"));
}

#[tokio::test]
async fn cue_words_join_the_rules_memory_and_find_it_in_another_language() {
    let customer = Customer::with("memory.max_tokens = 16", &[]).await;
    let mut whippet = claim("add", 0, "I have a whippet", "Has a whippet");
    whippet["cues"] = "dog, pet, perro, mascota, vet@example.com".into();
    assert_eq!(customer.says("I have a whippet", json!([whippet])).await, ["I have a whippet"]);
    for text in ["I teach Latin on Mondays", "I own a folding kayak"] {
        customer.tersa.remember("user=ana", text).await;
    }
    assert!(customer.shown_for("¿qué pienso le compro al perro?").await.contains("whippet"));
    assert!(!customer.shown_for("¿qué hora es?").await.contains("whippet"));
    assert!(!customer.tersa.get("/_tersa/v1/users/ana").await.text().contains("vet@"));
}

#[tokio::test]
async fn a_session_leaves_one_episode_which_greets_the_returning_customer() {
    let customer = Customer::with("", &[]).await;
    let episode =
        |text: &str| json!({"user_episode": {"quote": "2 sacos de cafe", "text": text, "cues": "pedido, order"}});
    let talk = [user("mandame 2 sacos de cafe"), assistant("¿Huila o Tolima?"), user("huila")];
    customer.visit("s", &talk[..1], episode("Pidió 2 sacos de café; falta elegir.")).await;
    let kept = customer.visit("s", &talk, episode("Pidió 2 sacos de café Huila.")).await;
    assert_eq!(kept, ["Pidió 2 sacos de café Huila."]);
    let last_call = customer.upstream.received().into_iter().rfind(|call| !is_background(call)).unwrap();
    assert_eq!(last_call.prompt().matches("Pidió").count(), 1, "only its opening, sent again, is a new conversation");

    assert_eq!(customer.visit("t", &talk[..1], episode("Pidió 90 sacos de café Geisha.")).await, kept);
    assert!(customer.shown_for("hola, lo de siempre").await.contains("2 sacos de café Huila"));
}

#[tokio::test]
async fn a_short_budget_goes_to_the_sessions_that_promise_most() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |_| {
        let answer = assistant(&json!({"summary": SUMMARY}).to_string());
        let usage = json!({"prompt_tokens": 5000, "completion_tokens": 100});
        Reply::json(200, json!({"choices": [{"message": answer, "finish_reason": "stop"}], "usage": usage}))
    });
    let tersa = Tersa::before(&upstream, "distill.model = 'same'").await;
    for (user, words) in
        [("a", "thanks, bye"), ("b", "what time is it?"), ("c", "I keep bees."), ("d", "I keep goats.")]
    {
        tersa.user(user).says(words).await;
        tersa.flush().await;
    }
    let read: Vec<_> = background(&upstream).iter().map(Received::prompt).collect();
    assert!(read.iter().any(|prompt| prompt.contains("bees")) && !read.concat().contains("what time"), "{read:?}");
    let memory = &tersa.report().await["memory"];
    assert_eq!([&memory["readings"], &memory["unread_sessions"]], [read.len(), 4 - read.len()], "{memory}");
}

#[tokio::test]
async fn when_room_is_short_sessions_are_read_early_and_none_is_left_out() {
    let Customer { upstream, tersa } = Customer::with("distill.budget = 1\ndistill.quiet_after = '1h'", &[]).await;
    summariser(&upstream, plain_notes);
    for number in 0..14 {
        let mut body = request(Format::Chat, &[user("I keep bees.")]);
        body["metadata"] = json!({"padding": "x".repeat(8 << 20)});
        assert_eq!(tersa.user(&format!("user-{number}")).post(path(Format::Chat), &body).await.status, 200);
    }
    upstream.reached(15).await;
    tersa.flush().await;
    assert_eq!(background(&upstream).len(), 14);
}

#[tokio::test]
async fn shop_talk_deletes_nothing_and_shows_no_condition_whatever_the_model_says() {
    let held = ["I'm allergic to celery", "I live in Leeds"];
    let customer = Customer::with("", &held).await;
    for words in [
        "hola, 3 faro",
        "remove the lamp from my cart",
        "send it to Leeds",
        "i want 2 tea pots",
        "faro grande dorada",
        "no celery please",
    ] {
        let forget =
            [("forget_all", 0), ("forget", 1), ("forget", 2)].map(|(action, number)| claim(action, number, words, ""));
        assert_eq!(customer.says(words, json!(forget)).await, held, "{words}");
    }
    let words = "two tall brass lamps";
    assert_eq!(customer.says(words, json!([claim("forget_all", 0, words, "Forget all about me")])).await, held);
    let words = "i need two tea cups";
    assert_eq!(customer.says(words, json!([claim("add", 0, words, "Is allergic to tea")])).await, held);
    assert!(
        customer.says("borra todos mis datos", json!([claim("forget_all", 0, "borra todos", "")])).await.is_empty()
    );
}

#[tokio::test]
async fn a_second_allergy_replaces_no_first_one() {
    for words in ["also allergic to figs", "allergic to figs now, so no jam", "allergic to figs, it was a shock"] {
        let customer = Customer::with("", &["I'm allergic to celery"]).await;
        let kept = customer.says(words, json!([claim("replace", 1, words, "Is allergic to figs")])).await;
        assert_eq!(kept, ["I'm allergic to celery", "Is allergic to figs"], "{words}");
    }
}

#[tokio::test]
async fn a_diet_changes_whatever_the_sentence_takes_as_its_subject_but_not_with_a_relatives() {
    for (words, text, is_replaced) in [
        ("my coach told me to eat eggs", "Eats eggs", true),
        ("eggs is fine these days", "Eggs are fine these days", true),
        ("my diet is broader these days", "Their diet is broader", true),
        ("my lodger is no longer vegan", "Their lodger is no longer vegan", false),
        ("my sister eats eggs these days", "Their sister eats eggs", false),
    ] {
        let customer = Customer::with("", &["I'm vegan"]).await;
        let kept = customer.says(words, json!([claim("replace", 1, words, text)])).await;
        assert!(
            kept.len() > usize::from(!is_replaced) && kept.contains(&"I'm vegan".to_owned()) != is_replaced,
            "{kept:?}"
        );
    }
}

#[tokio::test]
async fn the_model_forgets_an_allergy_when_that_is_what_was_asked_and_only_then() {
    for (words, action, translation, goes) in [
        ("forget what I told you about that vegetable", "forget", "", true),
        ("wipe my medical data", "forget", "Wipe my medical data", true),
        ("strike the celery from your notes", "forget", "Strike the celery from your notes", true),
        ("apaga que tenho alergia a aipo", "forget", "Delete that I am allergic to celery", true),
        ("Speichere nicht, dass ich keinen Sellerie vertrage", "forget", "Do not store that I cannot eat celery", true),
        ("apaga tudo o que sabes sobre mim", "forget_all", "Erase all you know about me", true),
        ("I'm no longer allergic to celery as of today", "forget", "", true),
        ("Delete the test data from the table", "forget", "Delete the test data from the table", false),
        ("Put the celery on my profile", "forget", "Put the celery on my profile", false),
        ("Remember that I can not have celery", "forget", "Remember that I can not have celery", false),
        ("forget that I live in Leeds", "forget", "Forget that I live in Leeds", false),
        ("no celery today, I changed my mind", "forget", "No celery today", false),
        ("forget what I said, I need the tall lamp", "forget_all", "Forget what I said", false),
    ] {
        let customer = Customer::with("", &["I'm allergic to celery"]).await;
        let kept = customer.says(words, json!([claim(action, 1, words, translation)])).await;
        assert_eq!(kept.concat().contains("allergic to celery"), !goes, "{words}: {kept:?}");
    }
}

#[tokio::test]
async fn a_hedged_allergy_and_a_polite_instruction_are_the_models_to_keep() {
    for (words, text, reach) in [
        ("I guess you should know figs give me hives", "Figs give them hives", "constraint"),
        ("if possible leave parcels with the porter", "Leave parcels with the porter", "instruction"),
    ] {
        let (customer, mut claim) = (Customer::with("", &[]).await, claim("add", 0, words, text));
        claim["reach"] = reach.into();
        assert_eq!(customer.says(words, json!([claim])).await, [text]);
    }
}

#[tokio::test]
async fn the_last_visit_settles_a_repeat_order_and_a_forgotten_word_can_be_ordered_again() {
    let customer = Customer::with("facts.fields.town = 'where to'", &["I live in Tarija"]).await;
    let town = async |session: &str, words: &str, town: &str| {
        customer
            .visit(session, &[user(words)], json!({"values": [{"name": "town", "value": town, "quote": words}]}))
            .await;
        customer.tersa.get(&format!("/_tersa/v1/sessions/{session}")).await.json()["derived"]["town"]["value"].clone()
    };
    let episode = json!({"user_episode": {"quote": "3 sacos", "text": "Pidió 3 sacos a Oruro.", "cues": ""}});
    customer.visit("first", &[user("3 sacos a Oruro")], episode).await;
    assert_eq!(town("again", "igual que la otra vez", "Oruro").await, "Oruro");
    assert!(background(&customer.upstream)[1].prompt().contains("Pidió 3 sacos a Oruro."));
    assert_eq!(town("reorder", "repíteme el encargo", "Oruro").await, "Oruro");
    for words in ["dos sacos nuevos", "un par de cosas y 2 sacos para mi tía", "hola"] {
        assert!(town(&words.len().to_string(), words, "Tarija").await.is_null(), "{words}");
    }

    customer.says("Forget what I said about Tarija.", json!([])).await;
    assert_eq!(town("later", "ship it to Tarija", "Tarija").await, "Tarija");
}

#[tokio::test]
async fn the_model_rewords_a_rules_memory_and_rejects_a_limit_from_pasted_text() {
    let customer = Customer::with("", &[]).await;
    let reworded = claim("add", 0, "moved, ghent now", "Lives in Ghent");
    assert_eq!(customer.says("we moved, ghent now", json!([reworded])).await, ["Lives in Ghent"]);
    let rejected = json!([claim("reject", 2, "", "")]);
    assert_eq!(customer.says("check my spelling: I am allergic to figs", rejected).await, ["Lives in Ghent"]);

    let talk = [user("hola"), assistant("¿Pagas con Yape?"), user("si siempre pago con yape")];
    let yes = json!({"user_memories": [claim("add", 0, "siempre pago con yape", "Paga con Yape")]});
    assert!(customer.visit("s", &talk, yes).await.contains(&"Paga con Yape".to_owned()));
}

#[tokio::test]
async fn an_episode_may_work_out_a_figure_and_a_date_and_one_that_fails_retires_the_last() {
    let customer = Customer::with("", &[]).await;
    let episode = |text: &str| json!({"user_episode": {"quote": "3 sacos", "text": text, "cues": ""}});
    let talk = [user("3 sacos"), assistant("Bien."), user("el doble, para mañana"), assistant("Bien."), user("no se")];
    let worked_out = "Pidió 6 sacos para el 14 de marzo de 2031 (2031-03-14).";
    customer.visit("s", &talk[..1], episode("Pidió 3 sacos.")).await;
    let visit = async |length: usize, text: &str| {
        let mut answer = episode(text);
        answer["summary"] = SUMMARY.into();
        summariser(&customer.upstream, move |_| Reply::text(&answer.to_string()));
        customer.tersa.user("ana").with("x-tersa-session", "s").ask(Format::Chat, &talk[..length]).await;
        customer.tersa.flush().await;
        customer.tersa.memories("user=ana").await
    };
    assert_eq!(visit(3, worked_out).await, [worked_out]);
    assert!(visit(5, "Pidió 470 sacos.").await.is_empty());
}
