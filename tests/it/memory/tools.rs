//! Episodes and procedures from tool traffic.

use serde_json::{Value, json};
use tersa::internal::domain::{Period, ScopeKind};

use super::rig::Rig;

fn turn(task: &str, steps: &[(&str, &str)]) -> Value {
    let mut messages = vec![json!({"role": "user", "content": task})];
    for (number, (command, output)) in steps.iter().enumerate() {
        let function = json!({"name": "shell", "arguments": json!({"command": command}).to_string()});
        let id = format!("c{number}");
        messages
            .push(json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output}));
    }
    messages.into()
}

#[tokio::test]
async fn a_finished_task_leaves_an_episode_and_a_misuse_a_procedure_each_with_its_own_life() {
    let mut rig = Rig::start().await;
    rig.rules.memory.procedural_scope = ScopeKind::Project;
    let ana = rig.scopes(Some("ana"), Some("atlas"));
    let steps = [
        ("python publish.py --site docs", "Error: python: command not found"),
        ("python3 publish.py --site docs", "ok"),
    ];
    let messages = turn("Publish the handbook to the docs site.", &steps);
    rig.call(&rig.memories, &ana, messages, "The handbook is now live on the docs site.", rig.clock.now()).await;

    assert!(
        matches!(&rig.texts(&ana).await[..], [episode] if episode.contains("handbook") && episode.contains("succeeded"))
    );
    rig.clock.advance(Period::days(31));
    assert!(rig.texts(&ana).await.is_empty());
    let colleague = rig.scopes(Some("bo"), Some("atlas"));
    assert!(matches!(&rig.recalled(&colleague, "publish").await[..], [procedure] if procedure.contains("python3")));
}

#[tokio::test]
async fn looking_around_and_a_missing_file_leave_nothing() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    let steps = [("cat docs/site.md", "Error: no such file"), ("cat docs/sites.md", "# Sites")];
    let messages = turn("Explain how the docs site is built.", &steps);
    rig.call(&rig.memories, &ana, messages, "The site is built from Markdown pages.", rig.clock.now()).await;
    assert!(rig.texts(&ana).await.is_empty());
}
