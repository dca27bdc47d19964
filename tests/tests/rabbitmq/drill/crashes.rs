//! Only a crash counts as a crash, and only against the message that causes it.

use std::collections::BTreeSet;

use nimbus_core::Envelope;

use super::*;

fn fatal(script: Script) -> Script {
    Script {
        fatal: true,
        ..script
    }
}

impl Site {
    /// How many messages its endpoint has set aside for killing the process.
    async fn dead_letters(&self) -> usize {
        match self.settings.store {
            Some(_) => find(&self.store().await, Status::DeadLettered).await.len(),
            None => {
                Foreign::connect(&self.vhost)
                    .await
                    .length("viewer_error")
                    .await as usize
            }
        }
    }

    /// Restarts the worker until that many messages have succeeded and one is set aside. Gives the
    /// number of deaths.
    async fn supervise(&self, worker: &mut Worker, innocents: usize) -> usize {
        let mut deaths = 0;
        let settled = async || {
            deaths += usize::from(worker.revive());
            assert!(
                deaths <= 8,
                "it dies again and again:\n{}",
                self.journal.tail()
            );
            let succeeded = self
                .journal
                .succeeded()
                .into_iter()
                .map(|(_, run)| run.message_id);
            BTreeSet::from_iter(succeeded).len() == innocents && self.dead_letters().await > 0
        };
        self.journal
            .until("all are handled or set aside", settled)
            .await;
        assert_eq!(self.dead_letters().await, 1);
        deaths
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_message_that_kills_the_process_is_set_aside_alone() {
    for quorum in [false, true] {
        let mut site = Site::without_store(Stream::Files).await;
        site.settings.quorum = quorum;
        let mut worker = site.worker().await;
        site.send_each(0..5, &Script::default()).await;
        site.send_each([5], &fatal(Script::default())).await;
        site.send_each(6..20, &Script::default()).await;
        assert_eq!(site.supervise(&mut worker, 19).await, 5, "quorum: {quorum}");
        let kept = Foreign::connect(&site.vhost)
            .await
            .get("viewer_error")
            .await;
        let kept = Envelope::from_slice(&kept.data).unwrap();
        assert_eq!(kept.message::<OpenFile>().unwrap().number, 5);
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_message_that_waits_for_its_retry_is_not_blamed_for_anothers_crashes() {
    let mut site = Site::without_store(Stream::Files).await;
    site.settings.retry = Some((5, 10 * PATIENCE));
    let mut worker = site.worker().await;
    site.send_each([0], &failing()).await;
    site.send_each(
        [1],
        &fatal(Script {
            sleeps_millis: 500,
            ..Script::default()
        }),
    )
    .await;
    site.supervise(&mut worker, 0).await;
    site.journal.open_gate(GATE);
    worker.terminate().await;
    worker.restart();
    site.supervise(&mut worker, 1).await;
}

/// Each restart cuts off eight jobs, with more prefetched behind them.
async fn restart_under_a_backlog(mut site: Site) {
    site.settings.concurrency = Some(8);
    site.settings.prefetch = Some(32);
    site.settings.shutdown_deadline = Some(Duration::from_millis(100));
    let mut worker = site.worker().await;
    site.send_each(0..100, &waiting()).await;
    for _ in 0..7 {
        site.until_running(&worker, 8).await;
        worker.terminate().await;
        worker.restart();
    }
    site.until_running(&worker, 8).await;
    site.journal.open_gate(GATE);
    site.until_succeeded(100).await;
    worker.terminate().await;
    assert_eq!(
        (site.journal.succeeded().len(), site.dead_letters().await),
        (100, 0)
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn clean_restarts_slow_nothing_and_blame_nobody_with_a_store() {
    restart_under_a_backlog(Site::new(Stream::Files).await).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn clean_restarts_slow_nothing_and_blame_nobody_without_a_store() {
    restart_under_a_backlog(Site::without_store(Stream::Files).await).await;
}

/// The suspects never finish until a fresh message has, and then one of them proves fatal.
async fn kill_twice_among_innocents(site: Site) {
    let mut worker = site.worker().await;
    site.send_each(0..40, &waiting()).await;
    site.send_each([40], &fatal(waiting())).await;
    site.send_each(41..64, &waiting()).await;
    for _ in 0..2 {
        site.until_running(&worker, 64).await;
        worker.kill();
        worker.restart();
    }
    site.until_running(&worker, 1).await;
    site.send_each([64], &Script::default()).await;
    site.until_succeeded(1).await;
    site.journal.open_gate(GATE);
    site.supervise(&mut worker, 64).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn fresh_work_flows_while_the_culprit_is_sought_with_a_store() {
    kill_twice_among_innocents(Site::new(Stream::Entries).await).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn fresh_work_flows_while_the_culprit_is_sought_without_a_store() {
    kill_twice_among_innocents(Site::without_store(Stream::Files).await).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_fatal_message_without_an_id_is_set_aside_like_any_other() {
    let site = Site::new(Stream::Entries).await;
    let mut worker = site.worker().await;
    let entry =
        json!({ "account": 0, "number": 0, "script": { "sleepsMillis": 0, "fatal": true } });
    site.publish(
        "PostEntry",
        &envelope("PostEntry", entry),
        Default::default(),
    )
    .await;
    let deaths = site.supervise(&mut worker, 0).await;
    assert!(deaths > 1, "it was set aside unread");
    site.records(Status::Pending, 0).await;
}
