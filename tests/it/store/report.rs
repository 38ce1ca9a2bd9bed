//! The report, from ledger lines to text.
#![expect(clippy::unwrap_used, reason = "a test's set-up fails by panicking")]

use jiff::civil::date;
use tersa::internal::billing::{DateRange, Grouping, Report, build};
use tersa::internal::domain::{Action, CallRecord, Cost, Reason, Time, Usage};

use super::rig::*;

mod markers;
mod prices;
mod roll_ups;

/// Takes a store back to the second layout.
const UNDO_ROLL_UPS: &str = "DROP TABLE day_sums; DROP TABLE owner_sums; ALTER TABLE calls DROP COLUMN price_assumed; \
    ALTER TABLE calls DROP COLUMN marker_saving; UPDATE meta SET schema_version = 2";

fn at(time: &str) -> Time {
    time.parse::<jiff::Timestamp>().unwrap().into()
}

/// The call as it would be had it gone out untouched.
fn passed(call: CallRecord, reason: Reason) -> CallRecord {
    let (usage, cost) = (
        Usage { input: 1000, ..call.usage },
        Some(Cost { actual: 1.25, direct: 1.25, shadow: 1.25, ..Cost::default() }),
    );
    CallRecord { action: Action::Passed, reason, usage, shadow_tokens: 1000, cost, ..call }
}

fn background(call: CallRecord) -> CallRecord {
    let cost = Some(Cost { actual: 0.25, direct: 0.0, shadow: 0.25, ..Cost::default() });
    CallRecord { action: Action::Background, reason: Reason::Summary, original_tokens: 0, cost, ..call }
}

async fn report_of(calls: impl FnOnce(CallRecord) -> Vec<CallRecord>) -> Report {
    let rig = Rig::sqlite();
    let (store, tenant) = rig.open().await;
    calls(rig.call(&session("chat", None))).into_iter().for_each(|call| tenant.queue_call(call));
    store.flush().await.unwrap();
    build(&store, None, &DateRange::default()).await.unwrap()
}

#[tokio::test]
async fn the_report_is_net_and_every_list_adds_up() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        let (chat, gone) = (session("chat", Some(&ana)), session("gone", None));
        let on = |time, owner| CallRecord { at: at(time), ..rig.call(owner) };
        tenant.queue(rig.batch(&ana));
        tenant.queue(rig.batch(&chat));
        tenant.queue_call(CallRecord { rescued: true, ..on("2020-03-01T00:00Z", &chat) });
        tenant.queue_call(background(on("2020-03-01T23:59:59Z", &chat)));
        let unpriced = passed(on("2020-03-02T00:00Z", &gone), Reason::TooShort);
        tenant.queue_call(CallRecord { model: "local".into(), estimated: true, cost: None, ..unpriced });
        tenant.queue_call(on("2020-03-02T12:00Z", &chat));
        store.for_tenant(OTHER_TENANT).queue_call(on("2020-03-02T12:00Z", &chat));
        store.flush().await.unwrap();

        let report = build(&store, Some(TENANT), &DateRange::default()).await.unwrap();
        assert_eq!(report.table(Grouping::Day), include_str!("report.txt"), "{}", report.table(Grouping::Day));
        let json = serde_json::to_value(&report).unwrap();
        assert_eq!((&json["forwarded_input_tokens"], &json["actual_cost_usd"]), (&2200.into(), &1.25.into()));
        let names = |report: &Report, by| Vec::from_iter(report.groups(by).iter().map(|group| group.name.clone()));
        assert_eq!(names(&report, Grouping::Model), ["small", "local"]);
        assert_eq!(names(&report, Grouping::User), ["ana", "(other)"]);
        assert_eq!(names(&report, Grouping::Session), ["chat", &gone.id.to_string()[..8]]);
        for by in [Grouping::Day, Grouping::Model, Grouping::User, Grouping::Session, Grouping::Project] {
            assert_eq!(report.groups(by).iter().map(|group| group.figures.forwarded_input_tokens).sum::<i64>(), 2200);
        }

        let (first, second) = (Some(date(2020, 3, 1)), Some(date(2020, 3, 2)));
        let all_time = (Some(jiff::civil::Date::MIN), Some(jiff::civil::Date::MAX));
        for ((from, to), tokens) in
            [((first, first), 800), ((second, None), 1800), (all_time, 2600), ((second, first), 0)]
        {
            assert_eq!(
                build(&store, None, &DateRange { from, to }).await.unwrap().total.forwarded_input_tokens,
                tokens
            );
        }

        tenant.erase(ana.id).await.unwrap();
        let after = build(&store, Some(TENANT), &DateRange::default()).await.unwrap();
        assert_eq!((after.total, after.calls_without_user), (report.total, 1));
        assert_eq!(names(&after, Grouping::User), ["(other)"]);
    })
    .await;
}

#[tokio::test]
async fn when_nothing_was_saved_the_headline_names_the_key_to_change() {
    let says = |report: Report, parts: [&str; 2]| {
        assert!(parts.iter().all(|part| report.headline().contains(part)), "{}", report.headline());
    };
    says(report_of(|_| vec![]).await, ["No calls yet", "tersa serve"]);
    says(report_of(|call| vec![passed(call, Reason::TooShort)]).await, ["saved nothing.", "context.min_tokens"]);
    let summarised = report_of(|call| vec![passed(call.clone(), Reason::CacheCheaper), background(call)]).await;
    says(summarised, ["added $0.25 (20%) to the bill", "distill.budget"]);
    let cost = Some(Cost { actual: 2.0, direct: 1.0, shadow: 2.0, ..Cost::default() });
    let forced = report_of(|call| vec![CallRecord { reason: Reason::Always, cost, ..call }]).await;
    says(forced, ["saved 600 input tokens (60%) but added $1.00", "context.mode"]);
    let cost = Some(Cost { actual: 1.25, direct: 1.25, shadow: 0.5, ..Cost::default() });
    let shadow =
        |call| CallRecord { action: Action::Shadow, shadow_tokens: 400, cost, ..passed(call, Reason::NoCache) };
    says(
        report_of(|call| vec![shadow(call)]).await,
        ["saved 600 input tokens and cut the bill by $0.75", "context.mode"],
    );
}

