//! The roll-ups equal the sums of the ledger's lines, whatever has been done to those.

use std::collections::BTreeMap;

use jiff::civil::{Date, date};
use tersa::internal::billing::{DateRange, Grouping, Report, build};
use tersa::internal::domain::{CallRecord, Cost, OwnerId, Period, TenantId, Time};
use tersa::internal::store::{Batch, Store};

use super::{UNDO_ROLL_UPS, background};
use crate::store::rig::*;

type Line = (TenantId, CallRecord);

/// A line every five hours for a hundred days up to now. Costs are multiples of a quarter, so sums are exact.
async fn fill(rig: &Rig, stores: &[&Store]) -> Vec<Line> {
    let (mut random, mut lines, now) = (fastrand::Rng::with_seed(7), Vec::new(), rig.tick());
    let users = ["ana", "bo", "cy"].map(user);
    for number in 0..480 {
        let (tenant, who) = ([TENANT, OTHER_TENANT][random.usize(..2)], random.usize(..3));
        let store = stores[random.usize(..stores.len())].for_tenant(tenant);
        let chat = session(&format!("chat {who} {}", random.u8(..4)), Some(&users[who]));
        // A call that names no user may come in a user's session, and in a project that others share.
        let named = chat.user.filter(|_| random.u8(..4) > 0);
        let project = store.project_owner("shop", named);
        let actual = f64::from(random.u8(1..40)) / 4.0;
        let call = CallRecord {
            at: now - Period::hours(5 * number),
            model: ["small", "large"][random.usize(..2)].into(),
            user: named,
            project: Some(project.id),
            cost: Some(Cost { actual, direct: 2.0 * actual, shadow: actual, ..Cost::default() }),
            ..rig.call(&chat)
        };
        let call = if number % 7 == 0 { background(call) } else { call };
        for owner in [chat, project] {
            store.queue(Batch::new(owner, now, now + Period::days(500)));
        }
        store.queue_call(call.clone());
        lines.push((tenant, call));
    }
    for store in stores {
        store.flush().await.unwrap();
    }
    lines
}

/// The report of each tenant and of all, for days that cut months in different ways. Each is checked against `lines`.
async fn checked_reports(store: &Store, lines: &[Line]) -> Vec<Report> {
    let day = |line: usize| Some(lines[line].1.at.date());
    let month = day(lines.len() / 2).unwrap();
    let (first, last) = (Some(month.first_of_month()), Some(month.last_of_month()));
    let ranges = [(None, None), (first, last), (day(200), day(20)), (day(9), day(9)), (None, Some(date(2001, 1, 1)))];
    let mut reports = Vec::new();
    for (tenant, (from, to)) in [None, Some(TENANT)].into_iter().flat_map(|tenant| ranges.map(|range| (tenant, range)))
    {
        let report = build(store, tenant, &DateRange { from, to }).await.unwrap();
        let days = from.unwrap_or(Date::MIN)..=to.unwrap_or(Date::MAX);
        let is_chosen =
            |(of, call): &&Line| tenant.is_none_or(|tenant| tenant == *of) && days.contains(&call.at.date());
        for by in [Grouping::Day, Grouping::Model, Grouping::User, Grouping::Session, Grouping::Project] {
            let mut expected = BTreeMap::<_, f64>::new();
            for line in lines.iter().filter(is_chosen) {
                *expected.entry(key(by, line)).or_default() += line.1.cost.unwrap().actual;
            }
            let groups = report.groups(by).iter().map(|group| {
                let name = group.id.as_ref().unwrap_or(&group.name);
                (format!("{}{name}", group.tenant.as_deref().unwrap_or_default()), group.figures.actual_cost_usd)
            });
            assert_eq!(BTreeMap::from_iter(groups), expected, "by {by} for {tenant:?} on {days:?}");
        }
        reports.push(report);
    }
    reports
}

