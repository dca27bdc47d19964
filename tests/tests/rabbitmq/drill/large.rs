//! A backlog of large messages, far more than the process may hold.

use nimbus_tests::drill::{is_full_size, report};

use super::*;

const MB: usize = 1_000_000;

/// Its handlers wait until the broker has sent all that it will.
async fn work_through_a_backlog(mut site: Site) {
    let (size, budget, most) = match is_full_size() {
        true => (3_900_000, None, 512 * MB),
        false => (MB, Some(8 * MB), 128 * MB),
    };
    site.settings.prefetch_bytes = budget;
    site.worker().await.terminate().await;
    let script = Script {
        padding: Some("x".repeat(size)),
        ..waiting()
    };
    // Written once, since that takes longer than all the rest.
    let template = json!({ "account": "KEY", "number": 0, "script": script });
    let (contract, queue) = match site.settings.hosts[0] {
        Stream::Files => ("OpenFile", "viewer"),
        _ => ("PostEntry", "ledger"),
    };
    let template = envelope(contract, template).to_string();
    let (foreign, exchange) = (
        Foreign::connect(&site.vhost).await,
        format!("Drill:{contract}"),
    );
    for key in 0..200 {
        let body = template.replacen("\"KEY\"", &key.to_string(), 1);
        foreign
            .publish(&exchange, "", body.as_bytes(), Default::default())
            .await;
    }

    let worker = Worker::spawn(WORKER, &site.settings);
    site.until_started(4).await;
    let mut waiting = u32::MAX;
    while std::mem::replace(&mut waiting, foreign.length(queue).await) != waiting {
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    site.journal.open_gate(GATE);
    site.until_succeeded(200).await;
    let peak = worker.peak_memory();
    report(format!(
        "200 {contract} of {size} bytes: {} MB resident at most",
        peak / MB
    ));
    assert!(peak < most, "{peak} bytes");
    let runs = site.journal.started().len();
    assert_eq!(runs, 200, "{}", site.journal.incidents());
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn large_messages_are_handled_in_little_memory_with_a_store() {
    work_through_a_backlog(Site::new(Stream::Entries).await).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn large_messages_are_handled_in_little_memory_without_a_store() {
    work_through_a_backlog(Site::without_store(Stream::Files).await).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn oversized_messages_are_held_a_few_at_a_time_until_they_can_be_set_aside() {
    let mut site = Site::new(Stream::Files).await;
    site.settings.prefetch_bytes = Some(8 * MB);
    let (worker, line) = site.worker_behind_proxy().await;
    line.refuse();
    let (foreign, oversized) = (Foreign::connect(&site.vhost).await, vec![b' '; 5 * MB]);
    for number in 0..30 {
        let body = [&oversized[..], &[number]].concat();
        foreign
            .publish("viewer", "", &body, Default::default())
            .await;
    }
    site.send_each([0], &Script::default()).await;
    line.restore();
    site.records(Status::DeadLettered, 30).await;
    site.until_succeeded(1).await;
    let peak = worker.peak_memory();
    report(format!(
        "30 oversized messages: {} MB resident at most",
        peak / MB
    ));
    assert!(peak < 128 * MB, "{peak} bytes");
}
