//! The report's comparison with a client's own compaction, through the real binary.

use serde_json::{Value, json};

use super::rig::on_each;
use crate::harness::*;

const POLICY: &str = "report.compact_window = 3000";

fn talk() -> Vec<Value> {
    small_talk(60, &[])
}

fn number(of: &Value, key: &str) -> f64 {
    of[key].as_f64().unwrap()
}

#[tokio::test]
async fn a_coding_agents_report_leads_with_its_own_compaction_and_replay_agrees() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, POLICY).serve().await;
        tersa.with("thread-id", "t1").play(Format::Chat, &talk()).await;
        std::fs::write(tersa.home.path().join("talk"), request(Format::Chat, &talk()).to_string()).unwrap();

        let report = tersa.report().await;
        let printed = tersa.home.run(&["report"]).await.stdout;
        let page = tersa.admin().get("/_tersa/").await.text();
        let replay: Value = serde_json::from_str(&tersa.home.run(&["replay", "talk", "--json"]).await.stdout).unwrap();

        let (assumed, replayed) = (&report["client_compaction"][0], &replay["results"][0]);
        assert_eq!((&assumed["at_tokens"], &assumed["calls"]), (&json!(2700), &json!(60)));
        // The proxy estimates the size of a prompt that it did not send, so the last compaction may fall either side.
        let (live, played) = (number(assumed, "compactions"), number(replayed, "compactions"));
        assert!(live >= 2.0 && (live - played).abs() <= 1.0, "{report} {replay}");
        let tokens = number(&report, "baseline_input_tokens");
        assert!((tokens / number(replayed, "baseline_input_tokens") - 1.0).abs() < 0.1, "{report} {replay}");
        assert!(number(&report, "baseline_cost_usd") < 0.6 * number(&report, "direct_cost_usd"), "{report}");
        assert_eq!(tersa.metric("input_tokens_total{prompt=\"baseline\"}").await as f64, tokens);
        let saving = tersa::internal::billing::money(number(&report, "baseline_saving_usd").abs());
        let (first, rest) = printed.split_once('\n').unwrap();
        assert!(first.contains(&saving) && first.contains("against the client's own compaction"), "{printed}");
        assert!(rest.contains("compacts at 2,700 tokens") && rest.contains("Against the direct cost"), "{printed}");
        assert!(page.contains("compacts at 2,700 tokens") && page.contains(&format!("{saving}</dd>")), "{page}");
    })
    .await;
}

#[tokio::test]
async fn the_baseline_is_the_direct_bill_for_other_clients_and_for_prompts_that_go_out_whole() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    let measured = tersa.with_key("another-key").with("user-agent", "claude-cli/2.1").with("x-tersa-mode", "shadow");

    for (client, compacting) in [(&*tersa, 0), (&measured, 1)] {
        client.play(Format::Chat, &talk()).await;
        let report = client.report().await;
        assert_eq!(report["baseline_cost_usd"], report["direct_cost_usd"]);
        assert_eq!(report["client_compaction"].as_array().unwrap().len(), compacting);
    }
}
