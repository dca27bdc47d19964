//! The awkward day: lost locks, throttling, old tokens, and a network that fails.

use std::time::{Duration, SystemTime};

use nimbus_core::transport::{Destination, Health, Intake, Outgoing, Transport, TransportError};
use nimbus_tests::proxy::Proxy;

use crate::support::*;

fn count(double: &Double, what: &str) -> u64 {
    double.seen()[what].as_u64().unwrap()
}

async fn billing_and_ledger(transport: nimbus_servicebus::ServiceBus) -> (Service, [Reader; 2]) {
    let both = catalog(&[("billing", &charge()), ("ledger", &keyed(paid()))]);
    let service = Service::start(transport, &both).await;
    let readers = [service.read("billing").await, service.read("ledger").await];
    (service, readers)
}

/// Sends to both queues, and passes over what comes again from before.
async fn assert_flows(service: &Service, readers: &mut [Reader; 2], text: &str) {
    for (message, reader) in [charge(), paid()].iter().zip(readers) {
        service.send(message, text).await.unwrap();
        while reader.take().await != text {}
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn locks_are_renewed_for_as_long_as_a_handler_takes() {
    let double = Double::start();
    let (service, mut readers) = billing_and_ledger(broker(&double)).await;
    service.send(&charge(), "slow").await.unwrap();
    service.send(&paid(), "slow").await.unwrap();
    let held = [readers[0].next().await, readers[1].next().await];
    tokio::time::sleep(Duration::from_secs(7)).await;
    for delivery in held {
        assert!(!delivery.receipt.is_stale());
        delivery.receipt.acknowledge();
    }
    holds(&double, "billing", json!([])).await;
    holds(&double, "ledger", json!([])).await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_message_loses_its_lock_alone_and_a_session_all_of_them() {
    let double = Double::start();
    let (service, [mut billing, mut ledger]) = billing_and_ledger(broker(&double)).await;
    for text in ["first", "second"] {
        service.send(&charge(), text).await.unwrap();
        service.send(&paid(), text).await.unwrap();
    }
    let (lost, kept) = (billing.next().await, billing.next().await);
    let in_session = [ledger.next().await, ledger.next().await];
    double.control(json!(["expireLocks", "first"]));
    let again = billing.next().await;
    assert_eq!((&again.bytes[..], again.interruptions), (&b"first"[..], 1));
    assert!(lost.receipt.is_stale() && !kept.receipt.is_stale());
    lost.receipt.acknowledge();
    kept.receipt.acknowledge();
    holds(&double, "billing", json!(["first"])).await;

    double.control(json!(["expireLocks"]));
    let again = ledger.next().await;
    assert!(in_session.iter().all(|it| it.receipt.is_stale()));
    assert_eq!((&again.bytes[..], again.interruptions), (&b"first"[..], 0));
    assert_eq!(ledger.take().await, "second");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_message_is_suspected_of_killing_its_process_only_at_twenty_lost_locks() {
    let double = Double::start();
    let (service, [mut billing, _]) = billing_and_ledger(broker(&double)).await;
    service.send(&charge(), "fatal").await.unwrap();
    let mut interruptions = vec![billing.next().await.interruptions];
    for times in [1, 18, 1] {
        double.control(json!(["expireLocks", "fatal", times]));
        interruptions.push(billing.next().await.interruptions);
    }
    assert_eq!(interruptions, [0, 1, 2, 20]);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn throttling_loses_nothing_and_keeps_the_order() {
    let double = Double::start();
    let (service, [_, mut ledger]) = billing_and_ledger(broker(&double)).await;
    double.set(json!({"throttling": 0.3}));
    for number in 0..50 {
        service.send(&paid(), &number.to_string()).await.unwrap();
    }
    for number in 0..50 {
        assert_eq!(ledger.take().await, number.to_string());
    }
    assert!(count(&double, "throttled") > 5);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn links_that_were_closed_as_idle_come_back() {
    let double = Double::start();
    let (service, mut readers) = billing_and_ledger(broker(&double)).await;
    assert_flows(&service, &mut readers, "before").await;
    double.set(json!({"idleLink": 300}));
    eventually("all were closed", || count(&double, "idleLinks") >= 6).await;
    double.set(json!({"idleLink": 600_000}));
    assert_flows(&service, &mut readers, "after").await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn tokens_of_entra_id_are_renewed_before_a_link_is_lost() {
    let double = Double::start();
    let address = format!("sb://localhost:{};UseDevelopmentEmulator=true", double.port);
    let transport = at(&address).entra_id(|| async {
        let expiry = SystemTime::now() + Duration::from_secs(6);
        let milliseconds = expiry.duration_since(SystemTime::UNIX_EPOCH)?.as_millis();
        Ok((format!("entra.{milliseconds}"), expiry))
    });
    let (service, mut readers) = billing_and_ledger(transport).await;
    service.send(&paid(), "held").await.unwrap();
    let held = readers[1].next().await;
    tokio::time::sleep(Duration::from_secs(7)).await;
    assert!(!held.receipt.is_stale());
    assert_flows(&service, &mut readers, "later").await;

    let signed_out = at(&address).timeout(Duration::from_secs(3));
    let signed_out = signed_out.entra_id(|| async { Err("run `az login`".into()) });
    let error = Service::try_start(signed_out, &catalog(&[]))
        .await
        .err()
        .unwrap();
    assert_mentions(
        &error.to_string(),
        &["no token came from Entra ID: run `az login`"],
    );
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn it_heals_after_an_outage_and_after_silence_and_health_tells_the_truth() {
    let double = Double::start();
    let line = Proxy::to(double.port);
    let transport = at(&Double::connection_string_at(line.port())).timeout(Duration::from_secs(9));
    let (service, mut readers) = billing_and_ledger(transport).await;
    let (address, replies) = service.transport.receive_replies().await.unwrap();
    for (round, fail) in [Proxy::refuse, Proxy::silence].into_iter().enumerate() {
        service.send(&paid(), "held").await.unwrap();
        let mut held = readers[1].next().await;
        while held.bytes != "held" {
            held = readers[1].next().await;
        }
        fail(&line);
        eventually("the receipt is stale", || held.receipt.is_stale()).await;
        eventually("it is degraded", || {
            matches!(service.transport.health(), Health::Degraded(_))
        })
        .await;
        if round == 0 {
            let error = service.send(&paid(), "not sent").await.unwrap_err();
            assert!(matches!(error, TransportError::Unavailable(_)), "{error}");
        }
        line.restore();
        while readers[1].take().await != "held" {}
        eventually("it is healthy", || {
            service.transport.health() == Health::Healthy
        })
        .await;
        assert_flows(&service, &mut readers, &format!("after {round}")).await;
    }
    let reply = Outgoing::new(
        Destination::Address {
            address,
            reply_to: None,
        },
        "reply".into(),
    );
    service.transport.send(reply).await.unwrap();
    assert_eq!(Reader(replies).take().await, "reply");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn deleted_queues_are_made_again_and_a_reply_queue_goes_with_its_process() {
    let double = Double::start();
    let (service, mut readers) = billing_and_ledger(broker(&double)).await;
    let (address, _replies) = service.transport.receive_replies().await.unwrap();
    let replies = address
        .rsplit('/')
        .next()
        .unwrap()
        .strip_suffix("?autodelete=300")
        .unwrap();
    for queue in ["billing", "ledger", replies] {
        tamper(&double, queue, Value::Null);
        eventually("it is back", || double.entities()[queue].is_object()).await;
    }
    assert_flows(&service, &mut readers, "after").await;
    assert_eq!(
        double.entities()[replies]["fields"]["AutoDeleteOnIdle"],
        "PT5M"
    );
    tamper(&double, "billing_skipped", Value::Null);
    let skipped = Outgoing::new(Destination::Skipped("billing".into()), "skipped".into());
    service.transport.send(skipped).await.unwrap();
    holds(&double, "billing_skipped", json!(["skipped"])).await;

    double.set(json!({"conflicts": 0, "throttling": 0}));
    service.transport.close().await;
    assert!(double.entities()[replies].is_null());
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn an_endpoint_that_lost_its_key_still_reads_its_queue() {
    let double = Double::start();
    apply(&double, &catalog(&[("billing", &keyed(charge()))])).await;
    let service = Service::start(broker(&double), &catalog(&[("billing", &charge())])).await;
    service.send(&charge(), "unkeyed").await.unwrap();
    assert_eq!(service.read("billing").await.take().await, "unkeyed");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn large_messages_after_small_ones_stay_within_the_prefetched_bytes() {
    let double = Double::start();
    let service = Service::start(broker(&double), &catalog(&[("billing", &charge())])).await;
    let mut intake = Intake::new(100);
    intake.bytes = 700_000;
    let receiver = service.transport.receive_with("billing", intake).await;
    let mut billing = Reader(receiver.unwrap());

    // Small ones count with their real size, so many are held at once.
    let mut held = Vec::new();
    for _ in 0..60 {
        service.send(&charge(), "small").await.unwrap();
        held.push(billing.next().await);
    }
    held.drain(..).for_each(|it| it.receipt.acknowledge());
    holds(&double, "billing", json!([])).await;

    for _ in 0..10 {
        service.send(&charge(), &"x".repeat(200_000)).await.unwrap();
    }
    held.extend([billing.next().await, billing.next().await]);
    while let Ok(more) = tokio::time::timeout(Duration::from_millis(500), billing.next()).await {
        held.push(more);
    }
    assert!(held.len() <= 3, "{} are held", held.len());
    let rest = 10 - held.len();
    held.into_iter().for_each(|it| it.receipt.acknowledge());
    for _ in 0..rest {
        billing.take().await;
    }
}
