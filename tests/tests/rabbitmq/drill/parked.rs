//! What runs from the store, when the broker no longer has it.

use futures_util::StreamExt;
use lapin::options::BasicConsumeOptions;
use lapin::types::{AMQPValue, FieldTable};
use nimbus_core::SendOptions;

use super::*;

const ID: &str = "743b0000-0a0b-0c0d-52b3-08df6246796b";

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_delivery_that_the_broker_expires_after_its_process_died_is_set_aside_as_expired() {
    let site = Site::new(Stream::Entries).await;
    let mut worker = site.worker().await;
    // A request is what the broker expires too.
    let life = Duration::from_secs(3);
    let ask = contracts::AskBalance {
        account: 0,
        script: waiting(),
    };
    let asking = site
        .teller
        .request_with(ask, SendOptions::new().time_to_live(life));
    let (answer, ()) = tokio::join!(asking, async {
        site.until_started(1).await;
        worker.kill();
    });
    assert!(answer.is_err());
    let foreign = Foreign::connect(&site.vhost).await;
    eventually("the broker has expired it", async || {
        foreign.length("ledger").await == 0
    })
    .await;

    worker.restart();
    let expired = site.records(Status::DeadLettered, 1).await;
    assert_mentions(expired[0].reason.as_ref().unwrap(), &["expired"]);
    assert_eq!(site.journal.started().len(), 1);
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn raw_json_runs_after_it_was_deferred_or_resubmitted() {
    let mut site = Site::new(Stream::Entries).await;
    site.settings.retry = Some((0, Duration::ZERO));
    let _worker = site.worker().await;
    for (number, script) in [failing(), Script::default()].into_iter().enumerate() {
        let mut headers = FieldTable::default();
        let id = format!("{number}{}", &ID[1..]);
        for (name, value) in [
            ("MT-MessageType", "urn:message:Drill:PostEntry"),
            ("MessageId", &id),
        ] {
            headers.insert(name.into(), AMQPValue::LongString(value.into()));
        }
        let properties = BasicProperties::default()
            .with_content_type("application/json".into())
            .with_message_id(id.into())
            .with_headers(headers);
        let entry = json!({ "account": 0, "number": number, "script": script });
        site.publish("PostEntry", &entry, properties).await;
    }
    site.records(Status::Deferred, 1).await;
    let failed = site.records(Status::Failed, 1).await;
    site.journal.open_gate(GATE);
    site.resubmit(&failed).await;
    site.records(Status::Completed, 2).await;
    let runs = site
        .journal
        .succeeded()
        .into_iter()
        .map(|(_, run)| run.message_id);
    assert_eq!(
        Vec::from_iter(runs),
        [0, 1].map(|number| format!("{number}{}", &ID[1..]))
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn a_parked_request_is_answered_through_direct_reply_to() {
    const DIRECT: &str = "amq.rabbitmq.reply-to";
    let mut site = Site::new(Stream::Entries).await;
    site.settings.retry = Some((100, Duration::from_secs(2)));
    let mut worker = site.worker().await;
    let caller = Foreign::connect(&site.vhost).await;
    let options = BasicConsumeOptions {
        no_ack: true,
        ..Default::default()
    };
    let replies = caller
        .0
        .basic_consume(DIRECT.into(), "".into(), options, Default::default());
    let mut replies = replies.await.unwrap();
    let mut request = envelope("AskBalance", json!({ "account": 7, "script": failing() }));
    (request["messageId"], request["requestId"]) = (ID.into(), ID.into());
    request["responseAddress"] = format!("rabbitmq://127.0.0.1/{DIRECT}").into();
    let properties = BasicProperties::default().with_reply_to(DIRECT.into());
    caller
        .publish(
            "Drill:AskBalance",
            "",
            request.to_string().as_bytes(),
            properties,
        )
        .await;

    site.until_started(2).await;
    worker.terminate().await;
    // From here on only the store knows where the answer goes.
    caller
        .0
        .queue_purge("ledger".into(), Default::default())
        .await
        .unwrap();
    site.journal.open_gate(GATE);
    worker.restart();
    let reply = tokio::time::timeout(PATIENCE, replies.next())
        .await
        .expect("a reply");
    let reply: Value = serde_json::from_slice(&reply.unwrap().unwrap().data).unwrap();
    assert_eq!(
        (&reply["requestId"], &reply["message"]),
        (&json!(ID), &json!({ "account": 7 }))
    );
}
