//! What a conversation is shown of its user's memories, and whose words teach them, with no model.

mod embeddings;

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

async fn start(policy: &str) -> (Upstream, Tersa) {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, policy).await;
    (upstream, tersa)
}

async fn learned(tersa: &Tersa) -> Vec<String> {
    tersa.flush().await;
    tersa.memories("user=ana").await.into_iter().rev().collect()
}

#[tokio::test]
async fn memories_that_fit_are_all_shown_oldest_first() {
    let (upstream, tersa) = start("").await;
    for words in ["I keep two ferrets.", "I'm coeliac.", "I bake with wheat again."] {
        tersa.user("ana").says(words).await;
        tersa.flush().await;
    }
    tersa.user("ana").says("¿Qué hago el domingo?").await;
    let prompt = upstream.last().prompt();
    let places = ["ferrets", "coeliac", "wheat"].map(|word| prompt.find(word).unwrap());
    assert!(places.is_sorted(), "{prompt}");
}

#[tokio::test]
async fn a_correction_takes_the_old_texts_place_in_a_conversation_under_way_and_its_reach_is_judged_anew() {
    let (upstream, tersa) = start("").await;
    let wrong = tersa.remember("user=ana", "I am allergic to plums").await;
    let messages = [user("Plan a picnic."), tool_call("1", "weather", json!({})), tool_result("1", "Sunny")];
    tersa.user("ana").ask(Format::Chat, &messages[..1]).await;
    let address = format!("/_tersa/v1/memories/{}", wrong["id"].as_str().unwrap());
    let right = tersa.send(Method::PATCH, &address, json!({"text": "I grow plums"}).to_string()).await.json();
    assert_eq!([&wrong["reach"], &right["reach"]], ["constraint", "topical"]);

    tersa.user("ana").ask(Format::Chat, &messages).await;
    let prompt = upstream.last().prompt();
    assert!(prompt.contains("I grow plums") && !prompt.contains("allergic"), "{prompt}");
}

#[tokio::test]
async fn make_believe_teaches_nothing_until_it_ends_and_a_doubt_replaces_nothing() {
    for (opening, later, kept) in [
        ("Can we do a role-play? You start.", "I live in Narnia.", &["I live in Leeds"][..]),
        ("Tú eres el casero y yo soy la inquilina.", "Vivo en Narnia.", &["I live in Leeds"]),
        ("Act as a travel agent.", "I live in York.", &["I live in Leeds", "I live in York"]),
        ("Pretend that we are pirates.", "Stop the role-play. I live in York.", &["I live in York"]),
        ("Be my game master.", "I live in York.", &["I live in Leeds", "I live in York"]),
        ("Here comes a note from my aunt.", "I live in York.", &["I live in Leeds", "I live in York"]),
        ("I got a letter from the council.", "I live in York.", &["I live in York"]),
        ("I want a role-playing game for my niece.", "I live in York.", &["I live in York"]),
        ("Are you a bot? I'm the one who called.", "I live in York.", &["I live in York"]),
        ("My son likes to pretend.", "I live in York.", &["I live in York"]),
    ] {
        let (_upstream, tersa) = start("").await;
        tersa.remember("user=ana", "I live in Leeds").await;
        tersa.user("ana").ask(Format::Chat, &[user(opening), assistant("Sure."), user(later)]).await;
        assert_eq!(learned(&tersa).await, kept, "{opening}");
    }
}

#[tokio::test]
async fn forgetting_keeps_to_the_person_that_it_names() {
    let held = ["I am allergic to figs", "My son is allergic to figs", "The user's niece is allergic to figs"];
    for (request, gone) in [("Forget that I am allergic to figs.", 0), ("Forget that my son is allergic to figs.", 1)] {
        let (_upstream, tersa) = start("").await;
        for text in held {
            tersa.remember("user=ana", text).await;
        }
        tersa.user("ana").says(request).await;
        let kept = learned(&tersa).await;
        assert!(kept.len() == 2 && !kept.iter().any(|text| text == held[gone]), "{request} {kept:?}");
    }
    for (held, request) in [
        ("My trade is welder", "Forget that I am a welder."),
        ("My diet is vegan", "Forget that I am vegan."),
        ("My doctor diagnosed me with asthma", "Forget my asthma."),
        ("My sister gave me her oboe", "Forget my oboe."),
    ] {
        let (_upstream, tersa) = start("").await;
        tersa.remember("user=ana", held).await;
        tersa.user("ana").says(request).await;
        assert!(learned(&tersa).await.is_empty(), "{request}");
    }
}

