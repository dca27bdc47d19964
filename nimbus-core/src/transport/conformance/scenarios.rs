//! One function per scenario. That a message did *not* arrive is shown by a later one that does.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use super::support::*;
use crate::topology::Topic;
use crate::transport::{Destination, Health, Outgoing, Transport, TransportError};

pub async fn bytes_and_properties_arrive_unchanged<T: Transport>(connect: &impl Fn() -> T) {
    let transport = started(connect).await;
    let mut billing = open(&transport, "billing").await;
    let mut message = to_topic(CHARGE, "");
    let size = transport.abilities().largest_envelope.unwrap_or(usize::MAX);
    message.bytes = (0..=255)
        .cycle()
        .take(size.min(300_000))
        .collect::<Vec<u8>>()
        .into();
    message.properties.message_id = Some("m-1".into());
    message.properties.correlation_id = Some("c-1".into());
    message
        .properties
        .headers
        .push(("tenant".into(), "Åcme\r\n株".into()));
    transport.send(message.clone()).await.expect("send");

    let delivery = next(&mut billing).await;
    assert!(delivery.bytes == message.bytes, "the bytes changed");
    assert_eq!(
        delivery.properties.message_id,
        message.properties.message_id
    );
    assert_eq!(
        delivery.properties.correlation_id,
        message.properties.correlation_id
    );
    assert!(
        delivery
            .properties
            .headers
            .contains(&message.properties.headers[0])
    );
    assert_eq!(delivery.interruptions, 0);
    assert!(!delivery.receipt.is_stale());
    assert_eq!(transport.health(), Health::Healthy);
}

pub async fn a_queue_keeps_its_order<T: Transport>(connect: &impl Fn() -> T) {
    let transport = started(connect).await;
    let mut billing = open(&transport, "billing").await;
    for number in 0..100 {
        send(&transport, [CHARGE, PAID, FACT][number % 3], [number]).await;
    }
    expect(&mut billing, 0..100).await;
}

pub async fn each_subscriber_gets_one_copy_and_others_none<T: Transport>(connect: &impl Fn() -> T) {
    let transport = started(connect).await;
    send(&transport, PAID, ["paid"]).await;
    send(&transport, CHARGE, ["charge"]).await;
    send(&transport, FACT, ["fact"]).await;
    send(&transport, BOOK, ["book"]).await;
    expect(
        &mut open(&transport, "billing").await,
        ["paid", "charge", "fact"],
    )
    .await;
    expect(&mut open(&transport, "audit").await, ["paid", "fact"]).await;
    expect(&mut open(&transport, "ledger").await, ["book"]).await;
}

pub async fn a_command_must_reach_a_queue_and_an_event_need_not<T: Transport>(
    connect: &impl Fn() -> T,
) {
    let transport = started(connect).await;
    if !transport.abilities().reports_unrouted {
        return skip("this transport cannot tell that a command reached nobody");
    }
    let (lost, routed) = tokio::join!(
        transport.send(to_topic(FORGOTTEN, "lost")),
        transport.send(to_topic(CHARGE, "routed"))
    );
    assert!(
        matches!(&lost, Err(TransportError::Unrouted { topic }) if topic == FORGOTTEN),
        "{lost:?}"
    );
    routed.expect("a command beside an unrouted one");
    send(&transport, IGNORED, ["unheard"]).await;
}

pub async fn a_topic_outside_the_topology_reaches_its_bases<T: Transport>(
    connect: &impl Fn() -> T,
) {
    let transport = started(connect).await;
    let late = Topic {
        bases: vec![FACT.to_owned()],
        ..topic("Suite:Late")
    };
    transport
        .send(Outgoing::new(
            Destination::Topic(Arc::new(late)),
            "late".into(),
        ))
        .await
        .expect("send");
    expect(&mut open(&transport, "audit").await, ["late"]).await;
}

pub async fn messages_wait_for_a_late_receiver<T: Transport>(connect: &impl Fn() -> T) {
    let sender = started(connect).await;
    send(&sender, CHARGE, 0..3).await;
    sender.close().await;
    let service = started(connect).await;
    expect(&mut open(&service, "billing").await, 0..3).await;
}

pub async fn unacknowledged_messages_return_in_order<T: Transport>(connect: &impl Fn() -> T) {
    let first = started(connect).await;
    let mut ledger = open(&first, "ledger").await;
    send(&first, BOOK, 0..5).await;
    let mut held = Vec::new();
    for number in 0..5 {
        let delivery = next(&mut ledger).await;
        if number % 2 == 1 {
            delivery.receipt.acknowledge()
        } else {
            held.push(delivery.receipt)
        }
    }
    drop(ledger);

    let second = started(connect).await;
    let mut ledger = open(&second, "ledger").await;
    send(&second, BOOK, [5]).await;
    expect(&mut ledger, [0]).await;
    for receipt in held {
        assert!(receipt.is_stale());
        receipt.acknowledge();
    }
    expect(&mut ledger, [2, 4, 5]).await;
}

pub async fn an_unkeyed_queue_takes_messages_back_in_order<T: Transport>(connect: &impl Fn() -> T) {
    let first = started(connect).await;
    if !first.abilities().returns_unkeyed_in_order {
        return skip("this broker keeps the order of returned messages only in a keyed queue");
    }
    let mut billing = open(&first, "billing").await;
    send(&first, CHARGE, 0..10).await;
    for _ in 0..10 {
        let _unacknowledged = next(&mut billing).await;
    }
    drop(billing);
    first.close().await;
    let second = started(connect).await;
    expect(&mut open(&second, "billing").await, 0..10).await;
}

