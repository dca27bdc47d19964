//! Two replicas, of which one loses the broker or the store, or freezes.

use std::time::Instant;

use nimbus_tests::drill::{Audit, Entry, Event, report};
use nimbus_tests::rabbitmq::Node;

use super::*;

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_key_runs_once_and_in_order_when_only_the_brokers_side_of_a_connection_closes() {
    let pause = Duration::from_millis(300);
    let mut site = Site::new(Stream::Entries).await;
    site.settings.retry = Some((1000, pause));
    let line = Proxy::to(Node::shared().port);
    let broker = site.vhost.url_through(line.port());
    let through = Settings {
        broker,
        ..site.settings.clone()
    };
    let deaf = Worker::start(WORKER, &through, &site.journal).await;
    let _other = site.worker().await;
    site.post(0, 0, failing()).await;
    for number in 1..10 {
        site.post(0, number, Script::default()).await;
    }
    site.records(Status::Pending, 10).await;

    line.half_close();
    for number in 10..20 {
        site.post(0, number, Script::default()).await;
    }
    // Only the other replica can have stored these.
    site.records(Status::Pending, 20).await;
    site.journal.open_gate(GATE);
    // Its follow-ups cannot leave until it notices, which would take two heartbeats.
    site.until_succeeded(1).await;
    tokio::time::sleep(3 * pause).await;
    line.cut();
    site.records(Status::Completed, 20).await;
    deaf.until_healthy(&site.journal).await;
    tokio::time::sleep(3 * pause).await;

    let numbers = site
        .journal
        .succeeded()
        .into_iter()
        .map(|(_, run)| run.number);
    assert_eq!(Vec::from_iter(numbers), Vec::from_iter(0..20));
}

/// Two replicas, of which the first runs a resubmitted message that waits for the gate.
async fn running_a_released_message() -> (Site, [(Worker, Proxy); 2]) {
    let mut site = Site::new(Stream::Entries).await;
    site.settings.retry = Some((0, Duration::ZERO));
    let mut replicas = [
        site.worker_behind_proxy().await,
        site.worker_behind_proxy().await,
    ];
    site.post(
        0,
        0,
        Script {
            fails_until: Some("mended".to_owned()),
            ..waiting()
        },
    )
    .await;
    let failed = site.records(Status::Failed, 1).await;
    site.journal.open_gate("mended");
    site.resubmit(&failed).await;
    site.until_started(2).await;
    let (runner, _) = site.journal.started()[1];
    replicas.sort_by_key(|(worker, _)| worker.id() != runner);
    (site, replicas)
}

/// Lets the message finish, and checks that no two of its runs overlapped uncancelled.
async fn finish(site: &Site) {
    site.journal.open_gate(GATE);
    site.post(0, 1, Script::default()).await;
    site.records(Status::Completed, 2).await;
    Audit::default()
        .until_handled(&site.journal, Stream::Entries, 2)
        .await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_replica_keeps_its_message_until_it_loses_the_store_and_is_cancelled_before_the_other_starts()
 {
    let (site, [(runner, line), (other, _line)]) = running_a_released_message().await;
    tokio::time::sleep(2 * LEASE).await;
    assert_eq!(site.journal.started().len(), 2, "{}", site.journal.tail());

    site.journal.note(Event::StoreLost);
    line.silence();
    site.until_started(3).await;
    let story = site.journal.entries().clone();
    let mut runs = story
        .iter()
        .rev()
        .filter_map(|Entry { process, event }| match event {
            Event::Started(_) => Some(("started", *process)),
            Event::Cancelled(_) => Some(("cancelled", *process)),
            _ => None,
        });
    assert_eq!(
        [runs.next(), runs.next()],
        [
            Some(("started", other.id())),
            Some(("cancelled", runner.id()))
        ]
    );
    assert!(matches!(
        runner.health(&site.journal),
        Some(Event::Degraded(_))
    ));

    line.restore();
    runner.until_healthy(&site.journal).await;
    finish(&site).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn no_run_overlaps_an_uncancelled_one_after_the_store_was_away_for_longer_than_a_lease() {
    let (site, replicas) = running_a_released_message().await;
    site.journal.note(Event::StoreLost);
    replicas.iter().for_each(|(_, line)| line.refuse());
    tokio::time::sleep(Duration::from_secs(10)).await;
    // The idle one comes back first, and finds a lease that has ended.
    for (worker, line) in replicas.iter().rev() {
        assert!(matches!(
            worker.health(&site.journal),
            Some(Event::Degraded(_))
        ));
        line.restore();
        worker.until_healthy(&site.journal).await;
        site.until_started(3).await;
    }
    finish(&site).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_replica_that_freezes_while_it_reads_large_bodies_holds_up_no_other() {
    // More than the sockets' buffers take, so the server is left in the middle of its answer.
    const KEYS: u32 = 100;
    let mut site = Site::new(Stream::Entries).await;
    site.settings.retry = Some((0, Duration::ZERO));
    let mut first = site.worker().await;
    site.send_each(
        0..KEYS,
        &Script {
            padding: Some("x".repeat(200_000)),
            ..failing()
        },
    )
    .await;
    let failed = site.records(Status::Failed, KEYS as usize).await;
    first.terminate().await;

    let (frozen, line) = site.worker_behind_proxy().await;
    frozen.freeze();
    site.journal.open_gate(GATE);
    site.resubmit(&failed).await;
    line.stall_after(300_000);
    frozen.thaw();
    site.journal
        .until("it reads the bodies", async || line.has_stalled())
        .await;
    frozen.freeze();

    let since = Instant::now();
    let _other = Worker::spawn(WORKER, &site.settings);
    site.records(Status::Completed, KEYS as usize).await;
    report(format!(
        "the other replica finished {:.1?} after the freeze",
        since.elapsed()
    ));
}
