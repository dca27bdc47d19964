//! Replicas of a keyed endpoint share its keys, though only one of them reads its queue.

use nimbus_tests::drill::Audit;

use super::traffic::{ACCOUNTS, Traffic};
use super::*;

const SLOTS: usize = 4;

async fn site() -> Site {
    let mut site = Site::new(Stream::Entries).await;
    site.settings.hosts.push(Stream::FollowUps);
    site.settings.concurrency = Some(SLOTS);
    site.settings.shutdown_deadline = Some(10 * PATIENCE);
    site
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn three_replicas_share_the_keys_and_keep_their_order_while_they_come_and_go() {
    let site = site().await;
    let mut replicas = [
        site.worker().await,
        site.worker().await,
        site.worker().await,
    ];
    site.send_each(0..ACCOUNTS, &waiting()).await;
    for replica in &replicas {
        site.until_running(replica, SLOTS).await;
    }
    site.journal.open_gate(GATE);

    let mut traffic = Traffic::new(&site);
    traffic.next = 1;
    for replica in &mut replicas {
        let deploy = async {
            replica.terminate().await;
            replica.restart();
            replica.until_healthy(&site.journal).await;
        };
        traffic.during(deploy).await;
    }
    assert_eq!(traffic.audit.repeats, 0);

    // The first reads the queue, and the last has only what it took from the store.
    for index in [2, 0] {
        let (replica, before) = (&mut replicas[index], site.journal.started().len());
        let crash = async {
            let is_at_work = async || {
                let started = site.journal.started();
                (started[before..].iter()).any(|(process, _)| *process == replica.id())
            };
            site.journal.until("it has its share", is_at_work).await;
            replica.kill();
            replica.restart();
            replica.until_healthy(&site.journal).await;
        };
        traffic.during(crash).await;
    }
    site.records(Status::Pending, 0).await;
    traffic.during(async {}).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_rolling_restart_pauses_only_the_keys_that_are_running() {
    let site = site().await;
    // It takes every slot, so that the other keys wait in the replica that is about to stop.
    let mut old = site.worker().await;
    let slow = ACCOUNTS..ACCOUNTS + SLOTS as u32;
    site.send_each(slow.clone(), &waiting()).await;
    site.until_running(&old, SLOTS).await;
    for account in slow.clone() {
        site.post(account, 1, Script::default()).await;
    }
    site.send_each(0..ACCOUNTS, &Script::default()).await;
    site.records(Status::Pending, 2 * SLOTS + ACCOUNTS as usize)
        .await;

    let (new, mut audit) = (site.worker().await, Audit::default());
    tokio::join!(old.terminate(), async {
        for number in 1..5 {
            for account in (0..ACCOUNTS).chain(slow.clone()) {
                let number = number + u32::from(slow.contains(&account));
                site.post(account, number, Script::default()).await;
            }
        }
        (audit.until_handled(&site.journal, Stream::FollowUps, 5 * ACCOUNTS)).await;
        // The slow ones stay where they are, for longer than it takes to lose a silent replica.
        tokio::time::sleep(2 * LEASE).await;
        let started = site.journal.started();
        let mut taken = started.iter().filter(|(process, _)| *process == new.id());
        assert_eq!(taken.find(|(_, run)| slow.contains(&run.key)), None);
        site.journal.open_gate(GATE);
    });
    let all = 5 * ACCOUNTS + 6 * SLOTS as u32;
    (audit.until_handled(&site.journal, Stream::FollowUps, all)).await;
    assert_eq!(audit.repeats, 0);
}
