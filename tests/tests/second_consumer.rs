//! The start-up gate, on a catalog of its own: a second consumer that the compiler cannot see.

use nimbus_core::{Bus, Error, command, consumes, endpoint, event};

#[event]
struct Audited;

#[command(implements(Audited))]
struct ChargePayment;

#[endpoint]
struct Billing;

#[endpoint]
struct Audit;

#[consumes(ChargePayment, endpoint = Billing)]
async fn charge() {}

#[consumes(Audited, endpoint = Audit)]
async fn record() {}

#[tokio::test]
async fn no_setting_starts_a_bus_with_two_consumers_of_a_command() {
    for builder in [Bus::builder(), Bus::builder().partial().host::<Billing>()] {
        let Err(error @ Error::Catalog(_)) = builder.start().await else {
            panic!("the gate let it start")
        };
        // This is what a `main` that returns the error prints.
        let text = format!("{error:?}");
        for part in [
            "ChargePayment",
            "second_consumer::charge",
            "second_consumer::record",
            "second_consumer.rs:",
        ] {
            assert!(text.contains(part), "{part:?} is missing from: {text}");
        }
    }
}
