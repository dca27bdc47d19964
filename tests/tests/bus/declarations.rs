//! What a handler declares: its `State`s and its `produces(...)`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use nimbus_core::testing::Harness;
use nimbus_core::{Bus, BusBuilder, ConsumeContext, Result, State, command, consumes};
use nimbus_core::{Next, endpoint, event};
use nimbus_tests::log::Log;

use crate::support::assert_mentions;
use crate::system::RelayStep;

pub trait Rates: Send + Sync {
    fn cents(&self) -> u32;
}

impl Rates for u32 {
    fn cents(&self) -> u32 {
        *self
    }
}

#[endpoint(produces(QuoteAudited))]
struct Quoting;

#[command(namespace = "Test")]
struct MakeQuote {
    relays: bool,
}

#[event(namespace = "Test")]
struct QuoteMade {
    cents: u32,
}

#[event(namespace = "Test")]
struct QuoteAudited;

#[consumes(MakeQuote, endpoint = Quoting, produces(QuoteMade))]
async fn quote(command: MakeQuote, rates: State<dyn Rates>, ctx: ConsumeContext) -> Result<()> {
    if command.relays {
        ctx.send(RelayStep { number: 1 }).await?;
    }
    let cents = rates.cents();
    Ok(ctx.publish(QuoteMade { cents }).await?)
}

/// It has no list, and so promises nothing.
#[consumes(QuoteMade, endpoint = Quoting)]
async fn pass_on(ctx: ConsumeContext) -> Result<()> {
    Ok(ctx.send(RelayStep { number: 2 }).await?)
}

fn quoting() -> BusBuilder {
    Bus::builder().host::<Quoting>()
}

#[tokio::test(start_paused = true)]
async fn a_trait_object_is_state_and_start_up_says_how_to_give_it() {
    let error = Harness::start(quoting().state(7u32)).await.unwrap_err();
    let advice = "`.state::<Arc<dyn bus::declarations::Rates>>(Arc::new(..))`";
    assert_mentions(error, &[advice, "only `u32`"]);

    let builder = quoting().state::<Arc<dyn Rates>>(Arc::new(7));
    let harness = Harness::start(builder).await.unwrap();
    let command = || MakeQuote { relays: false };
    harness.deliver(command()).await.unwrap();
    let ctx = harness.context(&command()).unwrap();
    quote(command(), State(Arc::new(8)), ctx).await.unwrap();
    let quotes = harness.sent::<QuoteMade>();
    assert_eq!(Vec::from_iter(quotes.iter().map(|it| it.cents)), [7, 8]);
}

#[tokio::test(start_paused = true)]
async fn a_send_outside_produces_leaves_is_warned_of_once_and_fails_the_assertion() {
    let (log, _guard) = Log::listen();
    let builder = quoting().state::<Arc<dyn Rates>>(Arc::new(7));
    let builder = builder.middleware(async |ctx: ConsumeContext, next: Next| {
        ctx.publish(QuoteAudited).await?;
        next.run().await
    });
    let harness = Harness::start(builder).await.unwrap();
    harness.deliver(MakeQuote { relays: false }).await.unwrap();
    harness.assert_sends_are_declared();
    assert_eq!(harness.sent::<RelayStep>().len(), 1);

    for _ in 0..2 {
        harness.deliver(MakeQuote { relays: true }).await.unwrap();
    }
    assert_eq!(harness.sent::<RelayStep>().len(), 5);
    let [warning] = log.lines_with("produces(...)").try_into().unwrap();
    let names = ["declarations::quote`", "urn:message:Test:RelayStep"];
    assert_mentions(warning, &names);
    let panic = catch_unwind(AssertUnwindSafe(|| harness.assert_sends_are_declared()));
    assert_mentions(panic.unwrap_err().downcast::<String>().unwrap(), &names);
}
