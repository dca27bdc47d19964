//! Twenty endpoints, each with a keyed command of its own.

use std::time::Duration;

use nimbus_benchmarks::measure::handled;
use nimbus_benchmarks::order;
use nimbus_core::{Bus, BusBuilder, ConsumeContext, Result, State, command, consumes, endpoint};

/// What every handler does.
#[derive(Clone, Copy)]
pub enum Work {
    Nothing,
    Wait(Duration),
    FailOnce,
}

async fn work(ctx: ConsumeContext, work: Work) -> Result<()> {
    match work {
        Work::Wait(time) => tokio::time::sleep(time).await,
        Work::FailOnce if ctx.attempt() == 1 => return Err("not yet".into()),
        Work::FailOnce | Work::Nothing => {}
    }
    handled(ctx);
    Ok(())
}

macro_rules! services {
    ($($service:ident: $endpoint:ident)*) => {$(
        pub mod $service {
            use super::*;

            // Named after the endpoint, so that each has a URN of its own.
            mod message {
                super::order!(#[super::command] $endpoint, #[session_key]);
            }
            pub use message::$endpoint as Order;

            #[endpoint]
            pub struct $endpoint;

            #[consumes(Order, endpoint = $endpoint)]
            async fn handle(_: Order, ctx: ConsumeContext, what: State<Work>) -> Result<()> {
                work(ctx, *what).await
            }
        }
    )*};
}

services!(a:A b:B c:C d:D e:E f:F g:G h:H i:I j:J k:K l:L m:M n:N o:O p:P q:Q r:R s:S t:T);

pub async fn builder(store: &str, work: Work) -> BusBuilder {
    let store = nimbus_resolver::connect(store).await.expect("store");
    Bus::builder().store(store).state(work)
}
