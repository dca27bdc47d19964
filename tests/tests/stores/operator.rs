//! What the console and `nb` read and do, and retention.

use std::time::Duration;

use nimbus_core::catalog::{Catalog, EndpointEntry};
use nimbus_core::store::{Action, ActionKind, Change, Claim, Query, Status, Store, Summary};
use nimbus_resolver::{connect, operator::ErrorFilter};

use crate::support::{Database, Kind, admit, at, complete, fail, on_both, state};

fn ids(summaries: Vec<Summary>) -> Vec<String> {
    summaries.into_iter().map(|s| s.message_id).collect()
}

on_both!(blocked_sessions_show_what_waits);
async fn blocked_sessions_show_what_waits(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    let arrivals = ["a1", "b1", "a2", "a3", "c1"].map(admit);
    for endpoint in ["billing", "shipping"] {
        store.apply(endpoint, &arrivals).await.unwrap();
    }
    store
        .apply("billing", &[fail("b1", "no"), fail("a1", "no")])
        .await
        .unwrap();
    store.apply("shipping", &[fail("a2", "no")]).await.unwrap();

    let page = async |endpoint, after, limit| {
        let page = store
            .blocked_sessions(endpoint, after, limit)
            .await
            .unwrap();
        let line = page
            .iter()
            .map(|s| format!("{}+{}", s.blocker.message_id, s.waiting));
        (
            Vec::from_iter(line).join(" "),
            page.last().map(|s| s.blocker.sequence),
        )
    };
    let (first, after) = page(None, None, 2).await;
    assert_eq!(first, "a1+2 b1+0");
    assert_eq!(page(None, after, 2).await.0, "a2+1");
    assert_eq!(page(Some("shipping"), None, 9).await.0, "a2+1");
    assert_eq!(
        ids(store.waiting("billing", "a", 9).await.unwrap()),
        ["a2", "a3"]
    );
    assert_eq!(ids(store.waiting("billing", "a", 1).await.unwrap()), ["a2"]);
}

on_both!(failures_that_differ_in_values_are_one_group);
async fn failures_that_differ_in_values_are_one_group(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    for (endpoint, id, reason) in [
        ("billing", "a", "card 4242 of order A-17 declined"),
        ("billing", "b", "gateway timed out"),
        ("billing", "c", "card 1 of order 0198c5de-7b1a declined"),
        ("shipping", "d", "card 4242 of order A-17 declined"),
    ] {
        store
            .apply(endpoint, &[admit(id), fail(id, reason)])
            .await
            .unwrap();
    }
    assert_eq!(store.failure_groups(None, 9).await.unwrap().len(), 3);
    let groups = store.failure_groups(Some("billing"), 9).await.unwrap();
    let seen = Vec::from_iter(groups.iter().map(|group| (&*group.pattern, group.count)));
    assert_eq!(
        seen,
        [("card * of order * declined", 2), ("gateway timed out", 1)]
    );

    let cards = ErrorFilter::group(&groups[0].id);
    let (all, cards) = (Query::default(), Some(&cards));
    assert_eq!(ids(store.find_in(&all, cards).await.unwrap()), ["c", "a"]);
    let selection = store
        .select(&all, cards, ActionKind::Resubmit)
        .await
        .unwrap();
    assert_eq!(
        store.act_on(&selection, "operator", at(5)).await.unwrap(),
        2
    );
    assert_eq!(
        store.failure_groups(Some("billing"), 9).await.unwrap(),
        groups[1..]
    );
}

on_both!(failures_are_found_by_a_part_of_their_error);
async fn failures_are_found_by_a_part_of_their_error(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    // More near misses than one step reads: they have each word, but not the phrase.
    let near = (0..150).map(|n| (format!("n{n}"), "HTTP 402 for order 503"));
    let wanted = [("a", "Zoë: \"HTTP 503\"\0"), ("b", "http\n503 at 100%")];
    for (id, error) in (wanted.map(|(id, error)| (id.to_owned(), error)).into_iter()).chain(near) {
        let mut changes = [admit(&id), fail(&id, error)];
        if let Change::Finish(outcome) = &mut changes[1] {
            outcome.blocks = id == "a";
        }
        store.apply("billing", &changes).await.unwrap();
    }
    store.apply("billing", &[admit("a2")]).await.unwrap();
    let all = Query::default();
    for (text, expected) in [
        ("HTTP 503", &["b", "a"][..]),
        ("ZOË*\"http", &["a"]),
        ("%", &["b"]),
        ("reason", &[]),
    ] {
        let (group, text) = (None, Some(text.to_owned()));
        let errors = ErrorFilter { group, text };
        let found = store.find_in(&all, Some(&errors)).await.unwrap();
        assert_eq!(ids(found), expected, "{errors:?}");
        let selection = store
            .select(&all, Some(&errors), ActionKind::Skip)
            .await
            .unwrap();
        assert_eq!(selection.count(), expected.len() as u64);
    }
    let oldest = store.oldest().await.unwrap();
    let statuses = Vec::from_iter(oldest.iter().map(|each| each.status));
    assert_eq!(statuses, [Status::Deferred, Status::Failed]);
}

