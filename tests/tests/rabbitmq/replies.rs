//! Answers, to addresses of every quality.

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use lapin::BasicProperties;
use lapin::options::{BasicConsumeOptions, ExchangeDeclareOptions};
use nimbus_core::transport::{Destination, Health, Outgoing, Transport};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::Node;

use crate::support::*;

pub fn answer(address: &str, reply_to: Option<&str>) -> Outgoing {
    let (address, reply_to) = (address.to_owned(), reply_to.map(str::to_owned));
    Outgoing::new(Destination::Address { address, reply_to }, "answer".into())
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_bad_address_is_no_error_and_disturbs_no_other_message() {
    let vhost = vhost();
    // Each vanished address uses up a channel, and there are fewer channels than that.
    let transport = RabbitMq::new(format!("{}?channel_max=32", vhost.url())).timeout(PATIENCE);
    let service = Service::start(transport, &billing()).await;
    let mut inbox = service.receive("billing", 100).await;
    service.send(&charge(), "held").await.unwrap();
    let held = inbox.next().await;
    let before = vhost.topology();

    let direct = "rabbitmq://host/amq.rabbitmq.reply-to";
    let mut answers = vec![
        answer("not an address", None),
        answer("rabbitmq://host/nimbus.topology", None),
        answer(&format!("queue:{}", "x".repeat(300)), None),
        answer(direct, None),
        answer(direct, Some("amq.rabbitmq.reply-to.garbage")),
        answer(direct, Some("amq.rabbitmq.reply-to.YQ==.YQ==")),
        answer(
            direct,
            Some(
                "amq.rabbitmq.reply-to.g1h2AA5yZXBseUA0NjQ0MDU5NgAACY0AAAAAay37Fg==.v35aGMbIh7sMVo62+JlDsA==",
            ),
        ),
    ];
    answers.extend((0..70).map(|number| {
        answer(
            &format!("rabbitmq://host/gone{number}?temporary=true"),
            None,
        )
    }));
    let count = answers.len();
    let mixed = answers
        .into_iter()
        .enumerate()
        .flat_map(|(number, answer)| [service.message(&charge(), number), answer]);
    try_join_all(mixed.map(|message| service.transport.send(message)))
        .await
        .unwrap();

    // A closed channel would have caused a duplicate.
    service.send(&charge(), count).await.unwrap();
    for number in 0..=count {
        assert_eq!(inbox.take().await, number.to_string());
    }
    assert!(!held.receipt.is_stale());
    assert_eq!(
        (service.transport.health(), vhost.topology()),
        (Health::Healthy, before)
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_answer_reaches_a_temporary_exchange_or_a_bare_queue() {
    let vhost = vhost();
    let (service, foreign) = (
        Service::start(rabbit(&vhost), &billing()).await,
        Foreign::connect(&vhost).await,
    );
    let temporary = ExchangeDeclareOptions {
        auto_delete: true,
        ..Default::default()
    };
    foreign
        .0
        .exchange_declare(
            "resp".into(),
            lapin::ExchangeKind::Fanout,
            temporary,
            Default::default(),
        )
        .await
        .unwrap();
    foreign.queue("behind").await;
    foreign.queue("bare").await;
    foreign
        .0
        .queue_bind(
            "behind".into(),
            "resp".into(),
            "".into(),
            Default::default(),
            Default::default(),
        )
        .await
        .unwrap();
    for (address, queue) in [
        ("rabbitmq://elsewhere/resp?temporary=true", "behind"),
        (
            "rabbitmq://elsewhere/exchange/resp?durable=false&autodelete=true",
            "behind",
        ),
        // This one sends MassTransit into a loop.
        ("rabbitmq://elsewhere/resp", "behind"),
        ("queue:bare", "bare"),
    ] {
        service.transport.send(answer(address, None)).await.unwrap();
        assert_eq!(foreign.get(queue).await.data, b"answer", "{address}");
        assert_eq!(foreign.length(queue).await, 0, "{address}");
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn direct_reply_to_is_answered() {
    let vhost = vhost();
    let (service, foreign) = (
        Service::start(rabbit(&vhost), &billing()).await,
        Foreign::connect(&vhost).await,
    );
    let options = BasicConsumeOptions {
        no_ack: true,
        ..Default::default()
    };
    let replies = foreign.0.basic_consume(
        "amq.rabbitmq.reply-to".into(),
        "".into(),
        options,
        Default::default(),
    );
    let mut replies = replies.await.unwrap();
    foreign
        .publish(
            "Shop:Charge",
            "",
            b"ask",
            BasicProperties::default().with_reply_to("amq.rabbitmq.reply-to".into()),
        )
        .await;

    let reply_to = service
        .receive("billing", 1)
        .await
        .next()
        .await
        .properties
        .reply_to;
    service
        .transport
        .send(answer(
            "rabbitmq://host/amq.rabbitmq.reply-to",
            reply_to.as_deref(),
        ))
        .await
        .unwrap();
    let reply = tokio::time::timeout(PATIENCE, replies.next())
        .await
        .unwrap();
    assert_eq!(reply.unwrap().unwrap().data, b"answer");
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_reply_waits_for_its_requester_to_reconnect_and_the_queue_goes_with_it() {
    let (vhost, proxy) = (vhost(), Proxy::to(Node::shared().port));
    let responder = Service::start(rabbit(&vhost), &billing()).await;
    let before = vhost.topology();
    let requester = RabbitMq::new(vhost.url_through(proxy.port())).timeout(PATIENCE);
    requester.start(&Default::default()).await.unwrap();
    let (address, replies) = requester.receive_replies().await.unwrap();
    let name = address
        .strip_suffix("?temporary=true")
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap();
    assert!(
        vhost
            .topology()
            .contains(&format!("exchange {name} fanout auto_delete"))
    );

    proxy.refuse();
    responder
        .transport
        .send(answer(&address, None))
        .await
        .unwrap();
    proxy.restore();
    let mut replies = Inbox(replies);
    assert_eq!(replies.take().await, "answer");
    requester.close().await;
    assert_eq!(vhost.topology(), before);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_queue_address_that_nobody_has_declared_is_declared_as_masstransit_does() {
    let vhost = vhost();
    let service = Service::start(rabbit(&vhost).quorum_queues(), &billing()).await;
    let before = vhost.topology();
    for address in [
        "queue:my-faults",
        "queue:my-faults",
        "queue:gone?temporary=true",
    ] {
        service.transport.send(answer(address, None)).await.unwrap();
    }
    assert_eq!(
        Vec::from_iter(vhost.topology().difference(&before)),
        [
            "binding my-faults -> queue my-faults",
            "exchange my-faults fanout durable",
            "queue my-faults durable"
        ]
    );
    assert_eq!(Foreign::connect(&vhost).await.length("my-faults").await, 2);
}