pub async fn one_slow_delivery_holds_up_no_others<T: Transport>(connect: &impl Fn() -> T) {
    let transport = started(connect).await;
    let mut billing = open(&transport, "billing").await;
    send(&transport, CHARGE, 0..100).await;
    let _slow = next(&mut billing).await;
    expect(&mut billing, 1..100).await;

    drop(billing);
    let mut billing = open(&transport, "billing").await;
    expect(&mut billing, [0]).await;
    send(&transport, CHARGE, ["last"]).await;
    expect(&mut billing, ["last"]).await;
}

pub async fn replicas_share_an_unkeyed_queue<T: Transport>(connect: &impl Fn() -> T) {
    let (one, other) = (started(connect).await, started(connect).await);
    let mut replicas = [open(&one, "billing").await, open(&other, "billing").await];
    send(&one, CHARGE, 100..200).await;
    let mut texts = Vec::new();
    for replica in &mut replicas {
        texts.push(acknowledged(next(replica).await));
    }
    while texts.len() < 100 {
        let either = poll_fn(|context| {
            let mut polls = replicas
                .iter_mut()
                .map(|replica| replica.poll_next(context));
            polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
        });
        texts.push(acknowledged(soon(either).await.expect("a receiver ended")));
    }
    texts.sort();
    assert_eq!(
        texts,
        (100..200)
            .map(|number| number.to_string())
            .collect::<Vec<_>>()
    );
}

pub async fn one_replica_at_a_time_reads_a_keyed_queue<T: Transport>(connect: &impl Fn() -> T) {
    let (one, other) = (started(connect).await, started(connect).await);
    let mut active = open(&one, "ledger").await;
    let mut standby = open(&other, "ledger").await;
    send(&other, BOOK, 0..40).await;
    assert!(poll_fn(|context| Poll::Ready(standby.poll_next(context).is_pending())).await);
    expect(&mut active, 0..20).await;
    let _running = next(&mut active).await;
    drop(active);
    one.close().await;
    expect(&mut standby, 20..40).await;
}

pub async fn a_second_consumer_of_a_command_is_refused<T: Transport>(connect: &impl Fn() -> T) {
    let owner = started(connect).await;
    let mut rival_topology = topology();
    rival_topology.queues = vec![queue("rival", &[CHARGE])];
    let refusal = soon(connect().start(&rival_topology)).await;
    let Err(TransportError::Refused(reason)) = refusal else {
        panic!("not refused: {refusal:?}")
    };
    for name in [CHARGE, "billing", "rival"] {
        assert!(
            reason.to_string().contains(name),
            "`{name}` is missing from: {reason}"
        );
    }
    send(&owner, CHARGE, ["still mine"]).await;
    expect(&mut open(&owner, "billing").await, ["still mine"]).await;
}

pub async fn replies_reach_their_own_address<T: Transport>(connect: &impl Fn() -> T) {
    let (one, other, service) = (
        started(connect).await,
        started(connect).await,
        started(connect).await,
    );
    let (one_address, mut one_replies) = one.receive_replies().await.expect("replies");
    let (other_address, mut other_replies) = other.receive_replies().await.expect("replies");
    let reply = |address: &str, text: &'static str| {
        let destination = Destination::Address {
            address: address.to_owned(),
            reply_to: None,
        };
        soon(service.send(Outgoing::new(destination, text.into())))
    };
    reply(&one_address, "one").await.expect("reply");
    reply(&other_address, "other").await.expect("reply");
    expect(&mut other_replies, ["other"]).await;
    expect(&mut one_replies, ["one"]).await;

    drop(one_replies);
    one.close().await;
    reply(&one_address, "too late")
        .await
        .expect("a reply to a caller that has gone");
    reply(&other_address, "again").await.expect("reply");
    expect(&mut other_replies, ["again"]).await;
}

pub async fn error_and_skipped_keep_messages_whole<T: Transport>(connect: &impl Fn() -> T) {
    let transport = started(connect).await;
    let destinations = [
        (Destination::Error("billing".into()), "billing_error"),
        (Destination::Skipped("billing".into()), "billing_skipped"),
    ];
    for (destination, name) in destinations {
        let mut message = Outgoing::new(destination, b"\xff\0 not JSON"[..].into());
        message
            .properties
            .headers
            .push(("MT-Reason".into(), name.into()));
        transport.send(message.clone()).await.expect("send");
        let kept = next(&mut open(&transport, name).await).await;
        assert_eq!(kept.bytes, message.bytes);
        assert!(
            kept.properties
                .headers
                .contains(&message.properties.headers[0])
        );
    }
}

pub async fn a_handler_never_waits_for_room<T: Transport>(connect: &impl Fn() -> T) {
    let transport = started(connect).await;
    for number in 0..1100 {
        let message = Outgoing {
            handler_of: Some("billing".into()),
            ..to_topic(CHARGE, number)
        };
        soon(transport.send(message)).await.expect("send");
    }
    expect(&mut open(&transport, "billing").await, 0..1100).await;
}

pub async fn closing_ends_receivers_and_keeps_acknowledgements<T: Transport>(
    connect: &impl Fn() -> T,
) {
    let transport = started(connect).await;
    let mut billing = open(&transport, "billing").await;
    send(&transport, CHARGE, ["done"]).await;
    expect(&mut billing, ["done"]).await;
    let (end, ()) = tokio::join!(
        soon(poll_fn(|context| billing.poll_next(context))),
        soon(transport.close())
    );
    assert!(end.is_none());
    soon(transport.close()).await;
    assert_eq!(transport.health(), Health::Stopped);
    let late = transport.send(to_topic(CHARGE, "late")).await;
    assert!(matches!(late, Err(TransportError::Closed)), "{late:?}");

    drop(billing);
    let again = started(connect).await;
    send(&again, CHARGE, ["new"]).await;
    expect(&mut open(&again, "billing").await, ["new"]).await;
}
