//! Handlers on the transport, and the manual's program in another language beside them.

use nimbus_core::catalog::{Catalog, EndpointEntry};
use nimbus_core::{
    Bus, ConsumeContext, Envelope, Error, Result, Retry, command, consumes, endpoint, event,
    payload,
};
use nimbus_tests::service_bus::python;

use crate::sdks::output_of;
use crate::support::*;

#[command(namespace = "Shop.Billing")]
struct ChargePayment {
    order_id: String,
}

#[event(namespace = "Shop.Billing")]
struct PaymentCharged {
    order_id: String,
}

#[command(namespace = "Shop.Billing", reply = Quote)]
struct QuotePrice {
    items: u32,
}

#[payload(namespace = "Shop.Billing")]
struct Quote {
    cents: u32,
}

#[endpoint]
struct Billing;

#[consumes(ChargePayment, endpoint = Billing, produces(PaymentCharged))]
async fn charge_payment(command: ChargePayment, ctx: ConsumeContext) -> Result<()> {
    let order_id = command.order_id;
    Ok(ctx.publish(PaymentCharged { order_id }).await?)
}

#[consumes(QuotePrice, endpoint = Billing)]
async fn quote(request: QuotePrice) -> Result<Quote> {
    let cents = request.items.checked_mul(100).ok_or("too many")?;
    Ok(Quote { cents })
}

async fn billing(double: &Double) -> Bus {
    let builder = Bus::builder()
        .transport(broker(double))
        .retry(Retry::none());
    builder.host::<Billing>().start().await.unwrap()
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_request_gets_its_reply_or_its_fault_and_what_fails_is_set_aside() {
    let double = Double::start();
    let bus = billing(&double).await;
    assert_eq!(
        bus.request(QuotePrice { items: 3 }).await.unwrap().cents,
        300
    );
    let fault: Error = bus
        .request(QuotePrice { items: u32::MAX })
        .await
        .err()
        .unwrap();
    assert_mentions(&fault.to_string(), &["too many"]);

    let operator = Service::start(broker(&double), &catalog(&[]).with_message(paid())).await;
    let failed = operator.read("billing_error").await.next().await;
    assert!(
        failed
            .properties
            .headers
            .contains(&("MT-Reason".into(), "fault".into()))
    );
    let envelope = Envelope::from_slice(&failed.bytes).unwrap();
    assert_eq!(envelope.message::<QuotePrice>().unwrap().items, u32::MAX);
    bus.shutdown().await.unwrap();
    holds(&double, "billing", json!([])).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Node.js and Python"]
async fn the_manuals_python_program_sends_a_command_and_gets_the_event() {
    let double = Double::start();
    let bus = billing(&double).await;
    let catalog = Catalog::collect();
    let event = catalog
        .messages
        .iter()
        .find(|it| it.name == "PaymentCharged")
        .unwrap()
        .clone();
    apply(
        &double,
        &catalog.with_endpoint(EndpointEntry::external("mailer").consuming(&event)),
    )
    .await;
    double.set(json!({"throttling": 0}));

    let page = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/service-bus.md"
    ))
    .unwrap();
    let program = page
        .split("```python")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let output = output_of(
        python()
            .args(["-c", program])
            .env("NIMBUS_BROKER", double.connection_string()),
    );
    assert_eq!(output, "{'orderId': 'A-1'}\n");
    holds(&double, "mailer", json!([])).await;
    bus.shutdown().await.unwrap();
}
