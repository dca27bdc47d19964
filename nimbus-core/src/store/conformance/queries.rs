//! Finding and pruning.

use super::probe::*;
use crate::store::{Query, Status};

/// Alone and together.
pub async fn every_filter_matches_exactly(store: Probe) {
    let other = store.elsewhere();
    let refund = |id| {
        admit_with(id, |arrival| {
            arrival.message_type = "urn:message:Shop:Refund".into();
            arrival.conversation_id = Some("talk".into());
        })
    };
    store.apply([admit("a1"), refund("b1")]).await;
    other
        .apply([admit("a1"), refund("c1"), complete("c1")])
        .await;
    store.apply([refund("a2"), complete("a1")]).await;

    let text = |text: &str| Some(text.to_owned());
    assert_eq!(store.find(|_| {}).await, "a2 c1 a1 b1 a1");
    assert_eq!(store.find(|q| q.endpoint = text("shipping")).await, "c1 a1");
    assert_eq!(store.find(|q| q.message_id = text("a1")).await, "a1 a1");
    assert_eq!(store.find(|q| q.session = text("a")).await, "a2 a1 a1");
    assert_eq!(
        store.find(|q| q.conversation_id = text("talk")).await,
        "a2 c1 b1"
    );
    assert_eq!(
        store.find(|q| q.status = Some(Status::Completed)).await,
        "c1 a1"
    );
    let refunds = |q: &mut Query| q.message_type = text("urn:message:Shop:Refund");
    assert_eq!(store.find(refunds).await, "a2 c1 b1");
    let together = |q: &mut Query| {
        refunds(q);
        (q.endpoint, q.session) = (text("billing"), text("a"));
        (q.status, q.conversation_id) = (Some(Status::Pending), text("talk"));
    };
    assert_eq!(store.find(together).await, "a2");
    for near in ["", "A1", "a", "a%", "a_", "a1 ", "' OR ''='"] {
        assert_eq!(
            store.find(|q| q.message_id = text(near)).await,
            "",
            "{near}"
        );
    }
    assert_eq!(store.find(|q| q.conversation_id = text("")).await, "");
}

/// Replicas' clocks differ, so times need not follow the order of arrival.
pub async fn time_filters_include_the_start_and_not_the_end(store: Probe) {
    let arrivals = [("a", 50), ("b", 10), ("c", 30), ("d", 20)];
    let arrivals = arrivals.map(|(id, time)| admit_with(id, |a| a.received_at = at(time)));
    store.apply(arrivals).await;
    assert_eq!(store.find(|q| q.since = Some(at(30))).await, "c a");
    assert_eq!(store.find(|q| q.until = Some(at(30))).await, "d b");
    let between = |q: &mut Query| (q.since, q.until) = (Some(at(20)), Some(at(50)));
    assert_eq!(store.find(between).await, "d c");
    assert_eq!(
        store.find(|q| q.until = Some(at(9 * CENTURY))).await,
        "d c b a"
    );
    assert_eq!(store.find(|q| q.since = Some(at(9 * CENTURY))).await, "");
}

/// Newest first, with none missed or repeated.
pub async fn pages_cover_every_record_once(store: Probe) {
    let ids = Vec::from_iter((0..250).map(|n| format!("a{n}")));
    store
        .apply(Vec::from_iter(ids.iter().map(|id| admit(id))))
        .await;
    let (mut query, mut sizes, mut seen) = (Query::default(), Vec::new(), Vec::new());
    for _ in 0..4 {
        let page = store.store.find(&query).await.expect("find failed");
        query.before = page.last().map(|summary| summary.sequence).or(query.before);
        sizes.push(page.len());
        seen.extend(page.into_iter().map(|summary| summary.message_id));
    }
    seen.reverse();
    assert_eq!((sizes, seen), (vec![100, 100, 50, 0], ids));
    assert_eq!(store.find(|q| q.limit = Some(2)).await, "a249 a248");
    assert_eq!(store.find(|q| q.limit = Some(0)).await, "");
    let all = |q: &mut Query| (q.limit, q.before) = (Some(usize::MAX), Some(u64::MAX));
    assert_eq!(store.find(all).await.split(' ').count(), 250);
}

/// Age counts from the end, and a pruned id is new again.
pub async fn prune_drops_old_history_and_nothing_unresolved(store: Probe) {
    store.block_a().await;
    store.skip("a3").await;
    store
        .apply(["b", "c", "d", "e", "f", "g", "h"].map(admit))
        .await;
    let ends = [
        complete("b"),
        leave_to_broker("c"),
        finish("d", Status::Unsupported),
        finish("e", Status::DeadLettered),
        park("f"),
        finish_with("h", Status::Completed, |outcome| outcome.at = at(CENTURY)),
    ];
    store.apply(ends).await;
    let before = store.state().await;
    store.store.prune(at(86_400)).await.expect("prune failed");
    assert_eq!(store.state().await, before);

    store.store.prune(at(CENTURY)).await.expect("prune failed");
    let left =
        "a1:Failed! a2:Deferred d:Unsupported e:DeadLettered f:Pending g:Pending h:Completed";
    assert_eq!(store.state().await, left);
    assert_eq!(store.maybe_record("b").await, None);
    assert_eq!(store.apply([admit("b")]).await, [RUN]);
}

/// A page's cursor stays valid while history goes.
pub async fn a_sequence_is_never_used_again(store: Probe) {
    store.apply([admit("a1"), complete("a1")]).await;
    let first = store.record("a1").await.summary.sequence;
    store.store.prune(at(CENTURY)).await.expect("prune failed");
    store.apply([admit("a2")]).await;
    assert!(store.record("a2").await.summary.sequence > first);
}