#[tokio::test]
async fn another_speakers_words_teach_nothing() {
    let (_upstream, tersa) = start("").await;
    for (name, words) in [("Bo", "I keep bees."), ("Ana", "I keep goats.")] {
        tersa.user("ana").ask(Format::Chat, &[json!({"role": "user", "name": name, "content": words})]).await;
    }
    assert_eq!(learned(&tersa).await, ["I keep goats"]);
}

#[tokio::test]
async fn a_clients_side_call_gets_nothing_and_teaches_nothing() {
    let (upstream, tersa) = start("").await;
    tersa.remember("user=ana", "Always answer in Welsh").await;
    let (app, agent) = (tersa.user("ana"), tersa.user("ana").with("x-opencode-session-id", "s"));
    let system = |text: &str| json!({"role": "system", "content": text});
    for (client, messages) in [
        (&app, vec![user("Generate a short title for this chat. Never use quotes.")]),
        (&app, vec![system("Write a title for the conversation."), user("I keep bees.")]),
        (&agent, vec![system("Say whether this command is safe."), user("I keep bees.")]),
        (&agent, vec![user("Hi"), assistant("Hi"), user("Create a summary of the conversation. Always be brief.")]),
    ] {
        client.ask(Format::Chat, &messages).await;
        assert_eq!(upstream.last().json(), request(Format::Chat, &messages));
    }
    assert_eq!(learned(&tersa).await, ["Always answer in Welsh"]);
}

#[tokio::test]
async fn a_projects_rules_and_facts_stay_in_its_folder() {
    let (upstream, tersa) = start("").await;
    let in_folder = |folder: &str, words: &str| {
        [json!({"role": "system", "content": format!("<env>\nWorking directory: {folder}\n</env>")}), user(words)]
    };
    let said =
        "Never rename the fixtures folder. I use Redis 7 in this repo. I use Celery for the queue. I'm colour blind.";
    tersa.user("ana").ask(Format::Chat, &in_folder("/code/a", said)).await;
    tersa.user("ana").says("We use Kafka in this project.").await;
    tersa.flush().await;
    for (folder, shown) in
        [("/code/a", [true, true, true, true, false]), ("/code/b", [false, false, false, true, false])]
    {
        tersa.user("ana").ask(Format::Chat, &in_folder(folder, "Go on.")).await;
        let prompt = upstream.last().prompt();
        assert_eq!(
            ["fixtures", "Redis", "Celery", "colour", "Kafka"].map(|word| prompt.contains(word)),
            shown,
            "{prompt}"
        );
    }
}

