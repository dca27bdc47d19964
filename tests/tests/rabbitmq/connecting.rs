//! Start-up errors, TLS, and a network that fails.

use std::time::Duration;

use futures_util::future::try_join_all;
use nimbus_core::transport::{Health, Transport, TransportError};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::{Node, PASSWORD, Vhost};

use crate::support::*;

async fn start_error(transport: RabbitMq) -> String {
    let debug = format!("{transport:?}");
    let error = Service::try_start(transport, &billing())
        .await
        .err()
        .expect("an error");
    assert!(
        !format!("{error} {error:?} {debug}").contains(PASSWORD),
        "{error}"
    );
    error.to_string()
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_wrong_url_password_or_virtual_host_is_explained_without_the_password() {
    let (vhost, node) = (vhost(), Node::shared());
    let url = vhost.url();
    for (url, says) in [
        (url.replace("amqp:", "http:"), "neither `amqp` nor `amqps`"),
        (
            url.replace(PASSWORD, &format!("1/{PASSWORD}")),
            "must be written `%2F`",
        ),
        (
            url.replace(PASSWORD, &format!("{PASSWORD}x")),
            "refused the login of the user `tester`",
        ),
        (
            url.replace(&format!("/{}", vhost.name), "/shpo"),
            "refused the virtual host `shpo`",
        ),
        (vhost.url_through(node.management_port), "AMQP port"),
        (vhost.url_through(node.tls_port), "use `amqps://`"),
        (url.replace("amqp:", "amqps:"), "TLS port"),
    ] {
        assert_mentions(
            &start_error(RabbitMq::new(url).timeout(PATIENCE)).await,
            &[says],
        );
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_broker_that_never_answers_does_not_hang_start_up() {
    let proxy = Proxy::to(Node::shared().port);
    proxy.silence();
    let transport =
        RabbitMq::new(vhost().url_through(proxy.port())).timeout(Duration::from_millis(300));
    assert_mentions(
        &start_error(transport).await,
        &[
            "cannot connect to RabbitMQ at 127.0.0.1:",
            "no answer within 300ms",
        ],
    );
}

fn pem(name: &str) -> Vec<u8> {
    std::fs::read(Node::shared().certificate(name)).unwrap()
}

fn tls(vhost: &Vhost, host: &str) -> RabbitMq {
    let url = vhost.url_through(Node::shared().tls_port);
    RabbitMq::new(url.replace("amqp:", "amqps:").replace("127.0.0.1", host)).timeout(PATIENCE)
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn tls_carries_messages_and_the_management_api() {
    let vhost = vhost();
    // As an editor on Windows would save it.
    let text = format!(
        "\u{feff}{}",
        String::from_utf8(pem("authority.pem"))
            .unwrap()
            .replace('\n', "\r\n")
    );
    let authority: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let transport = tls(&vhost, "localhost")
        .ca_certificate(authority)
        .client_certificate(pem("client.pem"), pem("client.key"))
        .management(format!(
            "https://localhost:{}",
            Node::shared().management_tls_port
        ));
    let service = Service::start(transport, &billing()).await;
    service.send(&charge(), "sealed").await.unwrap();
    assert_eq!(service.receive("billing", 1).await.take().await, "sealed");
    assert!(
        service
            .transport
            .address("billing")
            .starts_with("rabbitmqs://localhost:")
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn tls_refuses_what_it_cannot_trust() {
    let vhost = vhost();
    let known = |host| tls(&vhost, host).client_certificate(pem("client.pem"), pem("client.key"));
    for (transport, says) in [
        (known("localhost"), "not trusted"),
        (
            known("127.0.0.1").ca_certificate(pem("authority.pem")),
            "not valid for name",
        ),
        (
            known("localhost").ca_certificate("authority.pem"),
            "holds no certificate in PEM form",
        ),
        (
            tls(&vhost, "localhost").ca_certificate(pem("authority.pem")),
            "client certificate",
        ),
    ] {
        assert_mentions(&start_error(transport).await, &[says]);
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_outage_turns_receipts_stale_and_sends_wait_for_its_end() {
    let (vhost, proxy) = (vhost(), Proxy::to(Node::shared().port));
    let transport = RabbitMq::new(vhost.url_through(proxy.port())).timeout(PATIENCE);
    let service = Service::start(transport, &catalog(&[("billing", keyed(charge()))])).await;
    let mut inbox = service.receive("billing", 10).await;
    service.send(&charge(), "held").await.unwrap();
    let held = inbox.next().await;
    assert_eq!(service.transport.health(), Health::Healthy);

    // These are written into a connection that loses them.
    proxy.silence();
    let command = charge();
    let sends = try_join_all((0..50).map(|number| service.send(&command, number)));
    let outage = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        proxy.refuse();
        eventually("health is degraded", async || {
            matches!(service.transport.health(), Health::Degraded(_))
        })
        .await;
        eventually("the receipt is stale", async || held.receipt.is_stale()).await;
        proxy.restore();
    };
    tokio::join!(sends, outage).0.unwrap();

    held.receipt.acknowledge();
    assert_eq!(inbox.take().await, "held");
    for number in 0..50 {
        assert_eq!(inbox.take().await, number.to_string());
    }
    assert_eq!(service.transport.health(), Health::Healthy);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_silent_network_is_noticed_and_hangs_neither_a_send_nor_closing() {
    let (vhost, proxy) = (vhost(), Proxy::to(Node::shared().port));
    let url = format!("{}?heartbeat=10", vhost.url_through(proxy.port()));
    let service = Service::start(
        RabbitMq::new(url).timeout(Duration::from_secs(10)),
        &billing(),
    )
    .await;
    let _inbox = service.receive("billing", 1).await;
    proxy.silence();
    let error = service.send(&charge(), "lost").await.unwrap_err();
    assert!(matches!(error, TransportError::Unavailable(_)));
    assert_mentions(&error.to_string(), &["not confirmed within 10s"]);
    eventually("health is degraded", async || {
        matches!(service.transport.health(), Health::Degraded(_))
    })
    .await;
    tokio::time::timeout(PATIENCE, service.transport.close())
        .await
        .unwrap();
    assert_eq!(service.transport.health(), Health::Stopped);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn of_several_hosts_a_silent_or_refusing_one_is_passed_over() {
    let vhost = vhost();
    let lines = [(); 3].map(|()| Proxy::to(Node::shared().port));
    let [silent, refusing, sound] = &lines;
    let hosts = lines
        .each_ref()
        .map(|line| format!("127.0.0.1:{}", line.port()));
    let url = vhost
        .url_through(silent.port())
        .replace(&hosts[0], &hosts.join(","));
    silent.silence();
    refusing.refuse();
    let catalog = billing();
    let started = Service::start(RabbitMq::new(&url).timeout(10 * PATIENCE), &catalog);
    let service = tokio::time::timeout(PATIENCE, started).await.unwrap();
    sound.refuse();
    refusing.restore();
    service.send(&charge(), "through the second").await.unwrap();

    refusing.refuse();
    let error = start_error(RabbitMq::new(url).timeout(Duration::from_millis(300))).await;
    assert_mentions(&error, &hosts.each_ref().map(String::as_str));
}
