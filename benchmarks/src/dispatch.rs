//! Dispatch over many contracts. They share one Rust type and one function, which keeps the build
//! short: what grows is the catalog, the topics and the dispatch table.

use std::sync::Arc;
use std::time::SystemTime;

use nimbus_core::__tooling::envelope::{Draft, encode_body, new_id};
use nimbus_core::topology::Topology;
use nimbus_core::transport::{Destination, InMemory, Outgoing, Transport};
use nimbus_core::{Bus, Limits};

use crate::measure::rate;
use crate::workload::Order;

/// Registers one command and its handler for each number of as many digits as there are `_`.
#[macro_export]
macro_rules! contracts {
    (@[$($digit:literal)*] _ $($more:tt)*) => { $crate::contracts!(@each [$($digit)*] [$($more)*] 0 1 2 3 4 5 6 7 8 9); };
    (@each $digits:tt $more:tt $($next:literal)*) => { $($crate::contracts!(@push $digits $next $more);)* };
    (@push [$($digit:literal)*] $next:literal [$($more:tt)*]) => { $crate::contracts!(@[$($digit)* $next] $($more)*); };
    (@[$($digit:literal)*]) => {
        const _: () = {
            use nimbus_core::__private::*;
            const NAME: &str = concat!("Bench:PlaceOrder", $($digit),*);
            static CONTRACT: Contract = Contract {
                kind: nimbus_core::catalog::Kind::Command,
                name: NAME,
                full_name: NAME,
                urn: concat!("urn:message:Bench:PlaceOrder", $($digit),*),
                topic: NAME,
                rust_type: NAME,
                site: SITE,
                bodies: Bodies::of::<Body>(),
                bases: &[],
                fault_of: None,
                session_key: None,
                docs: &[],
                allow: &[],
            };
            register_handler!(handle, {
                function: NAME,
                endpoint: None,
                consumes: &[|| &CONTRACT],
                produces: &[],
                draining: false,
                site: SITE,
            } {
                states: &[],
                run: handle,
            });
        };
    };
    ($($places:tt)*) => {
        use nimbus_core::__private::{Argument, Site, run};

        $crate::order!(#[nimbus_core::event] Body);
        const SITE: Site = Site { package: "orders", folder: "benchmarks", depth: 0, file: file!(), line: line!() };

        fn handle(context: nimbus_core::ConsumeContext) -> nimbus_core::BoxFuture<'static, Result<(), nimbus_core::__private::HandlerError>> {
            run::<Body, _, _>(context, &[], |call| {
                let body = <Body as Argument<Body>>::take(call)?;
                Ok(async move { $crate::measure::handled(body) })
            })
        }

        $crate::contracts!(@[] $($places)*);
    };
}

/// Sends to each registered command in turn, and prints the rate.
#[tokio::main]
pub async fn print_rate() {
    const COUNT: u64 = 300_000;
    let queues = InMemory::new();
    let bus = Bus::builder()
        .transport(queues.clone())
        .start()
        .await
        .expect("start");
    let topics = Topology::plan(bus.catalog())
        .topics
        .into_iter()
        .filter(|topic| topic.name.starts_with("Bench:"));
    let routes: Vec<_> = topics
        .map(|topic| ([format!("urn:message:{}", topic.name)], Arc::new(topic)))
        .collect();
    let send = async move {
        for (number, (urns, topic)) in (0..COUNT).zip(routes.iter().cycle()) {
            let (id, limits) = (new_id(), Limits::default());
            let draft = Draft {
                message_id: &id,
                conversation_id: Some(&id),
                message_types: urns,
                sent_time: Some(SystemTime::now()),
                ..Draft::default()
            };
            let body = encode_body(&Order::new(number), &limits).expect("a body");
            let bytes = draft.write(&body, &limits).expect("an envelope");
            queues
                .send(Outgoing::new(Destination::Topic(Arc::clone(topic)), bytes))
                .await
                .expect("send");
        }
    };
    println!("{}", rate(COUNT, send).await);
}