fn key(by: Grouping, (tenant, call): &Line) -> String {
    let owner = |id: Option<OwnerId>| id.map(|id| format!("{tenant}{id}"));
    let name = match by {
        Grouping::Day => Some(call.at.date().to_string()),
        Grouping::Model => Some(call.model.clone()),
        Grouping::User => owner(call.user),
        Grouping::Session => owner(call.session),
        Grouping::Project => call.project.map(|_| format!("{tenant}shop")),
    };
    name.unwrap_or_else(|| "(other)".to_owned())
}

#[tokio::test]
async fn they_follow_two_writers_an_erasure_and_retention() {
    on_each(async |rig| {
        rig.policy.ledger_retention = Period::days(60);
        let ((store, tenant), (replica, _)) = (rig.open().await, rig.open().await);
        let mut lines = fill(rig, &[&store, &replica]).await;
        checked_reports(&store, &lines).await;

        let ana = user("ana");
        tenant.erase(ana.id).await.unwrap();
        let hers = Vec::from_iter((0..4).map(|number| Some(session(&format!("chat 0 {number}"), None).id)));
        for (_, call) in lines.iter_mut().filter(|(of, call)| *of == TENANT && hers.contains(&call.session)) {
            (call.user, call.session, call.project) = (None, None, None);
        }
        checked_reports(&store, &lines).await;
        let mut direct = rig.direct().await;
        let orphans = "owner_sums s WHERE NOT EXISTS \
            (SELECT 1 FROM calls c WHERE c.tenant = s.tenant AND s.owner IN (user_id, session_id, project_id))";
        assert_eq!(direct.count(orphans).await, 0);

        // The cut falls within a day, and between two lines.
        rig.clock.advance(Period::hours(2));
        let cutoff = rig.clock.now() - Period::days(60);
        let (first, second) = tokio::join!(store.sweep(|_| 100), replica.sweep(|_| 100));
        first.and(second).unwrap();
        lines.retain(|(_, call)| call.at >= cutoff);
        checked_reports(&store, &lines).await;

        rig.clock.advance(Period::days(61));
        store.sweep(|_| 100).await.unwrap();
        assert_eq!((direct.count("day_sums").await, direct.count("owner_sums").await), (0, 0));
    })
    .await;
}

#[tokio::test]
async fn the_migration_fills_them_as_the_writers_would_have() {
    on_each(async |rig| {
        let (store, tenant) = rig.open().await;
        let lines = fill(rig, &[&store]).await;
        let written = checked_reports(&store, &lines).await;
        // Every day of a leap year and of the next, for the migration's own calendar.
        for day in 0..731 {
            let at = Time(0) + Period::days(19_723 + day);
            tenant.queue_call(CallRecord { at, ..rig.call(&session("old", None)) });
        }
        store.close().await;
        let mut direct = rig.direct().await;
        direct.run("CREATE TABLE days AS SELECT * FROM day_sums; CREATE TABLE sums AS SELECT * FROM owner_sums").await;
        direct.run(UNDO_ROLL_UPS).await;

        let (store, _) = rig.open().await;
        for (before, after) in [("days", "day_sums"), ("sums", "owner_sums")] {
            assert_eq!(direct.count(before).await, direct.count(after).await);
            assert_eq!(direct.count(&format!("(SELECT * FROM {before} EXCEPT SELECT * FROM {after}) AS d")).await, 0);
        }
        assert_eq!(build(&store, None, &written[2].range).await.unwrap(), written[2]);
    })
    .await;
}

#[tokio::test]
async fn a_line_that_is_written_twice_counts_once() {
    on_each(async |rig| {
        let (store, tenant) = rig.open().await;
        let call = rig.call(&session("chat", None));
        tenant.queue_call(call.clone());
        store.flush().await.unwrap();
        // The next line is then there already, as after a commit whose acknowledgement was lost.
        rig.direct().await.run("UPDATE calls SET serial = serial + 1").await;
        tenant.queue_call(call);
        store.flush().await.unwrap();

        let report = build(&store, None, &DateRange::default()).await.unwrap();
        assert_eq!((report.total.calls, report.by_session[0].figures.calls), (1, 1));
    })
    .await;
}
