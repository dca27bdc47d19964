//! Scheduled messages.

use super::probe::*;
use crate::store::{DueTimers, Timer, Timers};

/// In the lane of its id's first letter.
fn timer(id: &str, due: u64) -> Timer {
    Timer {
        lane: id[..1].repeat(500),
        message_type: "urn:message:Shop:Expire".into(),
        ..Timer::new(
            id.into(),
            "billing".into(),
            at(due),
            format!("parcel \0 of {id}"),
        )
    }
}

async fn schedule(store: &Probe, all: impl IntoIterator<Item = Timer>) -> Option<&dyn Timers> {
    let timers = store.store.timers().or_else(|| skipped("timers"))?;
    for timer in all {
        timers.schedule(&timer).await.expect("schedule failed");
    }
    Some(timers)
}

async fn take_whole(timers: &dyn Timers, now: u64, limit: usize) -> DueTimers {
    let senders = ["billing".to_owned()];
    let due = timers
        .take_due(&senders, at(now), at(now + LEASE), limit)
        .await;
    due.expect("take_due failed")
}

async fn take(timers: &dyn Timers, now: u64, limit: usize) -> String {
    let due = take_whole(timers, now, limit).await.timers;
    Vec::from_iter(due.iter().map(|timer| &*timer.message_id)).join(" ")
}

/// Never early, whole, and only by their own sender.
pub async fn timers_come_due_in_order(store: Probe) {
    let foreign = Timer {
        sender: "shipping".into(),
        ..timer("e1", 1)
    };
    let all = [
        timer("a1", 9),
        timer("c1", 5),
        timer("b1", 5),
        timer("a1", 2),
        timer("d1", 20),
        foreign,
    ];
    let Some(timers) = schedule(&store, all).await else {
        return;
    };
    let early = take_whole(timers, 4, 9).await;
    assert_eq!((early.timers, early.next_due), (vec![], Some(at(5))));
    assert_eq!(take_whole(timers, 5, 1).await.timers, [timer("c1", 5)]);
    assert_eq!(take(timers, 19, 9).await, "b1 a1");
    let upcoming = timers.upcoming(2).await.expect("upcoming failed");
    assert_eq!(
        Vec::from_iter(upcoming.iter().map(|it| &*it.message_id)),
        ["e1", "c1"]
    );
}

/// Until it is sent, or its hold ends because its taker has died.
pub async fn a_taken_timer_holds_its_lane(store: Probe) {
    let all = [timer("a1", 1), timer("a2", 2), timer("b1", 3)];
    let Some(timers) = schedule(&store, all).await else {
        return;
    };
    assert_eq!(take(timers, 5, 1).await, "a1");
    assert_eq!(take(timers, 5, 9).await, "b1");
    timers.sent(&["b1".into()]).await.expect("sent failed");
    assert_eq!(take(timers, 4 + LEASE, 9).await, "");
    assert_eq!(take(timers, 5 + LEASE, 9).await, "a1 a2");
}

/// One that was put back is waiting again, and its error shows.
pub async fn only_a_waiting_timer_can_be_cancelled(store: Probe) {
    let Some(timers) = schedule(&store, [timer("a1", 1), timer("b1", 9)]).await else {
        return;
    };
    let cancel = async |id| timers.cancel(id).await.expect("cancel failed");
    let waiting = async |id| timers.waiting(id).await.expect("waiting failed");
    assert_eq!(take(timers, 5, 9).await, "a1");
    assert_eq!(
        (waiting("a1").await, waiting("b1").await),
        (None, Some(timer("b1", 9)))
    );
    assert!(!cancel("a1").await && cancel("b1").await && !cancel("b1").await);
    (timers.put_back(&["a1".into()], "no consumer", at(7)).await).expect("put_back failed");
    let held = take_whole(timers, 6, 9).await;
    assert_eq!(
        (held.timers.len(), held.error.as_deref()),
        (0, Some("no consumer"))
    );
    assert_eq!(waiting("a1").await.map(|timer| timer.failures), Some(1));
    assert!(cancel("a1").await);
    assert_eq!(take_whole(timers, CENTURY, 9).await, DueTimers::default());
}

/// As replicas do.
pub async fn concurrent_takers_never_share_a_timer(store: Probe) {
    let ids = Vec::from_iter(('a'..='x').map(|lane| format!("{lane}1")));
    let Some(timers) = schedule(&store, ids.iter().map(|id| timer(id, 1))).await else {
        return;
    };
    let mut taken = Vec::new();
    for _ in 0..6 {
        let take = || take(timers, 5, 1);
        taken.extend(<[String; 4]>::from(tokio::join!(
            take(),
            take(),
            take(),
            take()
        )));
    }
    taken.sort();
    assert_eq!(taken, ids);
}
