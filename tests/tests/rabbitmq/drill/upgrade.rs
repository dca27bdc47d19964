//! The released code beside today's, on one store and one broker.

use std::path::PathBuf;
use std::sync::LazyLock;

use nimbus_tests::drill::{Event, released_worker};

use super::traffic::{ACCOUNTS, Traffic};
use super::*;

static RELEASED: LazyLock<PathBuf> = LazyLock::new(|| released_worker(env!("CARGO_TARGET_TMPDIR")));

/// No worker has failed to start, or lost its store.
fn assert_nobody_stopped(site: &Site) {
    let entries = site.journal.entries();
    let troubles = entries
        .iter()
        .filter(|entry| matches!(entry.event, Event::Degraded(_)));
    assert_eq!(
        Vec::from_iter(troubles),
        Vec::<&nimbus_tests::drill::Entry>::new()
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ, PostgreSQL and the repository's history"]
async fn a_released_service_goes_on_while_another_on_its_store_is_upgraded() {
    let site = Site::new(Stream::Entries).await;
    let auditor = Settings {
        hosts: vec![Stream::FollowUps],
        ..site.settings.clone()
    };
    let mut neighbour = Worker::start(&*RELEASED, &auditor, &site.journal).await;
    let mut ledger = Worker::start(&*RELEASED, &site.settings, &site.journal).await;
    let mut traffic = Traffic::new(&site);
    let upgrade = async {
        ledger.terminate().await;
        site.worker().await
    };
    let _ledger = traffic.during(upgrade).await;
    // It also starts on a store that today's code has written to.
    let restart = async {
        neighbour.terminate().await;
        neighbour.restart();
        neighbour.until_healthy(&site.journal).await;
    };
    traffic.during(restart).await;
    site.records(Status::Pending, 0).await;
    assert_nobody_stopped(&site);
}

#[tokio::test]
#[ignore = "needs RabbitMQ, PostgreSQL and the repository's history"]
async fn a_rolling_deployment_takes_over_blocked_sessions_and_can_be_rolled_back() {
    let mut site = Site::new(Stream::Entries).await;
    site.settings.hosts.push(Stream::FollowUps);
    site.settings.retry = Some((0, Duration::ZERO));
    let mut old = Worker::start(&*RELEASED, &site.settings, &site.journal).await;
    let mut traffic = Traffic::new(&site);
    let blocked = ACCOUNTS;
    site.post(blocked, 0, failing()).await;
    site.post(blocked, 1, Script::default()).await;
    site.records(Status::Deferred, 1).await;

    let mut new = traffic.during(site.worker()).await;
    traffic.during(old.terminate()).await;
    site.post(blocked, 2, Script::default()).await;
    site.records(Status::Deferred, 2).await;
    site.journal.open_gate(GATE);
    site.resubmit(&site.records(Status::Failed, 1).await).await;
    let released = || {
        let runs = site
            .journal
            .succeeded()
            .into_iter()
            .filter(|(_, run)| run.key == blocked);
        let entries = runs.filter(|(_, run)| run.stream == Stream::Entries);
        Vec::from_iter(entries.map(|(process, run)| (process, run.number)))
    };
    site.journal
        .until("the session has run", async || released().len() >= 3)
        .await;
    assert_eq!(released(), [0, 1, 2].map(|number| (new.id(), number)));

    traffic.others = 3;
    old.restart();
    traffic.during(old.until_healthy(&site.journal)).await;
    traffic.during(new.terminate()).await;
    site.records(Status::Pending, 0).await;
    assert_nobody_stopped(&site);
}