on_both!(outcomes_are_counted_once_in_their_hour);
async fn outcomes_are_counted_once_in_their_hour(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    let changes = [admit("a"), admit("b"), complete("a"), fail("b", "no")];
    // As after a commit that got no answer.
    for _ in 0..2 {
        store.apply("billing", &changes).await.unwrap();
    }
    let seen = store.record("billing", "b").await.unwrap().unwrap();
    assert!(store.edit(&seen, b"mended", "ada", at(5)).await.unwrap());
    store.apply("billing", &[fail("b", "no")]).await.unwrap();
    assert!(!store.edit(&seen, b"too late", "bob", at(6)).await.unwrap());
    let skip = Action::new(ActionKind::Skip, "ada", at(3600));
    assert!(store.act("billing", "b", &skip).await.unwrap());

    let state = async || {
        let hours = store.hours(2, at(3600)).await.unwrap();
        let hours = Vec::from_iter(hours.iter().map(|h| [h.completed, h.failed, h.skipped]));
        (hours, store.edits(seen.summary.sequence).await.unwrap())
    };
    store.prune(at(7200)).await.unwrap();
    assert_eq!(
        state().await,
        (vec![[1, 2, 0], [0, 0, 1]], vec![(0, seen.bytes.clone())])
    );
    store.prune(at(30 * 86_400)).await.unwrap();
    assert_eq!(state().await, (vec![[0; 3]; 2], vec![]));
}

on_both!(a_bulk_skip_releases_nothing_that_it_is_to_skip);
async fn a_bulk_skip_releases_nothing_that_it_is_to_skip(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    let mut changes = Vec::from_iter((0..1100).map(|n| admit(&format!("a{n}"))));
    changes.push(fail("a0", "no"));
    store.apply("billing", &changes).await.unwrap();
    let mut query = Query::default();
    let selection = store.select(&query, None, ActionKind::Skip).await.unwrap();

    store.apply("billing", &[admit("a-late")]).await.unwrap();
    query.before = Some(selection.before());
    let again = async || store.select(&query, None, ActionKind::Skip).await.unwrap();
    assert_eq!(again().await.fingerprint(), selection.fingerprint());

    let acted = async |time| store.acted_on(&selection, "operator", time).await.unwrap();
    assert_eq!(acted(at(5)).await, 0);
    assert_eq!(
        store.act_on(&selection, "operator", at(5)).await.unwrap(),
        1100
    );
    assert_eq!((acted(at(5)).await, acted(at(6)).await), (1100, 0));
    assert_eq!(
        store.act_on(&selection, "operator", at(5)).await.unwrap(),
        0
    );
    assert_ne!(again().await.fingerprint(), selection.fingerprint());
    let statuses = store.counts().await.unwrap().remove(0).statuses;
    assert_eq!(
        statuses,
        [(Status::Pending, 1), (Status::Skipped, 1100)].into()
    );
}

on_both!(a_catalog_replaces_that_of_the_same_endpoints);
async fn a_catalog_replaces_that_of_the_same_endpoints(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    let (old, mut new) = (Catalog::default(), Catalog::default());
    let mut endpoint = EndpointEntry::default();
    endpoint.name = "billing".into();
    new.endpoints.push(endpoint);
    let names = ["audit", "billing", "shipping"].map(String::from);
    store.register(&names, &old).await.unwrap();
    store.register(&names[1..2], &new).await.unwrap();

    let found = store.catalogs().await.unwrap().into_iter();
    let found = Vec::from_iter(found.map(|r| (r.endpoints.join(" "), r.catalog.unwrap())));
    assert_eq!(
        found,
        [("audit shipping".into(), old), ("billing".into(), new)]
    );
    let counts = store.counts().await.unwrap();
    assert_eq!(
        Vec::from_iter(counts.into_iter().map(|c| c.endpoint)),
        names
    );
}

on_both!(each_service_prunes_its_own_endpoints);
async fn each_service_prunes_its_own_endpoints(kind: Kind) {
    let (keeper, database) = Database::new(kind).into_store().await;
    let keeper = keeper.retention(Duration::MAX);
    let ids = Vec::from_iter((0..2100).map(|n| format!("a{n}")));
    let history = Vec::from_iter(ids.iter().flat_map(|id| [admit(id), complete(id)]));
    keeper.apply("billing", &history).await.unwrap();
    keeper
        .apply("audit", &[admit("b"), complete("b")])
        .await
        .unwrap();
    keeper.prune(at(1_000_000_000)).await.unwrap();
    assert_eq!(keeper.counts().await.unwrap().len(), 2);

    let billing = connect(&database.url)
        .await
        .unwrap()
        .retention(Duration::from_secs(60));
    billing
        .claim("billing", &Claim::new(1, at(0), at(1)))
        .await
        .unwrap();
    billing.prune(at(61)).await.unwrap();
    assert_eq!(
        keeper.counts().await.unwrap()[1].statuses[&Status::Completed],
        2100
    );
    billing.prune(at(62)).await.unwrap();
    assert_eq!(state(&keeper).await, "b:Completed");
    assert_eq!(keeper.counts().await.unwrap().len(), 1);
}

on_both!(a_time_filter_finds_records_far_out_of_order);
async fn a_time_filter_finds_records_far_out_of_order(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    let arrivals = Vec::from_iter((0..4500).map(|n| {
        let Change::Admit(mut arrival) = admit(&format!("a{n}")) else {
            unreachable!()
        };
        arrival.received_at = at(if n % 2200 == 100 { 2046 } else { n });
        Change::Admit(arrival)
    }));
    for batch in arrivals.chunks(1000) {
        store.apply("billing", batch).await.unwrap();
    }
    let mut query = Query::default();
    (query.since, query.until) = (Some(at(2046)), Some(at(2048)));
    assert_eq!(
        ids(store.find(&query).await.unwrap()),
        ["a2300", "a2047", "a2046", "a100"]
    );
    (query.since, query.until) = (Some(at(4498)), None);
    assert_eq!(ids(store.find(&query).await.unwrap()), ["a4499", "a4498"]);
}
