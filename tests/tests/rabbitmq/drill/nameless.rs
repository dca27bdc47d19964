//! A message without an id cannot be told from its redelivery, so nothing short of a fault may
//! cause one. In each test the store is slow to admit it.

use super::*;

const COUNT: usize = 12;

async fn site() -> Site {
    let mut site = Site::new(Stream::Entries).await;
    site.settings.failover_after = None;
    site
}

async fn publish(site: &Site) {
    let script = Script {
        padding: Some("x".repeat(10_000)),
        ..Script::default()
    };
    for number in 0..COUNT {
        let entry = json!({ "account": 1, "number": number, "script": script });
        let body = envelope("PostEntry", entry);
        site.publish("PostEntry", &body, Default::default()).await;
    }
}

async fn restore_soon(line: &Proxy) {
    tokio::time::sleep(Duration::from_secs(1)).await;
    line.restore();
}

async fn assert_each_runs_once(site: &Site) {
    site.until_succeeded(COUNT).await;
    site.records(Status::Pending, 0).await;
    let started = site.journal.started();
    let numbers = Vec::from_iter(started.iter().map(|(_, run)| run.number as usize));
    assert_eq!(numbers, Vec::from_iter(0..COUNT));
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn it_runs_once_while_a_keyed_queue_changes_its_window() {
    let mut site = site().await;
    site.settings.prefetch_bytes = Some(40_000);
    let (_worker, line) = site.worker_behind_proxy().await;
    line.silence();
    publish(&site).await;
    restore_soon(&line).await;
    assert_each_runs_once(&site).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn it_runs_once_while_a_replica_hands_its_queue_over() {
    let site = site().await;
    let (mut leaving, line) = site.worker_behind_proxy().await;
    let _standby = site.worker().await;
    // A replica learns of another when it renews its lease, every second.
    tokio::time::sleep(Duration::from_secs(2)).await;
    line.silence();
    publish(&site).await;
    tokio::join!(leaving.terminate(), restore_soon(&line));
    assert_each_runs_once(&site).await;
}
