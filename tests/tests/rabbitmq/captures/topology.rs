//! The declared topology, against the one that MassTransit declared.

use std::collections::BTreeSet;

use nimbus_tests::rabbitmq::Vhost;

use super::{Shop, recorded};

/// What the recorded service had and ours does not: other contracts and endpoints, faults that
/// are not provoked here, and its temporary queues.
const NOT_WRITTEN_AGAIN: [&str; 26] = [
    "host01_",
    "nobody-listening",
    "only-exchange",
    "quorum-sac",
    "retry-me",
    "shop-entity-renamed",
    ":CorrelatedByConvention",
    ":CorrelatedByEventId",
    ":Dbl",
    ":HeaderProbe",
    ":Line[]",
    ":MarkedEvent",
    ":Outer-Inner",
    ":Pair--",
    ":PriceQuoted",
    ":QuorumEvent",
    ":RetryMe",
    ":Scalars",
    ":UrnNoPrefix",
    ":UrnOverridden",
    ":Wrapper--",
    "Fault--Shop.Contracts:BothOverridden--",
    "Fault--Shop.Contracts:IParcelEvent--",
    "Drill:",
    "Live:",
    "nimbus_bus_",
];

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_topology_is_masstransits_with_the_documented_additions() {
    let shop = Shop::open().await;
    shop.replay("fault-1-trigger").await;
    shop.replay("fault-polymorphic-1-trigger").await;
    shop.runs(5).await;
    let shared = |mut lines: BTreeSet<String>| {
        lines.retain(|line| NOT_WRITTEN_AGAIN.iter().all(|name| !line.contains(name)));
        lines
    };
    let (ours, theirs) = (
        shared(shop.vhost.topology()),
        shared(Vhost::describe(&recorded("topology"))),
    );
    assert!(theirs.len() > 90, "{theirs:#?}");
    assert_eq!(&theirs - &ours, [].into());

    // MassTransit declares these in the same way, on their first use.
    let is_early = |line: &&String| line.contains("_error") || line.contains("_skipped");
    let additions: Vec<&String> = ours
        .difference(&theirs)
        .filter(|line| !is_early(line))
        .collect();
    let claim = |name| {
        format!(
            "exchange nimbus.owner.Shop.Contracts:{name} fanout durable internal alternate-exchange={name}"
        )
    };
    let mut expected =
        vec!["binding Shop.Contracts:ParcelMid -> exchange Shop.Contracts:ParcelBase".to_owned()];
    expected.extend(
        [
            "ChargeCard",
            "CheckOrderStatus",
            "PlaceOrder",
            "SubmitOrder",
            "TracedCommand",
        ]
        .map(claim),
    );
    expected
        .push("exchange nimbus.topology fanout durable internal alternate-exchange=1".to_owned());
    assert_eq!(additions, Vec::from_iter(&expected));
}