#[tokio::test]
async fn a_call_that_answers_a_recall_counts_against_the_saving() {
    let report = report_of(|call| {
        let mut recall = CallRecord { recalls: 2, ..call.clone() };
        recall.baseline.get_or_insert_default().cost = Some(0.0);
        vec![call, recall]
    })
    .await;

    assert_eq!((report.recalls, report.recall_calls, report.recall_cost_usd), (2, 1, 0.5));
    assert_eq!((report.total.net_saving_usd, report.total.baseline_saving_usd), (1.5, 0.25));
    let table = report.table(Grouping::Day);
    assert!(
        table.starts_with("Over 2 calls, Tersa saved $0.25 (20%)")
            && table.contains("2 recalls took 1 call, for $0.50"),
        "{table}"
    );
}

#[tokio::test]
async fn a_ledger_of_the_first_layout_is_migrated_and_its_baseline_is_the_direct_bill() {
    on_each(async |rig| {
        let (store, tenant) = rig.open().await;
        let call = rig.call(&session("chat", None));
        tenant.queue_call(call.clone());
        store.close().await;
        let mut direct = rig.direct().await;
        for column in ["project_id", "recalls", "baseline_tokens", "baseline_cost", "compacts_at", "compacted"] {
            direct.run(&format!("ALTER TABLE calls DROP COLUMN {column}")).await;
        }
        direct.run(UNDO_ROLL_UPS).await;
        direct.run("UPDATE meta SET schema_version = 1").await;

        let (store, tenant) = rig.open().await;
        let total = build(&store, None, &DateRange::default()).await.unwrap().total;
        assert_eq!((total.baseline_input_tokens, total.baseline_saving_usd), (1000, 0.75));
        let mut later = CallRecord { at: rig.tick(), project: call.session, recalls: 1, ..call.clone() };
        let baseline = later.baseline.get_or_insert_default();
        (baseline.input_tokens, baseline.cost, baseline.compacts_at, baseline.compacted) =
            (7, Some(0.5), Some(9), true);
        tenant.queue_call(later.clone());
        store.flush().await.unwrap();
        assert_eq!(lines_of(&tenant, call.session.unwrap()).await, [call, later]);
    })
    .await;
}

#[tokio::test]
async fn with_no_prices_the_table_shows_tokens_and_no_money() {
    let table = report_of(|call| vec![CallRecord { cost: None, ..call }]).await.table(Grouping::Model);
    assert!(table.contains("saved 600 input tokens") && table.contains("[prices]") && !table.contains('$'), "{table}");
}

#[tokio::test]
async fn names_stay_text_in_a_terminal_and_a_spreadsheet() {
    let names = ["\u{1b}[2J\nx", " =1+1", "@a,\"b\"", "c;-1"];
    let report = report_of(|call| names.map(|name| CallRecord { model: name.into(), ..call.clone() }).into()).await;
    assert!(report.table(Grouping::Model).contains("\n [2J x "));
    let csv = report.csv(Grouping::Model);
    let cells = csv
        .lines()
        .skip(1)
        .map(|line| line.strip_suffix(",1,1000,400,1.250000,0.500000,0.750000,1.250000,0.750000,0,0").unwrap());
    assert_eq!(Vec::from_iter(cells), [" [2J x", "' =1+1", "\"'@a,\"\"b\"\"\"", "\"c;'-1\""]);
}

#[tokio::test]
async fn a_call_under_an_earlier_fold_asks_for_no_change() {
    for reason in [Reason::NothingToFold, Reason::CacheCheaper] {
        let edited = report_of(|call| vec![CallRecord { action: Action::Edited, reason, ..call }]).await;
        let table = edited.table(Grouping::Day);
        assert!(table.contains("no new fold was due") && !table.contains("context."), "{table}");
        assert_eq!(edited.reasons[0].reason, reason);
        assert!(report_of(|call| vec![passed(call, reason)]).await.reasons[0].explanation.contains("context."));
    }
}

#[tokio::test]
async fn memory_has_its_own_cost_and_an_unread_session_is_no_call() {
    let report = report_of(|call| {
        let own = |reason| CallRecord { reason, ..background(call.clone()) };
        let unread = CallRecord::unread_session(at("2020-01-01T00:00Z"));
        vec![
            own(Reason::Summary),
            own(Reason::Memory),
            own(Reason::Memory),
            own(Reason::Embedding),
            unread.clone(),
            unread,
            call,
        ]
    })
    .await;

    let line = "Memory cost $0.75 in 2 readings and 1 embedding call. 2 sessions went unread; raise distill.budget";
    assert!(report.table(Grouping::Day).contains(line), "{}", report.table(Grouping::Day));
    assert_eq!((report.memory.cost_usd, report.memory.unread_sessions), (0.75, 2));
    assert_eq!((report.total.calls, report.background_calls, report.unpriced_share), (1, 4, 0.0));
    assert_eq!((report.by_day.len(), report.by_model.len(), report.reasons.len()), (1, 1, 4));
}
