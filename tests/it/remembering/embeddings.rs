//! Recall by meaning, with a scripted embeddings server.

use super::*;

const MEMORIES: [&str; 4] = ["I have a whippet", "I teach Latin", "I own a kayak", "My bank is at ida@example.com"];

/// One dimension for each of a few subjects, and `padding` more.
fn embed(server: &Upstream, padding: usize) {
    server.when(move |received| {
        let vector = |text: &Value| {
            let subjects = [["whippet", "perro"], ["Latin", "idioma"], ["kayak", "barco"], ["bank", "banco"]];
            let is_about = |words: [&str; 2]| words.iter().any(|word| text.as_str().unwrap().contains(word));
            subjects.map(|words| f32::from(is_about(words))).into_iter().chain(vec![0.1; padding]).collect::<Vec<_>>()
        };
        let texts = received.json()["input"].as_array()?.clone();
        let data =
            texts.iter().enumerate().rev().map(|(index, text)| json!({"index": index, "embedding": vector(text)}));
        Some(Reply::json(200, json!({"data": data.collect::<Vec<_>>(), "usage": {"prompt_tokens": 7}})))
    });
}

fn policy(server: &Upstream, model: &str, deadline: &str) -> String {
    format!(
        "memory.max_tokens = 10\nupstreams.vectors.url = '{}/v1'\n\
         memory.embeddings = {{ upstream = 'vectors', model = '{model}', deadline = '{deadline}' }}",
        server.url
    )
}

async fn shown(tersa: &Tersa, upstream: &Upstream, question: &str) -> String {
    tersa.flush().await;
    assert_eq!(tersa.user("ana").says(question).await.status, 200);
    upstream.last().prompt()
}

#[tokio::test]
async fn a_memory_is_found_by_meaning_from_redacted_text_and_embedded_anew_for_another_model() {
    let server = Upstream::start().await;
    embed(&server, 1);
    let (upstream, mut tersa) = start(&policy(&server, "first", "60s")).await;
    tersa.post("/_tersa/v1/memories/import?user=ana", &json!(MEMORIES)).await;
    for (question, found) in
        [("¿y el perro, bo@correo.es?", "whippet"), ("¿qué idioma?", "Latin"), ("¿el barco?", "kayak")]
    {
        assert!(shown(&tersa, &upstream, question).await.contains(found), "{question}");
    }
    for call in server.received() {
        assert!(call.path == "/v1/embeddings" && !call.headers.contains_key("authorization"));
        assert!(!call.prompt().contains('@'), "{}", call.prompt());
    }
    assert_eq!(tersa.report().await["memory"]["embedding_calls"], server.received().len());

    for (model, padding) in [("second", 1), ("second", 3)] {
        embed(&server, padding);
        tersa.home.write_policy(&upstream.url, &policy(&server, model, "60s"));
        tersa = tersa.restart().await;
        let before = server.received().len();
        shown(&tersa, &upstream, "¿el barco?").await;
        assert!(shown(&tersa, &upstream, "¿y el perro?").await.contains("whippet"));
        assert_eq!(server.received()[before..].iter().filter(|call| call.prompt().contains("whippet")).count(), 1);
    }
}

#[tokio::test]
async fn a_server_that_is_late_or_wrong_leaves_it_to_words() {
    let failures: [fn() -> Reply; 3] =
        [|| Reply::Silence, || Reply::json(500, json!({})), || Reply::json(200, json!({"data": [{"embedding": [0]}]}))];
    for failure in failures {
        let server = Upstream::start().await;
        embed(&server, 1);
        let (upstream, tersa) = start(&policy(&server, "m", "50ms")).await;
        tersa.post("/_tersa/v1/memories/import?user=ana", &json!(MEMORIES)).await;
        tersa.flush().await;
        server.when(move |_| Some(failure()));
        for _ in 0..2 {
            assert!(shown(&tersa, &upstream, "Which Latin book?").await.contains("I teach Latin"));
        }
        assert_eq!(tersa.metric("faults_total{kind=\"embeddings\"}").await, 1);
    }
}
