//! What a service declares and checks when it starts.

use futures_util::future::join_all;
use lapin::ExchangeKind;
use nimbus_core::catalog::MessageEntry;
use nimbus_core::transport::Transport;
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::rabbitmq::Vhost;
use serde_json::json;

use crate::support::*;

fn traces_of(vhost: &Vhost, endpoint: &str) -> Vec<String> {
    vhost
        .topology()
        .into_iter()
        .filter(|line| line.contains(endpoint))
        .collect()
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_second_consumer_is_refused_and_leaves_nothing_of_its_own() {
    let vhost = vhost();
    Service::start(rabbit(&vhost), &billing()).await;
    // It could have had the first of these.
    let risk = catalog(&[
        ("risk", MessageEntry::command("Shop", "Assess")),
        ("risk", charge()),
        ("risk", paid()),
    ]);
    assert_documented(&Service::refusal(rabbit(&vhost), &risk).await);
    assert_eq!(traces_of(&vhost, "risk"), [""; 0]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs RabbitMQ"]
async fn of_services_that_race_for_a_command_one_wins() {
    let vhost = vhost();
    let names = ["one", "two", "three", "four"].map(|name| format!("racer-{name}"));
    let catalogs = names
        .each_ref()
        .map(|name| catalog(&[(name, charge()), (name, refund())]));
    let outcomes = join_all(
        catalogs
            .iter()
            .map(|catalog| Service::try_start(rabbit(&vhost), catalog)),
    )
    .await;
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1);
    for (name, outcome) in names.iter().zip(&outcomes) {
        assert_eq!(traces_of(&vhost, name).is_empty(), outcome.is_err());
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_subscriber_of_a_base_is_a_second_consumer_though_it_does_not_know_the_command() {
    let (command, event) = (
        MessageEntry::command("Shop", "Pay"),
        MessageEntry::event("Shop", "Audited"),
    );
    for (base, audit_first, transport) in [
        (&command, false, rabbit as fn(&Vhost) -> RabbitMq),
        (&command, true, rabbit),
        (&event, false, rabbit),
        (&event, true, managed),
    ] {
        let vhost = vhost();
        let mut services = [
            (
                "billing",
                catalog(&[("billing", charge().implementing(base))]).with_message(base.clone()),
            ),
            ("audit", catalog(&[("audit", base.clone())])),
        ];
        services.rotate_left(audit_first.into());
        let [(_, first), (name, second)] = services;
        Service::start(transport(&vhost), &first).await;
        assert_mentions(
            &Service::refusal(transport(&vhost), &second).await,
            &["`Shop:Charge`", "`billing`", "`audit`"],
        );
        assert_eq!(traces_of(&vhost, name), [""; 0]);
        Service::start(transport(&vhost), &first).await;
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_service_that_may_not_bind_takes_its_claims_back() {
    let vhost = vhost();
    let url = vhost.url_with_permissions([".*", ".*", "^(?!Shop:Refund$)"]);
    let catalog = catalog(&[("billing", charge()), ("billing", refund())]);
    assert_mentions(
        &Service::refusal(RabbitMq::new(url), &catalog).await,
        &["ACCESS_REFUSED", "Shop:Refund"],
    );
    assert_eq!(
        traces_of(&vhost, "Shop:"),
        [
            "exchange Shop:Charge fanout durable",
            "exchange Shop:Refund fanout durable"
        ]
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_406_names_the_entity_the_argument_and_both_values() {
    let vhost = vhost();
    let foreign = Foreign::connect(&vhost).await;
    foreign.queue("billing").await;
    assert_documented(
        &Service::refusal(rabbit(&vhost), &catalog(&[("billing", keyed(charge()))])).await,
    );
    let why = Service::refusal(rabbit(&vhost).quorum_queues(), &billing()).await;
    assert_mentions(
        &why,
        &["the queue `billing`", "`x-", "on the broker", "` here"],
    );
    foreign.exchange("Shop:Refund", ExchangeKind::Direct).await;
    let why = Service::refusal(rabbit(&vhost), &catalog(&[("billing", refund())])).await;
    assert_mentions(
        &why,
        &[
            "the exchange `Shop:Refund`",
            "`type` is `direct` on the broker, and `fanout` here",
        ],
    );
    assert_eq!(traces_of(&vhost, "binding"), [""; 0]);
    assert_eq!(traces_of(&vhost, "nimbus.owner"), [""; 0]);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn long_names_work_up_to_the_brokers_limit_and_are_explained_beyond_it() {
    let vhost = vhost();
    let longest = MessageEntry::command("Shop", &"C".repeat(250));
    Service::start(rabbit(&vhost), &catalog(&[("billing", longest.clone())])).await;
    let why = Service::refusal(rabbit(&vhost), &catalog(&[(&"r".repeat(247), longest)])).await;
    assert_mentions(&why, &["belongs to the endpoint `billing`"]);

    for (catalog, says) in [
        (
            catalog(&[("billing", MessageEntry::command("Shop", &"C".repeat(251)))]),
            "it has 256 bytes",
        ),
        (
            catalog(&[(&"r".repeat(248), paid())]),
            "_skipped` cannot have that name: it has 256 bytes",
        ),
        (catalog(&[("amq.audit", paid())]), "reserved"),
        (
            catalog(&[("audit", paid()), ("audit_error", paid())]),
            "another queue needs the exchange",
        ),
    ] {
        assert_mentions(&Service::refusal(rabbit(&vhost), &catalog).await, &[says]);
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn verifying_changes_nothing_and_needs_no_permission_to_configure() {
    let vhost = vhost();
    let why = Service::refusal(rabbit(&vhost).verify_only(), &billing()).await;
    assert_mentions(&why, &["exchange `Shop:Charge`", "nb topology apply"]);
    assert_eq!(vhost.topology(), [].into());

    rabbit(&vhost).provision(&billing()).apply().await.unwrap();
    let applied = vhost.topology();
    let url = vhost.url_with_permissions([r"^nimbus(_bus_|\.attempts\.)", ".*", ".*"]);
    let service = Service::start(RabbitMq::new(url).verify_only(), &billing()).await;
    service.send(&charge(), "verified").await.unwrap();
    assert_eq!(service.receive("billing", 1).await.take().await, "verified");
    service.transport.receive_replies().await.unwrap();
    service.transport.close().await;
    assert_eq!(vhost.topology(), applied);

    let why = Service::refusal(
        rabbit(&vhost).verify_only(),
        &catalog(&[("risk", charge())]),
    )
    .await;
    assert_mentions(&why, &["belongs to the endpoint `billing`"]);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_newer_topology_is_refused_untouched() {
    let vhost = vhost();
    let marker = json!({ "type": "fanout", "durable": true, "internal": true, "arguments": { "alternate-exchange": "2" } });
    vhost.api("PUT", "exchanges/{vhost}/nimbus.topology", &marker);
    assert_mentions(
        &Service::refusal(rabbit(&vhost), &billing()).await,
        &["version 2", "knows version 1"],
    );
    let error = rabbit(&vhost)
        .provision(&billing())
        .apply()
        .await
        .unwrap_err();
    assert_mentions(&error.to_string(), &["conflict[newer-topology]"]);
    assert_eq!(vhost.topology().len(), 1);
}
