//! Queues that somebody else has declared, or whose type and limits the broker has chosen.

use nimbus_core::transport::Transport;
use nimbus_tests::rabbitmq::{Node, Vhost};
use serde_json::{Value, json};

use crate::support::*;

fn declare(vhost: &Vhost, queue: &str, arguments: Value) {
    let settings = json!({ "durable": true, "arguments": arguments });
    vhost.api("PUT", &format!("queues/{{vhost}}/{queue}"), &settings);
}

fn queues(vhost: &Vhost) -> Vec<String> {
    let lines = vhost.topology().into_iter();
    lines.filter(|line| line.starts_with("queue ")).collect()
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_queues_of_a_dotnet_service_are_used_as_they_are_and_what_they_cost_is_said() {
    let (vhost, catalog) = (vhost(), billing());
    declare(
        &vhost,
        "billing",
        json!({ "x-queue-type": "quorum", "x-max-length": 5000 }),
    );
    declare(
        &vhost,
        "billing_error",
        json!({ "x-message-ttl": 86_400_000 }),
    );
    declare(
        &vhost,
        "billing_skipped",
        json!({ "x-queue-type": "quorum" }),
    );
    let before = queues(&vhost);
    for transport in [rabbit(&vhost).quorum_queues(), rabbit(&vhost)] {
        assert_mentions(
            &transport
                .provision(&catalog)
                .plan()
                .await
                .unwrap()
                .to_string(),
            &[
                "warning[delivery-limit]: the queue `billing`",
                "`billing` is used as it is: its `x-max-length` of 5000 drops the oldest",
                "`billing_error` is used as it is: its `x-message-ttl` of 86400000",
            ],
        );
        let service = Service::start(transport, &catalog).await;
        service.send(&charge(), "taken over").await.unwrap();
        assert_eq!(
            service.receive("billing", 1).await.take().await,
            "taken over"
        );
        service.transport.close().await;
    }
    assert_eq!(queues(&vhost), before, "so they can be handed back");
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_queue_that_would_break_a_promise_is_refused() {
    let vhost = vhost();
    declare(&vhost, "stream", json!({ "x-queue-type": "stream" }));
    declare(
        &vhost,
        "shared",
        json!({ "x-queue-type": "quorum", "x-message-ttl": 1000 }),
    );
    vhost.api(
        "PUT",
        "queues/{vhost}/fleeting",
        &json!({ "durable": true, "auto_delete": true }),
    );
    for (endpoint, event, says) in [
        ("stream", paid(), "`x-queue-type` is `stream`"),
        (
            "shared",
            keyed(paid()),
            "`x-single-active-consumer` is not set",
        ),
        ("fleeting", paid(), "`auto_delete` is `true`"),
    ] {
        assert_mentions(
            &Service::refusal(rabbit(&vhost), &catalog(&[(endpoint, event)])).await,
            &[says],
        );
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ 4"]
async fn on_rabbitmq_4_a_policy_that_drops_messages_is_reported() {
    let (vhost, catalog) = (Node::shared_4().vhost(), billing());
    declare(&vhost, "billing", json!({ "x-queue-type": "quorum" }));
    let definition = json!({ "delivery-limit": 4, "message-ttl": 9000 });
    vhost.api(
        "PUT",
        "policies/{vhost}/p",
        &json!({ "pattern": "^billing$", "apply-to": "queues", "definition": definition }),
    );
    let plan = managed(&vhost).provision(&catalog).plan().await.unwrap();
    assert_mentions(
        &plan.to_string(),
        &["after 4 deliveries", "`x-message-ttl` of 9000"],
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ 4"]
async fn on_rabbitmq_4_a_quorum_queue_that_the_virtual_host_chose_drops_nothing() {
    let node = Node::shared_4();
    for (command, kept_in) in [(charge(), "billing"), (keyed(charge()), "billing_error")] {
        let vhost = node.vhost();
        let quorum = json!({ "default_queue_type": "quorum" });
        vhost.api("PUT", "vhosts/{vhost}", &quorum);
        let catalog = catalog(&[("billing", command.clone())]);
        let service = Service::start(rabbit(&vhost), &catalog).await;
        for number in 0..8 {
            service.send(&command, number).await.unwrap();
        }
        // More often than the 20 after which the queue drops what was prefetched.
        for _ in 0..23 {
            let mut inbox = service.receive("billing", 4).await;
            for _ in 0..4 {
                inbox.next().await;
            }
        }
        let mut kept = Vec::new();
        for queue in [kept_in, "billing"] {
            let mut inbox = service.receive(queue, 1).await;
            for _ in 0..4 {
                kept.push(inbox.take().await);
            }
        }
        kept.sort();
        assert_eq!(kept, ["0", "1", "2", "3", "4", "5", "6", "7"]);
    }
}