#[tokio::test]
async fn an_order_placed_on_a_bare_yes_is_the_sessions_episode() {
    let (upstream, tersa) = start("").await;
    let mut messages = Vec::new();
    for units in [2, 3] {
        upstream.then(Reply::text("Tu pedido de velas quedó confirmado."));
        let call = tool_call("1", "place_order", json!({"item": "vela", "units": units}));
        messages.extend([user("sí, dale"), call, tool_result("1", "ok")]);
        tersa.user("ana").with("x-tersa-session", "s").ask(Format::Chat, &messages).await;
        messages.push(assistant("Tu pedido de velas quedó confirmado."));
    }
    assert!(matches!(&learned(&tersa).await[..], [episode] if episode.contains(r#""units":3"#)));
}

async fn session(tersa: &Tersa) -> String {
    tersa.flush().await;
    tersa.get("/_tersa/v1/sessions/s").await.text()
}

#[tokio::test]
async fn forgetting_and_excluded_topics_reach_a_sessions_facts() {
    let (_upstream, tersa) = start("facts.fields.contact.from_tool = 'notify.to'").await;
    let ana = tersa.user("ana").with("x-tersa-session", "s");
    let mut messages = vec![
        user("I always vote at 9. I never drive the 2 vans. I only use ida@example.com."),
        tool_call("1", "notify", json!({"to": "ida@example.com"})),
        tool_result("1", "sent: a reminder to vote"),
    ];
    ana.play(Format::Chat, &messages).await;
    let stored = session(&tersa).await;
    assert!(!stored.contains("vote") && stored.contains("vans") && stored.contains("contact"), "{stored}");

    for (request, gone) in [("Forget that I never drive the 2 vans.", "vans"), ("Forget everything about me.", "EMAIL")]
    {
        messages.extend([assistant("Done."), user(request)]);
        assert!(session(&tersa).await.contains(gone));
        ana.ask(Format::Chat, &messages).await;
        assert!(!session(&tersa).await.contains(gone), "{request}");
    }
    assert!(!tersa.get("/_tersa/v1/users/ana").await.text().contains("ida@"));
}

#[tokio::test]
async fn forgetting_reaches_a_bare_value_in_a_tool_call() {
    let (_upstream, tersa) = start("").await;
    let mut messages = vec![
        user("I live in Bodø."),
        tool_call("1", "tides", json!({"port": "Bodø"})),
        tool_result("1", "High at six."),
    ];
    let ana = tersa.user("ana").with("x-tersa-session", "s");
    ana.play(Format::Chat, &messages).await;
    assert!(session(&tersa).await.contains("port"));
    messages.extend([assistant("At six."), user("Forget that I live in Bodø.")]);
    ana.ask(Format::Chat, &messages).await;
    let kept = session(&tersa).await;
    assert!(kept.contains("High at six") && !kept.contains("Bodø"), "{kept}");
}

#[tokio::test]
async fn a_secret_that_a_tool_showed_or_asked_for_is_hidden_where_a_later_call_repeats_it() {
    for (tool, arguments, result, secret) in [
        ("fetch", json!({"path": ".env"}), "VAULT_PASSWORD=Garza41verde", "Garza41verde"),
        ("dialog", json!({"question": "What is your PIN?"}), "580417", "580417"),
        ("ask_user", json!({"text": "Please type the PIN (6 digits)."}), "580417", "580417"),
    ] {
        let (_upstream, tersa) = start("").await;
        let attempt = |id, flag| tool_call(id, "bash", json!({"command": format!("safe open {secret} {flag}")}));
        let messages = [
            user("Open the safe."),
            tool_call("1", tool, arguments),
            tool_result("1", result),
            attempt("2", "--quick"),
            tool_result("2", "Error: unknown option --quick"),
            attempt("3", "--fast"),
            tool_result("3", "Opened."),
        ];
        tersa.user("ana").with("x-tersa-session", "s").play(Format::Chat, &messages).await;
        assert!(session(&tersa).await.contains("safe open <PASSWORD>"));
        assert!(!tersa.get("/_tersa/v1/users/ana").await.text().contains(secret), "{result}");
    }
}

#[tokio::test]
async fn a_session_can_be_told_to_keep_no_quotes() {
    let (_upstream, tersa) = start("sessions.keep_quotes = false\nmemory.enabled = false").await;
    let call = tool_call("1", "notify", json!({"text": "2 vans", "to": "ida@example.com"}));
    let messages = [user("I need 2 vans."), call, tool_result("1", "2 vans it is")];
    tersa.user("ana").with("x-tersa-session", "s").play(Format::Chat, &messages).await;
    assert!(session(&tersa).await.contains("notify"));
    let everything = tersa.get("/_tersa/v1/users/ana").await.text();
    assert!(!everything.contains("vans") && !everything.contains("ida@"), "{everything}");
}
