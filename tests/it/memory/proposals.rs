//! What a model may and may not do to memories.

use tersa::internal::domain::MemoryKind;
use tersa::internal::memory::{Proposal, Proposed, ScopeSet};

use super::rig::Rig;

fn proposed(text: &str, words: &str) -> Proposed {
    Proposed {
        text: text.into(),
        kind: MemoryKind::Semantic,
        words: words.into(),
        cues: String::new(),
        reach: None,
        rewords: None,
    }
}

async fn applied(rig: &Rig, who: &ScopeSet, proposals: Vec<Proposal>) -> Option<usize> {
    rig.memories.apply(who, &rig.rules, proposals, None, rig.clock.now()).await.ok()
}

#[tokio::test]
async fn a_model_adds_supersedes_and_deletes_only_its_own_users_memories() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    rig.says(&ana, "I teach Latin. I own a kayak.").await;
    let shared = rig.add(&rig.scopes(None, None), "Latin classes are on Mondays.").await;
    let known = rig.memories.known(&ana, "s2", "", 4000).await.unwrap();
    let id_of = |word| known.iter().find(|memory| memory.text.as_str().contains(word)).unwrap().id;
    assert_eq!(known.len(), 2);

    let proposals = vec![
        Proposal::Add(proposed("Keeps bees", "the hives did well this spring")),
        Proposal::Supersede { id: id_of("Latin"), with: proposed("Is retired", "no more school for me") },
        Proposal::Delete(id_of("kayak")),
        Proposal::Delete(shared.id),
    ];
    assert_eq!(applied(&rig, &rig.user("bo"), proposals[1..].to_vec()).await, Some(0));
    assert_eq!(applied(&rig, &ana, proposals).await, Some(3));
    assert_eq!(rig.texts(&ana).await, ["Is retired", "Keeps bees"]);
}

#[tokio::test]
async fn a_model_cannot_store_what_is_secret_stale_forgotten_or_there_already() {
    let rig = Rig::start().await;
    let (ana, said_at) = (rig.user("ana"), rig.clock.now());
    for text in ["I own a kayak.", "Forget that I own a kayak.", "I live in Cork.", "I live in Derry."] {
        rig.says(&ana, text).await;
    }
    let proposals = [
        proposed("Has a kayak", "I own a kayak"),
        proposed("The user lives in Cork", "I live in Cork."),
        proposed("The user lives in Derry", "I live in Derry."),
        proposed("Pays with <CARD>", "I pay with <CARD>"),
        proposed("Writes from <EMAIL_0a0a0a0a>", "I write from <EMAIL_0a0a0a0a>"),
        proposed("Is a Buddhist", "I meditate daily"),
        Proposed { cues: "foi, church".into(), ..proposed("Va à la messe", "je vais à la messe") },
    ];
    rig.memories.apply(&ana, &rig.rules, proposals.map(Proposal::Add).into(), None, said_at).await.unwrap();
    assert_eq!(rig.texts(&ana).await, ["I live in Derry"]);
}
