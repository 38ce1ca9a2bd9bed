//! The report by project, and what becomes of a project's name.

use serde_json::Value;
use tersa::internal::domain::Period;

use super::rig::{holds, on_each};
use crate::harness::*;

const SHARED: &str = "/srv/<shop>";
const NAMES_HELD: &str = "owners WHERE kind = 'project' AND sealed_name IS NOT NULL";

async fn projects(client: &Client) -> Vec<String> {
    let shown = |group: &Value| format!("{} {}", group["name"].as_str().unwrap(), group["calls"]);
    let mut projects = Vec::from_iter(client.report().await["by_project"].as_array().unwrap().iter().map(shown));
    projects.sort();
    projects
}

#[tokio::test]
async fn a_projects_name_is_sealed_and_goes_with_its_last_user_or_its_ledger_lines() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "store.ledger_retention = '10d'").serve().await;
        let calls = [
            ("ana", SHARED, ""),
            ("bo", SHARED, ""),
            ("ana", "/home/quince/diary", ""),
            ("", "/home/quince/draft", "claimed"),
            ("ana", "", "claimed"),
        ];
        for (user, project, session) in calls {
            tersa
                .user(user)
                .with("x-tersa-project", project)
                .with("x-tersa-session", session)
                .says("Hello there.")
                .await;
        }

        assert_eq!(
            projects(&tersa).await,
            ["(other) 1", "/home/quince/diary 1", "/home/quince/draft 1", "/srv/<shop> 2"]
        );
        assert!(tersa.home.run(&["report", "--by", "project", "--csv"]).await.stdout.contains("\n/srv/<shop>,2,"));
        let page = tersa.admin().get("/_tersa/").await.text();
        assert!(page.contains("By project") && page.contains("/home/quince/diary") && !page.contains("<shop>"));
        assert_eq!(tersa.get("/_tersa/v1/users/bo").await.json()["projects"], serde_json::json!([SHARED]));
        assert!(!holds(&rig.contents().await, b"quince"));

        assert!(tersa.delete("/_tersa/v1/users/ana").await.status < 300);
        assert_eq!(projects(&tersa).await, ["(other) 4", "/srv/<shop> 1"]);
        let mut direct = rig.direct().await;
        assert_eq!((direct.count(NAMES_HELD).await, direct.count("calls WHERE project_id IS NOT NULL").await), (1, 1));

        rig.clock.advance(Period::days(11));
        rig.open().await.0.sweep(|_| 10).await.unwrap();
        assert_eq!(direct.count(NAMES_HELD).await, 0);
    })
    .await;
}
